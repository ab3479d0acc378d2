package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// simulation is what "weir simulate --json" prints.
type simulation struct {
	Simulated bool           `json:"simulated"`
	Runs      []simulatedRun `json:"runs"`
}

type simulatedRun struct {
	Policy string `json:"policy"`
	simulatedScore
	// Utilization is the share of the nodes' cores that was used.
	Utilization in.Maybe[float64]            `json:"utilization"`
	Classes     map[string]*simulatedClass   `json:"classes"`
	Topologies  map[string]simulatedTopology `json:"topologies"`
	Decisions   []simulatedDecision          `json:"decisions"`
}

type simulatedScore struct {
	Restarts      int     `json:"restarts"`
	ExecutorHours float64 `json:"executor_hours"`
	CoreHours     float64 `json:"core_hours"`
	Violation     float64 `json:"violation_seconds"`
	PeakBacklog   float64 `json:"peak_backlog"`
}

type simulatedTopology struct {
	simulatedScore
	Executors map[string]int `json:"executors"`
}

// simulatedClass counts the wait at the source in each latency.
type simulatedClass struct {
	Topologies  int     `json:"topologies"`
	Violation   float64 `json:"violation_seconds"`
	MeanLatency float64 `json:"mean_latency_ms"`
	LateShare   float64 `json:"late_share"`

	tuples, late, waited float64
}

func (run *simulatedRun) addToClass(s sim.ClassScore) {
	if run.Classes[s.Name] == nil {
		run.Classes[s.Name] = &simulatedClass{}
	}
	c := run.Classes[s.Name]
	c.Topologies, c.Violation = c.Topologies+1, c.Violation+s.Violation.Seconds()
	c.tuples, c.late, c.waited = c.tuples+s.Tuples, c.late+s.Late, c.waited+s.TupleSeconds
	c.MeanLatency, c.LateShare = 1000*c.waited/max(c.tuples, 1), c.late/max(c.tuples, 1)
}

type simulatedDecision struct {
	At       float64      `json:"at"`
	Topology string       `json:"topology"`
	Reason   string       `json:"reason"`
	Text     string       `json:"text"`
	Targets  []api.Target `json:"targets"`
}

func newSimulateCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO --policy A[,B]",
		Short: "Run policies against a simulated cluster, and compare them",
		Long: "Run policies against a simulated cluster, and compare them. The loop, the guard and the policies' subprocesses\n" +
			"are the real ones; only the cluster and its clock are not. One seed gives one result.",
		Example: `  weir simulate scenario.yaml --policy auto,ds2 --html report.html
  weir simulate scenario.yaml --policy ds2,./my-policy --set target_utilization=0.7 --json`,
		Args: cobra.ExactArgs(1),
	}
	findContenders := addContenderFlags(parts, cmd)
	asJSON := addJSONFlag(cmd)
	page := cmd.Flags().String("html", "", "also write charts of the policies side by side to this `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := scenario.Load(args[0])
		if err != nil {
			return err
		}
		printWarnings(cmd.ErrOrStderr(), s.Warnings)
		contenders, err := findContenders()
		if err != nil {
			return err
		}
		var drawn *charts
		if *page != "" {
			if err := checkOutput(*page, args[0]); err != nil {
				return usageError{fmt.Errorf("--html: %w", err)}
			}
			drawn = newCharts(args[0], s)
		}
		takeTurns(300)
		result := simulation{Simulated: true}
		for _, c := range contenders {
			run, err := simulate(cmd.Context(), s, c, drawn, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			result.Runs = append(result.Runs, run)
			drawn.endRun(run)
		}
		if drawn != nil {
			err = drawn.write(*page)
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), result), err)
		}
		printSimulation(cmd.OutOrStdout(), result)
		return err
	}
	return cmd
}

func newSimulation(s *scenario.Scenario, c contender) (*sim.Engine, *sidecar.Sidecar, error) {
	engine := sim.New(s.Cluster, s.Topologies, scenario.Start)
	options := sidecar.Options{Config: config.Default(), Engine: engine}
	options.Config.Interval, options.Config.Topologies = s.Cluster.Interval, slices.Clone(s.Entries)
	options.Config.RestartsAtOnce, options.Config.Classes = s.RestartsAtOnce, s.Classes
	c.enter(&options)
	loop, err := sidecar.New(options)
	return engine, loop, err
}

func simulate(ctx context.Context, s *scenario.Scenario, c contender, drawn *charts, progress io.Writer) (simulatedRun, error) {
	engine, loop, err := newSimulation(s, c)
	if err != nil {
		return simulatedRun{}, err
	}

	run := simulatedRun{Policy: c.label, Classes: map[string]*simulatedClass{}, Topologies: map[string]simulatedTopology{}, Decisions: []simulatedDecision{}}
	bar := newProgressBar(progress, c.label)
	defer bar.clear()
	reasons := map[string]string{}
	if err := loop.Drive(ctx, func(status api.Status) bool {
		for _, t := range s.Topologies {
			// Holds for the same reason are folded into the first.
			if d := status.Topologies[t.Name].Decision; d.Reason != reasons[t.Name] || len(d.Targets) > 0 {
				reasons[t.Name] = d.Reason
				run.Decisions = append(run.Decisions, simulatedDecision{d.At.Sub(scenario.Start).Seconds(), t.Name, d.Reason, d.Text, d.Targets})
			}
		}
		drawn.add(status)
		bar.show(float64(engine.Elapsed()) / float64(s.Cluster.Duration))
		return engine.Elapsed() < s.Cluster.Duration
	}); err != nil {
		return run, err
	}

	scores := engine.Scores()
	// In order, since sums of floating-point numbers depend on it.
	for _, name := range slices.Sorted(maps.Keys(scores)) {
		score := scores[name]
		own := simulatedScore{score.Restarts, score.ExecutorHours, score.CoreHours, score.Violation.Seconds(), score.PeakBacklog}
		run.Topologies[name] = simulatedTopology{own, score.Executors}
		run.Restarts += own.Restarts
		run.ExecutorHours += own.ExecutorHours
		run.CoreHours += own.CoreHours
		run.Violation += own.Violation
		run.PeakBacklog = max(run.PeakBacklog, own.PeakBacklog)
		if score.Class.Name != "" {
			run.addToClass(score.Class)
		}
	}
	if n := s.Cluster.Nodes; n != nil {
		run.Utilization = in.Known(run.CoreHours / (float64(n.Count) * n.Cores * (s.Cluster.Duration - s.Cluster.WarmUp).Hours()))
	}
	return run, nil
}

func printSimulation(w io.Writer, result simulation) {
	const changesShown = 20
	for _, run := range result.Runs {
		line(w, "%s:", run.Policy)
		// What passes while a change is under way says little.
		shown := slices.DeleteFunc(slices.Clone(run.Decisions), func(d simulatedDecision) bool {
			return slices.Contains([]string{"steady", "confirming", "restarting", "warming_up", "catching_up", "shrink_delay", "settling", "pausing"}, d.Reason) && len(d.Targets) == 0
		})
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
			line(columns, "%s\t%s\t%d\t%s\t%.1f%%\t%.1f ms", run.Policy, name, c.Topologies, wholeSeconds(c.Violation), 100*c.LateShare, c.MeanLatency)
		}
	}
	_ = columns.Flush()
}
