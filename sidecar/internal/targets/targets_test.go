package targets

import (
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
)

type list = []instrumentation.Target

func target(knob instrumentation.Knob, subject string, from, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: knob, Subject: subject, From: from, To: to}
}

func rate(subject string, from, to float64) instrumentation.Target {
	return target(instrumentation.Rate, subject, from, to)
}

func place(executor, node string) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Placement, Subject: executor, To: 1, Node: node}
}

func wantList(t *testing.T, what string, got list, want ...instrumentation.Target) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestOnlySizesGrowOrShrink(t *testing.T) {
	for _, c := range []struct {
		target                    instrumentation.Target
		grows, shrinks, withdraws bool
	}{
		{target: target(instrumentation.Executors, "work", 2, 3), grows: true},
		{target: target(instrumentation.Executors, "work", 2, 2)},
		{target: target(instrumentation.Workers, "", 2, 1), shrinks: true},
		{target: target(instrumentation.Width, "work", 2, 3), grows: true},
		{target: target(instrumentation.Width, "work", 3, 2), shrinks: true},
		{target: target(instrumentation.Width, "work", 0, 2)},
		{target: target(instrumentation.Width, "work", 2, 0), withdraws: true},
		{target: target(instrumentation.Setting, "batch", 1, 8)},
		{target: target(instrumentation.Restart, "worker", 0, 1)},
		{target: target(instrumentation.Active, "", 1, 0)},
		{target: target(instrumentation.Cap, "worker", 0, 1)},
		{target: target(instrumentation.Priority, "work#1", 5, 0), withdraws: true},
		{target: place("work#1", "host")},
		{target: target("unknown", "", 1, 0)},
	} {
		got := [3]bool{Grows(c.target), Shrinks(c.target), Withdraws(c.target)}
		if want := [3]bool{c.grows, c.shrinks, c.withdraws}; got != want {
			t.Errorf("%+v: grows, shrinks and withdraws are %v, want %v", c.target, got, want)
		}
	}
}

func TestAListDisruptsAsMuchAsItsWorstTarget(t *testing.T) {
	restart := target(instrumentation.Restart, "worker", 0, 1)
	for _, c := range []struct {
		list list
		want instrumentation.Disruption
	}{
		{nil, instrumentation.RestartsNothing},
		{list{rate("a", 0, 5)}, instrumentation.RestartsNothing},
		{list{restart, rate("a", 0, 5)}, instrumentation.RestartsWorker},
		{list{restart, place("work#1", "host")}, instrumentation.RestartsTopology},
		{list{target("unknown", "", 0, 1)}, instrumentation.RestartsTopology},
	} {
		if got := Disruption(c.list); got != c.want {
			t.Errorf("%+v: got %v, want %v", c.list, got, c.want)
		}
	}
}

func TestChangesToStandingTargets(t *testing.T) {
	standing := list{place("work#1", "old"), place("work#2", "old"), rate("b", 0, 2), rate("c", 0, 3)}
	original := slices.Clone(standing)
	changes := list{rate("c", 3, 0), rate("b", 2, 9), rate("a", 0, 1)}

	wantList(t, "Merge", Merge(standing, changes), standing[0], standing[1], rate("a", 0, 1), rate("b", 0, 9))
	wantList(t, "Overlay", Overlay(standing[1:], changes[:1]), rate("c", 3, 0), standing[1], standing[2])
	moved := place("work#2", "new")
	wantList(t, "Replace", Replace(standing, list{moved}), moved, standing[2], standing[3])
	wantList(t, "Only", Only(standing, IsLeased), standing[2:]...)
	wantList(t, "Without", Without(standing, In(changes)), standing[:2]...)
	wantList(t, "Reversed", Reversed(standing[2:]), rate("b", 2, 0), rate("c", 3, 0))
	wantList(t, "the argument afterwards", standing, original...)
}

func TestSameIgnoresOrderAndFrom(t *testing.T) {
	asked := list{rate("a", 1, 5), place("work#1", "host")}
	for _, c := range []struct {
		other list
		want  bool
	}{
		{list{place("work#1", "host"), rate("a", 2, 5)}, true},
		{list{place("work#1", "other"), rate("a", 1, 5)}, false},
		{list{place("work#1", "host"), rate("a", 1, 6)}, false},
		{list{place("work#1", "host"), rate("b", 1, 5)}, false},
		{asked[:1], false},
	} {
		if got := Same(asked, c.other); got != c.want {
			t.Errorf("%+v: got %t", c.other, got)
		}
	}
}

func TestDescribe(t *testing.T) {
	got := Describe(list{
		target(instrumentation.Executors, "work", 2, 4), target(instrumentation.Workers, "", 1, 2), rate("a", 0, 2.5),
	})
	if want := "work from 2 to 4, workers from 1 to 2, the rate of a from none to 2.5"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
