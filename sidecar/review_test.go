package sidecar

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAnEvictionIsRevertedAtOnceButLetsTheNewWorkersStart(t *testing.T) {
	b := newBench(t, config.Apply)
	b.edit = func(s *instrumentation.Snapshot) {
		s.Nodes = []instrumentation.Node{{ID: "host", FreeSlots: 1, Unreserved: &instrumentation.Resources{}}}
		s.Topologies[0].WorkerHeapMB = 768
		idle := instrumentation.Executor{
			Uptime:  instrumentation.Known(time.Hour),
			Reading: &instrumentation.Reading{Origin: instrumentation.Exact, Window: interval},
		}
		other := instrumentation.Topology{
			ID:           "other-1",
			Name:         "other",
			Phase:        instrumentation.Running,
			WorkerHeapMB: 768,
			Components: []instrumentation.Component{
				{Name: "work", Role: instrumentation.Bolt, Tasks: 1, Executors: []instrumentation.Executor{idle}},
			},
		}
		if b.executors > 2 {
			other.Phase, other.Unscheduled = instrumentation.Restarting, true
			other.Components[0].Executors = make([]instrumentation.Executor, 1)
		}
		s.Topologies = slices.Insert(s.Topologies, 1, other)
	}
	b.wanted = 4
	b.expect("asked")
	b.executors, b.started = 4, time.Time{}
	b.expect("unscheduled")
	b.wantChanges(2)
	if back := b.changes[1]; back.Targets[0].To != 2 || back.Drain != 30*time.Second {
		t.Errorf("the revert is %+v", back)
	}
}
