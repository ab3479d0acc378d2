package ds2_test

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// computing takes a core for each 1000/s, on machines of four.
func computing(t testing.TB, offered float64, nodes int) *world {
	w := newWorld(t, spout("source", offered),
		stage{name: "work", executors: 1, cost: ms, cpu: 1, inputs: from("source")})
	w.nodes, w.cores = nodes, 4
	return w
}

func TestWorkersFollowCPUUpAndDown(t *testing.T) {
	w := computing(t, 8000, 5)
	want(t, w.step(), plugins.Underprovisioned, sizes{"work": 10, "workers": 3}, "8.0 cores")
	want(t, w.step(), plugins.Steady, nil)
	w.stage("source").offered = 2000
	want(t, w.step(), plugins.Overprovisioned, sizes{"work": 3, "workers": 1})
}

func TestThreadsThatWaitNeedNoMachines(t *testing.T) {
	w := computing(t, 8000, 5)
	w.stage("work").cpu = 0.1
	want(t, w.step(), plugins.Underprovisioned, sizes{"work": 10})
}

func TestAFullMachineGetsNoMoreThreads(t *testing.T) {
	w := computing(t, 20_000, 1)
	want(t, w.step(), "cpu_ceiling", sizes{"work": 4}, "20.0 cores", "have 4.0")
	want(t, w.step(), "cpu_ceiling", nil)

	// Threads that wait for a core look busy all the time.
	w.stage("work").executors = 7
	w.edit = eachReading("work", func(r *instrumentation.Reading) { r.Useful = instrumentation.Known(1.0) })
	want(t, w.step(), "cpu_ceiling", nil)
}

func TestOnlyMachinesWithAFreeSlotAndFreeCoresCount(t *testing.T) {
	for name, edit := range map[string]func(*instrumentation.Snapshot){
		"no slot":          func(s *instrumentation.Snapshot) { s.Nodes[1].FreeSlots = 0 },
		"the same machine": func(s *instrumentation.Snapshot) { s.Nodes[0].Machine, s.Nodes[1].Machine = "one", "one" },
		"full of others":   func(s *instrumentation.Snapshot) { s.Nodes[1].WorkerCPU = instrumentation.Known(4.0) },
		"no worker knob": func(s *instrumentation.Snapshot) {
			s.Topologies[0].Knobs = []instrumentation.Knob{instrumentation.Executors}
		},
		"limits.workers": func(s *instrumentation.Snapshot) { s.Topologies[0].Limits.Workers.Max = 1 },
	} {
		t.Run(name, func(t *testing.T) {
			w := computing(t, 6000, 2)
			w.edit = edit
			want(t, w.step(), "cpu_ceiling", sizes{"work": 4})
		})
	}
}

func TestWorkersStayWhenTheirCPUIsUnknown(t *testing.T) {
	w := computing(t, 100, 0)
	w.workers = 2
	want(t, w.step(), plugins.Steady, nil)
}

func TestOtherProcessesThatFillTheMachineStopGrowthToo(t *testing.T) {
	for _, offered := range []float64{2500, 20_000} {
		// Of the four cores, the topology gets half of one, whatever its size.
		w := computing(t, offered, 1)
		w.cores = 0.5
		w.edit = func(s *instrumentation.Snapshot) {
			s.Nodes[0].Cores, s.Nodes[0].IdleCPU = instrumentation.Known(4.0), instrumentation.Known(0.0)
			eachReading("work", func(r *instrumentation.Reading) { r.Useful = instrumentation.Known(1.0) })(s)
		}
		if p := w.step(); len(p.Targets) == 0 {
			t.Fatalf("nothing shows yet that threads would not help: %s", p.Text)
		}
		want(t, w.step(), "cpu_ceiling", nil, "have 0.5")
	}
}

func TestWorkersAreBroughtWithinTheirLimits(t *testing.T) {
	w := computing(t, 2000, 2)
	w.stage("work").executors = 3
	w.edit = func(s *instrumentation.Snapshot) { s.Topologies[0].Limits.Workers.Min = 3 }
	want(t, w.step(), plugins.Underprovisioned, sizes{"workers": 2})
	want(t, w.step(), plugins.Steady, nil)
	w.nodes, w.edit = 0, func(s *instrumentation.Snapshot) { s.Topologies[0].Limits.Workers.Max = 1 }
	want(t, w.step(), plugins.Overprovisioned, sizes{"workers": 1})
}
