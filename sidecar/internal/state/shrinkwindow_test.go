package state

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

type targetList = []instrumentation.Target

var epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

func resize(component string, from, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Executors, Subject: component, From: from, To: to}
}

func isAcker(t instrumentation.Target) bool { return t.Subject == "acker" }

func TestAShrinkWindowAllowsTheLargestSizesOfItsDelay(t *testing.T) {
	type step struct {
		minute         time.Duration
		asked, allowed targetList
		minutesLeft    time.Duration
	}
	work := func(to float64) targetList { return targetList{resize("work", 8, to)} }
	store, acker := resize("store", 4, 2), resize("acker", 2, 1)
	for name, steps := range map[string][]step{
		"the same proposal": {{0, work(4), work(4), 10}, {9, work(4), work(4), 1}, {10, work(4), work(4), 0}},
		"a larger size counts until a delay after it was last asked for": {
			{0, work(6), work(6), 10}, {2, work(4), work(6), 8}, {11, work(4), work(6), -1}, {12, work(4), work(4), 0},
		},
		"a stage that joins later is left out": {
			{0, work(4), work(4), 10}, {10, append(work(4), store), work(4), 0},
		},
		"another stage begins anew": {{0, work(4), work(4), 10}, {9, targetList{store}, targetList{store}, 10}},
		"another starting size begins anew": {
			{0, work(4), work(4), 10},
			{9, targetList{resize("work", 6, 4)}, targetList{resize("work", 6, 4)}, 10},
		},
		"agreeing on a minor target alone is no agreement": {
			{0, targetList{acker}, targetList{acker}, 10}, {9, targetList{acker, store}, targetList{acker, store}, 10},
		},
	} {
		var window ShrinkWindow
		for _, s := range steps {
			next, allowed, left := window.Add(epoch.Add(s.minute*time.Minute), s.asked, 10*time.Minute, isAcker)
			if !slices.Equal(allowed, s.allowed) || left != s.minutesLeft*time.Minute {
				t.Errorf("%s, minute %d: allows %v with %s left", name, s.minute, allowed, left)
			}
			window = next
		}
	}
}

func TestAResumedWindowDoesNotCountTheGap(t *testing.T) {
	asked := targetList{resize("work", 8, 4)}
	window, _, _ := ShrinkWindow{}.Add(epoch, asked, 10*time.Minute, isAcker)
	window, _, _ = window.Add(epoch.Add(4*time.Minute), asked, 10*time.Minute, isAcker)
	later := epoch.Add(time.Hour)
	if _, _, left := window.Resumed(later).Add(later, asked, 10*time.Minute, isAcker); left != 6*time.Minute {
		t.Errorf("%s are left, want 6m", left)
	}
	if !window.Proposals[0].At.Equal(epoch) {
		t.Error("the stored window was changed")
	}
}
