package tuning

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

const (
	// maxGap bounds what the time between two cycles counts for, so that an outage of the sidecar fails no trial.
	maxGap = time.Minute
	// A backlog is waited for if it will be gone within shortDrain trials' time, or longDrain if the trials caused it.
	shortDrain, longDrain = 3, 20
	// A trial is clearly lost at lostBy times the leader's latency, and steady at a relative error below steadyWithin.
	lostBy, steadyWithin = 1.5, 0.025
)

// window is one reading of the whole topology.
type window struct {
	end              time.Time
	length, age      time.Duration
	throughput       float64
	offered, backlog instrumentation.Maybe[float64]
	latency          instrumentation.Histogram
}

func (w window) Period() (start, end time.Time) { return w.end.Add(-w.length), w.end }

func readWindow(t *instrumentation.Topology, now time.Time) (w window, sound bool) {
	var offered, backlog float64
	gauged := true
	for i := range t.Components {
		c := &t.Components[i]
		if c.Role != instrumentation.Spout {
			continue
		}
		a := c.Activity()
		if a.Coverage < 1 || a.Origin != instrumentation.Exact {
			return w, false
		}
		w.length = max(w.length, a.Window)
		w.age = max(w.age, a.Age)
		w.throughput += a.Acked
		_, known := c.Source.Offered.Get()
		offered += c.Source.Offered.Or(0)
		backlog += c.Source.Backlog.Or(0)
		gauged = gauged && known
	}
	w.end, w.latency = now.Add(-w.age), t.Latency
	if gauged {
		w.offered, w.backlog = instrumentation.Known(offered), instrumentation.Known(backlog)
	}
	return w, t.Phase == instrumentation.Running && w.length > 0
}

// drainsIn returns how long the backlog will last, if there is one and it shrinks.
func (w window) drainsIn() (seconds float64, draining bool) {
	offered, gauged := w.offered.Get()
	spare := w.throughput - offered
	// A reading in which it ran out is still one of catching up.
	return w.backlog.Or(0) / spare, gauged &&
		(spare > 0.01*offered && w.backlog.Or(0) > offered || spare > 0.25*offered)
}

func (r *Run) drainTimeout(trial time.Duration) time.Duration {
	if r.Load > 0 {
		return longDrain * trial
	}
	return shortDrain * trial
}

// muchFaster returns settings that would work off a backlog in half the time, and in good time, or nil.
func (r *Run) muchFaster(w window, trial time.Duration) Values {
	if len(r.Trials) == 0 {
		return nil
	}
	fastest := slices.MaxFunc(r.Trials, func(a, b Trial) int { return cmp.Compare(a.Peak, b.Peak) })
	offered := w.offered.Or(0)
	if spare := fastest.Peak - offered; spare < 2*(w.throughput-offered) ||
		w.backlog.Or(0) > spare*r.drainTimeout(trial).Seconds() {
		return nil
	}
	return fastest.Values
}

// backlogWatch follows a backlog to its end. The last of it is too small to tell from noise by one
// reading, and still decides the high percentiles of the reading in which it goes.
type backlogWatch struct {
	last float64
	// draining is set from when a backlog is clearly being worked off, until it falls no further.
	draining bool
}

func (b *backlogWatch) observe(w window) {
	_, clearly := w.drainsIn()
	b.draining = clearly || b.draining && w.backlog.Or(0) < b.last
	b.last = w.backlog.Or(0)
}

// measurement measures one trial, from when its settings are in force.
type measurement struct {
	last time.Time
	// silent is the time since a tuple was last acked.
	elapsed, silent time.Duration
	// uptime is that of the youngest executor, once the topology has run.
	uptime  instrumentation.Maybe[time.Duration]
	windows health.Window[window]
	backlog backlogWatch
	peak    float64
	span    time.Duration
	latency instrumentation.Histogram
	busy    map[string][]float64
}

// wait moves the clock on, and returns for how long nothing has been acked.
func (m *measurement) wait(now time.Time) time.Duration {
	if !m.last.IsZero() {
		gap := now.Sub(m.last)
		m.elapsed, m.silent = m.elapsed+gap, m.silent+min(gap, maxGap)
	}
	m.last = now
	return m.silent
}

func (m *measurement) crashed(t *instrumentation.Topology, sound bool) bool {
	before, ran := m.uptime.Get()
	// One that was just submitted may count as running before its workers have begun.
	if t.Phase != instrumentation.Running || !ran && !sound {
		return ran
	}
	youngest := time.Duration(math.MaxInt64)
	for _, c := range t.Components {
		for _, e := range c.Executors {
			youngest = min(youngest, e.Uptime.Or(youngest))
		}
	}
	if youngest == math.MaxInt64 {
		return false
	}
	m.uptime = instrumentation.Known(youngest)
	// Sources of uptime disagree by a few seconds.
	return youngest < before-10*time.Second
}

