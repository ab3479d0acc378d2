package state

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

func pending(by Author, kind plugins.Kind, list ...instrumentation.Target) *Action {
	return &Action{At: epoch, By: by, Kind: kind, Targets: list, Result: instrumentation.Pending}
}

func TestWhichBudgetAnActionIsChargedToAndRefunded(t *testing.T) {
	grow := resize("work", 2, 4)
	refused := pending(Policy, plugins.Corrective, grow)
	refused.Outcome = Refused
	for name, c := range map[string]struct {
		action           *Action
		restarts, trials int
	}{
		"a policy's":    {pending(Policy, plugins.Corrective, grow), 1, 0},
		"an operator's": {pending(Operator, plugins.Corrective, grow), 1, 0},
		"an undo":       {pending(Undo, plugins.Corrective, grow), 1, 0},
		"a trial":       {pending(Policy, plugins.Trial, grow), 0, 1},
		"a rollback":    {pending(Revert, plugins.Corrective, grow), 0, 0},
		"an outsider's": {pending(Outsider, plugins.Corrective, grow), 0, 0},
		"a refused one": {refused, 0, 0},
		"a deactivation": {
			pending(Operator, plugins.Corrective, instrumentation.Target{Knob: instrumentation.Active}), 0, 0,
		},
	} {
		earlier := []time.Time{epoch.Add(-time.Hour)}
		r := &Record{Restarts: slices.Clone(earlier), Trials: slices.Clone(earlier)}
		r.Begin(c.action)
		if len(r.Restarts)-1 != c.restarts || len(r.Trials)-1 != c.trials {
			t.Errorf("%s: restarts %v, trials %v", name, r.Restarts, r.Trials)
		}
		r.Refund(c.action)
		if !slices.Equal(r.Restarts, earlier) || !slices.Equal(r.Trials, earlier) {
			t.Errorf("%s, refunded: restarts %v, trials %v", name, r.Restarts, r.Trials)
		}
	}
}

func TestANewActionEndsTheOneBefore(t *testing.T) {
	r := &Record{}
	stuck, unjudged := pending(Policy, plugins.Corrective), pending(Policy, plugins.Corrective, resize("work", 2, 3))
	r.Begin(stuck)
	r.Begin(unjudged)
	if stuck.Result != instrumentation.Failed || stuck.Outcome != Superseded || r.Pending() != unjudged {
		t.Errorf("the pending one became %+v", stuck)
	}
	unjudged.Result = instrumentation.Done
	r.Begin(pending(Operator, plugins.Corrective))
	if unjudged.Result != instrumentation.Done || unjudged.Verdict != plugins.Unjudged {
		t.Errorf("the one without a verdict became %+v", unjudged)
	}
}

func TestASearchRemembersTheValuesBeforeItsFirstTrial(t *testing.T) {
	r := &Record{}
	r.Begin(pending(Policy, plugins.Trial, resize("work", 2, 4)))
	r.Begin(pending(Policy, plugins.Trial, resize("work", 4, 6), resize("store", 3, 1)))
	want := targetList{resize("work", 0, 2), resize("store", 0, 3)}
	if got := r.Deployment.Search.Originals; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestActionsBegunOnACloneLeaveTheOriginalAsItWas(t *testing.T) {
	limit := func(to float64) *Action {
		return pending(Policy, plugins.Corrective, instrumentation.Target{Knob: instrumentation.Rate, To: to})
	}
	// With room to spare in each list, an append to a shared one would show.
	r := &Record{Restarts: make([]time.Time, 0, 8), Trials: make([]time.Time, 0, 8)}
	r.Begin(pending(Policy, plugins.Trial, resize("work", 2, 4)))
	for i := range maxAdjustments {
		r.BeginAdjustment(limit(float64(i + 1)))
	}
	describe := func() string {
		text, err := json.Marshal([]any{r, r.Actions, r.Restarts[:8], r.Trials[:8]})
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	before := describe()

	clone := r.Clone()
	clone.Begin(pending(Policy, plugins.Trial, resize("store", 2, 4)))
	clone.Begin(pending(Operator, plugins.Corrective, resize("work", 2, 3)))
	clone.BeginAdjustment(limit(99))
	if after := describe(); after != before {
		t.Errorf("it was\n%s\nand is\n%s", before, after)
	}
	if len(clone.Actions) != 3 || len(clone.Adjustments) != maxAdjustments || clone.Deployment.Desired[0].To != 99 {
		t.Errorf("the clone is %+v", clone)
	}
}

func TestPruneKeepsTheLatestActionsAndWhatIsPending(t *testing.T) {
	now, records := epoch.Add(Retention+time.Hour), NewRecords()
	records.Of("gone").Seen, records.Of("job").Seen = epoch, now
	for number := range uint64(MaxActions + 5) {
		records.Of("job").Begin(&Action{Number: number})
	}
	records.Nodes["busy"] = pending(Operator, plugins.Corrective)
	records.Nodes["done"] = &Action{At: epoch, Result: instrumentation.Done}
	records.Prune(now)
	if len(records.Topologies) != 1 || len(records.Nodes) != 1 || records.Nodes["busy"] == nil {
		t.Errorf("left %+v", records)
	}
	if actions := records.Of("job").Actions; len(actions) != MaxActions || actions[0].Number != 5 {
		t.Errorf("%d actions are left, from number %d", len(actions), actions[0].Number)
	}
}
