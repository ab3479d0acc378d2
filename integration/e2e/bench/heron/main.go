// Command heron repeats DS2's experiment on Heron: a word count, from one instance a stage to 16,700
// sentences a second. The engine, the loop and the policies are real. The cluster is a stand-in, on virtual time.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/dhalion"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	name, goal = "wordcount", 16_700
	length     = 90 * time.Minute
)

func policies() []plugins.Policy { return []plugins.Policy{ds2.New(), dhalion.Reactive()} }

func main() {
	if plugins.ServeBuiltin(policies()...) {
		return
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	var board scoreboard.Board
	for _, sinks := range []string{"as shipped", "complete"} {
		ours, err := race("ds2", sinks == "complete")
		theirs, failure := race("dhalion-reactive", sinks == "complete")
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		label := "Stand-in, sinks " + sinks + ": "
		board.Judge(label+"updates", strconv.Itoa(ours.updates), strconv.Itoa(theirs.updates), "1",
			ours.updates == 1 && ours.met > 0)
		board.Judge(
			label+"first update, after the first whole window",
			since(ours.first, ours.window),
			since(theirs.first, theirs.window),
			"0s",
			ours.first == ours.window,
		)
		board.Report(label+"first whole window", since(ours.window, 0), since(theirs.window, 0))
		board.Report(label+"at the goal for good", since(ours.met, 0), since(theirs.met, 0))
		board.Report(label+"instances", ours.sizes, theirs.sizes)
	}
	fmt.Println("Simulated, on a stand-in for Heron. Weir's policy is ds2, and the baseline dhalion-reactive.")
	return board.Print(os.Stdout)
}

func since(at, from time.Duration) string {
	if at == 0 {
		return "never"
	}
	return (at - from).String()
}

// course has its times from the topology's start. Zero is for never.
type course struct {
	updates            int
	window, first, met time.Duration
	sizes              string
}

func race(policy string, allMetrics bool) (c course, _ error) {
	cluster := standin.New(standin.Options{
		Topologies: []sim.Topology{standin.WordCount(name, goal)},
		Noise:      0.02,
		AllMetrics: allMetrics,
		Start:      time.Now().Truncate(time.Second),
	})
	defer cluster.Close()
	e := heron.New(heron.Options{
		Tracker: cluster.Tracker.URL, API: cluster.API.URL, Now: cluster.Now, CallsPerSecond: 1e6,
	})
	defer e.Close()
	settings, entry := config.Default(), config.DefaultTopology(name)
	entry.Mode, entry.Policy, entry.Goal.Throughput = config.Apply, policy, goal
	entry.Stateless, entry.Resizable, entry.Limits.Workers.Max = []string{"count"}, []string{"count"}, 100
	settings.Topologies = []config.Topology{entry}
	s, err := sidecar.New(sidecar.Options{Config: settings, Engine: e, Builtins: policies()})
	if err != nil {
		return c, err
	}
	began := cluster.Now()
	err = s.Drive(context.Background(), func(status api.Status) bool {
		now, shown := cluster.Now().Sub(began), status.Topologies[name]
		if c.window == 0 && len(shown.Components) > 0 &&
			!slices.ContainsFunc(shown.Components, func(c api.Component) bool { return c.Coverage < 1 }) {
			c.window = now
		}
		c.updates = len(cluster.Changes())
		if c.updates > 0 && c.first == 0 {
			c.first = now
		}
		truth := cluster.Truth(name)
		if !reachesGoal(&truth) {
			c.met = 0
		} else if c.met == 0 {
			c.met = now
		}
		c.sizes = fmt.Sprintf("split %d, count %d",
			len(truth.Component("split").Executors), len(truth.Component("count").Executors))
		cluster.Advance(standin.Step)
		return now < length
	})
	return c, err
}

// reachesGoal goes by what the simulator's instances can do, which has no noise.
func reachesGoal(t *instrumentation.Topology) bool {
	perSentence := 1.0
	for _, c := range standin.WordCount(name, goal).Components {
		if float64(len(t.Component(c.Name).Executors)) < goal*perSentence*c.Cost.Seconds() {
			return false
		}
		perSentence *= c.Selectivity
	}
	return t.Phase == instrumentation.Running
}
