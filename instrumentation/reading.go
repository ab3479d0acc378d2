package instrumentation

import "time"

// Origin says how far a reading can be trusted.
type Origin string

const (
	// Exact readings come from a probe that sees every tuple.
	Exact Origin = "exact"
	// Coarse readings come from the engine's own sampled statistics.
	Coarse Origin = "coarse"
)

// Reading is what one executor did in a window of time. Times are shares of
// that window, so Useful, Idle, Blocked and Throttled add up to 1.
type Reading struct {
	Origin Origin
	// Window is the length of time covered, and Age how long ago it ended.
	Window time.Duration
	Age    time.Duration

	// Useful is time spent processing and serializing, never waiting for input
	// or output.
	Useful Maybe[float64]
	// Idle is time spent waiting for input.
	Idle Maybe[float64]
	// SourceWait is the part of Idle that a spout spent inside its own code, on the way to its tuples.
	// With a backlog, such waiting is what those tuples take, and is Useful instead.
	SourceWait Maybe[float64] `json:",omitzero"`
	// Blocked is time spent waiting for the stages downstream.
	Blocked Maybe[float64]
	// AtPendingLimit is the part of Blocked in which a spout had as many tuples
	// in flight as it may, or had used up its [Rate].
	AtPendingLimit Maybe[float64]
	// Blocking is time for which this executor made its senders wait. Only an engine
	// that names the cause of backpressure knows it.
	Blocking Maybe[float64]
	CPU      Maybe[float64]
	// PollingCPU is the part of CPU burnt while idle or blocked.
	PollingCPU Maybe[float64]
	// Throttled is time in which it had work, and a CPU cap held it back.
	Throttled Maybe[float64]

	// In leaves out ticks. Out counts each emit once, however many get it.
	In  []Flow
	Out []Flow
	// TaskIn is the rate of input of each of the executor's tasks, if known.
	TaskIn []float64
	// Acked and Failed are the rates at which a spout's tuples end.
	Acked  float64
	Failed float64

	// Queue is the number of tuples waiting at the end of the window.
	Queue Maybe[float64]
	// ServiceSpread and ArrivalSpread are squared coefficients of variation, of
	// the time per tuple and of the time between tuples.
	ServiceSpread Maybe[float64]
	ArrivalSpread Maybe[float64]
	// ThreadID is the kernel's, as the sidecar on its host sees it.
	ThreadID Maybe[int]
}

// Flow is the rate of tuples on one stream of one component.
type Flow struct {
	Component string
	Stream    string
	Rate      float64
	// Control marks the engine's own streams, such as acknowledgements.
	Control bool
}

// Activity is a component's readings taken together.
type Activity struct {
	// Coverage is the share of executors with a reading. The other figures
	// cover only those.
	Coverage float64
	// Origin is Coarse if any reading is.
	Origin Origin
	// Window is the shortest of the readings' windows, and Age the greatest age.
	Window time.Duration
	Age    time.Duration
	// In is the rate of input. Out is the rate of emits, less control streams.
	In, Out       float64
	Acked, Failed float64
	// Useful, Idle, Blocked, AtPendingLimit and Throttled are means over the executors
	// that are not parked; Busiest is the greatest useful share. Queue is a sum.
	Useful, Busiest, Idle, Blocked, AtPendingLimit, Throttled, Queue Maybe[float64]
}

// Activity sums up the component's readings.
func (c *Component) Activity() Activity {
	var a Activity
	var useful, idle, blocked, atLimit, throttled, queue tally
	read, active := 0, 0
	for _, e := range c.Executors {
		r := e.Reading
		if r == nil {
			continue
		}
		read++
		if read == 1 || r.Window < a.Window {
			a.Window = r.Window
		}
		if a.Origin != Coarse {
			a.Origin = r.Origin
		}
		a.Age = max(a.Age, r.Age)
		a.Acked += r.Acked
		a.Failed += r.Failed
		for _, f := range r.In {
			a.In += f.Rate
		}
		for _, f := range r.Out {
			if !f.Control {
				a.Out += f.Rate
			}
		}
		queue.add(r.Queue)
		if e.Parked {
			continue
		}
		active++
		useful.add(r.Useful)
		idle.add(r.Idle)
		blocked.add(r.Blocked)
		atLimit.add(r.AtPendingLimit)
		throttled.add(r.Throttled)
	}
	if read == 0 {
		return a
	}
	n := float64(max(active, 1))
	a.Coverage, a.Throttled = float64(read)/float64(len(c.Executors)), throttled.report(throttled.sum/n)
	a.Useful, a.Busiest = useful.report(useful.sum/n), useful.report(useful.highest)
	a.Idle, a.Blocked = idle.report(idle.sum/n), blocked.report(blocked.sum/n)
	a.AtPendingLimit, a.Queue = atLimit.report(atLimit.sum/n), queue.report(queue.sum)
	return a
}

// tally adds up figures. One unknown figure makes the result unknown.
type tally struct {
	sum, highest float64
	missing      bool
}

func (t *tally) add(m Maybe[float64]) {
	t.sum += m.value
	t.highest = max(t.highest, m.value)
	t.missing = t.missing || !m.known
}

func (t *tally) report(value float64) Maybe[float64] {
	if t.missing {
		return Maybe[float64]{}
	}
	return Known(value)
}
