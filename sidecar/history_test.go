package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
)

// historian says which history it was given.
type historian struct{ obedient }

func (historian) Propose(_ context.Context, s instrumentation.Snapshot) ([]plugins.Proposal, error) {
	t := s.Topologies[0]
	return []plugins.Proposal{plugins.Hold(t.ID, plugins.Steady, "%v", t.History.Rates)}, nil
}

func TestAQuerysHistoryHoldsUpNothingAndReachesThePolicyAndTheRecording(t *testing.T) {
	t.Parallel()
	options := testOptions(t, newFakeEngine(), config.Advise)
	options.Config.Recording.MaxMB = 1
	options.Config.Prometheus = &config.Prometheus{URL: "http://hangs.invalid"}
	options.Config.Topologies[0].History = &config.History{Query: "load", Lookback: time.Hour}
	options.Prometheus = func(ctx context.Context, q engine.RangeQuery) ([]float64, error) {
		if strings.Contains(q.Server.URL, "hangs") {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return []float64{1, 3, math.NaN(), math.NaN(), 4, 4}, nil
	}
	s := startStepped(t, options, func(context.Context, host.Program) (policyset.Process, error) {
		return inProcess{historian{}}, nil
	})
	defer s.stop()
	check(t, s.cycle())
	s.setPaused("job", true)
	s.setPaused("job", false)

	const want = "[2 NaN 4]"
	s.reconfigure(func(c *config.Config) { c.Prometheus = &config.Prometheus{URL: "http://answers.invalid"} })
	for deadline := time.Now().Add(time.Minute); s.status().Topologies["job"].Decision.Text != want; {
		if time.Now().After(deadline) {
			t.Fatalf("the policy never got the history: %q", s.status().Warnings)
		}
		check(t, s.cycle())
	}
	s.stop()

	var last recording.Entry
	for entry, err := range recording.Read(options.Config.StateDir) {
		check(t, err)
		last = entry
	}
	if got := fmt.Sprint(last.Snapshot.Topologies[0].History.Rates); got != want {
		t.Errorf("recorded %s", got)
	}
	if recorded, err := json.Marshal(last); err != nil || strings.Contains(string(recorded), ".invalid") {
		t.Errorf("the recording names the server: %v", err)
	}
}
