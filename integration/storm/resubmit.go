package storm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// minKillWait lets the workers see the kill and deactivate their spouts, which is when a KafkaSpout commits.
	minKillWait = 2 * time.Second
	// unseenResubmitTimeout is how long a resubmit that another host has the copy for may take.
	unseenResubmitTimeout = 15 * time.Minute
)

// PlanResubmit implements [engine.Resubmitter].
func (e *Engine) PlanResubmit(topology string, options engine.ResubmitOptions) (engine.ResubmitPlan, error) {
	return e.own.PlanResubmit(topology, options)
}

// ResubmitProgress implements [engine.Resubmitter].
func (e *Engine) ResubmitProgress(pending engine.PendingResubmit) engine.Progress {
	return e.own.ResubmitProgress(pending)
}

// AdoptResubmit implements [engine.Resubmitter].
func (e *Engine) AdoptResubmit(pending engine.PendingResubmit) { e.own.AdoptResubmit(pending) }

func (v *view) PlanResubmit(topology string, options engine.ResubmitOptions) (engine.ResubmitPlan, error) {
	t := v.topologies[topology]
	if t == nil {
		return engine.ResubmitPlan{Obstacle: "it has not been read from Nimbus yet"}, nil
	}
	return t.planner(v.cluster).plan(options)
}

func (t *topology) planner(cluster clusterSettings) resubmitPlanner {
	return resubmitPlanner{t.topologySpec, cluster, t.sizes, t.stateless}
}

func (v *view) AdoptResubmit(pending engine.PendingResubmit) {
	if v.topologies[pending.ID] == nil {
		v.engine.resubmitter.adopt(pending)
	}
}

// ResubmitProgress goes by the local copy while there is one, and then by the marks in the new topology's settings.
func (v *view) ResubmitProgress(pending engine.PendingResubmit) engine.Progress {
	if i := slices.IndexFunc(v.resubmits, func(r resubmitStatus) bool { return r.id == pending.ID }); i >= 0 {
		if v.resubmits[i].givenUp {
			return engine.Progress{Outcome: engine.NoReport, Text: v.resubmits[i].text}
		}
		return engine.Progress{Outcome: engine.NoReport, Text: v.resubmits[i].text, Timeout: 2 * copyLifetime}
	}
	if v.topologies[pending.ID] != nil {
		const text = "Nimbus never got the kill, and the topology runs as before."
		return engine.Progress{Outcome: engine.NotReceived, Text: text, Timeout: killTimeout, Harmless: true}
	}
	for _, t := range v.topologies {
		if t != nil && t.name == pending.Name {
			return t.progressAsSuccessorOf(pending.ID)
		}
	}
	const text = "It was killed, and has not been submitted again. The sidecar that sent the kill has a copy in its " +
		"state_dir, and submits that when it starts."
	return engine.Progress{Outcome: engine.NoReport, Text: text, Timeout: unseenResubmitTimeout}
}

func (t *topology) progressAsSuccessorOf(id string) engine.Progress {
	origin := t.resubmit.origin
	hasSpares := slices.ContainsFunc(t.components, func(c instrumentation.Component) bool { return c.Spare })
	switch {
	case origin.replaces != id:
		return engine.Progress{Outcome: engine.NotCarriedOut, Text: replacedByAnother}
	case t.uptime < settleTime:
		const text = "It was submitted again, and its workers have not stayed up."
		return engine.Progress{Outcome: engine.NoReport, Text: text, Timeout: unseenResubmitTimeout}
	case origin.restoredBecause != "":
		text := "The original runs again, because " + origin.restoredBecause + "."
		return engine.Progress{Outcome: engine.NotCarriedOut, Text: text}
	case !hasSpares:
		text := "It runs again, but Nimbus gave it no spare executors. " + strings.Join(t.notes, " ")
		return engine.Progress{Outcome: engine.NotCarriedOut, Text: strings.TrimSpace(text)}
	}
	text := "It runs again as " + t.id + ", with the probe and spare executors."
	if t.elastic.maxWorkers > 0 {
		text += fmt.Sprintf(" It can have up to %d extra workers.", t.elastic.maxWorkers)
	}
	return engine.Progress{Outcome: engine.Observed, Text: text, Uptime: t.uptime}
}

