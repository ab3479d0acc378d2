package tuning

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const (
	// maxGap is what a pause between two looks counts for, so that an outage of the sidecar fails no trial.
	maxGap = time.Minute
	// A backlog is waited for if it will be gone within so many trials' time. One of the trials' own making gets longer.
	shortDrain, longDrain = 3, 20
	// A trial is clearly lost at so many times the leader's latency, and steady within such a relative error.
	lostBy, steadyWithin = 1.5, 0.025
)

// window is one reading of the whole topology.
type window struct {
	end              time.Time
	length, age      time.Duration
	throughput       float64
	offered, backlog in.Maybe[float64]
	latency          in.Histogram
}

func readWindow(t *in.Topology, now time.Time) (w window, sound bool) {
	var offered, backlog float64
	gauged := true
	for i := range t.Components {
		c := &t.Components[i]
		if c.Role != in.Spout {
			continue
		}
		a := c.Activity()
		if a.Coverage < 1 || a.Origin != in.Exact {
			return w, false
		}
		w.length = max(w.length, a.Window)
		w.age = max(w.age, a.Age)
		w.throughput = w.throughput + a.Acked
		_, known := c.Source.Offered.Get()
		offered = offered + c.Source.Offered.Or(0)
		backlog = backlog + c.Source.Backlog.Or(0)
		gauged = gauged && known
	}
	w.end, w.latency = now.Add(-w.age), t.Latency
	if gauged {
		w.offered, w.backlog = in.Known(offered), in.Known(backlog)
	}
	return w, t.Phase == in.Running && w.length > 0
}

// drainsIn returns how long the backlog will last, if there is one and it shrinks.
func (w window) drainsIn() (seconds float64, draining bool) {
	offered, gauged := w.offered.Get()
	spare := w.throughput - offered
	// A reading in which it ran out is still one of catching up.
	return w.backlog.Or(0) / spare, gauged && (spare > 0.01*offered && w.backlog.Or(0) > offered || spare > 0.25*offered)
}

func (c *cycle) drainTimeout() time.Duration {
	if c.run.Load > 0 {
		return longDrain * c.options.trial
	}
	return shortDrain * c.options.trial
}

// muchFaster returns settings that would work off a backlog in half the time, and in good time, or nil.
func (c *cycle) muchFaster(w window) Values {
	if len(c.run.Trials) == 0 {
		return nil
	}
	fastest := slices.MaxFunc(c.run.Trials, func(a, b Trial) int { return cmp.Compare(a.Peak, b.Peak) })
	offered := w.offered.Or(0)
	if spare := fastest.Peak - offered; spare < 2*(w.throughput-offered) || w.backlog.Or(0) > spare*c.drainTimeout().Seconds() {
		return nil
	}
	return fastest.Values
}

// measurement measures one trial, from when its settings are in force.
type measurement struct {
	last time.Time
	// silent is the time since a tuple was last acked.
	elapsed, silent time.Duration
	// uptime is that of the youngest executor, once the topology has run.
	uptime  in.Maybe[time.Duration]
	windows []window
	peak    float64
	span    time.Duration
	latency in.Histogram
	busy    map[string][]float64
}

// wait moves the clock on, and returns for how long nothing has been acked.
func (g *measurement) wait(now time.Time) time.Duration {
	if !g.last.IsZero() {
		gap := now.Sub(g.last)
		g.elapsed, g.silent = g.elapsed+gap, g.silent+min(gap, maxGap)
	}
	g.last = now
	return g.silent
}

