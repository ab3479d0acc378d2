// Package flink is Apache Flink's autoscaler as a policy, for benchmarks to compare against.
// The decisions are those of the released library, which runs in a JVM on the snapshots' time.
package flink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// Policy is one JVM. Its methods, and [Run], must be called one at a time.
type Policy struct {
	autoscaler *jvm
	// jobs are by their topology's ID.
	jobs   map[string]*job
	opened int
}

// Start runs the JVM that Maven's profile "rival" has built in the repository at root.
func Start(root string) (*Policy, error) {
	autoscaler, err := startJVM(root)
	if err != nil {
		return nil, err
	}
	p := &Policy{autoscaler: autoscaler, jobs: map[string]*job{}}
	// This loads Flink's classes, so that the first decision does not wait for them.
	if err := p.checkSettings(nil); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close ends the JVM.
func (p *Policy) Close() error { return p.autoscaler.stop() }

// Describe implements [plugins.Policy].
func (*Policy) Describe() plugins.Description {
	return plugins.Description{
		Name: "flink", Version: "1.10.0", Summary: "Apache Flink's autoscaler, for benchmarks.",
		Knobs: []instrumentation.Knob{instrumentation.Executors},
		Options: []plugins.Option{{
			Name: settingsOption, Kind: plugins.Any,
			Summary: `Flink's keys, without the prefix "job.autoscaler.", and their values.`,
		}},
	}
}

// CheckOptions has Flink read the settings.
func (p *Policy) CheckOptions(options instrumentation.Options) []plugins.OptionFault {
	settings, err := settingsOf(options)
	if err == nil {
		err = p.checkSettings(settings)
	}
	if err != nil {
		return []plugins.OptionFault{{Option: settingsOption, Message: err.Error()}}
	}
	return nil
}

func (p *Policy) checkSettings(settings map[string]string) error {
	return p.open("check", settings)
}

// Propose runs one of the autoscaler's cycles for each topology.
func (p *Policy) Propose(ctx context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	proposals := make([]plugins.Proposal, len(snapshot.Topologies))
	for i := range snapshot.Topologies {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		t := &snapshot.Topologies[i]
		j, err := p.jobFor(t, snapshot.TakenAt)
		if err == nil {
			proposals[i], err = j.propose(p.autoscaler, t, snapshot.TakenAt)
		}
		if err != nil {
			return nil, fmt.Errorf("scale %s: %w", t.Name, err)
		}
	}
	if err := p.forgetAllBut(snapshot.Topologies); err != nil {
		return nil, err
	}
	return proposals, nil
}

func (p *Policy) jobFor(t *instrumentation.Topology, now time.Time) (*job, error) {
	settings, err := settingsOf(t.Options)
	if err != nil {
		return nil, fmt.Errorf("the option %s: %w", settingsOption, err)
	}
	old := p.jobs[t.ID]
	if old != nil && old.continues(t, settings, now) {
		return old, nil
	}
	vertices, err := verticesOf(t)
	if err != nil {
		return nil, err
	}
	p.opened++
	j := &job{
		name:        strconv.Itoa(p.opened),
		fingerprint: t.Fingerprint,
		settings:    maps.Clone(settings),
		vertices:    vertices,
	}
	if old != nil {
		j.name = old.name
	}
	if err := p.open(j.name, settings); err != nil {
		return nil, err
	}
	p.jobs[t.ID] = j
	return j, nil
}

func (p *Policy) open(name string, settings map[string]string) error {
	request, err := openRequest(name, settings)
	if err == nil {
		_, err = p.autoscaler.ask(request)
	}
	return err
}

func (p *Policy) forgetAllBut(topologies []instrumentation.Topology) error {
	if len(p.jobs) == len(topologies) {
		return nil
	}
	for id, j := range p.jobs {
		if slices.ContainsFunc(topologies, func(t instrumentation.Topology) bool { return t.ID == id }) {
			continue
		}
		delete(p.jobs, id)
		if _, err := p.autoscaler.ask([]byte("close\t" + j.name)); err != nil {
			return err
		}
	}
	return nil
}
