package threads

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// run uses a share of a core until the meter changes its mind, and returns how long that took, or 0 if it never does.
func run(m *meter, share float64, grant instrumentation.Grant) time.Duration {
	for spent := watchInterval; spent < time.Hour; spent += watchInterval {
		if m.charge(m.total+time.Duration(share*float64(watchInterval)), m.at.Add(watchInterval), grant, true) {
			return spent
		}
	}
	return 0
}

func TestAnOverrunIsDemotedAndWaitsLongerEachTime(t *testing.T) {
	m := &meter{at: time.Unix(1e9, 0)}
	tenth := instrumentation.Grant{Cost: time.Millisecond, Period: 10 * time.Millisecond}
	for i, step := range []struct {
		share float64
		want  time.Duration
	}{
		{0.16, 0},
		{1, 400 * time.Millisecond},
		{0.1, 10 * time.Second},
		{1, 400 * time.Millisecond},
		{0.1, 20 * time.Second},
		{0.3, 2400 * time.Millisecond},
		{0.3, 0},
	} {
		if got := run(m, step.share, tenth); got != step.want {
			t.Fatalf("step %d at %v: a change after %s, want %s", i, step.share, got, step.want)
		}
	}
}

func TestOneLongJobIsNoOverrun(t *testing.T) {
	m := &meter{at: time.Unix(1e9, 0)}
	if got := run(m, 1, instrumentation.Grant{Cost: time.Second, Period: time.Minute}); got < 2*time.Second {
		t.Errorf("demoted after %s", got)
	}
}
