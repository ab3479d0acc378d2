package instrumentation

import "testing"

func TestEveryKnobAnswersForASubjectThatIsNotThere(t *testing.T) {
	for knob, spec := range knobTable {
		target := Target{Knob: knob, Subject: "gone", To: 1}
		_, exists := spec.Current(&Topology{}, target)
		if exists && spec.Subject != OfTopology || spec.Describe(target) == "" {
			t.Errorf("%s: exists is %v, described as %q", knob, exists, spec.Describe(target))
		}
		// A live knob whose subject has gone must not fail its action.
		if cause := spec.Missing(&Topology{}, target); cause != "" && spec.Lifetime == Leased {
			t.Errorf("%s is missing: %s", knob, cause)
		}
	}
	if _, exists := (&Topology{}).Current(Target{Knob: "made_up"}); exists {
		t.Error("a topology has a knob that is not in the table")
	}
}

func TestAStagesWeightHoldsWithinACapWhenItsWorkersDoesNot(t *testing.T) {
	const cause = "it has a cgroup of its own"
	job := &Topology{
		Workers:    []Worker{{ID: "a:1", Allotment: Allotment{Cap: 1, Cause: cause}}},
		Components: []Component{{Name: "count", Executors: []Executor{{Worker: "a:1"}}}},
	}
	for name, want := range map[string]string{"a:1": cause, StageName("a:1", "count"): ""} {
		if _, got := job.FirstMissing([]Target{{Knob: Weight, Subject: name, To: 2}}); got != want {
			t.Errorf("the weight of %s is missing for %q, want %q", name, got, want)
		}
	}
}
