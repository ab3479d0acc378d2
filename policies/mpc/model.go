package mpc

import (
	"cmp"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/forecast"
	"github.com/weir-sidecar/weir/policies/internal/sharing"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// newsWeight is a reading's part in an average.
	newsWeight = 0.3
)

// model is what has been learned of one topology, and its plan in the present cycle.
type model struct {
	*instrumentation.Topology
	stages  []stage
	workers []worker
	cycles  int
	// boost is the feedback: how much more than the model says it is given.
	boost float64
	// quickest is the least median latency of late, in seconds.
	quickest float64
	// crowded is set while one of its machines has no idle core.
	crowded bool
	goal
	interference
	// reach is the multiple of the planned input that its threads could carry, and tightest the stage that sets it.
	reach    float64
	tightest int
	// short is set while it gets less CPU than it claims.
	short bool
	// pressure describes memory pressure while that lasts. No cost is learned then, and no width changes.
	memory   sizing.MemoryWatch
	pressure string
}

type stage struct {
	now     reading
	senders []int
	// source is nil for a stage whose senders are in view.
	source *forecast.Tracker
	// backlog is what waited for a source when that was last known.
	backlog float64
	// gain is its input for each tuple that its senders emit, and selectivity what it emits for each.
	gain, selectivity float64
	// cpu and wait are the seconds of a tuple's service that compute, and that wait for anything but a core.
	cpu, wait float64
	// These are squared coefficients of variation.
	arrivalSpread, serviceSpread float64
	// lastQueue is unknown after an interruption.
	lastQueue instrumentation.Maybe[float64]
	measured  bool
	// batch is the tuples in flight that a spout has been seen to need, and admitted a stage's input while
	// it is short of CPU.
	batch, admitted float64
	need
}

// reading is a stage's executors taken together. Rates are of a bolt's input, or of a spout's emits.
type reading struct {
	instrumentation.Activity
	rate, arrived, useful, cpu, hottest float64
	arrivalSpread, serviceSpread        float64
}

func (s *stage) service() float64 { return s.cpu + s.wait }

func newModel(t *instrumentation.Topology) *model {
	m := &model{stages: make([]stage, len(t.Components)), boost: 1}
	for i := range m.stages {
		m.stages[i] = stage{gain: 1, selectivity: 1, arrivalSpread: 1, serviceSpread: 1}
	}
	return m
}

// interrupt keeps the standing targets through a gap in the readings, and withdraws them if the probe is gone.
func (m *model) interrupt(t *instrumentation.Topology, why string) plugins.Proposal {
	for i := range m.stages {
		s := &m.stages[i]
		s.lastQueue = (instrumentation.Maybe[float64]{})
		if s.source != nil {
			s.source.Add(instrumentation.Maybe[float64]{})
		}
	}
	p := plugins.Hold(t.ID, plugins.NoData, "%s", why)
	if slices.ContainsFunc(t.Components,
		func(c instrumentation.Component) bool { return c.Activity().Origin == instrumentation.Coarse }) {
		p.Targets = sharing.Desired{}.Changes(t, knobs)
	}
	return p
}

func (m *model) observe(t *instrumentation.Topology) {
	m.Topology, m.crowded = t, false
	m.workers = slices.Grow(m.workers[:0], len(t.Workers))
	for i := range t.Workers {
		m.workers = append(m.workers, worker{used: t.Workers[i].CPU.Or(0), fixed: t.Workers[i].CPU.Or(0), passes: 1})
	}
	for i := range m.stages {
		s, c := &m.stages[i], &t.Components[i]
		m.read(s, c)
		// A sender that comes later closes a cycle, whose gain is then in this stage's own.
		s.senders = s.senders[:0]
		for _, edge := range t.Edges {
			from := slices.IndexFunc(t.Components[:i],
				func(other instrumentation.Component) bool {
					return other.Name == edge.From && len(other.Executors) > 0
				})
			if edge.To == c.Name && from >= 0 && !slices.Contains(s.senders, from) {
				s.senders = append(s.senders, from)
			}
		}
		if len(s.senders) > 0 || len(c.Executors) == 0 || c.Role == instrumentation.System {
			s.source = nil
			continue
		}
		if s.source == nil {
			s.source = &forecast.Tracker{}
		}
		// While its source cannot be read, what a limited spout emits says nothing of its input.
		if c.Source.Fault != "" && c.Intake.Rate > 0 {
			s.source.Add(instrumentation.Maybe[float64]{})
			continue
		}
		s.source.Add(instrumentation.Known(c.Source.Offered.Or(s.now.arrived)))
		s.backlog = c.Source.Backlog.Or(0)
	}
}

