package sidecar

import (
	"slices"
	"testing"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAnEvictionIsRevertedAtOnceButLetsTheNewWorkersStart(t *testing.T) {
	b := newBench(t, config.Apply)
	b.edit = func(s *in.Snapshot) {
		s.Nodes = []in.Node{{ID: "host", FreeSlots: 1, Unreserved: &in.Resources{}}}
		s.Topologies[0].WorkerHeapMB = 768
		idle := in.Executor{Uptime: in.Known(time.Hour), Reading: &in.Reading{Origin: in.Exact, Window: interval}}
		other := in.Topology{
			ID: "other-1", Name: "other", Phase: in.Running, WorkerHeapMB: 768,
			Components: []in.Component{{Name: "work", Role: in.Bolt, Tasks: 1, Executors: []in.Executor{idle}}},
		}
		if b.executors > 2 {
			other.Phase, other.Unscheduled, other.Components[0].Executors = in.Restarting, true, make([]in.Executor, 1)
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
