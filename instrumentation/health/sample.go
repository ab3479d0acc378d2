// Package health says how a topology is doing, by its readings alone. The guard and the policies share
// its [Window] of samples, and its meanings of behind, saturated, stale and slow. It is pure: time arrives as data.
package health

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Sample is a topology's state in one window, over all spouts. The journal stores it.
type Sample struct {
	End time.Time `json:"end"`
	// Throughput is what is acked, or emitted by spouts that get no acks.
	Throughput float64 `json:"throughput"`
	// Load is what is offered if that is Gauged, and otherwise the throughput.
	Load   float64 `json:"load"`
	Gauged bool    `json:"gauged"`
	// Growth is the backlog's change per second, and Wait how long input waits in it.
	Backlog float64       `json:"backlog"`
	Growth  float64       `json:"growth"`
	Wait    time.Duration `json:"wait"`
	// Behind is set if there is input that cannot get through.
	Behind bool `json:"behind"`
	// Failing is the share of the tuples that fail.
	Failing float64 `json:"failing"`
	// P99 is zero if it is unknown.
	P99 time.Duration `json:"p99,omitempty"`
	// UsualP99 is the highest that it has kept for a while in the last day, with all else well. A [Trend] sets it.
	UsualP99 time.Duration `json:"usual_p99,omitempty"`
	// TooSlow is set if the latency goal is missed.
	TooSlow bool `json:"too_slow"`
	// Busiest is the useful share of each component's busiest executor, or 0 if that is unknown.
	Busiest []float64 `json:"busiest"`
	// Rates is what each component executes, or if it is a spout emits.
	Rates []float64 `json:"rates"`
}

// Period implements [Timed]. A sample counts as taken at its end.
func (s Sample) Period() (start, end time.Time) { return s.End, s.End }

// Take sums up a running topology's readings. If they cannot be trusted it returns
// a clause that names the one at fault.
func Take(t *instrumentation.Topology, now time.Time) (s Sample, fault string) {
	s = Sample{End: now, Busiest: make([]float64, len(t.Components)), Rates: make([]float64, len(t.Components))}
	var emitted, failed, busiestBolt float64
	spouts, gauges, blind := 0, 0, false
	for i := range t.Components {
		c := &t.Components[i]
		if c.Role == instrumentation.System {
			continue
		}
		a := c.Activity()
		if fault := faultOf(c, a); fault != "" {
			return Sample{}, fault
		}
		s.Rates[i] = a.Out
		if c.Unmeasurable == "" {
			s.Busiest[i] = a.Busiest.Or(0)
		}
		if c.Role != instrumentation.Spout {
			s.Rates[i] = a.In
			busiestBolt = max(busiestBolt, s.Busiest[i])
			// Without a limit on pending tuples, the backlog builds up inside.
			s.Behind = s.Behind || s.Busiest[i] >= Saturated && IsBacklogged(a.Queue.Or(0), a.In)
			continue
		}

		spouts++
		emitted += a.Out
		failed += a.Failed
		if end := now.Add(-a.Age); end.Before(s.End) {
			s.End = end
		}
		done := Processed(a)
		offered, gauged := c.Source.Offered.Get()
		backlog, counted := c.Source.Backlog.Get()
		_, seen := a.Blocked.Get()
		s.Throughput += done
		s.Load += c.Source.Offered.Or(done)
		behind := IsHeldBack(a)
		gauged = gauged && counted
		if gauged {
			behind = IsBacklogged(backlog, offered)
			gauges++
			s.Backlog += backlog
			s.Growth = s.Growth + offered - max(a.Out-a.Failed, 0)
			s.Wait = max(s.Wait, c.Source.BacklogAge.Or(seconds(backlog/max(done, 1e-3))))
		}
		blind = blind || !gauged && !seen
		s.Behind = s.Behind || behind
	}
	s.Gauged = spouts > 0 && gauges == spouts
	s.Behind = s.Behind || blind && s.isOverloaded(busiestBolt)
	if failed > 0 {
		s.Failing = failed / max(emitted, failed)
	}
	s.P99 = t.Latency.Quantile(0.99).Or(0)
	for _, goal := range t.Goal.Latency {
		s.TooSlow = s.TooSlow || t.Latency.Quantile(goal.Quantile).Or(0) > goal.Bound
	}
	return s, ""
}

