package mpc

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/policies/forecast"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
	"github.com/weir-sidecar/weir/policies/queueing"
)

const (
	// usualDelay and usualShare are the goal of a topology that states none.
	usualDelay, usualShare = time.Second, 0.99
	// trustAfter is the cycles over which the stages' shares go from equal to those of their service times.
	trustAfter = 10
	// growthStep is how much more than it gets through a source is taken to have while it is held back, and
	// nothing gauges it.
	growthStep = 1.5
	// narrowAfter is the cycles for which fewer threads must have been enough.
	narrowAfter             = 3
	boostUp, boostDown      = 1.15, 0.97
	maxBoost, loosestMargin = 2, 0.2
)

// goal is what a share of the tuples may take, in seconds: inside the topology, and before that at the source.
type goal struct {
	share, inside, atSource float64
	// measured is the delay now, and late is set if that is too long.
	measured instrumentation.Maybe[time.Duration]
	late     bool
}

// need is a stage's part of the plan. Rates are of its input.
type need struct {
	// expected is the forecast for the first step.
	// planned is enough for the whole horizon, backlog included, and margin allows for error.
	expected, planned, margin float64
	// path is the longest service from a source through it, and depth the most stages.
	path  float64
	depth int
	// allowed is its share of the goal, in seconds.
	allowed float64
	threads int
	// cores is for the planned rate.
	cores float64
	// fewer counts the cycles in which less than its width would have done, and enough is the most that those needed.
	fewer, enough int
}

// worker is a worker's part of the plan, in cores.
type worker struct {
	// fixed is what it uses whatever the load, and working what its tuples take now.
	used, fixed, working float64
	// claim and margin are for its tuples, of which claim a share passes.
	claim, margin, passes float64
	// steady is the part of the claim that is for new input, and queued the seconds of CPU that its queues hold.
	steady, queued float64
	// weight is zero where it has no rival of another class.
	weight float64
	// neighbours is the share of its machine that other workers use.
	neighbours float64
	// machine is set if that is short, or protects another.
	machine    string
	protecting bool
}

func goalOf(t *instrumentation.Topology) goal {
	delay := cmp.Or(t.Class.Delay, usualDelay).Seconds()
	g := goal{share: cmp.Or(t.Class.Share, usualShare), inside: delay / 2, atSource: delay / 2}
	g.measured = t.Delay(g.share)
	g.late = t.Class.Delay > 0 && g.measured.Or(0) > t.Class.Delay
	for i, bound := range t.Goal.Latency {
		if seconds := bound.Bound.Seconds(); i == 0 && t.Class.Delay == 0 || seconds < g.inside {
			g.inside = seconds
			g.share = max(bound.Quantile, t.Class.Share)
		}
		g.late = g.late || t.Latency.Quantile(bound.Quantile).Or(0) > bound.Bound
	}
	if age := t.Goal.BacklogAge.Seconds() / 2; age > 0 && (t.Class.Delay == 0 || age < g.atSource) {
		g.atSource = age
	}
	return g
}

func (m *model) plan(step float64) {
	// A larger boost would not help a topology that already gets less CPU than it claims.
	m.goal = goalOf(m.Topology)
	if m.late && !m.short {
		m.boost = min(m.boost*boostUp, maxBoost)
	} else {
		m.boost = max(m.boost*boostDown, 1)
	}
	m.predict(step)
	m.splitGoal()
	m.reach, m.tightest = math.Inf(1), 0
	for i := range m.stages {
		m.countThreads(i, step)
	}
	for i := range m.stages {
		m.claim(i)
	}
}

func (m *model) predict(step float64) {
	horizon := int(m.Options.Number("horizon"))
	for i := range m.stages {
		s, c := &m.stages[i], &m.Components[i]
		s.expected, s.planned, s.margin = 0, 0, 0
		if s.source != nil {
			s.lookAhead(s.source.Forecast(max(horizon, 1)), s.backlog, m.goal, step)
			if _, gauged := c.Source.Offered.Get(); !gauged && m.isHeldBack(i) {
				s.planned = max(s.planned, growthStep*max(s.now.rate, 1))
			}
			s.planned *= m.boost
		}
		for _, from := range s.senders {
			sender := &m.stages[from]
			factor := s.gain * sender.selectivity
			s.expected += factor * sender.expected
			s.planned += factor * sender.planned
			s.margin += factor * sender.margin
		}
		if c.Role != instrumentation.Spout {
			// The stage must also drain its own queue.
			s.planned = max(s.planned, s.expected+s.now.Queue.Or(0)/(step+m.inside))
		}
	}
}

// lookAhead finds the least steady rate at which nothing waits too long in any step, and the backlog is
// gone by the last.
func (n *need) lookAhead(points []forecast.Point, backlog float64, g goal, step float64) {
	for k, point := range points {
		rate, slack := max(point.Mean, 0), g.atSource
		if k == 0 {
			n.expected = rate
			n.margin = max(0, point.Quantile(g.share)-point.Mean)
		}
		if k == len(points)-1 {
			slack = 0
		}
		backlog += rate * step
		n.planned = max(n.planned, n.expected, backlog/(float64(k+1)*step+slack))
	}
}

func (m *model) isHeldBack(i int) bool {
	r := &m.stages[i].now
	if m.Components[i].Role == instrumentation.Spout {
		return health.IsHeldBack(r.Activity)
	}
	return r.Busiest.Or(0)+r.Throttled.Or(0) > health.Saturated || r.Blocked.Or(0) > health.Noticeable
}

