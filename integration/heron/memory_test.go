package heron

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
)

func TestAContainerHasTheMemoryOfItsWorstInstance(t *testing.T) {
	heap := func(live, limit, gc float64) instrumentation.Memory {
		return instrumentation.Memory{
			LiveMB:  instrumentation.Known(live),
			LimitMB: instrumentation.Known(limit),
			GC:      instrumentation.Known(gc),
		}
	}
	roomy := heap(500, 2000, 0)
	full := heap(90, 100, 0)
	pressed := heap(70, 100, 0.5)
	for name, test := range map[string]struct {
		// The instance after these, if there are fewer than two, is not heard.
		heaps []instrumentation.Memory
		want  instrumentation.Memory
	}{
		"the fullest":             {[]instrumentation.Memory{roomy, full}, full},
		"one under pressure":      {[]instrumentation.Memory{full, pressed}, pressed},
		"an old probe":            {[]instrumentation.Memory{roomy, {}}, instrumentation.Memory{}},
		"one unheard":             {[]instrumentation.Memory{roomy}, instrumentation.Memory{}},
		"one unheard, one is bad": {[]instrumentation.Memory{pressed}, pressed},
	} {
		instances := []instance{{task: 1, container: 1}, {task: 2, container: 1}}
		j := &job{layout: &layout{stages: []stage{{instances: instances}}}}
		heard := reports{}
		for i, memory := range test.heaps {
			heard[instances[i].key()] = report{process: &collector.Worker{Memory: memory}}
		}
		if got := j.worker(container{number: 1}, heard, false).Memory; got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
