package offline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
)

// ReplayedRun sets one policy's decisions beside those that were taken.
type ReplayedRun struct {
	Policy string `json:"policy"`
	// Compared counts each topology's cycles, and Differing those in which the targets differ.
	Compared  int                `json:"compared"`
	Differing int                `json:"differing"`
	Decisions []ReplayedDecision `json:"decisions"`
	// Warnings name the files that could not be read to their end.
	Warnings []string `json:"warnings"`
}

// ReplayedDecision stands for all that follow it with the same reasons and targets.
type ReplayedDecision struct {
	Topology string             `json:"topology"`
	Taken    recording.Decision `json:"taken"`
	Replayed api.Decision       `json:"replayed"`
	Differs  bool               `json:"differs"`
}

// player is an engine that plays a recording.
type player struct {
	pull         func() (recording.Entry, error, bool)
	entry        recording.Entry
	capabilities engine.Capabilities
	// damage has the errors that were passed over.
	damage []error
}

func (p *player) Capabilities() engine.Capabilities { return p.capabilities }

// advance goes to the next frame that can be read, if there is one.
func (p *player) advance() bool {
	for {
		entry, err, more := p.pull()
		if err == nil {
			p.entry = entry
			return more
		}
		p.damage = append(p.damage, err)
	}
}

func (p *player) Observe(context.Context) (instrumentation.Snapshot, error) {
	return p.entry.Snapshot, nil
}

func (*player) Apply(context.Context, engine.Change) error {
	return errors.New("a recording cannot be changed")
}

// UnreadableError means that a recording is missing, or too damaged to replay.
type UnreadableError struct{ error }

func (e UnreadableError) Unwrap() error { return e.error }

// ReplayOptions say what to replay.
type ReplayOptions struct {
	// Path is a state directory, the recording in it, or one of its files.
	Path string
	// Drivers give the capabilities of the engine that the recording names.
	Drivers []engine.Driver
	// Engine stands in where the recording names none of those. It may be zero.
	Engine config.Engine
}

// engineOf returns the engine that a recording was made with.
func (o ReplayOptions) engineOf(header *recording.Header) (config.Engine, error) {
	for _, driver := range o.Drivers {
		if header.Engine != nil && header.Engine.Name == driver.Name() {
			recorded := config.Engine{Name: driver.Name(), Config: driver.NewConfig()}
			return recorded, json.Unmarshal(header.Engine.Config, recorded.Config)
		}
	}
	return o.Engine, nil
}

// Replay runs a policy over a recording.
func Replay(ctx context.Context, o ReplayOptions, c Candidate) (ReplayedRun, error) {
	run := ReplayedRun{Policy: c.Label, Decisions: []ReplayedDecision{}, Warnings: []string{}}
	latest := map[string]ReplayedDecision{}
	pull, stop := iter.Pull2(recording.Read(o.Path))
	defer stop()
	p := &player{pull: pull}
	more := p.advance()
	if !more && len(p.damage) > 0 {
		return run, UnreadableError{errors.Join(p.damage...)}
	}
	// The loop starts afresh where the settings changed.
	for more {
		header := p.entry.Header
		recorded, err := o.engineOf(header)
		if err != nil {
			return run, UnreadableError{fmt.Errorf("%s: its engine's settings are damaged: %w", o.Path, err)}
		}
		p.capabilities = recorded.Capabilities()
		options := sidecar.Options{Config: replayConfig(header), Engine: p}
		c.assignTo(&options)
		loop, err := sidecar.New(options)
		if err == nil {
			err = loop.Drive(ctx, func(status api.Status) bool {
				run.compare(p.entry.Decisions, status, latest)
				more = p.advance()
				return more && (header == p.entry.Header || reflect.DeepEqual(header, p.entry.Header))
			})
		}
		if err != nil {
			return run, err
		}
	}
	for _, err := range p.damage {
		run.Warnings = append(run.Warnings, fmt.Sprintf("%v; the rest of that file is left out", err))
	}
	return run, nil
}

func replayConfig(header *recording.Header) config.Config {
	c := config.Default()
	c.Interval, c.WarmUp, c.Topologies = header.Interval, header.WarmUp, slices.Clone(header.Entries)
	c.Tenants, c.Classes = header.Tenants, header.Classes
	for i := range c.Topologies {
		// What a query gave is in the frames, and what a file gave is in Past.
		c.Topologies[i].History = nil
	}
	for _, name := range slices.Sorted(maps.Keys(header.Chosen)) {
		entry, _ := c.For(name)
		chosen := header.Chosen[name]
		entry.Match = name
		if chosen.Goal != nil {
			entry.Goal = *chosen.Goal
		}
		if chosen.Policy != "" {
			entry.Policy, entry.Options, entry.Shadow = chosen.Policy, chosen.Options, nil
		}
		own := c
		own.Topologies = append(
			[]config.Topology{entry},
			slices.DeleteFunc(slices.Clone(c.Topologies), func(t config.Topology) bool { return t.Match == name })...)
		// Not every name is a valid pattern.
		if own.Validate() == nil {
			c = own
		}
	}
	for i := range c.Topologies {
		// To this loop every recorded resize is someone else's, and it is free to disagree.
		c.Topologies[i].Mode, c.Topologies[i].Limits.HandsOff = config.Advise, 0
	}
	return c
}

func (run *ReplayedRun) compare(
	taken map[string]recording.Decision,
	status api.Status,
	latest map[string]ReplayedDecision,
) {
	same := func(a, b api.Decision) bool { return a.Reason == b.Reason && slices.Equal(a.Targets, b.Targets) }
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		replayed := status.Topologies[name].Decision
		if replayed == nil {
			continue
		}
		d := ReplayedDecision{Topology: name, Taken: taken[name], Replayed: *replayed}
		d.Differs = len(d.Taken.Targets) != len(replayed.Targets) ||
			slices.ContainsFunc(
				replayed.Targets,
				func(t api.Target) bool { return !slices.Contains(d.Taken.Targets, t) },
			)
		run.Compared++
		if d.Differs {
			run.Differing++
		}
		if last := latest[name]; !same(last.Taken.Decision, d.Taken.Decision) || !same(last.Replayed, d.Replayed) {
			latest[name] = d
			run.Decisions = append(run.Decisions, d)
		}
	}
}
