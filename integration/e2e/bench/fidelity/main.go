// Command fidelity runs the same load steps on a real cluster and in the simulator,
// and compares the decisions, the throughput, the backlog and the latency.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// series is one side's run. It has a point at the end of each interval.
type series struct {
	points      []point
	peakBacklog float64
	actions     []api.Action
	start       time.Time
	// grewAt is when a second worker first ran.
	grewAt time.Time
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
	only := flag.String("only", "restarts,elastic", "the experiments to run")
	flag.Parse()
	wanted := func(e experiment) bool { return slices.Contains(strings.Split(*only, ","), e.name) }
	options := devcluster.Options{Scheduler: wanted(elastic)}
	os.Exit(rig.Main(20*time.Minute, options, func(ctx context.Context, r *rig.Rig) error {
		var board scoreboard.Board
		if wanted(restarts) {
			if err := compareRestarts(ctx, r, &board); err != nil {
				return err
			}
		}
		if wanted(elastic) {
			if err := compareExtraWorkers(ctx, r, &board); err != nil {
				return err
			}
		}
		return board.Print(os.Stdout)
	}))
}

// compareRestarts gives the simulator the real pause, as it has no model of a JVM's start.
// From one restart to the next that differs by a second or two, which is shown apart.
func compareRestarts(ctx context.Context, r *rig.Rig, board *scoreboard.Board) error {
	pause, err := restarts.measurePause(ctx, r)
	if err != nil {
		return err
	}
	predicted, err := restarts.simulate(ctx, sim.Cluster{RestartPause: pause})
	if err != nil {
		return err
	}
	measured, err := restarts.measure(ctx, r)
	if err != nil {
		return err
	}
	simulated, err := restarts.simulate(ctx, sim.Cluster{RestartPause: measured.meanPause()})
	if err != nil {
		return err
	}
	restarts.compare(board, measured, simulated)
	board.Report(fmt.Sprintf("Backlog with another deployment's pause, %s", predicted.meanPause()),
		fmt.Sprintf("simulated: peak %.0f, mean %.0f", predicted.peakBacklog, predicted.meanBacklog(predicted)),
		fmt.Sprintf("real: peak %.0f, mean %.0f", measured.peakBacklog, measured.meanBacklog(predicted)))
	return nil
}

// compareExtraWorkers likewise gives it the time that the first real one took to start.
func compareExtraWorkers(ctx context.Context, r *rig.Rig, board *scoreboard.Board) error {
	measured, err := elastic.measure(ctx, r)
	if err != nil {
		return err
	}
	if len(measured.actions) == 0 || measured.grewAt.IsZero() {
		return fmt.Errorf("no extra worker came, after %q", measured.decisions())
	}
	start := measured.grewAt.Sub(measured.actions[0].At).Round(100 * time.Millisecond)
	simulated, err := elastic.simulate(ctx, sim.Cluster{Elastic: true, LiveKnobs: true, WorkerStart: start})
	if err != nil {
		return err
	}
	board.Report("An extra worker's start", start.String(), "-")
	elastic.compare(board, measured, simulated)
	return nil
}

// resizes leaves out the changes of live knobs, whose number goes by the noise. A request for workers that
// was raised before they were up counts as one, since that goes by where in a reading the load steps.
func resizes(actions []api.Action) (list []api.Action) {
	for _, a := range actions {
		if a.Targets[0].Knob.Spec().Lifetime != instrumentation.Once {
			continue
		}
		if last := len(list) - 1; last >= 0 && list[last].OutcomeReason == "superseded" {
			a.Targets = slices.Clone(a.Targets)
			a.At, a.Targets[0].From = list[last].At, list[last].Targets[0].From
			list = list[:last]
		}
		list = append(list, a)
	}
	return list
}

func (s series) meanPause() (pause time.Duration) {
	for _, a := range s.actions {
		pause += time.Duration(a.Pause.Or(0) / float64(len(s.actions)) * float64(time.Second))
	}
	return pause.Round(100 * time.Millisecond)
}
