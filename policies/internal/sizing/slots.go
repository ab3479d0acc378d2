package sizing

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/weir-sidecar/weir/instrumentation"
)

// UsableBy returns the cluster with only the free slots whose cores a topology could put to use.
// If that is not all of them, a sentence says why.
func (c Cluster) UsableBy(t *instrumentation.Topology) (usable Cluster, why string) {
	mayStayLocal := slices.ContainsFunc(t.Edges,
		func(e instrumentation.Edge) bool { return e.LocalOnly != "" || e.LoadAware })
	if c.FreeSlots == 0 || !mayStayLocal {
		return c, ""
	}
	s := newScaleOut(t)
	why = s.obstacle(len(t.Workers) + c.FreeSlots)
	if why != "" {
		c.FreeSlots = lastBefore(c.FreeSlots, func(added int) bool { return s.obstacle(len(t.Workers)+added) != "" })
	}
	return c, why
}

// lastBefore returns the number before the first, from 1 to limit, that is blocked. The limit is blocked.
// It is an exponential search, since a cluster may have hundreds of free slots and a topology use for few.
func lastBefore(limit int, blocked func(int) bool) int {
	open, next := 0, 1
	for next < limit && !blocked(next) {
		open, next = next, 2*next
	}
	between := min(next, limit) - open - 1
	return open + sort.Search(between, func(i int) bool { return blocked(open + i + 1) })
}

// scaleOut predicts what a topology would make of more workers.
type scaleOut struct {
	t *instrumentation.Topology
	// widest has the most executors that there can be, and needed those that the demand takes.
	widest, needed []instrumentation.Target
	spreadsSenders bool
	// fed holds the results of workersFed, and targets is its buffer.
	fed     map[int][]int
	targets []instrumentation.Target
	layout  *layout
	// cpu is each component's busyCPU.
	cpu []float64
}

func newScaleOut(t *instrumentation.Topology) *scaleOut {
	s := &scaleOut{t: t, spreadsSenders: hasBusyShuffle(t), fed: map[int][]int{}, layout: newLayout(t, nil)}
	s.cpu = make([]float64, len(t.Components))
	s.widest = make([]instrumentation.Target, 0, len(t.Components)+1)
	s.targets = make([]instrumentation.Target, 0, len(t.Components)+1)
	for i := range t.Components {
		c := &t.Components[i]
		s.cpu[i] = busyCPU(c)
		most := maxExecutors(t, c, true)
		needed := min(int(math.Ceil(workAtDemand(t, c)/instrumentation.MaxBusy)), most)
		s.widest = setExecutors(s.widest, c, most)
		s.needed = setExecutors(s.needed, c, max(needed, len(c.Executors)))
	}
	return s
}

// obstacle says why the last of so many workers would be of no use, or returns "".
func (s *scaleOut) obstacle(workers int) string {
	// With the most executors, only a crossing that they cannot avoid counts.
	if why := s.t.UnsafeCrossing(append(s.widest, Workers(s.t, workers))); why != "" {
		return fmt.Sprintf("It gets no more workers, because %s.", why)
	}
	if stage, idle := s.staysIdle(workers); idle {
		return fmt.Sprintf("More workers would stay idle, because %s. %s", KeptLocal(stage), LocalityAdvice)
	}
	return ""
}

// staysIdle reports whether the last of so many workers would take less than half of an even share of the CPU.
// It names the costliest stage whose work would not reach that worker.
func (s *scaleOut) staysIdle(workers int) (stage string, idle bool) {
	before, after := s.workersFed(workers-1), s.workersFed(workers)
	var total, stuck, most float64
	for i := range s.t.Components {
		c := &s.t.Components[i]
		cpu := s.cpu[i]
		total += cpu
		if c.Narrowable || after[i] > before[i] {
			continue
		}
		stuck += cpu
		if cpu > most {
			stage, most = c.Name, cpu
		}
	}
	return stage, stuck > total/2
}

// workersFed returns, for each component, how many of so many workers its input would reach.
func (s *scaleOut) workersFed(workers int) []int {
	if fed, known := s.fed[workers]; known {
		return fed
	}
	s.targets = append(s.targets[:0], s.needed...)
	s.targets = append(s.targets, Workers(s.t, workers))
	if s.spreadsSenders {
		s.targets = spreadSenders(s.t, s.targets, true)
	}
	s.layout.retarget(s.targets)
	fed := make([]int, len(s.t.Components))
	for i := range s.t.Components {
		c := &s.t.Components[i]
		fed[i] = s.layout.shuffleInto(c).workersFed(c.ExecutorsAfter(s.needed))
	}
	s.fed[workers] = fed
	return fed
}

func busyCPU(c *instrumentation.Component) (cores float64) {
	for _, e := range c.Executors {
		if e.Reading != nil {
			cores += max(e.Reading.CPU.Or(0)-e.Reading.PollingCPU.Or(0), 0)
		}
	}
	return cores
}
