package heron

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/policies/dhalion"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func builtins() []plugins.Policy {
	return append([]plugins.Policy{auto.New(), ds2.New(), dhalion.Reactive()}, tuning.Policies()...)
}

// manage runs the loop on an engine until the topology meets a condition.
func (c *cluster) manage(
	e engine.Engine,
	edit func(*config.Topology),
	met func(api.Topology) bool,
) (last api.Topology) {
	c.Helper()
	settings, entry := config.Default(), config.DefaultTopology("*")
	entry.Mode = config.Apply
	entry.Policy = "ds2"
	entry.Stateless = []string{"count"}
	entry.Resizable, entry.Limits.Workers.Max = []string{"count"}, 20
	edit(&entry)
	settings.Topologies = []config.Topology{entry}
	settings.Plugins = map[string]config.Plugin{entry.Policy: {Timeout: time.Minute}}
	s, err := sidecar.New(sidecar.Options{Config: settings, Engine: e, Builtins: builtins()})
	if err != nil {
		c.Fatal(err)
	}
	end := c.Now().Add(2 * time.Hour)
	err = s.Drive(c.Context(), func(status api.Status) bool {
		last = status.Topologies[name]
		if len(last.Actions) > 0 && !strings.Contains(fmt.Sprint(last.Notes), "no good answer") {
			c.await(func() bool { return uint64(len(c.Changes())) >= last.Actions[len(last.Actions)-1].Number })
		}
		c.Advance(standin.Step)
		return !met(last) && c.Now().Before(end)
	})
	if err != nil || !met(last) {
		c.Fatalf("%v; the last decision was %+v, after %+v", err, last.Decision, last.Actions)
	}
	return last
}

func judged(t api.Topology) bool { return len(t.Actions) > 0 && t.Actions[0].Verdict != "" }

func TestDS2NeedsOneUpdateEvenIfThatIsNeverAnswered(t *testing.T) {
	c := newCluster(t, standin.Options{Noise: 0.02, Topologies: []sim.Topology{standin.WordCount(name, 16_700)}})
	c.API.Break(standin.OnlyIf(isForReal, standin.LoseReply))
	got := c.manage(c.engine, func(entry *config.Topology) { entry.Goal.Throughput = 16_700 }, judged)
	same(t, "verdict and changes", fmt.Sprint(got.Actions[0].Verdict, c.Changes()), "helped[update "+name+"]")
	same(t, "whether it is large enough", got.Executors["split"] >= 10 && got.Executors["count"] >= 20, true)
}

func TestByDefaultNoContainerIsAddedAndNoSingleSinkMultiplied(t *testing.T) {
	c := newCluster(t, standin.Options{Topologies: []sim.Topology{standin.WordCount(name, 3000)}})
	got := c.manage(c.engine, func(entry *config.Topology) {
		entry.Goal.Throughput, entry.Limits.Workers.Max = 3000, 0
	}, func(t api.Topology) bool { return t.Decision != nil && t.Decision.Reason == "at_limit" })
	mentions(t, got.Decision.Text, "set limits.workers.max")

	end := c.Now().Add(30 * time.Minute)
	got = c.manage(c.engine, func(entry *config.Topology) {
		entry.Goal.Throughput, entry.Resizable = 3000, nil
	}, func(api.Topology) bool { return c.Now().After(end) })
	same(t, "instances of count", got.Executors["count"], 1)
	mentions(t, got.Notes, "count, as it is a sink", "`resizable: [source, count]`")
	same(t, "whether the policy is refused", got.Decision.Reason == "excluded", false)
	mentions(t, got.Decision.Text, "count", "it is a sink")
}

func TestDhalionRestartsTheContainerOfASlowInstance(t *testing.T) {
	job := standin.WordCount(name, 2000)
	job.Workers, job.Components[1].Executors, job.Components[2].Executors = 3, 3, 4
	slow := sim.Fault{At: 6 * time.Minute, Kind: sim.SlowExecutor, Component: "split", Factor: 4, UntilRestart: true}
	c := newCluster(t, standin.Options{AllMetrics: true, Topologies: []sim.Topology{job}, Faults: []sim.Fault{slow}})
	got := c.manage(
		c.engine,
		func(entry *config.Topology) { entry.Policy, entry.Limits.ShrinkDelay = "dhalion-reactive", time.Hour },
		judged,
	)
	same(t, "reason, verdict and changes", fmt.Sprint(got.Actions[0].Reason, " ", got.Actions[0].Verdict, c.Changes()),
		"slow_instance helped[restart "+name+"]")
	mentions(t, c.API.Requests(), "/restart container_id=2")
}

// timed adds the simulator's latency and spout, which on Heron come from the probe.
type timed struct {
	*Engine
	cluster *cluster
}

func (e timed) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	snapshot, err := e.Engine.Observe(ctx)
	snapshot.Topologies[0].Latency = e.cluster.Truth(name).Latency
	r := e.cluster.Truth(name).Components[0].Executors[0].Reading
	if snapshot.Topologies[0].Phase == instrumentation.Running {
		snapshot.Topologies[0].Component("source").Executors[0].Reading = r
	}
	return snapshot, err
}

func TestTheTunerVariesInstancesAndContainers(t *testing.T) {
	c := newCluster(t, standin.Options{Topologies: []sim.Topology{standin.WordCount(name, 700)}})
	got := c.manage(timed{c.engine, c}, func(entry *config.Topology) {
		entry.Policy, entry.Limits.TrialsPerDay = "tune-bayes", 50
		entry.Options = map[string]any{
			"trial":  "6m",
			"stall":  "6m",
			"budget": 3.0,
			"space":  map[string]any{"executors.count": []any{1.0, 4.0}, "workers": []any{2.0}},
		}
	}, func(t api.Topology) bool { return t.Decision != nil && t.Decision.Reason == "tuning_finished" })
	same(t, "instances of count, and containers", fmt.Sprint(got.Executors["count"], len(got.Workers)), "4 2")
}

func TestAutoMeetsAGoalInOneUpdate(t *testing.T) {
	c := newCluster(t, standin.Options{Noise: 0.02, Topologies: []sim.Topology{standin.WordCount(name, 16_700)}})
	got := c.manage(c.engine, func(entry *config.Topology) { entry.Policy, entry.Goal.Throughput = "auto", 16_700 },
		judged)
	same(t, "verdict and changes", fmt.Sprint(got.Actions[0].Verdict, c.Changes()), "helped[update "+name+"]")
	same(t, "whether it fits",
		got.Executors["split"] >= 10 && got.Executors["split"] <= 13 && got.Executors["count"] >= 20, true)
}
