// Package fair has the two schedulers with which the paper behind [mpc] compares its own. They
// divide each machine among classes by weight, whatever the delays.
package fair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sharing"
)

const reasonShared plugins.Reason = "shared"

// worker is what one worker is seen to want.
type worker struct {
	used float64
	// runnable is the share of the time in which it has work, on a core or not.
	runnable  float64
	throttled bool
}

// scheduler gives each worker of a machine a value of its one knob.
type scheduler struct {
	plugins.Description
	// divide gets one class's workers, and the class's share of the weights there.
	divide    func(o instrumentation.Options, m sharing.Machine, share float64, workers []worker) []float64
	tolerance float64
}

// WRR returns weighted round robin: each class has a fixed part of a machine, in which its workers take turns.
func WRR() plugins.Policy {
	return scheduler{
		Description: plugins.Description{
			Name: "wrr", Summary: "Caps each class at a fixed share of a machine, by its weight.",
			Knobs: []instrumentation.Knob{instrumentation.Cap},
		},
		divide: takeTurns, tolerance: 0.05,
	}
}

// takeTurns gives each what it wants, or an equal part of what the more modest leave.
// What is left over is room to grow.
func takeTurns(_ instrumentation.Options, m sharing.Machine, share float64, workers []worker) []float64 {
	const headroom = 1.2
	caps := make([]float64, len(workers))
	for i, w := range workers {
		caps[i] = headroom * w.used
		if w.throttled {
			caps[i] = m.Cores
		}
	}
	left := sharing.Fill(caps, share*m.Cores)
	for i := range caps {
		caps[i] = max(caps[i]+left/float64(len(caps)), instrumentation.MinCap)
	}
	return caps
}

// CBWFQ returns class-based weighted fair queuing:
// classes share a machine by weight, and each may use what the others leave.
func CBWFQ() plugins.Policy {
	return scheduler{
		Description: plugins.Description{
			Name: "cbwfq", Summary: "Weighs each class's workers so that the classes share a machine by their weights.",
			Knobs: []instrumentation.Knob{instrumentation.Weight},
			Options: []plugins.Option{{
				Name: "pooled", Kind: plugins.Flag, Default: true,
				Summary: "Divides a class's weight among the workers that have work, as one queue would. " +
					"Otherwise it is divided among all.",
			}},
		},
		divide: weighFairly, tolerance: 0.1,
	}
}

func weighFairly(o instrumentation.Options, m sharing.Machine, share float64, workers []worker) []float64 {
	among := float64(len(workers))
	if o.Flag("pooled") {
		among = 0
		for _, w := range workers {
			among += w.runnable
		}
	}
	// Together they weigh as much as four threads on each core.
	weight := 4 * m.Cores * share / max(among, 1)
	return slices.Repeat([]float64{min(max(weight, instrumentation.MinWeight), instrumentation.MaxWeight)},
		len(workers))
}

func (s scheduler) Describe() plugins.Description {
	s.Version, s.Scopes = "1", []plugins.Scope{plugins.NodeScope}
	return s.Description
}

func (s scheduler) Propose(_ context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	all := snapshot.Topologies
	proposals := make([]plugins.Proposal, len(all))
	desired := make([]sharing.Desired, len(all))
	for i := range all {
		why := cmp.Or(sharing.Unmeasured(&all[i]),
			"It has no share: that takes the probe, the machine's cores, and beside others mode apply.")
		proposals[i] = plugins.Hold(all[i].ID, plugins.NoData, "%s", why)
	}
	for _, m := range sharing.Machines(snapshot, func(i int) bool {
		return sharing.Unmeasured(&all[i]) == "" && slices.Contains(all[i].Knobs, s.Knobs[0])
	}) {
		var weights float64
		for _, class := range m.Classes {
			weights += class.Weight
		}
		for _, class := range m.Classes {
			if m.Cores == 0 {
				break
			}
			workers := make([]worker, len(class.Workers))
			share := class.Weight / weights
			for i, ref := range class.Workers {
				workers[i] = measure(&all[ref.Topology], ref.Worker)
			}
			for i, value := range s.divide(all[class.Workers[0].Topology].Options, m, share, workers) {
				ref := class.Workers[i]
				t := &all[ref.Topology]
				desired[ref.Topology].Add(t, s.Knobs[0], t.Workers[ref.Worker].ID, value, s.tolerance)
				proposals[ref.Topology].Reason = reasonShared
				proposals[ref.Topology].Text = fmt.Sprintf("Its class has %.0f%% of %s, for %d of the workers there.",
					100*share, m.Name, len(workers))
			}
		}
	}
	for i := range all {
		if proposals[i].Reason == reasonShared {
			proposals[i].Targets = desired[i].Changes(&all[i], s.Knobs)
		}
	}
	return proposals, nil
}

func measure(t *instrumentation.Topology, place int) worker {
	w := worker{used: t.Workers[place].CPU.Or(0)}
	for i := range t.Components {
		for _, e := range t.Components[i].Executors {
			if r := e.Reading; r != nil && e.Worker == t.Workers[place].ID {
				w.throttled = w.throttled || r.Throttled.Or(0) > 0.02
				// A spout's useful time may be a wait for input.
				if t.Components[i].Role != instrumentation.Spout {
					w.runnable += r.Useful.Or(0)
				}
			}
		}
	}
	w.runnable = min(w.runnable, 1)
	return w
}
