package ds2_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// shuffled has a spout of one task, and a bolt that Storm's load-aware shuffle feeds.
func shuffled(t *testing.T, offered float64, work stage) *world {
	work.name, work.inputs = "work", append(from("source"), work.inputs...)
	source := spout("source", offered)
	source.tasks = 1
	w := newWorld(t, source, work)
	w.edit = loadAware(100)
	return w
}

func loadAware(maxPending int) func(*instrumentation.Snapshot) {
	return func(s *instrumentation.Snapshot) {
		t := &s.Topologies[0]
		t.Edges[0].LoadAware, t.Components[0].MaxPending = true, maxPending
		for _, e := range t.Component("work").Executors {
			for task := 1; task < len(e.Reading.TaskIn); task++ {
				e.Reading.TaskIn[0], e.Reading.TaskIn[task] = e.Reading.TaskIn[0]+e.Reading.TaskIn[task], 0
			}
		}
	}
}

func TestALoadAwareShuffleIsNotRoundedToWholeTasks(t *testing.T) {
	w := shuffled(t, 550, stage{executors: 2, tasks: 12, cost: 10 * ms})
	want(t, w.step(), plugins.Underprovisioned, sizes{"work": 7})
	want(t, w.step(), plugins.Steady, nil)
}

func TestFirstTasksAreNoHotKeysBesideAKeyedInput(t *testing.T) {
	rules := input{"source", "rules", instrumentation.Fields}
	w := shuffled(t, 400, stage{executors: 2, tasks: 24, cost: 10 * ms, inputs: []input{rules}})
	w.stage("source").emits = map[string]float64{"default": 1, "rules": 0.01}
	want(t, w.step(), plugins.Underprovisioned, sizes{"work": 6})
}

func TestOnlyTheExecutorsBesideTheSenderAreCountedOn(t *testing.T) {
	for name, c := range map[string]struct {
		tasks, senders, want int
	}{
		"three tasks each stay local": {tasks: 12, senders: 1, want: 8},
		"five tasks each spread":      {tasks: 24, senders: 1, want: 4},
		"a sender in each worker":     {tasks: 12, senders: 2, want: 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := shuffled(t, 300, stage{executors: 1, tasks: c.tasks, cost: 10 * ms})
			w.workers, w.stage("source").executors, w.stage("source").tasks = 2, c.senders, c.senders
			want(t, w.step(), plugins.Underprovisioned, sizes{"work": c.want})
		})
	}
}

func TestAStageThatTheShuffleKeepsFromItsLoadSaysSo(t *testing.T) {
	w := shuffled(t, 600, stage{executors: 1, tasks: 8, cost: 10 * ms})
	w.workers = 2
	want(t, w.ask(), plugins.TaskCeiling, sizes{"work": 8}, "keeps tuples in its senders' workers")
}

func TestWorkersAreAddedOnlyWhereTuplesWouldReachThem(t *testing.T) {
	cpuBound := func(maxPending int) *world {
		w := shuffled(t, 60_000, stage{executors: 1, tasks: 12, cost: 100 * time.Microsecond, cpu: 1})
		w.nodes, w.cores, w.edit = 3, 4, loadAware(maxPending)
		w.stage("source").cost = time.Microsecond
		return w
	}
	want(t, cpuBound(100).step(), "cpu_ceiling", sizes{"work": 4}, "More workers would stay idle")
	// Its queues fill within seconds, and then overflow into the other worker.
	want(t, cpuBound(0).step(), plugins.Underprovisioned, sizes{"work": 8, "workers": 2})

	w := cpuBound(100)
	w.stage("source").tasks = 4
	want(t, w.step(), plugins.Underprovisioned, sizes{"source": 2, "work": 8, "workers": 2})
	want(t, w.step(), plugins.Steady, nil, "It holds at 2 executors of source")
}

func TestAWidthTakesThePlaceOfAShuffleThatStaysLocal(t *testing.T) {
	w := shuffled(t, 200, stage{executors: 4, tasks: 4, cost: 10 * ms})
	w.workers = 2
	w.edit = func(s *instrumentation.Snapshot) {
		loadAware(100)(s)
		topology := &s.Topologies[0]
		topology.Knobs, topology.Components[0].Source.Backlog = append(topology.Knobs, instrumentation.Width),
			instrumentation.Known(5000.0)
		work := topology.Component("work")
		work.Spare, work.Narrowable = true, true
		for i, e := range work.Executors {
			e.Reading.Useful, e.Reading.In[0].Rate = instrumentation.Known(float64(i%2)), float64(100*(i%2))
		}
	}
	if p := w.ask(); len(p.Targets) != 1 ||
		p.Targets[0] != (instrumentation.Target{Knob: instrumentation.Width, Subject: "work", To: 4}) {
		t.Errorf("%v: %s", p.Targets, p.Text)
	}
}
