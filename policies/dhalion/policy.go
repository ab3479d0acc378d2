package dhalion

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// The options that every recipe has.
const (
	optionWindow  = "window"
	optionConfirm = "confirm"
	optionPause   = "pause"
	optionCatchUp = "catch_up"
)

// The reasons for doing nothing, besides those that all policies share.
const (
	reasonPausing plugins.Reason = "pausing"
	reasonNoGoal  plugins.Reason = "no_goal"
)

// Recipe is a policy as a list of pieces. Diagnoses are taken in the order of their diagnosers and
// offered to the resolvers in theirs, and the first action with targets is proposed.
type Recipe struct {
	Name, Summary string
	Detectors     []Detector
	Diagnosers    []Diagnoser
	Resolvers     []Resolver

	// needsGoal is set for a policy that has nothing to do without goal.throughput.
	needsGoal bool
}

// Policy returns a policy with the options of all of the pieces.
func (r Recipe) Policy() plugins.Policy { return newPolicy(r) }

type policy struct {
	recipe Recipe
	// choose returns the pieces to use under some options.
	choose func(instrumentation.Options) Recipe
	// trackers are by the topology's ID, and records by its name.
	trackers map[string]*tracker
	records  map[string]record
}

func newPolicy(r Recipe) *policy {
	return &policy{recipe: r, choose: func(instrumentation.Options) Recipe { return r }, records: map[string]record{}}
}

func (p *policy) Describe() plugins.Description {
	d := plugins.Description{Name: p.recipe.Name, Version: "1", Summary: p.recipe.Summary, Options: []plugins.Option{
		duration(optionWindow, "5m", "The longest time over which readings are averaged."),
		duration(optionConfirm, "30s", "How long the topology must have been in its present condition."),
		duration(optionPause, "3m", "How long after an action the next may come."),
		duration(optionCatchUp, "5m", "The time in which to drain a backlog. 0s ignores the backlog."),
	}}
	add := func(options []plugins.Option) {
		for _, o := range options {
			if !slices.ContainsFunc(d.Options, func(had plugins.Option) bool { return had.Name == o.Name }) {
				d.Options = append(d.Options, o)
			}
		}
	}
	for _, piece := range p.recipe.Detectors {
		add(piece.Options)
	}
	for _, piece := range p.recipe.Diagnosers {
		add(piece.Options)
	}
	for _, piece := range p.recipe.Resolvers {
		add(piece.Options)
		d.Knobs = append(d.Knobs, piece.Knobs...)
	}
	if slices.Contains(d.Knobs, instrumentation.Executors) {
		d.Knobs = append(d.Knobs, instrumentation.Width, instrumentation.ExtraWorkers, instrumentation.Keys)
	}
	slices.Sort(d.Knobs)
	d.Knobs = slices.Compact(d.Knobs)
	return d
}

func (p *policy) Propose(_ context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	now, before := snapshot.TakenAt, p.trackers
	p.trackers = make(map[string]*tracker, len(snapshot.Topologies))
	cluster := sizing.NewCluster(snapshot.Nodes)
	proposals := make([]plugins.Proposal, len(snapshot.Topologies))
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		p.trackers[t.ID] = before[t.ID]
		if p.trackers[t.ID] == nil {
			p.trackers[t.ID] = &tracker{}
		}
		proposals[i] = p.propose(t, cluster, now)
		p.trackers[t.ID].live.Complete(t, cluster, now, &proposals[i])
	}
	maps.DeleteFunc(p.records, func(_ string, r record) bool { return now.Sub(r.Seen) > recordsKept })
	return proposals, nil
}

func (p *policy) propose(whole *instrumentation.Topology, cluster sizing.Cluster, now time.Time) plugins.Proposal {
	t, widths := sizing.Narrowed(whole)
	tracker, recipe := p.trackers[t.ID], p.choose(t.Options)
	if proposal, pressed := tracker.memory.Check(whole, cluster, now); pressed {
		tracker.samples = nil
		return proposal
	}
	if why := sizing.MissingReadings(t); why != "" {
		if !sizing.InGap(t) {
			tracker.samples = nil
		}
		return plugins.Hold(t.ID, plugins.NoData, "%s", why)
	}
	if why := t.HeldBack(); why != "" {
		tracker.samples = nil
		return plugins.Hold(t.ID, plugins.Throttled, "%s", why)
	}
	if recipe.needsGoal && t.Goal.Throughput == 0 {
		return plugins.Hold(t.ID, reasonNoGoal, "%s tunes for goal.throughput, and this topology has none.",
			recipe.Name)
	}

	confirm := t.Options.Duration(optionConfirm)
	tracker.add(takeSample(t, now), max(t.Options.Duration(optionWindow), confirm))
	samples, lasted := tracker.relevant(confirm)
	if len(samples) == 0 {
		return plugins.Hold(t.ID, plugins.Confirming,
			"Waiting for %s of readings in its present condition; there are %s.", confirm, lasted.Round(time.Second))
	}
	e := gather(t, samples)
	e.cluster, _ = cluster.UsableBy(whole)
	e.widths, e.now = widths, now
	p.notePeaks(e)
	proposal := recipe.examine(e).proposal()
	proposal.Targets = widths.Translate(t, proposal.Targets)
	if left := pauseLeft(t, now); left > 0 && slices.ContainsFunc(proposal.Targets, sizing.Restarts) {
		proposal.Targets = slices.DeleteFunc(proposal.Targets, sizing.Restarts)
		if len(proposal.Targets) == 0 {
			proposal.Targets = nil
			proposal.Expect = plugins.Effect{}
			proposal.Reason = reasonPausing
		}
		proposal.Text = "The pause after the last action lasts another " + left.Round(time.Second).String() + ". " +
			proposal.Text
	}
	return proposal
}

func pauseLeft(t *instrumentation.Topology, now time.Time) time.Duration {
	for _, o := range slices.Backward(t.Outcomes) {
		if o.Result != instrumentation.Failed && slices.ContainsFunc(o.Targets, sizing.Restarts) {
			return o.At.Add(t.Options.Duration(optionPause)).Sub(now)
		}
	}
	return 0
}
