package policyset

import (
	"errors"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestAPolicyRunsOnceWhileAnyTopologyNeedsIt(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	f.check(f.choose("a", SetPolicy(Request{Policy: "second"})))
	f.check(f.choose("b", SetShadow(Request{Policy: "second"}, false)))
	f.wantPolicies("a", "second")
	f.wantPolicies("b", "first second")

	f.check(f.choose("a", SetPolicy(Request{Policy: "first"})))
	f.wantRunning("first second")
	f.check(f.choose("b", SetShadow(Request{Policy: "second"}, true)))
	f.wantRunning("first")
	if len(f.launched) != 2 {
		t.Errorf("%d processes were started", len(f.launched))
	}
}

func TestAFailedSwapChangesNothingAndLeavesNothingRunning(t *testing.T) {
	for _, c := range []struct {
		chooser   Chooser
		switchErr error
		want      string
	}{
		{SetPolicy(Request{Policy: "broken"}), nil, "a: it does not start"},
		{
			SetPolicy(Request{Policy: "second", Options: instrumentation.Options{"bad": 1}}),
			nil, "a: option bad: is unknown",
		},
		{SetPolicy(Request{Policy: "second"}), errors.New("the disk is full"), "the disk is full"},
		{SetShadow(Request{Policy: "first"}, false), nil, "first is the policy of a, and cannot be its shadow too"},
		{SetShadow(Request{Policy: "second"}, true), nil, `"second" is not a shadow of a`},
		{RollBack, nil, "a has had no other policy to go back to"},
	} {
		f := newFixture(t, state.NewRecords())
		before := f.slot.Current()
		f.switchErr = c.switchErr
		if err := f.choose("a", c.chooser); err == nil || err.Error() != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if f.slot.Current() != before {
			t.Errorf("the set was replaced after %q", c.want)
		}
		f.wantRunning("first")
	}
}

func TestAnOvertakenSwapLosesNoChoiceAndStartsNothingTwice(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	f.onLaunch = func() { f.check(f.choose("b", SetPolicy(Request{Policy: "third"}))) }
	f.check(f.choose("a", SetPolicy(Request{Policy: "second"})))
	f.wantPolicies("a", "second")
	f.wantPolicies("b", "third")
	f.wantRunning("first third second")
	if len(f.launched) != 3 {
		t.Errorf("%d processes were started", len(f.launched))
	}
}

func TestARollbackBringsBackWhatThePolicyHadLearned(t *testing.T) {
	f := newFixture(t, state.NewRecords())
	f.check(f.choose("a", SetPolicy(Request{Policy: "second"})))
	for range 2 {
		_, err := f.runner("second").Propose(t.Context(), instrumentation.Snapshot{})
		f.check(err)
	}
	f.check(f.choose("a", SetPolicy(Request{Policy: "third"})))
	f.previous = ByName("second", nil)
	f.check(f.choose("a", RollBack))
	f.wantRunning("first second")
	if got := string(f.launched[3].learned); got != "++" {
		t.Errorf("it knows %q", got)
	}
}

func TestAStoredChoiceThatNoLongerWorksHoldsUpOnlyItsOwnTopology(t *testing.T) {
	records, entry := state.NewRecords(), config.DefaultTopology("*")
	entry.Policy = "first"
	records.Of("a").Choice = state.Choice{}.WithPolicy(entry, ByName("broken", nil), "")
	f := newFixture(t, records)
	f.check(f.choose("b", SetPolicy(Request{Policy: "second"})))
	if a := f.slot.Current().ByTopology["a"]; a.Err == nil || a.Main.Name != "broken" || !a.Chosen {
		t.Errorf("got %+v", a)
	}
}
