package storm

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// elasticTopology has the spout as task 1. Of the bolt, task 2 is in the base worker,
// and tasks 3 and 4 in an extra one each.
func elasticTopology() *topology {
	components := []instrumentation.Component{{Name: "in", Tasks: 1}, {Name: "work", Tasks: 3}}
	conf := settings{"weir.elastic.workers": 2.0, "weir.elastic.stages": map[string]any{"work": 1.0}}
	return &topology{topologySpec: &topologySpec{components: components, elastic: readElastic(components, conf)}}
}

// placedAt takes the port of each task, or 0.
func placedAt(ports ...int) []assignment {
	var info nimbus.Info
	for i, port := range ports {
		e := nimbus.Executor{Component: "work", Host: "a", Port: port, FirstTask: i + 1, LastTask: i + 1}
		if i == 0 {
			e.Component = "in"
		}
		if port > 0 {
			info.Executors = append(info.Executors, e)
		}
	}
	return assignmentsOf(info)
}

func TestWorkersAreDividedIntoBaseAndExtraOnes(t *testing.T) {
	type division struct {
		Base, Assigned    int
		IsElastic, Placed bool
	}
	for name, c := range map[string]struct {
		ports []int
		want  division
	}{
		"the base worker alone":  {[]int{1, 1, 0, 0}, division{1, 0, true, true}},
		"all":                    {[]int{1, 1, 2, 3}, division{1, 2, true, true}},
		"the first extra is out": {[]int{1, 1, 0, 3}, division{1, 2, true, true}},
		"the spout has no place": {[]int{0, 1, 2, 0}, division{1, 1, true, false}},
		"by another scheduler":   {[]int{1, 2, 1, 2}, division{2, 0, false, true}},
	} {
		top := elasticTopology()
		l := top.elastic.divide(placedAt(c.ports...))
		same(t, name, division{len(l.base), l.assigned, l.isElastic, top.isPlaced(l)}, c.want)
	}
}

func TestAnExtraWorkerIsListedOnlyWhileItGetsTuples(t *testing.T) {
	layout := elasticTopology().elastic.divide(placedAt(1, 1, 2, 3))
	base := &collector.Worker{Slot: collector.Slot{Port: 1}, ExtraWorkers: []int32{2}}
	for task := 1; task <= 2; task++ {
		executor := instrumentation.Executor{FirstTask: task, LastTask: task}
		base.Executors = append(base.Executors, collector.Executor{Executor: executor})
	}
	working := layout.working([]*collector.Worker{base})
	if len(working) != 2 || working[1].id != "a:3" {
		t.Errorf("got %+v", working)
	}
	same(t, "with no probe heard, and no heartbeat", len(layout.working(nil)), 1)
	layout.extra[1].executors[0].Uptime = time.Second
	same(t, "with a heartbeat", len(layout.working(nil)), 2)
}

func TestARequestForExtraWorkersIsNoPlacement(t *testing.T) {
	got := encodePlacements(nil, map[string]workersRequest{"a-1": {Count: 0, Until: 5}})
	same(t, "JSON", string(got), `{"version":1,"topologies":{},"extra_workers":{"a-1":{"count":0,"until":5}}}`)
}
