package sizing

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const (
	// confirmPressure is how long memory pressure must last before workers are added for it.
	confirmPressure = 20 * time.Second
	// pressureLingers bridges the readings that fall between two full collections.
	pressureLingers = time.Minute
	// wantedHeapShare is how full the added workers should leave the fullest heap.
	wantedHeapShare = 0.6

	raiseHeap = "Raise the heap (on Storm, topology.worker.max.heap.size.mb or -Xmx), or keep less in it."
)

// MemoryWatch diagnoses memory pressure in one deployment. Its zero value is ready.
type MemoryWatch struct {
	// first and last are when the present pressure was seen, and symptom is how it last looked.
	first, last time.Time
	symptom     string
}

// Check returns the whole proposal for a topology under memory pressure. Its readings then include
// time lost to garbage collection, so the policy must neither size it nor learn from them.
func (m *MemoryWatch) Check(t *instrumentation.Topology, c Cluster, now time.Time) (p plugins.Proposal, pressed bool) {
	symptom := t.MemoryPressure()
	if InGap(t) {
		return p, false
	}
	if t.Phase != instrumentation.Running || symptom == "" && now.Sub(m.last) >= pressureLingers {
		*m = MemoryWatch{}
		return p, false
	}
	if symptom == "" {
		return plugins.Hold(t.ID, plugins.MemoryPressure, "Within the last minute, %s. Waiting to see if that is over.",
			m.symptom), true
	}
	if m.first.IsZero() {
		m.first = now
	}
	m.last, m.symptom = now, symptom

	p = plugins.Hold(t.ID, plugins.MemoryPressure, "Memory is short: %s. More threads would not help.", symptom)
	workers, obstacle := workersForHeap(t, c)
	switch {
	case obstacle != "":
		p.Text += fmt.Sprintf(" It gets no more workers, because %s. %s", obstacle, raiseHeap)
	case now.Sub(m.first) < confirmPressure:
		p.Text += fmt.Sprintf(" If it lasts, %d workers will spread the heap.", workers)
	default:
		p.Targets = []instrumentation.Target{Workers(t, workers)}
		p.Text += fmt.Sprintf(" Go from %d to %d workers, to spread the heap.", len(t.Workers), workers)
	}
	return p, true
}

// workersForHeap returns the fewest workers that relieve the worker under pressure, or that come as
// close as any. If more workers would not, or cannot be had, a clause says why.
func workersForHeap(t *instrumentation.Topology, c Cluster) (workers int, obstacle string) {
	worker := t.Workers[slices.IndexFunc(t.Workers,
		func(w instrumentation.Worker) bool { return w.Memory.UnderPressure() })]
	all, held := heapHolders(t, worker.ID)
	most := t.Limits.Workers.Clamp(all)
	if !t.OnDemand {
		most = min(most, len(t.Workers)+c.FreeSlots)
	}
	if t.MaxWorkers > 0 {
		most = min(most, t.MaxWorkers)
	}
	switch {
	case !slices.Contains(t.Knobs, instrumentation.Workers):
		return 0, "their number cannot be set"
	case held <= 1:
		return 0, "an executor's heap cannot be divided"
	}
	obstacle = "the free slots and the limits allow too few to spread the heap"
	enough := float64(held) * wantedHeapShare * worker.Memory.LimitMB.Or(0) / worker.Memory.LiveMB.Or(1)
	for n := len(t.Workers) + 1; n <= most && float64(held) > enough; n++ {
		each := (all + n - 1) / n
		if each >= held {
			continue
		}
		if why := whyNotWorkers(t, n); why != "" {
			obstacle = why
			continue
		}
		workers, held = n, each
	}
	if workers == 0 {
		return 0, obstacle
	}
	return workers, ""
}

// heapHolders counts the executors that most likely fill the heap, in all and in one worker:
// those of the bolts that keep state, or else those of all bolts.
func heapHolders(t *instrumentation.Topology, worker string) (all, held int) {
	anyStateful := slices.ContainsFunc(t.Components, func(c instrumentation.Component) bool { return c.Stateful != "" })
	for _, c := range t.Components {
		if c.Role != instrumentation.Bolt || anyStateful && c.Stateful == "" {
			continue
		}
		for _, e := range c.Executors {
			all++
			if e.Worker == worker {
				held++
			}
		}
	}
	return all, held
}

// whyNotWorkers says why a number of workers will not do for the present executors, or returns "".
func whyNotWorkers(t *instrumentation.Topology, workers int) string {
	target := Workers(t, workers)
	for _, bar := range t.Bars {
		if bar.Bound(target) != target.To {
			return "that was tried, and ended as " + bar.Reason
		}
	}
	return whyUnsafe(t, []instrumentation.Target{target}, false)
}
