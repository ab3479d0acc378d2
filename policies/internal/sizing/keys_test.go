package sizing

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// keyedJob has a stage with four executors in each worker, which are so busy. A tuple takes 10 ms.
func keyedJob(hottest float64, busy ...float64) *instrumentation.Topology {
	t := &instrumentation.Topology{
		Phase:   instrumentation.Running,
		Knobs:   []instrumentation.Knob{instrumentation.ExtraWorkers, instrumentation.Keys},
		Elastic: instrumentation.Elastic{Max: 3, Assigned: len(busy)/4 - 1},
	}
	c := instrumentation.Component{Name: "work", Role: instrumentation.Bolt, Tasks: len(busy), PerExtraWorker: 4}
	var work float64
	for i, useful := range busy {
		worker := fmt.Sprint(i / 4)
		if i%4 == 0 {
			t.Workers = append(t.Workers, instrumentation.Worker{ID: worker, Extra: i > 0})
		}
		c.Executors = append(c.Executors, instrumentation.Executor{Worker: worker, Reading: &instrumentation.Reading{
			Origin: instrumentation.Exact, Window: 10 * time.Second, Useful: instrumentation.Known(useful),
			In: []instrumentation.Flow{{Rate: 100 * useful}},
		}})
		work += useful
	}
	c.Keys = instrumentation.KeyBalance{
		Routed: true, Movable: true, Moves: 2, Tuples: int(1000 * work),
		Busiest: slices.Max(busy) / work, Evened: max(hottest, 1/float64(len(busy))), Hottest: hottest,
	}
	t.Components = append(t.Components, c)
	return t
}

func TestKeysMoveAndWorkersComeOnlyWhereThatHelps(t *testing.T) {
	edited := func(edit func(*instrumentation.Topology)) *instrumentation.Topology {
		job := keyedJob(0.01, 1, 0, 0, 0)
		edit(job)
		return job
	}
	for name, test := range map[string]struct {
		job  *instrumentation.Topology
		want string
	}{
		"keys collide":      {keyedJob(0.01, 1, 0, 0, 0), "keys 2>3"},
		"harmlessly":        {keyedJob(0.01, 0.3, 0, 0, 0), ""},
		"one key is hot":    {keyedJob(0.9, 1, 0.03, 0.03, 0.03), ""},
		"nearly even":       {keyedJob(0.01, 0.8, 0.7, 0.7, 0.7), ""},
		"all are busy":      {keyedJob(0.01, 1, 1, 1, 1), "extra_workers 0>1"},
		"a worker has none": {keyedJob(0.01, 0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0), "keys 2>3"},
		"a worker is due":   {keyedJob(0.01, slices.Repeat([]float64{0.4}, 8)...), ""},
		"a worker is not":   {keyedJob(0.01, slices.Repeat([]float64{0.2}, 8)...), "extra_workers 1>0"},
		"too few tuples":    {edited(func(t *instrumentation.Topology) { t.Components[0].Keys.Tuples = 8 }), ""},
		"not stateless":     {edited(func(t *instrumentation.Topology) { t.Components[0].Keys.Movable = false }), ""},
		"excluded":          {edited(func(t *instrumentation.Topology) { t.Limits.Excluded = []string{"work"} }), ""},
		"engine not ready":  {edited(func(t *instrumentation.Topology) { t.Knobs = t.Knobs[:1] }), ""},
	} {
		var p plugins.Proposal
		new(LiveSizer).Complete(test.job, Cluster{FreeSlots: 4}, time.Unix(1, 0), &p)
		got := ""
		for _, target := range p.Targets {
			got += fmt.Sprintf("%s %v>%v", target.Knob, target.From, target.To)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q: %s", name, got, test.want, p.Text)
		}
	}
}
