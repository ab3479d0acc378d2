// Command fidelity runs the same load steps on a real cluster and in the simulator,
// and compares the decisions, the throughput, the backlog and the latency.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// What both sides are given. All else is at Weir's defaults.
const (
	name        = "pipeline"
	interval    = 10 * time.Second
	duration    = 450 * time.Second
	drain       = 10 * time.Second
	shrinkDelay = time.Minute
	parseCost   = 10 * time.Millisecond
	storeCost   = 5 * time.Millisecond
	tasks       = 24
	maxPending  = 200
)

var steps = []sim.Point{{At: 0, Rate: 60}, {At: 60 * time.Second, Rate: 360}, {At: 270 * time.Second, Rate: 60}}

// series is one side's run. It has a point at the end of each interval.
type series struct {
	points      []point
	peakBacklog float64
	actions     []api.Action
	start       time.Time
}

// point is not known for a simulated topology that is down, as it has no readings.
type point struct {
	known                    bool
	throughput, backlog, p99 float64
}

func main() {
	if plugins.ServeBuiltin(ds2.New()) {
		return
	}
	os.Exit(rig.Main(duration+8*time.Minute, devcluster.Options{}, func(ctx context.Context, r *rig.Rig) error {
		pause, err := measurePause(ctx, r)
		if err != nil {
			return err
		}
		predicted, err := simulate(ctx, pause)
		if err != nil {
			return err
		}
		fmt.Printf("Running the load steps for %s.\n", duration)
		measured, err := measure(ctx, r)
		if err != nil {
			return err
		}
		// The pause is an input of the simulator, which has no model of a JVM's start. From one
		// restart to the next it differs by a second or two, and that is shown apart.
		simulated, err := simulate(ctx, measured.meanPause())
		if err != nil {
			return err
		}
		return compare(os.Stdout, measured, simulated, predicted)
	}))
}

func (s series) meanPause() (pause time.Duration) {
	for _, a := range s.actions {
		pause += time.Duration(a.Pause.Or(0) / float64(len(s.actions)) * float64(time.Second))
	}
	return pause.Round(100 * time.Millisecond)
}
