package storm

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// keyedWorkers are the workers of placedAt(1, 1, 2, 3), which all reach each other. The stage has three
// key groups. Each worker has emitted ten tuples to each, and all are at task 2.
func keyedWorkers() (base []assignment, reports []*collector.Worker) {
	for number, tasks := range [][]int{{1, 2}, {3}, {4}} {
		stage := collector.KeyedStage{
			KeyTable:  collector.KeyTable{FirstTask: 2, Version: 5, Owners: []int32{2, 2, 2}},
			Component: "work", LastTask: 4, Tuples: []int64{10, 10, 10},
		}
		w := &collector.Worker{
			Slot: collector.Slot{Port: number + 1},
			Keys: &collector.Keys{
				Worker: number, Reachable: [][]int32{{1, 2}, {2}, {1}}[number], Stages: []collector.KeyedStage{stage},
			},
		}
		for _, task := range tasks {
			executor := instrumentation.Executor{FirstTask: task, LastTask: task}
			w.Executors = append(w.Executors, collector.Executor{Executor: executor})
		}
		reports = append(reports, w)
	}
	return elasticTopology().elastic.divide(placedAt(1, 1, 2, 3)).base, reports
}

func TestKeysGoOnlyToOpenWorkersThatEverySenderReaches(t *testing.T) {
	for name, test := range map[string]struct {
		edit         func(workers []*collector.Worker)
		extraWorkers int
		want         []int32
	}{
		"all":                {func([]*collector.Worker) {}, 2, []int32{2, 3, 4}},
		"the last is to go":  {func([]*collector.Worker) {}, 1, []int32{2, 3, 2}},
		"one is closed":      {func(w []*collector.Worker) { w[1].Retiring = true }, 2, []int32{2, 4, 2}},
		"one misses another": {func(w []*collector.Worker) { w[1].Keys.Reachable = nil }, 2, []int32{2, 3, 2}},
		"none is up":         {func(w []*collector.Worker) { w[0].Keys.Reachable = nil }, 2, []int32{2, 2, 2}},
	} {
		base, reports := keyedWorkers()
		test.edit(reports)
		survey, err := surveyKeys(base, reports)
		must(t, err)
		plan, err := survey.plan("work", test.extraWorkers)
		must(t, err)
		same(t, name, plan.next(), collector.KeyTable{FirstTask: 2, Version: 6, Owners: test.want})
	}
}

func TestAPlanGoesByTheNewestTableAndAllSendersCounts(t *testing.T) {
	base, reports := keyedWorkers()
	reports[2].Keys.Stages[0].KeyTable = collector.KeyTable{FirstTask: 2, Version: 6, Owners: []int32{2, 2, 4}}
	survey, err := surveyKeys(base, reports)
	must(t, err)
	plan, err := survey.plan("work", 1)
	must(t, err)
	var got instrumentation.KeyBalance
	plan.describe(&got)
	want := instrumentation.KeyBalance{Moves: 6, Tuples: 90, Busiest: 2.0 / 3, Evened: 2.0 / 3, Hottest: 1.0 / 3}
	same(t, "the balance", got, want)
	same(t, "stranded", plan.isStranded, true)
}

func TestNoKeysMoveWhileAWorkerThatMayHoldTuplesIsNotHeard(t *testing.T) {
	base, reports := keyedWorkers()
	for _, heard := range [][]*collector.Worker{reports[1:], reports[:2]} {
		if _, err := surveyKeys(base, heard); err == nil {
			t.Errorf("%d workers pass for all", len(heard))
		}
	}
}

func TestAKeyedStageIsSpreadOnlyOnceItIsListed(t *testing.T) {
	top := elasticTopology()
	conf := settings{"weir.elastic.workers": 2.0, "weir.elastic.keyed": map[string]any{"work": 1.0}}
	top.elastic = readElastic(top.components, conf)
	top.leftovers, top.serializationResults = leftovers{}, serializationResults{}
	type stage struct {
		Tasks           int
		Spread, Movable bool
	}
	for name, test := range map[string]struct {
		listed []string
		ports  []int
		want   stage
	}{
		"not listed":       {nil, []int{1, 1, 0, 0}, stage{Tasks: 1}},
		"listed":           {[]string{"work"}, []int{1, 1, 0, 0}, stage{Tasks: 1, Spread: true, Movable: true}},
		"no longer listed": {nil, []int{1, 1, 2, 0}, stage{Tasks: 2, Spread: true}},
	} {
		top.stateless = test.listed
		assignments := placedAt(test.ports...)
		assignments[len(assignments)-1].executors[0].Uptime = time.Second
		out := top.describe(&cacheEntry{assignments: assignments}, nil, clusterSettings{}, time.Now())
		c := out.Component("work")
		same(t, name, stage{c.Tasks, c.IsSpread(), c.Keys.Movable}, test.want)
		same(t, name+": unscheduled", out.Unscheduled, false)
	}
}

func TestMovesOfOneTopologyTakeTurnsAndFailuresBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &keyMover{now: time.Now, latest: map[string]*moveRun{}}
		defer m.stop()
		readyAfter := func(result error) time.Duration {
			return time.Until(finished(m.start(t.Context(), "a", func(context.Context) error { return result })))
		}
		waiting := m.start(t.Context(), "a", func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		isReady, _ := m.status("a")
		same(t, "ready during a move", isReady, false)

		stuck := errors.New("stuck")
		same(t, "after a failure", readyAfter(stuck), time.Minute)
		same(t, "the first was ended", errors.Is(waiting.wait(), context.Canceled), true)
		same(t, "after another", readyAfter(stuck), 2*time.Minute)
		_, fault := m.status("a")
		same(t, "the fault", fault, "stuck")
		same(t, "after a success", readyAfter(nil), moveCooldown)

		m.now = func() time.Time { return time.Now().Add(moveCooldown) }
		isReady, fault = m.status("a")
		same(t, "in the end", isReady && fault == "", true)
	})
}

// finished returns when the next move may begin.
func finished(run *moveRun) time.Time {
	<-run.done
	return run.readyAt
}
