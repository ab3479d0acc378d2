package auto

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	maxCandidates = 128
	// Where executors cost nothing, there are enough for spareThreads times the load that the machines are for.
	spareThreads = 1.5
)

// layout is a choice of sizes. Its workers are zero if they are not planned.
type layout struct {
	sizes   []int
	workers int
}

// candidates are the layouts that a plan chooses among, in ascending order of what they carry and cost.
type candidates struct {
	list    []schedule.Candidate
	layouts []layout
	// hazard says in a sentence why there is none with fewer workers, if that is their memory or their streams.
	hazard string
}

// add drops any earlier candidate that costs no less, and a new one that carries no more.
func (cs *candidates) add(candidate schedule.Candidate, l layout) {
	n := len(cs.list)
	if n > 0 && candidate.Capacity <= cs.list[n-1].Capacity {
		return
	}
	for n > 0 && cs.list[n-1].Cost >= candidate.Cost {
		n--
	}
	cs.list, cs.layouts = append(cs.list[:n], candidate), append(cs.layouts[:n], l)
}

// listCandidates returns those for the loads within a range.
func listCandidates(c *capacity, lowest, highest float64) (cs candidates) {
	switch {
	case c.machines != nil:
		cs.addMachines(c, lowest, highest)
	case c.unit == workers && c.flow.PerWorker == 0:
		// Its workers come and go with no restart.
		sizes := c.fitAll(c.startedSizes(), spareThreads*highest)
		cs.add(schedule.Candidate{Capacity: highest, Cost: c.costOf(layout{sizes: sizes})}, layout{sizes: sizes})
	}
	if len(cs.list) == 0 {
		cs.addExecutors(c, lowest, highest)
	}
	return cs
}

func (cs *candidates) addExecutors(c *capacity, lowest, highest float64) {
	lowest = min(max(lowest, highest/1e4), highest)
	ratio := max(math.Pow(highest/lowest, 1.0/maxCandidates), 1.015)
	sizes := make([]int, len(c.flow.Stages))
	for load := lowest; ; {
		sizes = c.fitAll(sizes, load)
		l := layout{sizes: sizes}
		// A stage at its ceiling counts as carrying the load, as no other size would do better.
		carried := max(min(c.at(sizes), highest), load)
		cs.add(schedule.Candidate{Capacity: carried, Cost: c.costOf(l)}, l)
		if carried >= highest {
			return
		}
		load = min(max(load*ratio, carried*1.001), highest)
	}
}

// addMachines lists a layout for each number of machines.
func (cs *candidates) addMachines(c *capacity, lowest, highest float64) {
	m := c.machines
	most := m.Present + m.OtherMachines()
	for count := min(max(m.Fit(m.Fixed+lowest*m.perLoad), 1), m.Present); count <= most; count += 1 + count/64 {
		l := layoutFor(c, count, min(m.evenly(count), highest))
		if l.workers != len(c.flow.Workers) {
			hazard := hazardOf(c, l)
			if hazard != "" && l.workers < len(c.flow.Workers) {
				cs.hazard = fmt.Sprintf(
					"It does not go down to %s, because %s.",
					prose.Plural(l.workers, "worker"),
					hazard,
				)
			}
			if hazard != "" || !allowsWorkers(c.flow.Topology, l.workers) {
				continue
			}
		}
		carried := min(c.at(l.sizes), m.carries(count, l.sizes))
		if l.workers == len(c.flow.Workers) && slices.Equal(l.sizes, c.startedSizes()) {
			carried = c.present()
		}
		cs.add(schedule.Candidate{Capacity: min(carried, highest), Cost: c.costOf(l)}, l)
		if carried >= highest {
			return
		}
	}
}

// layoutFor sizes the stages for some machines. Executors are free, so none is taken away without need. With fewer
// workers none is added either, or the guard would carry out that growth alone.
func layoutFor(c *capacity, count int, load float64) layout {
	m, started := c.machines, c.startedSizes()
	l := layout{sizes: c.fitAll(started, spareThreads*load), workers: m.WorkersOn(count)}
	merges := l.workers < len(c.flow.Workers)
	for i := range l.sizes {
		if merges && c.isSized(i) {
			l.sizes[i] = min(started[i], max(c.flow.Stages[i].Split.Max, c.fit(i, 1, spareThreads*load)))
		}
	}
	if m.carries(count, l.sizes) >= load {
		return l
	}
	for i, size := range l.sizes {
		switch split := &c.flow.Stages[i].Split; {
		case !c.isSized(i) || c.flow.Components[i].Narrowable && size == started[i]:
		case merges:
			l.sizes[i] = m.evenSize(i, min(c.fit(i, 1, spareThreads*load), size), size, l.workers)
		default:
			l.sizes[i] = m.evenSize(i, size, min(max(split.Tasks, size+l.workers), split.Max), l.workers)
		}
	}
	return l
}

// allowsWorkers reports whether the limits and the guard's bars allow so many workers.
func allowsWorkers(t *instrumentation.Topology, count int) bool {
	target := sizing.Workers(t, count)
	isBarred := func(b instrumentation.Bar) bool { return b.Bound(target) != target.To }
	return t.Limits.Workers.Clamp(count) == count && !slices.ContainsFunc(t.Bars, isBarred)
}

// hazardOf says why a layout could crash the workers, or returns "".
func hazardOf(c *capacity, l layout) string {
	whole := c.flow.Widths.Whole()
	targets := []instrumentation.Target{sizing.Workers(whole, l.workers)}
	for i, size := range l.sizes {
		if started := c.started(i); size != started {
			targets = append(targets, instrumentation.Target{
				Knob: instrumentation.Executors, Subject: whole.Components[i].Name,
				From: float64(started), To: float64(size),
			})
		}
	}
	return sizing.Hazard(whole, targets)
}
