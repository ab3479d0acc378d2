package collector

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// steady is the report of a worker that has run at the same pace for n seconds.
func steady(n int64) *probewire.Report {
	r := report(n*second, &probewire.Executor{
		FirstTask: 2,
		LastTask:  3,
		Running:   new(n * second),
		Cpu:       new(n * second / 2),
		ThreadId:  new(int64(os.Getpid())),
		Waits: &probewire.Waits{
			Idle:         n * second / 4,
			Backpressure: n * second / 8,
			PendingLimit: n * second / 4,
			Cpu:          n * second / 8,
		},
		TuplesIn: []*probewire.Count{
			{Component: "words", Stream: "default", Tuples: 100 * n},
		},
		TaskIn: []int64{70 * n, 30 * n},
		TuplesOut: []*probewire.Count{
			{Stream: "__ack_ack", Tuples: 50 * n},
		},
		Acked:         8 * n,
		Failed:        2 * n,
		ForeignEmits:  n,
		Queue:         new(n),
		Backlog:       new(1000 - 10*n),
		Latencies:     []int64{5, 9},
		LatencyCounts: []int64{4, n},
	})
	r.Pid = new(int64(42))
	r.Cores = 4
	r.Cpu = new(2 * n * second)
	r.Deserializing = new(n * second / 4)
	return r
}

func TestReadingsAreTheDifferenceOfTotals(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	conn := connect(t, path, greeting)
	first := c.Take(send(t, c, conn, steady(10)))[0]
	if first.Executors[0].Reading != nil || first.CPU != (instrumentation.Maybe[float64]{}) {
		t.Errorf("one report gave a reading: %+v", first)
	}
	send(t, c, conn, steady(11))
	got := c.Take(send(t, c, conn, steady(14)).Add(time.Second))

	want := []Worker{
		{
			Slot:          words,
			Machine:       ThisMachine,
			Owner:         ownerOf(uint32(os.Geteuid())),
			Cores:         4,
			PID:           instrumentation.Known(os.Getpid()),
			CPU:           instrumentation.Known(2.0),
			Deserializing: instrumentation.Known(0.25),
			Executors: []Executor{
				{
					Executor: instrumentation.Executor{
						FirstTask: 2,
						LastTask:  3,
						Uptime:    instrumentation.Known(15 * time.Second),
						Reading: &instrumentation.Reading{
							Origin:         instrumentation.Exact,
							Window:         4 * time.Second,
							Age:            time.Second,
							Useful:         instrumentation.Known(0.375),
							Idle:           instrumentation.Known(0.25),
							Blocked:        instrumentation.Known(0.375),
							AtPendingLimit: instrumentation.Known(0.25),
							CPU:            instrumentation.Known(0.5),
							PollingCPU:     instrumentation.Known(0.125),
							Queue:          instrumentation.Known(14.0),
							ThreadID:       instrumentation.Known(os.Getpid()),
							In: []instrumentation.Flow{
								{Component: "words", Stream: "default", Rate: 100},
							},
							TaskIn: []float64{70, 30},
							Out:    []instrumentation.Flow{{Stream: "__ack_ack", Rate: 50, Control: true}},
							Acked:  8,
							Failed: 2,
						},
					},
					Latency: instrumentation.Histogram{
						{Latency: 9, Count: 4},
					},
					Backlog:       instrumentation.Known(860.0),
					BacklogGrowth: instrumentation.Known(-10.0),
					Emits:         []Emits{{"__ack_ack", 700}},
					ForeignEmits:  14,
				},
			},
		},
	}
	figures := cmpopts.EquateComparable(instrumentation.Maybe[int]{}, instrumentation.Maybe[float64]{},
		instrumentation.Maybe[time.Duration]{})
	if diff := cmp.Diff(want, got, figures, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestASilentWorkerAgesAndThenIsLeftOut(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	conn := connect(t, path, greeting)
	send(t, c, conn, steady(1))
	at := send(t, c, conn, steady(3))
	for _, age := range []time.Duration{0, staleAfter} {
		if r := c.Take(at.Add(age))[0].Executors[0].Reading; r.Age != age || r.Window != 2*time.Second {
			t.Errorf("after %s the reading is %+v", age, r)
		}
	}
	if got := c.Take(at.Add(staleAfter + 1)); len(got) > 0 {
		t.Errorf("a stale worker is still there: %+v", got)
	}
	conn.Close()
	eventually(t, "the worker to be forgotten", func() bool { return len(c.Take(at)) == 0 })
}

func TestReportsTooCloseTogetherMakeNoReading(t *testing.T) {
	c, f, now := newCollector(), &feed{}, time.Now()
	soon := steady(1)
	soon.Clock += 1000
	*soon.Executors[0].Running += 1000
	c.record(f, steady(1), now)
	c.record(f, soon, now)
	if r := c.Take(now)[0].Executors[0].Reading; r != nil {
		t.Errorf("got %+v", r)
	}
}

func TestWaitsAreUnknownOrWithinTheWindow(t *testing.T) {
	later := steady(2)
	later.Executors[0].Waits.Idle = 5 * second
	read := func() *instrumentation.Reading {
		var w Worker
		measure(&w, newCollector().totalsOf(steady(1)), newCollector().totalsOf(later), 0)
		return w.Executors[0].Reading
	}
	r := read()
	if r.Useful != instrumentation.Known(0.0) || r.Idle != instrumentation.Known(0.625) {
		t.Errorf("after a long empty poll: %+v", r)
	}
	later.Executors[0].Waits = nil
	r = read()
	if _, known := r.Useful.Get(); known || len(r.In) != 1 {
		t.Errorf("without waits: %+v", r)
	}
}

func TestIdleCoresComeFromTwoLooksAtTheKernel(t *testing.T) {
	c := newCollector()
	c.proc = t.TempDir()
	for _, look := range []struct {
		total string
		want  map[string]float64
	}{
		{"100 0 100 100 0 0 0 0", map[string]float64{}},
		// Of 800 ticks, 100 were idle and 100 waited for a disk. Stolen ones are not to be had.
		{"500 0 200 200 100 0 0 100", map[string]float64{ThisMachine: 0.5}},
		{"500 0 200 200 100 0 0 100", map[string]float64{}},
	} {
		const core = " 0 0 0 0 0 0 0 0 0 0\n"
		must(t,
			os.WriteFile(filepath.Join(c.proc, "stat"), []byte("cpu "+look.total+" 0 0\ncpu0"+core+"cpu1"+core), 0o600))
		if diff := cmp.Diff(look.want, c.idleCores()); diff != "" {
			t.Error(diff)
		}
	}
}