// showResubmits keeps a topology in the snapshot while Nimbus has none of its name.
func showResubmits(snapshot *instrumentation.Snapshot, resubmits []resubmitStatus) {
	for _, r := range resubmits {
		i, listed := slices.BinarySearchFunc(snapshot.Topologies, r.name,
			func(t instrumentation.Topology, name string) int { return strings.Compare(t.Name, name) })
		switch {
		case r.givenUp:
		case listed:
			snapshot.Topologies[i].Notes = append(snapshot.Topologies[i].Notes, r.text)
		default:
			snapshot.Topologies = slices.Insert(snapshot.Topologies, i, instrumentation.Topology{
				ID: r.name, Name: r.name, Phase: instrumentation.Unreadable, Notes: []string{r.text},
			})
		}
	}
}

// applyResubmit checks all that it can while the topology still runs, and leaves the rest to the resubmitter.
func (v *view) applyResubmit(ctx context.Context, d deployment, change engine.Change) error {
	own, err := v.engine.nimbus.TopologySettings(ctx, change.Topology)
	if err != nil {
		return err
	}
	spec := new(readSpec(d.definition, own, d.cluster))
	planner := resubmitPlanner{spec, d.cluster, sizesOf(d.info), v.stateless(change.Topology)}
	if err := checkResubmit(planner, change.Targets); err != nil {
		return err
	}
	cluster, err := v.engine.nimbus.Cluster(ctx)
	if err != nil {
		return err
	}
	if err := checkSlotsStayFree(cluster, v.topologies, change.Topology); err != nil {
		return err
	}
	pending := engine.PendingResubmit{Name: d.info.Name, ID: d.info.ID, Targets: change.Targets, Sizes: planner.sizes}
	return engineError(v.engine.resubmitter.begin(ctx, pending, max(change.Drain, minKillWait), change.Confirm))
}

func checkResubmit(p resubmitPlanner, targets []instrumentation.Target) error {
	if p.elastic.maxWorkers > 0 {
		return fmt.Errorf("%w: it has extra workers already", engine.ErrOutdated)
	}
	for _, t := range targets {
		_, isBolt := p.resubmit.bolts[t.Subject]
		switch present := p.sizes.Executors[t.Subject]; {
		case t.Knob != instrumentation.Resubmit:
			return errors.New("a resubmit goes with no other target")
		case t.Subject == "":
		case !isBolt:
			return fmt.Errorf("it has no bolt %q", t.Subject)
		case present != int(t.From):
			const text = "%w: %s has %d executors where it had %v"
			return fmt.Errorf(text, engine.ErrOutdated, t.Subject, present, t.From)
		}
	}
	if obstacle := p.obstacle(targets); obstacle != "" {
		return errors.New(obstacle)
	}
	return nil
}

// checkSlotsStayFree refuses if the scheduler could give the topology's slots away between the kill and the submit.
func checkSlotsStayFree(cluster nimbus.Cluster, known map[string]*topology, id string) error {
	// Whoever lacks a worker would have taken a free slot.
	hasFreeSlot := slices.ContainsFunc(cluster.Supervisors, func(s nimbus.Supervisor) bool {
		return !s.Blacklisted && s.UsedSlots < s.Slots
	})
	for _, other := range cluster.Topologies {
		wanted := 1
		if t := known[other.ID]; t != nil {
			wanted = max(wanted, t.submission.Workers)
		}
		if !hasFreeSlot && other.ID != id && other.Status != nimbus.Killed && other.Workers < wanted {
			return errors.New("no slot is free, and another topology that lacks workers could take its slots")
		}
	}
	return nil
}
