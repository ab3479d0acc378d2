package sidecar

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// LoadConfig is [config.Load] with each entry's policies and options checked too.
// For that it runs the policies briefly; it connects to nothing. A policy that needs
// knobs which the file's engine lacks is a fault.
func LoadConfig(ctx context.Context, path string, builtins []plugins.Policy, drivers []engine.Driver) (*config.Config, error) {
	var check config.PolicyCheck
	copies, stop := "", func() {}
	defer func() {
		stop()
		_ = os.RemoveAll(copies)
	}()
	return config.Load(path, drivers, func(c *config.Config, use config.Delegate) []config.PolicyFault {
		if check == nil {
			// A pinned file is run from a copy, or it could change after it was checked.
			if slices.ContainsFunc(slices.Collect(maps.Values(c.Plugins)), func(p config.Plugin) bool { return len(p.SHA256) > 0 }) {
				var err error
				if copies, err = os.MkdirTemp("", "weir-check-"); err != nil {
					return []config.PolicyFault{{Message: err.Error()}}
				}
			}
			knobs := c.Engine.Capabilities()
			check, stop = roster.NewLibrary(builtins, knobs, copies, slog.New(slog.DiscardHandler)).Checker(ctx)
		}
		return check(c, use)
	})
}

func (s *Sidecar) startPolicies(ctx context.Context) error {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	none, plan := s.lineup.Load(), roster.Plan{Config: s.config, Choices: map[string]roster.Choice{}, Last: map[string]roster.Selection{}}
	for name, r := range s.journal.Records {
		plan.Choices[name], plan.Last[name] = r.Choice, r.Policy
	}
	first, err := s.library.Build(ctx, none, plan)
	if err != nil {
		return err
	}
	notes, err := s.library.HandOver(ctx, none, first)
	if err != nil {
		notes = append(notes, fmt.Sprintf("A policy will start afresh: %v.", err))
	}
	for _, note := range notes {
		s.log.Info(note)
	}
	s.storeChoices(first, first, "")
	s.lineup.Store(first)
	s.configureRecorder()
	if s.restIdlePolicies(first); s.peers != nil {
		s.peers.keepCopies(s.scope, s.digestsInUse(first))
	}
	return nil
}

// policies describes those that run, and then those that could.
func (s *Sidecar) policies(ctx context.Context, c caller) (api.Policies, error) {
	lineup, list := s.lineup.Load(), api.Policies{Policies: []api.Policy{}}
	topologies := s.statusFor(c).Topologies
	for _, r := range lineup.Runners() {
		p := describePolicy(r.Program, r.Description)
		describeHealth(&p, r.Health(), lineup.Config.Interval)
		for _, name := range slices.Sorted(maps.Keys(topologies)) {
			entry, _ := lineup.Config.For(name)
			cast := lineup.For(name, entry)
			if cast.Runner == r {
				p.Uses = append(p.Uses, api.Use{Topology: name, Chosen: cast.Chosen, Options: cast.Complete})
			}
			for _, d := range cast.Also {
				if d.Runner == r {
					p.Uses = append(p.Uses, api.Use{Topology: name, Options: d.Complete})
				}
			}
			if i := slices.IndexFunc(cast.Shadows, func(seat roster.Seat) bool { return seat.Runner == r }); i >= 0 {
				p.Uses = append(p.Uses, api.Use{Topology: name, Shadow: true, Options: cast.Shadows[i].Complete})
			}
		}
		if cause, refused := s.refusedFiles.Load(r.Name); refused {
			p.FileError = cause.(string)
		}
		list.Policies = append(list.Policies, p)
	}
	names, err := s.library.Names(lineup.Config.PluginDir)
	for _, name := range names {
		if slices.ContainsFunc(list.Policies, func(p api.Policy) bool { return p.Name == name }) {
			continue
		}
		idle := s.idle.Describe(ctx, s.library, lineup.Config, name)
		p := describePolicy(idle.Program, idle.Description)
		if p.Health = "idle"; idle.Err != nil {
			p.Health, p.Error = "unusable", idle.Err.Error()
		}
		list.Policies = append(list.Policies, p)
	}
	if c.tenant != "" {
		// A shared process's last words may be about anyone's topology.
		for i := range list.Policies {
			p := &list.Policies[i]
			p.Error, p.LastError, p.FileError, p.PID = "", "", "", in.Maybe[int]{}
		}
	}
	return list, err
}

func describePolicy(program roster.Program, d plugins.Description) api.Policy {
	p := api.Policy{
		Name: program.Name, SHA256: program.Digest, Version: d.Version, Summary: d.Summary,
		Knobs: append([]in.Knob{}, d.Knobs...), Options: []api.Option{}, Uses: []api.Use{},
	}
	for _, o := range d.Options {
		p.Options = append(p.Options, api.Option{Name: o.Name, Kind: string(o.Kind), Default: o.Default, Min: o.Min, Max: o.Max, Summary: o.Summary})
	}
	return p
}

func describeHealth(p *api.Policy, h roster.Health, interval time.Duration) {
	p.Health, p.Restarts, p.Printed, p.CallSeconds = "healthy", h.Restarts, h.Printed, h.Took.Seconds()
	if h.Failure != nil {
		p.Health, p.Error = "failing", h.Failure.Error()
	} else if h.Took > patienceFor(interval) || !h.Calling.IsZero() && time.Since(h.Calling) > patienceFor(interval) {
		p.Health = "slow"
	}
	if h.Former != nil {
		p.LastError = h.Former.Error()
	}
	if h.PID != 0 {
		p.PID = in.Known(h.PID)
	}
	bytes, known := h.Memory.Get()
	p.MemoryMB = knownIf(float64(bytes)/(1<<20), known)
}