func (g *measurement) crashed(t *in.Topology, sound bool) bool {
	before, ran := g.uptime.Get()
	// One that was just submitted may count as running before its workers have begun.
	if t.Phase != in.Running || !ran && !sound {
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
	g.uptime = in.Known(youngest)
	// Sources of uptime disagree by a few seconds.
	return youngest < before-10*time.Second
}

// observe takes one look. It says what the trial is doing, or fills in its figures.
func (g *measurement) observe(c *cycle, a *attempt) (state string, ended bool) {
	trial := &a.Trial
	w, sound := readWindow(c.Topology, c.now)
	g.wait(c.now)
	if sound && w.throughput > 0 {
		g.silent, g.peak = 0, max(g.peak, w.throughput)
	}
	seconds, draining := w.drainsIn()
	patience := c.options.warmUp + c.drainTimeout() - g.elapsed
	switch n := len(g.windows); {
	case g.crashed(c.Topology, sound):
		trial.Failure = "A worker crashed."
		return "", true
	case slices.ContainsFunc(c.spouts(), func(s *in.Component) bool { return s.Source.Fault != "" }) && w.throughput == 0, sound && w.offered.Or(1)+w.backlog.Or(1)+w.throughput == 0:
		*g = measurement{}
		return "waits for input", false
	case g.silent > c.options.stall:
		trial.Failure = fmt.Sprintf("It stalled: no tuple was acked for %s.", c.options.stall)
		return "", true
	case !sound || g.elapsed-w.age-w.length < c.options.warmUp:
		return "warms up", false
	case n == 0 && draining && !a.detoured && seconds > shortDrain*c.options.trial.Seconds() && c.muchFaster(w) != nil:
		a.detour, a.detoured, *g = c.muchFaster(w), true, measurement{}
		return "is slow to work off its backlog", false
	case n == 0 && draining && seconds < patience.Seconds():
		return "works off its backlog", false
	case n == 0 || w.end.Sub(g.windows[n-1].end) >= w.length/2:
		g.add(c, w)
	}
	remark, early := g.endsEarly(c, trial.Purpose)
	if needed := c.options.trial - c.options.warmUp; !early && g.span < needed*95/100 {
		return fmt.Sprintf("is measured for another %s", (needed - g.span).Round(time.Second)), false
	}
	if _, behind := g.windows[0].drainsIn(); behind {
		remark = "It was working off a backlog, which adds to its latency."
		c.run.note("Some trials were measured while they worked off a backlog, which adds to both latency and throughput.")
	}
	g.fillIn(trial, c.run.Percentile)
	trial.Remark = remark
	return "", true
}

// hasCaughtUp takes one look at a detour, and reports whether it is over.
func (g *measurement) hasCaughtUp(c *cycle) bool {
	w, sound := readWindow(c.Topology, c.now)
	g.wait(c.now)
	return sound && w.backlog.Or(0) <= w.offered.Or(0) || g.elapsed > c.options.stall+c.drainTimeout()
}

func (g *measurement) add(c *cycle, w window) {
	g.windows, g.span, g.latency = append(g.windows, w), g.span+w.length, g.latency.Merge(w.latency)
	if g.busy == nil {
		g.busy = map[string][]float64{}
	}
	for _, d := range c.run.Space {
		if component := c.Component(d.Subject); d.Role.ofExecutors() && component != nil && component.Unmeasurable == "" {
			a := component.Activity()
			if busy, known := a.Useful.Get(); known && a.Coverage == 1 {
				g.busy[d.Name] = append(g.busy[d.Name], busy)
			}
		}
	}
}

func milliseconds(h in.Histogram, percentile float64) float64 {
	return float64(h.Quantile(percentile/100).Or(0)) / float64(time.Millisecond)
}

// endsEarly goes by how the readings scatter. A repeat always runs its full length.
func (g *measurement) endsEarly(c *cycle, purpose Purpose) (remark string, early bool) {
	n := float64(len(g.windows))
	needed := c.options.trial - c.options.warmUp
	if purpose == Repeat || n < 3 || g.span < needed/4 || g.span >= needed*95/100 {
		return "", false
	}
	var throughputs, latencies []float64
	for _, w := range g.windows {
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

func (g *measurement) mean(figure func(window) float64) (mean float64) {
	for _, w := range g.windows {
		mean += figure(w) * w.length.Seconds() / g.span.Seconds()
	}
	return mean
}

func (g *measurement) offered() (rate float64, known bool) {
	rate = g.mean(func(w window) float64 { return w.offered.Or(math.NaN()) })
	return rate, len(g.windows) > 0 && !math.IsNaN(rate)
}

func (g *measurement) fillIn(trial *Trial, percentile float64) {
	if g.latency.Count() == 0 {
		trial.Failure = "It stalled: no tuple was acked."
		return
	}
	trial.Throughput = math.Round(100*g.mean(func(w window) float64 { return w.throughput })) / 100
	trial.Busy = Values{}
	trial.Peak = math.Round(g.peak)
	trial.Latency = milliseconds(g.latency, percentile)
	trial.P90 = milliseconds(g.latency, 90)
	trial.P99 = milliseconds(g.latency, 99)
	for name, shares := range g.busy {
		trial.Busy[name] = math.Round(1000*stat.Mean(shares, nil)) / 1000
	}
}
