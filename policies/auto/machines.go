package auto

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// These are the most of the machines' cores that is planned for, whatever the goal allows an executor. With extra
// workers there is no plan that would leave room for the load to rise.
const maxCPUShare, maxElasticCPUShare = 0.99, 0.95

// machines says which load the cores of some machines carry.
type machines struct {
	*sizing.Hosting
	flow *dataflow.Plan
	// usable is the share of the cores that is planned for.
	usable float64
	// perLoad is the cores that one tuple a second takes, and parts is each stage's share of those.
	perLoad float64
	parts   []float64
	// present is the load that the fullest of its machines is seen to allow.
	present float64
}

// cpuState is what is kept of the machines between cycles.
type cpuState struct {
	workers int
	// perLoad is as in [machines]. full is the share of its room that a core's worth of load takes of the
	// fullest machine.
	perLoad, full, samples float64
}

// newMachines returns nil unless the topology's cores are known, and a restart can change its workers.
func newMachines(o *observation, d *demand, usable float64, state *cpuState) *machines {
	h := o.flow.Hosting
	if h == nil || !slices.Contains(o.flow.Knobs, instrumentation.Workers) {
		return nil
	}
	m := &machines{
		Hosting: h,
		flow:    o.flow,
		usable:  min(usable, maxCPUShare),
		parts:   make([]float64, len(o.flow.Stages)),
	}
	var cores float64
	for _, stage := range o.flow.Mean.Stages {
		cores += stage.CPU
	}
	for i, stage := range o.flow.Mean.Stages {
		m.parts[i] = stage.CPU / max(cores, 1e-9)
	}
	var latest float64
	for _, s := range o.flow.Sources {
		latest += o.latest.Stages[s.Stage].Input
	}
	if o.fresh && !dataflow.IsSilent(latest) {
		used := max(h.CoresAt(o.flow.Topology, 1)-h.Fixed, 1e-9)
		state.add(o, used/latest*d.attempts, h.Fullest(m.usable)/used)
	}
	m.perLoad, m.present = state.perLoad, 1/(state.full*state.perLoad)
	return m
}

func (s *cpuState) add(o *observation, perLoad, full float64) {
	const memory = 2 * time.Minute
	if o.cold && s.perLoad > 0 {
		perLoad = min(perLoad, s.perLoad)
	}
	workers := len(o.flow.Workers)
	if workers != s.workers {
		s.full = full
	}
	if workers != s.workers || o.cold || math.Abs(perLoad/s.perLoad-1) > 2*costJump {
		s.workers, s.samples = workers, min(s.samples, 1)
	}
	s.samples++
	weight := max(1/s.samples, weightOver(o.latest.Window, memory))
	s.perLoad += weight * (perLoad - s.perLoad)
	s.full += weight * (full - s.full)
}

// most returns the load that all the machines within reach carry.
func (m *machines) most() float64 { return max(m.evenly(m.Present+m.OtherMachines()), m.present) }

// evenly returns the load that so many machines carry if they share it perfectly.
func (m *machines) evenly(count int) float64 {
	return max(m.usable*m.CoresOf(count)-m.Fixed, 0) / m.perLoad
}

// carries returns the load that so many machines carry with some sizes, whose executors are dealt out in turn.
func (m *machines) carries(count int, sizes []int) float64 {
	workers := m.WorkersOn(count)
	busiest := 0.0
	for i, size := range sizes {
		busiest += m.parts[i] * m.busiestWorker(i, size, workers)
	}
	return m.evenly(count) / max(busiest*float64(workers), 1)
}

// busiestWorker returns the most of a stage's present CPU that one of some workers would have.
func (m *machines) busiestWorker(i, size, workers int) float64 {
	split := &m.flow.Stages[i].Split
	each := (size + workers - 1) / workers
	// Only one executor has the busiest's share, where a key is hot.
	others := min(split.Share(size), (1-split.Hot)*math.Ceil(float64(max(split.Tasks, size))/float64(size))/
		float64(max(split.Tasks, size)))
	return min(split.Share(size)+float64(each-1)*others, 1) * split.Slowdown(size)
}

// evenSize returns the size within a range that spreads a stage's CPU best over some workers.
// Of sizes that do equally well, it takes the one nearest to the present.
func (m *machines) evenSize(i, least, most, workers int) int {
	// A change of size must relieve the busiest worker of this share of its work.
	const worthwhile = 0.005
	best := min(max(m.flow.Stages[i].Present, least), most)
	load := func(size int) float64 { return m.parts[i] * m.busiestWorker(i, size, workers) * float64(workers) }
	for size := least; size <= most; size++ {
		if load(size) < load(best)-worthwhile {
			best = size
		}
	}
	return best
}
