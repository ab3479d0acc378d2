//go:build cluster && slow

package flink

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
)

func started(t *testing.T) *Policy {
	t.Helper()
	p, err := Start("../../../../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

// surge offers 8,000 tuples a second in its second hour, and otherwise 1,000, to a bolt that
// takes 1,000 for each executor.
func surge(grouping instrumentation.Grouping, tasks int) *sim.Engine {
	return sim.New(
		sim.Cluster{Duration: 24 * time.Hour, Interval: 30 * time.Second, RestartPause: 30 * time.Second},
		[]sim.Topology{
			{
				Name:       "surge",
				Workers:    1,
				MaxPending: 1000,
				Load: sim.Load{
					Points: []sim.Point{{Rate: 1000}, {At: time.Hour, Rate: 8000}, {At: 2 * time.Hour, Rate: 1000}},
				},
				Components: []sim.Component{
					{Name: "source", Executors: 1, Cost: 10 * time.Microsecond, Selectivity: 1},
					{
						Name:        "work",
						Inputs:      []string{"source"},
						Grouping:    sim.Grouping(grouping),
						Executors:   2,
						Tasks:       tasks,
						Cost:        time.Millisecond,
						Selectivity: 1,
					},
				},
			},
		},
		time.Unix(1e9, 0),
	)
}

func TestItScalesUpAndDown(t *testing.T) {
	p := started(t)
	// Without a term for catching up, the size is the load over the target, rounded up.
	settings := map[string]string{
		"target.utilization":    "0.75",
		"catch-up.duration":     "0s",
		"metrics.window":        "5m",
		"scale-down.max-factor": "1",
	}
	for _, c := range []struct {
		name     string
		grouping instrumentation.Grouping
		tasks    int
		until    time.Duration
		want     int
	}{
		{"up", instrumentation.Shuffle, 0, 2 * time.Hour, 11},
		{"up to a divisor of the tasks", instrumentation.Fields, 48, 2 * time.Hour, 12},
		{"up to any size without tasks", instrumentation.Fields, 0, 2 * time.Hour, 11},
		{"up to the tasks at most", instrumentation.Shuffle, 6, 2 * time.Hour, 6},
		{"not down before its delay", instrumentation.Shuffle, 0, 3 * time.Hour, 11},
		{"down", instrumentation.Shuffle, 0, 4 * time.Hour, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			engine := surge(c.grouping, c.tasks)
			if err := Run(t.Context(), p, engine, c.until, settings, func(instrumentation.Snapshot) {}); err != nil {
				t.Fatal(err)
			}
			if got := engine.Scores()["surge"].Executors["work"]; got != c.want {
				t.Errorf("%d executors after %s, want %d", got, c.until, c.want)
			}
		})
	}
}

func TestFaultsAreErrors(t *testing.T) {
	p := started(t)
	for _, c := range []struct{ key, value, want string }{
		{"utilization.target", "0.9", "no setting utilization.target"},
		{"metrics.window", "soon", "metrics.window"},
		{"metrics.window", "1m\nclose", "line break"},
		{"memory.tuning.enabled", "true", "AutoscalerError"},
	} {
		err := Run(t.Context(), p, surge(instrumentation.Shuffle, 0), time.Hour, map[string]string{c.key: c.value},
			func(instrumentation.Snapshot) {})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%q gave %v, want %q", c.key, c.value, err, c.want)
		}
	}
}

func TestFlinkAcceptsTheGrid(t *testing.T) {
	p := started(t)
	names := map[string]bool{}
	for _, s := range Grid(30 * time.Second) {
		if faults := p.CheckOptions(instrumentation.Options{settingsOption: s.Keys}); len(faults) > 0 {
			t.Errorf("%s: %v", s.Name, faults)
		}
		if names[s.Name] {
			t.Errorf("two settings are named %s", s.Name)
		}
		names[s.Name] = true
	}
}
