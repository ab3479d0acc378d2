package auto

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
)

var noon = time.Date(2024, time.January, 8, 12, 0, 0, 0, time.UTC)

func TestWhatACurveExpectsOfASize(t *testing.T) {
	for name, c := range map[string]struct {
		points []point
		size   int
		want   float64
	}{
		"one point holds for all sizes":  {[]point{{Size: 4, Cost: 1}}, 400, 1},
		"between two points":             {[]point{{Size: 4, Cost: 1}, {Size: 8, Cost: 1.4}}, 6, 1.2},
		"no cheaper below the smallest":  {[]point{{Size: 4, Cost: 1}, {Size: 8, Cost: 1.4}}, 1, 1},
		"a slope goes on":                {[]point{{Size: 4, Cost: 1}, {Size: 8, Cost: 1.4}}, 12, 1.8},
		"close sizes make no slope":      {[]point{{Size: 40, Cost: 1}, {Size: 44, Cost: 1.2}}, 88, 1.2},
		"more never carries less in all": {[]point{{Size: 4, Cost: 1}, {Size: 8, Cost: 4}}, 16, 8},
	} {
		if got := (&curve{Points: c.points}).at(c.size); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestACurveForgetsAllButThePresentSize(t *testing.T) {
	var c curve
	for size, age := range map[int]time.Duration{2: 3 * day, 4: 3 * day, 8: time.Hour, 16: 3 * day} {
		c.set(point{Size: size, Cost: 1, At: noon.Add(-age)})
	}
	c.forget(4, olderThan(noon.Add(-beliefLifetime)))
	if len(c.Points) != 2 || c.Points[0].Size != 4 || c.Points[1].Size != 8 {
		t.Errorf("got %v", c.Points)
	}
}

func TestAHistoryIsUsedOnceTheLoadAgreesWithIt(t *testing.T) {
	past := instrumentation.History{Start: noon.Add(-week), Step: time.Hour, Rates: slices.Repeat([]float64{6000}, 168)}
	var s seed
	s.offer(past)
	if s.plant(new(cycles.History), 100, noon) || !strings.Contains(s.mismatch, "6000/s") {
		t.Errorf("rates per minute were taken: %q", s.mismatch)
	}
	if !s.plant(new(cycles.History), 5000, noon) || s.mismatch != "" {
		t.Errorf("a load near to it left it unused: %q", s.mismatch)
	}
	s.offer(past)
	if s.plant(new(cycles.History), 60_000, noon); s.mismatch != "" {
		t.Errorf("a spike put it in doubt: %q", s.mismatch)
	}
}

func TestACandidateThatAnotherBeatsIsDropped(t *testing.T) {
	var cs candidates
	for _, c := range [][2]float64{{100, 1}, {200, 3}, {200, 4}, {300, 3}, {400, 5}} {
		cs.add(schedule.Candidate{Capacity: c[0], Cost: c[1]}, layout{workers: int(c[0])})
	}
	want := []schedule.Candidate{{Capacity: 100, Cost: 1}, {Capacity: 300, Cost: 3}, {Capacity: 400, Cost: 5}}
	if !slices.Equal(cs.list, want) || cs.layouts[1].workers != 300 {
		t.Errorf("got %v with %v", cs.list, cs.layouts)
	}
}

func TestShrinksWaitOnlyWhileTheyKeepBeingUndone(t *testing.T) {
	var b backoff
	now := noon
	hold := func(cost float64, length time.Duration) {
		b.observe(cost, now)
		now = now.Add(length)
	}
	for _, want := range []time.Duration{0, 0, 20 * time.Minute, time.Hour, time.Hour} {
		if hold(10, 30*time.Minute); b.delay != want {
			t.Fatalf("at %s the delay is %s, want %s", now, b.delay, want)
		}
		hold(2, 20*time.Minute)
	}
	now = now.Add(time.Hour)
	if hold(10, 0); b.delay != 0 {
		t.Errorf("after a shrink that stood, the delay is %s", b.delay)
	}
}
