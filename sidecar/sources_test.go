package sidecar

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

type subscribed struct{ *world }

func (subscribed) Subscription(_, spout string) (engine.Subscription, bool) {
	return engine.Subscription{Brokers: []string{"own:1"}, Protocol: "SSL", Pattern: "own", Group: "own"}, spout != "c"
}

// stalled is a gauge whose brokers never answer.
type stalled struct {
	asked map[string]engine.Subscription
}

func (g stalled) Measure(ctx context.Context, readers []engine.Reader) {
	<-ctx.Done()
	for _, r := range readers {
		g.asked[r.Spout.Name], r.Spout.Source = r.Subscription, instrumentation.Source{Fault: "no answer"}
	}
}

func TestTheGaugeIsAskedWhatTheOperatorAndTheSpoutsSay(t *testing.T) {
	const threeSpouts = `{duration: 1h, interval: 1s, topologies: [{name: job, load: {steps: {0s: 1}}, components: [
  {name: a, cost: 1us}, {name: b, cost: 1us}, {name: c, cost: 1us}, {name: work, inputs: [a, b, c], cost: 1us}]}]}`
	w, c := newWorld(t, t.TempDir(), []byte(threeSpouts), "ds2")
	c.Topologies[0].Sources = map[string]config.Source{
		"b":    {Brokers: []string{"given:1"}, Topics: []string{"given"}},
		"work": {},
	}
	g := stalled{map[string]engine.Subscription{}}
	s := startStepped(t, Options{Config: c, Engine: subscribed{w}, Gauge: g, Builtins: testPolicies()}, launchInProcess)
	defer s.stop()
	check(t, s.cycle())

	want := map[string]engine.Subscription{
		"a": {Brokers: []string{"own:1"}, Protocol: "SSL", Pattern: "own", Group: "own"},
		"b": {Brokers: []string{"given:1"}, Topics: []string{"given"}, Group: "own", Configured: true},
	}
	if diff := cmp.Diff(want, g.asked); diff != "" {
		t.Error(diff)
	}
	job := s.status().Topologies["job"]
	if _, known := job.Backlog.Get(); known || !strings.Contains(job.FaultyReading, "no answer") ||
		!strings.Contains(strings.Join(job.Notes, ""), `sources names "work"`) {
		t.Errorf("%+v", job)
	}
}
