package ds2_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func TestABacklogIsReadWithinTheGoal(t *testing.T) {
	w := wordCount(t, 1000)
	w.settle()
	w.stage("source").backlog = 60_000
	// With the restart's, 77,500 wait. They are to be read within the goal, or the pause if that is longer.
	for goal, size := range map[time.Duration]sizes{
		0: nil, 2 * time.Minute: nil, 30 * time.Second: {"split": 12, "count": 8},
		time.Second: {"split": 18, "count": 11},
	} {
		w.edit = func(s *instrumentation.Snapshot) {
			s.Topologies[0].Goal.BacklogAge, s.Topologies[0].Restart.Pause = goal, instrumentation.Known(20*time.Second)
		}
		want(t, w.ask(), map[bool]plugins.Reason{true: "catching_up", false: plugins.Underprovisioned}[size == nil],
			size)
	}
}

func TestAnUnknownBacklogIsNotAnEmptyOne(t *testing.T) {
	w := wordCount(t, 1000)
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Components[0].Source.Backlog = instrumentation.Maybe[float64]{}
	}
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4}, "with an unknown backlog")
	w.stage("source").offered = 0
	w.edit = func(s *instrumentation.Snapshot) {
		s.Topologies[0].Components[0].Source = instrumentation.Source{Fault: "it is down"}
	}
	want(t, w.step(), plugins.NoData, nil, "it is down")
}

func TestASpoutIsSizedByThePartitionsThatItsTasksGet(t *testing.T) {
	for partitions, size := range map[int]int{8: 3, 6: 4, 2: 1} {
		w := newWorld(t, stage{name: "source", executors: 1, tasks: 8, cost: 2 * time.Millisecond, offered: 1000},
			stage{name: "sink", executors: 1, cost: time.Microsecond, inputs: from("source")})
		w.options["catch_up"] = "0s"
		w.edit = func(s *instrumentation.Snapshot) {
			s.Topologies[0].Components[0].Source.Partitions = instrumentation.Known(partitions)
		}
		if p := w.step(); w.stage("source").executors != size {
			t.Errorf("%d partitions: %s", partitions, p.Text)
		}
	}
}

func TestALongQueueHoldsBackOnlyARestartThatMerelyShrinks(t *testing.T) {
	w := wordCount(t, 1000)
	w.stage("count").executors = 20
	w.edit = eachReading("split", func(r *instrumentation.Reading) { r.Queue = instrumentation.Known(5000.0) })
	want(t, w.step(), plugins.Underprovisioned, sizes{"split": 5, "count": 4})
	w.stage("count").executors = 20
	want(t, w.step(), "catching_up", nil)
}

func TestATrickleThatHasEndedIsNoRateToScaleBy(t *testing.T) {
	// Kafka's markers of transactions leave such a backlog for good.
	for backlog, reason := range map[float64]plugins.Reason{1: plugins.Steady, 3: plugins.NoData} {
		w := newWorld(t, stage{name: "source", executors: 1, offered: 0.2},
			stage{name: "sink", executors: 1, inputs: from("source")})
		w.edit = func(s *instrumentation.Snapshot) {
			s.Topologies[0].Components[0].Source.Backlog = instrumentation.Known(backlog)
			eachReading("sink", func(r *instrumentation.Reading) { r.Useful = instrumentation.Known(0.01) })(s)
		}
		w.ask()
		w.stage("source").offered = 0
		for range 100 {
			if p := w.ask(); len(p.Targets) > 0 {
				t.Fatalf("with a backlog of %v: %.200s", backlog, p.Text)
			}
		}
		want(t, w.ask(), reason, nil, map[float64]string{1: "offered 0/s", 3: "emits nothing"}[backlog])
	}
}