func (m *model) placeOf(worker string) int {
	return slices.IndexFunc(m.Workers, func(w instrumentation.Worker) bool { return w.ID == worker })
}

func (m *model) read(s *stage, c *instrumentation.Component) {
	r := reading{Activity: c.Activity()}
	r.rate = r.In
	if c.Role == instrumentation.Spout {
		r.rate = r.Out
	}
	for _, e := range c.Executors {
		if e.Reading == nil {
			continue
		}
		useful := e.Reading.Useful.Or(0)
		cpu := max(0, e.Reading.CPU.Or(useful)-e.Reading.PollingCPU.Or(0))
		var share float64
		for _, f := range e.Reading.In {
			share += f.Rate / max(r.In, 1e-9)
		}
		r.useful += useful
		r.cpu += cpu
		r.hottest = max(r.hottest, share)
		r.arrivalSpread += share * e.Reading.ArrivalSpread.Or(s.arrivalSpread)
		r.serviceSpread += share * e.Reading.ServiceSpread.Or(s.serviceSpread)
		if w := m.placeOf(e.Worker); w >= 0 {
			own := &m.workers[w]
			own.fixed = max(0, own.fixed-cpu)
			own.working += cpu
			if c.Role == instrumentation.Bolt {
				own.queued += e.Reading.Queue.Or(0) * s.cpu
			}
		}
	}
	// Tuples that a full queue keeps out count as arrivals too.
	r.arrived = r.rate
	if before, known := s.lastQueue.Get(); known && c.Role != instrumentation.Spout && r.Window > 0 {
		r.arrived = max(0, r.rate+(r.Queue.Or(before)-before)/r.Window.Seconds())
	}
	s.now, s.lastQueue = r, r.Queue
}

// learn updates the costs. It follows observe, once the machines have been looked at.
func (m *model) learn() {
	m.cycles++
	for i := range m.stages {
		s := &m.stages[i]
		r := &s.now
		if r.rate*r.Window.Seconds() < 1 || m.pressure != "" {
			continue
		}
		weight := newsWeight
		if !s.measured {
			weight = 1
		}
		blend := func(mean *float64, value float64) { *mean += weight * (value - *mean) }
		var sent float64
		for _, from := range s.senders {
			sent += m.stages[from].now.Out
		}
		if sent > 0 {
			blend(&s.gain, r.arrived/sent)
		}
		blend(&s.selectivity, r.Out/r.rate)
		blend(&s.cpu, r.cpu/r.rate)
		blend(&s.arrivalSpread, r.arrivalSpread)
		blend(&s.serviceSpread, r.serviceSpread)
		// Waiting for a core passes for useful time, and would call for ever more threads.
		wait := max(0, r.useful-r.cpu) / r.rate
		if s.measured && (m.crowded || m.short) {
			wait = min(wait, s.wait+health.Noticeable*s.service())
		}
		blend(&s.wait, wait)
		s.measured = true
	}
	if median, known := m.Latency.Quantile(0.5).Get(); known {
		const forgetting = 1.01
		m.quickest = min(median.Seconds(), cmp.Or(forgetting*m.quickest, median.Seconds()))
	}
	m.interference.observe(m)
}
