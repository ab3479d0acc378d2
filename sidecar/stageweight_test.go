package sidecar

import (
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
)

func TestAStagesWeightHoldsWithinACapWhenItsWorkersDoesNot(t *testing.T) {
	const cause = "it has a cgroup of its own"
	job := &subject{Topology: &in.Topology{
		Workers:    []in.Worker{{ID: "a:1", Allotment: in.Allotment{Cap: 1, Cause: cause}}},
		Components: []in.Component{{Name: "count", Executors: []in.Executor{{Worker: "a:1"}}}},
	}}
	for name, want := range map[string]string{"a:1": cause, in.StageName("a:1", "count"): ""} {
		if got := job.missing(in.Target{Knob: in.Weight, Subject: name, To: 2}); got != want {
			t.Errorf("the weight of %s is missing for %q, want %q", name, got, want)
		}
	}
}
