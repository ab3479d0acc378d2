package sidecar

import (
	"strings"
	"testing"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAnApprovedChangeThatFindsNoPlaceIsReverted(t *testing.T) {
	b := newBench(t, config.Advise)
	b.edit = func(s *in.Snapshot) {
		s.Nodes = []in.Node{{ID: "host", FreeSlots: 1, Unreserved: &in.Resources{}}}
		s.Topologies[0].WorkerHeapMB, s.Topologies[0].Unscheduled = 768, b.executors == 0
		if b.executors == 0 {
			// The policy looks at the first executor.
			s.Topologies[0].Components[0].Executors = make([]in.Executor, 1)
		}
	}
	b.wanted = 4
	advice := b.expect("asked").Decision
	if answer := must(b.sidecar.approveAdvice(t.Context(), caller{}, api.Approve{Topology: "job", Targets: advice.Targets}))(t); !answer.Sent {
		t.Fatalf("%+v", answer)
	}
	b.phase, b.executors = in.Restarting, 0
	b.expect("unscheduled")
	if b.wantChanges(2); b.changes[1].Targets[0].To != 2 {
		t.Errorf("it was not given its former size: %+v", b.changes[1])
	}
	b.restart(2, 0)
	b.run(5 * time.Minute)
	b.wantChanges(2)
}

func TestTheAdviceOfAPolicyUnderAlsoCanBeApproved(t *testing.T) {
	b := newBench(t, config.Advise)
	b.wanted = 4
	advice := b.expect("asked").Decision
	job := b.sidecar.look.subjects[0]
	job.also = []api.Delegate{{Policy: "sizer", Decision: advice}, {Policy: "other", Decision: &api.Decision{Targets: []api.Target{{Knob: in.Rate, To: 1}}}}}
	job.decision = &api.Decision{Targets: []api.Target{{Knob: in.Cap, To: 1}}}
	if answer := must(b.sidecar.approveAdvice(t.Context(), caller{}, api.Approve{Topology: "job", Targets: advice.Targets}))(t); !answer.Sent || !strings.Contains(answer.Text, "sizer") {
		t.Errorf("%+v", answer)
	}
}
