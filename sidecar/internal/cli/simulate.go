package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/offline"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// simulation is what "weir simulate --json" prints.
type simulation struct {
	Simulated bool                   `json:"simulated"`
	Runs      []offline.SimulatedRun `json:"runs"`
}

func newSimulateCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO --policy A[,B]",
		Short: "Run policies against a simulated cluster, and compare them",
		Long: "Run policies against a simulated cluster, and compare them. The loop, " +
			"the guard and the policies' subprocesses\n" +
			"are the real ones; only the cluster and its clock are not. One seed gives one result.",
		Example: `  weir simulate scenario.yaml --policy auto,ds2 --html report.html
  weir simulate scenario.yaml --policy ds2,./my-policy --set target_utilization=0.7 --json`,
		Args: cobra.ExactArgs(1),
	}
	findCandidates := addCandidateFlags(parts, cmd)
	asJSON := addJSONFlag(cmd)
	page := cmd.Flags().String("html", "", "also write charts of the policies side by side to this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := scenario.Load(args[0])
		if err != nil {
			return err
		}
		printWarnings(cmd.ErrOrStderr(), s.Warnings)
		candidates, err := findCandidates()
		if err != nil {
			return err
		}
		var drawn *offline.Charts
		if *page != "" {
			if err := checkOutput(*page, args[0]); err != nil {
				return usageError{fmt.Errorf("--html: %w", err)}
			}
			drawn = offline.NewCharts(args[0], s)
		}
		useOneCore(300)
		result := simulation{Simulated: true}
		for _, c := range candidates {
			bar := newProgressBar(cmd.ErrOrStderr(), c.Label)
			run, err := offline.Simulate(cmd.Context(), s, c, func(status api.Status, done float64) {
				drawn.Add(status)
				bar.show(done)
			})
			bar.clear()
			if err != nil {
				return err
			}
			result.Runs = append(result.Runs, run)
			drawn.EndRun(run)
		}
		if drawn != nil {
			err = drawn.Write(*page)
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), result), err)
		}
		printSimulation(cmd.OutOrStdout(), result)
		return err
	}
	return cmd
}

func printSimulation(w io.Writer, result simulation) {
	const changesShown = 20
	for _, run := range result.Runs {
		line(w, "%s:", run.Policy)
		shown := slices.DeleteFunc(slices.Clone(run.Decisions), isRoutineHold)
		for _, d := range shown[:min(len(shown), changesShown)] {
			line(w, "  %9s  %s [%s] %s", time.Duration(d.At*float64(time.Second)), d.Topology, d.Reason, d.Text)
		}
		if more := len(shown) - changesShown; more > 0 {
			line(w, "  and %d more; --json lists them all.", more)
		} else if len(shown) == 0 {
			line(w, "  No changes.")
		}
		line(w, "")
	}
	columns := newColumns(w)
	line(columns, "SIMULATED\tRESTARTS\tEXECUTOR-HOURS\tCORE-HOURS\tGOAL MISSED\tPEAK BACKLOG")
	for _, run := range result.Runs {
		line(columns, "%s\t%d\t%.1f\t%.1f\t%s\t%.0f", run.Policy, run.Restarts, run.ExecutorHours, run.CoreHours,
			time.Duration(run.Violation*float64(time.Second)), run.PeakBacklog)
	}
	_ = columns.Flush()
	if len(result.Runs[0].Classes) == 0 {
		return
	}
	line(columns, "\nSIMULATED\tCLASS\tTOPOLOGIES\tDELAY MISSED\tLATE TUPLES\tMEAN LATENCY")
	for _, run := range result.Runs {
		for _, name := range slices.Sorted(maps.Keys(run.Classes)) {
			c := run.Classes[name]
			line(
				columns,
				"%s\t%s\t%d\t%s\t%.1f%%\t%.1f ms",
				run.Policy,
				name,
				c.Topologies,
				wholeSeconds(c.Violation),
				100*c.LateShare,
				c.MeanLatency,
			)
		}
	}
	_ = columns.Flush()
}

// dhalionPausing is that policy's own reason for waiting after an action.
const dhalionPausing plugins.Reason = "pausing"

// isRoutineHold reports whether a decision only says that all is well, or that a change is under way.
func isRoutineHold(d offline.SimulatedDecision) bool {
	routine := []plugins.Reason{
		plugins.Steady, plugins.Confirming, plugins.CatchingUp, plugins.WithinGoal, plugins.ShrinkDelay,
		plugins.Settling,
		plugins.Reason(instrumentation.Restarting), plugins.Reason(instrumentation.WarmingUp), dhalionPausing,
	}
	return len(d.Targets) == 0 && slices.Contains(routine, plugins.Reason(d.Reason))
}