// splitGoal gives the stages shares that add up to no more than the goal along any path.
func (m *model) splitGoal() {
	var longest float64
	deepest := 1
	for i := range m.stages {
		s := &m.stages[i]
		s.path, s.depth = 0, 0
		for _, from := range s.senders {
			s.path = max(s.path, m.stages[from].path)
			s.depth = max(s.depth, m.stages[from].depth)
		}
		if m.Components[i].Role != instrumentation.Spout {
			s.path, s.depth = s.path+s.service(), s.depth+1
		}
		longest, deepest = max(longest, s.path), max(deepest, s.depth)
	}
	trust := min(float64(m.cycles-1)/trustAfter, 1)
	for i := range m.stages {
		s := &m.stages[i]
		s.allowed = m.inside / float64(deepest)
		if longest > 0 {
			s.allowed += trust * (m.inside*s.service()/longest - s.allowed)
		}
	}
}

// station is one executor, since each has its own queue.
func (s *stage) station(rate, service float64) queueing.Station {
	return queueing.Station{
		Rate: rate, Service: time.Duration(service * float64(time.Second)), Servers: 1,
		ArrivalVariation: s.arrivalSpread, ServiceVariation: s.serviceSpread,
	}
}

// meets reports whether the wait leaves time for the service.
// Where that alone is too long, it asks for a wait that is no longer.
func (s *stage) meets(station queueing.Station, share float64) bool {
	wait, bounded := station.Wait(share).Get()
	return bounded && wait.Seconds() <= max(s.allowed-s.service(), min(s.service(), s.allowed))
}

func (m *model) canNarrow(c *instrumentation.Component) bool {
	return c.Narrowable && c.Unmeasurable == "" && !slices.Contains(m.Limits.Excluded, c.Name)
}

func (m *model) countThreads(i int, step float64) {
	s, c := &m.stages[i], &m.Components[i]
	most := len(c.Executors)
	busiest := cmp.Or(m.Options.Number("max_utilization"), 1)
	if !m.HasGoal() {
		busiest = min(busiest, instrumentation.MaxBusy)
	}
	s.threads = most
	if !s.measured || most == 0 || s.service() == 0 {
		return
	}
	// One executor's part of the input, with all of them at work.
	part, service := max(s.now.hottest, 1/float64(most)), s.service()
	switch {
	case c.Role == instrumentation.Spout || c.Unmeasurable != "":
		// Its useful time may be a wait for input, or on other threads.
		part, service = 1/float64(most), s.cpu
	case c.Narrowable:
		part = 1 / float64(most)
	}
	if reach := busiest / (s.planned * part * service); reach < m.reach {
		m.reach, m.tightest = reach, i
	}
	if !m.canNarrow(c) {
		return
	}
	least, _ := sizing.Bounds(m.Topology, c)
	most = min(m.Limits.Executors.Clamp(most), most)
	rate := s.planned + s.margin
	if s.admitted > 0 {
		// More threads would only share the same cap.
		rate = min(rate, (1+rough)*s.admitted)
	}
	n := int(min(max(math.Ceil(rate*service/busiest), float64(least)), float64(most)))
	if m.Options.Text("rule") == ruleProportional {
		s.threads = min(max(n, s.inProportion(c.Active(), step)), most)
		return
	}
	for n < most && !s.meets(s.station(rate/float64(n), service), m.share) {
		n++
	}
	s.threads = n
}

// inProportion is the paper's rule: as many times the threads as the wait is times its share.
func (s *stage) inProportion(threads int, step float64) int {
	each := s.expected / float64(max(threads, 1))
	wait := s.now.Queue.Or(0)*s.service()/float64(max(threads, 1)) + (each*s.service()-1)*step
	if mean, bounded := s.station(each, s.service()).MeanWait().Get(); bounded {
		wait = mean.Seconds()
	}
	return int(min(math.Ceil(float64(threads)*wait/max(s.allowed, 1e-9)), sizing.Unbounded))
}

// claim adds a stage's CPU to its workers'. Cores that threads could not use are not claimed.
func (m *model) claim(i int) {
	s, c := &m.stages[i], &m.Components[i]
	s.cores = 0
	if s.planned == 0 || s.threads == 0 {
		return
	}
	// Its cores serve like one fast executor, which must have enough to spare for the queue's sake.
	spare := health.Noticeable
	for spare < 1-loosestMargin && c.Role != instrumentation.Spout &&
		!s.meets(s.station(s.planned, max((1-spare)/s.planned, 1e-9)), m.share) {
		spare *= 2
	}
	s.cores = s.planned * min(m.reach, 1) * s.cpu
	margin := s.margin*s.cpu + s.cores*spare/(1-spare)
	executors := c.Executors
	if m.canNarrow(c) && slices.Contains(m.Knobs, instrumentation.Width) {
		executors = executors[:s.threads]
	}
	for _, e := range executors {
		share := 1 / float64(len(executors))
		if e.Reading != nil && len(executors) == len(c.Executors) && s.now.In > 0 {
			share = sizing.Input(e.Reading) / s.now.In
		}
		if w := m.placeOf(e.Worker); w >= 0 {
			m.workers[w].claim += share * s.cores
			m.workers[w].steady += share * min(s.expected*s.cpu, s.cores)
			m.workers[w].margin += share * margin
		}
	}
}