// isOverloaded is what "behind" means where neither the backlog nor the spout can be seen: the busiest executor is
// saturated, or could not do the whole load. Coarse readings show a rise in load much later than its source does.
func (s Sample) isOverloaded(busiest float64) bool {
	return busiest >= Saturated || s.Load > s.Throughput+1 && busiest*s.Load >= s.Throughput
}

// Processed returns what a spout gets acked, or what it emits if its tuples are not tracked.
func Processed(a instrumentation.Activity) float64 {
	if a.Acked+a.Failed > 0 {
		return a.Acked
	}
	return a.Out
}

func faultOf(c *instrumentation.Component, a instrumentation.Activity) string {
	if missing := MissingReadings(c); missing != "" {
		return missing
	}
	for _, figure := range []float64{
		a.In, a.Out, a.Acked, a.Failed, a.Useful.Or(0), c.Source.Offered.Or(0), c.Source.Backlog.Or(0),
	} {
		// A counter that started again makes a negative rate.
		if figure < 0 || math.IsNaN(figure) || math.IsInf(figure, 0) {
			return fmt.Sprintf("%s has the impossible reading %v", c.Name, figure)
		}
	}
	return ""
}

// seconds stops at a year, well before a duration would overflow.
func seconds(s float64) time.Duration {
	return time.Duration(min(s, 365*24*3600) * float64(time.Second))
}

// Bottleneck returns the component with the busiest executor, of the topology that the sample was taken of.
func (s Sample) Bottleneck(t *instrumentation.Topology) (stage *instrumentation.Component, saturated bool) {
	highest := slices.Max(s.Busiest)
	return &t.Components[slices.Index(s.Busiest, highest)], highest >= Saturated
}

// DrainTime returns how long the backlog takes to clear, if it is falling.
func (s Sample) DrainTime() (d time.Duration, draining bool) {
	if !s.Gauged || !s.Behind || s.Growth >= 0 || s.Backlog == 0 {
		return 0, false
	}
	return seconds(s.Backlog / -s.Growth), true
}

// RecoversIn returns how long a falling backlog keeps a goal from being met.
func (s Sample) RecoversIn(goal instrumentation.Goal) (d time.Duration, draining bool) {
	d, draining = s.DrainTime()
	if goal.BacklogAge > 0 && len(goal.Latency) == 0 && s.Wait > 0 {
		// Only the part of the backlog that is over the goal must go.
		d = seconds(d.Seconds() * max(0, 1-goal.BacklogAge.Seconds()/s.Wait.Seconds()))
	}
	return d, draining
}

// Shortfall says, in a clause, which part of a goal is missed, or returns "". It is what meeting a goal means, for
// the status and for the simulator's score. A class takes the place of a missing goal, and is judged by itself.
func (s Sample) Shortfall(goal instrumentation.Goal, hasClass bool) string {
	const closeEnough, rounding = 0.98, 1e-9
	tooBusy := func(busy float64) bool { return busy > instrumentation.MaxBusy+rounding }
	// Latency is measured from the emit, and leaves out the wait at the source.
	allowsNoWait := goal.Throughput == 0 && goal.BacklogAge == 0
	switch {
	case goal.IsZero() && hasClass:
		return ""
	case s.TooSlow:
		return "tuples take longer than goal.latency allows"
	case s.Behind && allowsNoWait:
		return "input waits, which only goal.backlog_age or goal.throughput would allow"
	case goal.IsZero() && slices.ContainsFunc(s.Busiest, tooBusy):
		return "with no goal set, every executor should have 15% headroom"
	case s.Behind && s.Throughput < closeEnough*goal.Throughput && (!s.Gauged || s.Throughput < closeEnough*s.Load):
		return "it gets through less than goal.throughput"
	case goal.BacklogAge > 0 && s.Wait > goal.BacklogAge:
		return "input waits longer than goal.backlog_age allows"
	case goal.BacklogAge > 0 && s.Behind && !s.Gauged:
		return "input waits for an unknown time"
	}
	return ""
}
