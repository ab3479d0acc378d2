package sidecar

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAnApprovedChangeThatFindsNoPlaceIsReverted(t *testing.T) {
	b := newBench(t, config.Advise)
	b.edit = func(s *instrumentation.Snapshot) {
		s.Nodes = []instrumentation.Node{{ID: "host", FreeSlots: 1, Unreserved: &instrumentation.Resources{}}}
		s.Topologies[0].WorkerHeapMB, s.Topologies[0].Unscheduled = 768, b.executors == 0
		if b.executors == 0 {
			// The policy looks at the first executor.
			s.Topologies[0].Components[0].Executors = make([]instrumentation.Executor, 1)
		}
	}
	b.wanted = 4
	advice := b.expect("asked").Decision
	answer := must(b.sidecar.Approve(t.Context(), api.Approve{Topology: "job", Targets: advice.Targets}))(t)
	if !answer.Sent {
		t.Fatalf("%+v", answer)
	}
	b.phase, b.executors = instrumentation.Restarting, 0
	b.expect("unscheduled")
	b.wantChanges(2)
	if b.changes[1].Targets[0].To != 2 {
		t.Errorf("it was not given its former size: %+v", b.changes[1])
	}
	b.restart(2, 0)
	b.run(5 * time.Minute)
	b.wantChanges(2)
}

func TestTheAdviceOfAPolicyUnderAlsoCanBeApproved(t *testing.T) {
	b := newBench(t, config.Advise, func(o *Options) {
		entry := &o.Config.Topologies[0]
		entry.Policy, entry.Options = "puppet", map[string]any{"file": puppetFile(o.Config.StateDir)}
		entry.Also = []config.Delegate{{Policy: "obedient", Knobs: []string{"executors"}}}
	})
	b.edit = func(s *instrumentation.Snapshot) {
		job := &s.Topologies[0]
		job.Knobs = []instrumentation.Knob{instrumentation.Executors, instrumentation.Cap}
		job.Workers = []instrumentation.Worker{{ID: "a"}}
	}
	b.wanted = 4
	tellPuppet(t, b.sidecar.config, "cap:a=1")
	advice := b.expect("asked").Also[0].Decision
	answer := must(b.sidecar.Approve(t.Context(), api.Approve{Topology: "job", Targets: advice.Targets}))(t)
	if !answer.Sent || !strings.Contains(answer.Text, "obedient") {
		t.Errorf("%+v", answer)
	}
}