// observe takes one reading. It says what the trial is doing, or fills in its figures.
func (m *measurement) observe(c *cycle, a *attempt) (state string, ended bool) {
	trial := &a.Trial
	w, sound := readWindow(c.Topology, c.now)
	m.wait(c.now)
	if sound && w.throughput > 0 {
		m.silent, m.peak = 0, max(m.peak, w.throughput)
	}
	if sound {
		m.backlog.observe(w)
	}
	seconds, draining := w.drainsIn()
	timeLeft := c.options.warmUp + c.run.drainTimeout(c.options.trial) - m.elapsed
	sourceFails := slices.ContainsFunc(c.knobs().spouts(),
		func(s *instrumentation.Component) bool { return s.Source.Fault != "" })
	noInput := sound && w.offered.Or(1)+w.backlog.Or(1)+w.throughput == 0
	drainsSlowly := draining && seconds > shortDrain*c.options.trial.Seconds()
	switch n := len(m.windows); {
	case m.crashed(c.Topology, sound):
		trial.Failure = "A worker crashed."
		return "", true
	case sourceFails && w.throughput == 0, noInput:
		*m = measurement{}
		return "waits for input", false
	case m.silent > c.options.stall:
		trial.Failure = fmt.Sprintf("It stalled: no tuple was acked for %s.", c.options.stall)
		return "", true
	case !sound || m.elapsed-w.age-w.length < c.options.warmUp:
		return "warms up", false
	case n == 0 && drainsSlowly && !a.detoured && c.run.muchFaster(w, c.options.trial) != nil:
		a.detour, a.detoured, *m = c.run.muchFaster(w, c.options.trial), true, measurement{}
		return "is slow to work off its backlog", false
	case n == 0 && draining && seconds < timeLeft.Seconds(), n == 0 && !draining && m.backlog.draining && timeLeft > 0:
		return "works off its backlog", false
	case n == 0:
		trial.Backlogged = m.backlog.draining
		m.add(c, w)
	case w.end.Sub(m.windows[n-1].end) >= w.length/2:
		m.add(c, w)
	}
	remark, early := m.endsEarly(c, trial.Purpose)
	if needed := c.options.trial - c.options.warmUp; !early && m.span < needed*95/100 {
		return fmt.Sprintf("is measured for another %s", (needed - m.span).Round(time.Second)), false
	}
	if trial.Backlogged {
		remark = "It was working off a backlog, which adds to its latency."
		c.run.note(
			"Some trials were measured while they worked off a backlog, which adds to both latency and throughput.")
	}
	m.fillIn(trial, c.run.Percentile)
	trial.Remark = remark
	return "", true
}

// hasCaughtUp takes one reading during a detour, and reports whether the backlog is gone.
func (m *measurement) hasCaughtUp(c *cycle) bool {
	w, sound := readWindow(c.Topology, c.now)
	m.wait(c.now)
	return sound && w.backlog.Or(0) <= w.offered.Or(0) ||
		m.elapsed > c.options.stall+c.run.drainTimeout(c.options.trial)
}

func (m *measurement) add(c *cycle, w window) {
	m.windows, m.span, m.latency = append(m.windows, w), m.span+w.length, m.latency.Merge(w.latency)
	if m.busy == nil {
		m.busy = map[string][]float64{}
	}
	for _, d := range c.run.Space {
		if component := c.Component(d.Subject); d.Role.ofExecutors() && component != nil &&
			component.Unmeasurable == "" {
			a := component.Activity()
			if busy, known := a.Useful.Get(); known && a.Coverage == 1 {
				m.busy[d.Name] = append(m.busy[d.Name], busy)
			}
		}
	}
}

func milliseconds(h instrumentation.Histogram, percentile float64) float64 {
	return float64(h.Quantile(percentile/100).Or(0)) / float64(time.Millisecond)
}

// endsEarly goes by how the readings scatter. A repeat always runs its full length.
func (m *measurement) endsEarly(c *cycle, purpose Purpose) (remark string, early bool) {
	n := float64(len(m.windows))
	needed := c.options.trial - c.options.warmUp
	if purpose == Repeat || n < 3 || m.span < needed/4 || m.span >= needed*95/100 {
		return "", false
	}
	var throughputs, latencies []float64
	for _, w := range m.windows {
		throughputs = append(throughputs, w.throughput)
		latencies = append(latencies, milliseconds(w.latency, c.run.Percentile))
	}
	throughput, scatter := stat.MeanStdDev(throughputs, nil)
	margin := 3 * scatter / math.Sqrt(n)
	latency, latencyScatter := stat.MeanStdDev(latencies, nil)
	switch leader, found := c.run.Leader(); {
	case purpose == Search && throughput+margin < keepingUp*c.run.Floor:
		return "It ended early, clearly below the floor.", true
	case found && c.run.Meets(leader) && slices.Min(latencies) > lostBy*leader.Latency:
		return "It ended early, clearly slower than the best.", true
	case n >= 5 && math.Abs(throughput-c.run.Floor) > margin && latencyScatter/math.Sqrt(n) < steadyWithin*latency:
		return "It ended early, as it was steady.", true
	}
	return "", false
}

func (m *measurement) offered() (rate float64, known bool) {
	rate = m.windows.Mean(func(w window) float64 { return w.offered.Or(math.NaN()) })
	return rate, len(m.windows) > 0 && !math.IsNaN(rate)
}

func (m *measurement) fillIn(trial *Trial, percentile float64) {
	if m.latency.Count() == 0 {
		trial.Failure = "It stalled: no tuple was acked."
		return
	}
	trial.Throughput = math.Round(100*m.windows.Mean(func(w window) float64 { return w.throughput })) / 100
	trial.Busy = Values{}
	trial.Peak = math.Round(m.peak)
	trial.Latency = milliseconds(m.latency, percentile)
	trial.P90 = milliseconds(m.latency, 90)
	trial.P99 = milliseconds(m.latency, 99)
	for name, shares := range m.busy {
		trial.Busy[name] = math.Round(1000*stat.Mean(shares, nil)) / 1000
	}
}
