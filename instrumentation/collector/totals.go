package collector

import (
	"time"
	"unique"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// totals is a report in a few blocks of memory. A leader holds several for each worker, and as
// generated messages they would be most of its heap, and of its garbage collector's work.
type totals struct {
	Slot
	pid                instrumentation.Maybe[int]
	clock              int64
	cores              int
	cpu, deserializing instrumentation.Maybe[int64]
	throttled          instrumentation.Maybe[int64]
	allotment          instrumentation.Allotment
	mayExit, mayDrain  bool
	drain              drainTotals
	mayRetire          bool
	retirement         drainTotals
	extraWorkers       []int32
	barrier            drainTotals
	keys               *Keys
	hasSpares          bool
	revision           int64
	helpers            instrumentation.Scheduling
	executors          []executorTotals
	heap               heapTotals
	limit              limitTotals

	checksSerialization bool
	serialization       []Serialization
}

type executorTotals struct {
	firstTask, lastTask          int
	running, cpu, queue, backlog instrumentation.Maybe[int64]
	runDelay, sinceTick          instrumentation.Maybe[int64]
	thread                       instrumentation.Maybe[int]
	waits                        instrumentation.Maybe[waits]
	in, out                      []count
	taskIn                       []int64
	acked, failed, foreignEmits  int64
	latency                      instrumentation.Histogram
	positions                    []Position
	// Its costs are totals too.
	realtime          *instrumentation.Realtime
	profiling, parked bool
	intake            instrumentation.Intake
	service, arrivals spread
}

type spread struct{ count, sum, squares float64 }

func spreadOf(s *probewire.Spread) spread {
	return spread{float64(s.GetCount()), s.GetSum(), s.GetSquares()}
}

type waits struct {
	idle, backpressure, pendingLimit, cpu int64
	prompt                                bool
}

type count struct {
	// stream has a flow's names, and no rate.
	stream unique.Handle[instrumentation.Flow]
	tuples int64
}

func slotOf(report *probewire.Report) Slot { return Slot{report.Topology, int(report.Port)} }

func optional[T int | int64](p *int64) instrumentation.Maybe[T] {
	if p == nil {
		return instrumentation.Maybe[T]{}
	}
	return instrumentation.Known(T(*p))
}

func (c *Collector) totalsOf(r *probewire.Report) *totals {
	t := &totals{
		Slot:          slotOf(r),
		pid:           optional[int](r.Pid),
		clock:         r.Clock,
		cores:         int(r.Cores),
		cpu:           optional[int64](r.Cpu),
		deserializing: optional[int64](r.Deserializing),
		mayExit:       r.MayExit,
		mayDrain:      r.MayDrain,
		drain:         drainOf(r.Drain),
		mayRetire:     r.MayRetire,
		retirement:    drainOf(r.Retirement),
		extraWorkers:  r.ExtraWorkers,
		barrier:       drainOf(r.Barrier),
		keys:          keysOf(r.Keys),
		hasSpares:     r.HasSpares,
		revision:      r.Revision,
		helpers:       decodeScheduling(r.HelpersInForce),
		executors:     make([]executorTotals, len(r.Executors)),
		throttled:     optional[int64](r.Throttled),
		allotment: instrumentation.Allotment{
			Cap:    r.Allotment.GetCap(),
			Weight: r.Allotment.GetWeight(),
			Cause:  r.Allotment.GetCause(),
		},
	}
	t.heap, t.limit = heapOf(r.Heap), limitOf(r.CpuLimit)
	t.checksSerialization = r.ChecksSerialization
	t.serialization = serializationOf(r.Serialization)
	streams, tasks := 0, 0
	for _, e := range r.Executors {
		streams, tasks = streams+len(e.TuplesIn)+len(e.TuplesOut), tasks+len(e.TaskIn)
	}
	counts, inputs := make([]count, 0, streams), make([]int64, 0, tasks)
	take := func(list []*probewire.Count) []count {
		for _, n := range list {
			counts = append(counts, count{
				unique.Make(instrumentation.Flow{
					Component: n.Component,
					Stream:    n.Stream,
					Control:   c.options.IsControl(n.Stream),
				}),
				n.Tuples,
			})
		}
		return counts[len(counts)-len(list):]
	}
	for i, e := range r.Executors {
		inputs = append(inputs, e.TaskIn...)
		own := &t.executors[i]
		*own = executorTotals{
			firstTask:    int(e.FirstTask),
			lastTask:     int(e.LastTask),
			running:      optional[int64](e.Running),
			cpu:          optional[int64](e.Cpu),
			runDelay:     optional[int64](e.RunDelay),
			sinceTick:    optional[int64](e.SinceTick),
			queue:        optional[int64](e.Queue),
			backlog:      optional[int64](e.Backlog),
			thread:       optional[int](e.ThreadId),
			in:           take(e.TuplesIn),
			out:          take(e.TuplesOut),
			taskIn:       inputs[len(inputs)-len(e.TaskIn):],
			acked:        e.Acked,
			failed:       e.Failed,
			foreignEmits: e.ForeignEmits,
			latency:      histogramOf(e.Latencies, e.LatencyCounts),
			parked:       e.Parked,
			intake: instrumentation.Intake{
				Rate:     float64(e.Intake.GetRate()) / rateUnit,
				InFlight: int(e.Intake.GetInFlight()),
			},
			service:  spreadOf(e.Service),
			arrivals: spreadOf(e.Arrivals),
		}
		if w := e.Waits; w != nil {
			own.waits = instrumentation.Known(waits{w.Idle, w.Backpressure, w.PendingLimit, w.Cpu, w.Prompt})
		}
		if r := e.Realtime; r != nil {
			own.profiling = r.Profiling
			own.realtime = &instrumentation.Realtime{
				Woken: r.Woken, InForce: decodeScheduling(r.InForce), Costs: histogramOf(r.Costs, r.CostCounts),
				Releases: r.Releases, Overruns: r.Overruns, Early: r.Early, Misses: r.Misses,
			}
		}
		for _, p := range e.Positions {
			own.positions = append(own.positions, Position{p.Topic, p.Partition, p.Next})
		}
	}
	return t
}

func histogramOf(times, counts []int64) instrumentation.Histogram {
	h := make(instrumentation.Histogram, len(times))
	for i, value := range times {
		h[i] = instrumentation.Bucket{Latency: time.Duration(value), Count: counts[i]}
	}
	return h
}
