package loop

import (
	"slices"
	"testing"
	"time"
)

func TestEarlyCyclesComeInABurstAndThenOncePerInterval(t *testing.T) {
	early := newEarlyCycles(nil, 10*time.Second)
	start := early.lastCycle
	var allowed []float64
	for at := 500 * time.Millisecond; at < 25*time.Second; at += 500 * time.Millisecond {
		if early.allow(start.Add(at)) {
			allowed = append(allowed, at.Seconds())
		}
	}
	if len(allowed) != 6 || !slices.Equal(allowed[:4], []float64{1, 2, 3, 4}) {
		t.Errorf("got cycles at %v", allowed)
	}
}
