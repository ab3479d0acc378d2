package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// tuner is the command line of "weir tune".
type tuner struct {
	*cobra.Command
	parts                               wiring.Parts
	table, scenario, jar, storm, devDir string
	method                              string
	ranges, rank, settings              []string
	disrupt, apply, fresh, show, dev    bool
	columns                             tune.TableColumns
	findSidecar                         func() (api.Client, error)
	tuneOutput

	options instrumentation.Options
}

// optionFlags are the policies' options that have flags of their own.
var optionFlags = []struct{ name, usage string }{
	{"min-throughput", "the floor, in `TUPLES` a second (default: the goal, or 95% of the load; for a table, 0)"},
	{"percentile", "the `PERCENTILE` of latency to minimize (default 90)"},
	{"budget", "the most `TRIALS` (default 50)"},
	{"seed", "a `NUMBER`; the same seed and figures give the same trials (default 1)"},
	{"trial", "the `DURATION` of a trial, with its warm-up (default 200s)"},
	{"warm-up", "the `DURATION` that is discarded of each trial (default: half)"},
}

func newTuneCommand(parts wiring.Parts) *cobra.Command {
	t := &tuner{parts: parts, Command: &cobra.Command{
		Use:   "tune [TOPOLOGY] [flags] [-- CLASS [ARGS...]]",
		Short: "Search by trials for the settings with the least latency at a given throughput",
		Long: "Search by trials for the settings with the least latency at a given throughput: " +
			"on a running topology, a jar that is\n" +
			"submitted for each trial, a scenario, or a table of measurements. The sidecar stores the trials, " +
			"so the same command\n" +
			"resumes, and an interrupt restores the original settings. " +
			"The exit status is 3 if nothing meets the floor.",
		Example: `  weir tune -c weir.yaml wordcount --disrupt --min-throughput 5000 --html report.html
  weir tune -c weir.yaml wordcount --disrupt --range executors.split=2..16:2 --range max_pending=100,500,2000 --apply
  weir tune -c weir.yaml wordcount --jar app.jar -- com.example.WordCount
  weir tune --scenario scenario.yaml --method rb
  weir tune --table measured.csv --budget 25 --min-throughput 19000 --json`,
	}}
	flags := t.Flags()
	flags.StringVar(&t.table, "table", "", "search a `CSV` file with columns of settings, throughput and latency")
	flags.StringVar(&t.columns.Throughput, "throughput-column", "", "the `NAME` or number of the table's throughput")
	flags.StringVar(&t.columns.Latency, "latency-column", "", "the `NAME` or number of the table's latency")
	flags.StringArrayVar(&t.columns.Ignored, "ignore-column", nil, "the `NAME` of a column that is no setting")
	flags.StringVar(&t.scenario, "scenario", "", "search in the simulator, on this `FILE`")
	flags.StringVar(&t.jar, "jar", "", "submit this `JAR` for each trial; its main class and arguments follow --")
	flags.StringVar(&t.storm, "storm", "storm", "Storm's command line `PROGRAM`, for --jar")
	flags.BoolVar(&t.dev, "dev", false, `submit --jar to the cluster of "weir dev up"`)
	flags.StringVar(&t.devDir, "dir", "", "that cluster's `FOLDER`")
	flags.StringVar(&t.method, "method", tuning.Methods()[0], "the `METHOD`: "+strings.Join(tuning.Methods(), ", "))
	for _, f := range optionFlags {
		flags.String(f.name, "", f.usage)
	}
	flags.StringArrayVar(
		&t.ranges,
		"range",
		nil,
		"vary `NAME=RANGE`: auto, MIN..MAX, MIN..MAX:STEP or A,B,C (default: all sizes, and max_pending)",
	)
	flags.StringSliceVar(&t.rank, "rank", nil, "settings' `NAMES`, in the order in which rb turns them")
	flags.StringArrayVar(&t.settings, "set", nil, "any other option of the method's policy, as `KEY=VALUE`")
	flags.BoolVar(
		&t.disrupt,
		"disrupt",
		false,
		"consent to restarting the running topology, and to settings that make it worse",
	)
	flags.BoolVar(&t.apply, "apply", false, "leave the topology with the best settings")
	flags.BoolVar(&t.fresh, "fresh", false, "start anew, and not from the stored trials")
	flags.BoolVar(&t.show, "show", false, "only report the topology's latest run")
	t.findSidecar = addSidecarFlags(parts, t.Command)
	t.addOutputFlags(t.Command)
	t.MarkFlagsMutuallyExclusive("table", "scenario", "jar", "show")
	for _, offline := range []string{"table", "scenario", "show"} {
		t.MarkFlagsMutuallyExclusive(offline, "apply")
	}
	t.MarkFlagsMutuallyExclusive("table", "percentile")
	t.RunE = func(_ *cobra.Command, args []string) error { return t.run(t.Context(), args) }
	return t.Command
}

func (t *tuner) run(ctx context.Context, args []string) (err error) {
	var main []string
	if dash := t.ArgsLenAtDash(); dash >= 0 {
		args, main = args[:dash], args[dash:]
	}
	switch {
	case (t.jar == "") != (len(main) == 0):
		err = errors.New("--jar goes with a main class: weir tune TOPOLOGY --jar JAR -- CLASS [ARGS...]")
	case len(args) > 1 || len(args) == 1 && t.table != "" || len(args) == 0 && t.table+t.scenario == "":
		err = errors.New("name one topology, or give --table or --scenario")
	case t.table == "" && (t.columns.Throughput+t.columns.Latency != "" || len(t.columns.Ignored) > 0):
		err = errors.New("--throughput-column, --latency-column and --ignore-column go with --table")
	default:
		err = errors.Join(t.checkOutputs(t.table, t.scenario, t.jar), t.readOptions(ctx))
	}
	if err != nil {
		return usageError{err}
	}
	var result *tune.Result
	switch {
	case t.table != "":
		result, err = t.onTable(ctx)
	case t.scenario != "":
		result, err = t.onScenario(ctx, args)
	default:
		result, err = t.onCluster(ctx, args[0], main)
	}
	if result == nil {
		return err
	}
	if err = errors.Join(err, t.report(t.OutOrStdout(), result)); err == nil && result.Finished && result.Best == nil {
		err = refusedError{fmt.Errorf("no trial met the floor of %s/s", tune.Figure(result.MinThroughput))}
	}
	return err
}

// readOptions has the method's policy check them, so that a mistake shows before anything is changed.
func (t *tuner) readOptions(ctx context.Context) (err error) {
	if err := strictyaml.OneOf(t.method, tuning.Methods()); err != nil {
		return fmt.Errorf("--method: %w", err)
	}
	t.options, err = parseSettings(t.settings)
	if err != nil {
		return err
	}
	flagOf := map[string]string{}
	give := func(option, flag string, value any) { t.options[option], flagOf[option] = value, flag }
	for _, f := range optionFlags {
		if flag := t.Flag(f.name); flag.Changed {
			give(strings.ReplaceAll(f.name, "-", "_"), f.name, flag.Value.String())
		}
	}
	space := map[string]any{}
	for _, text := range t.ranges {
		name, values, isPair := strings.Cut(text, "=")
		if _, twice := space[name]; !isPair || twice {
			return fmt.Errorf("--range %s: want NAME=RANGE, once for each name", text)
		}
		space[name] = values
		give("space", "range", space)
	}
	var rank []any
	for _, name := range t.rank {
		rank = append(rank, name)
		give("rank", "rank", rank)
	}
	t.options["apply"], t.options["stop"] = t.apply, false
	if t.fresh {
		t.options["fresh"] = rand.Text()
	}

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	process, err := host.Start(ctx, host.Program{Name: tune.PolicyPrefix + t.method}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer process.Stop()
	complete, faults, err := process.CheckOptions(ctx, t.options)
	for _, f := range faults {
		err = errors.Join(err, fmt.Errorf("--%s: %s", cmp.Or(flagOf[f.Option], "set "+f.Option), f.Message))
	}
	t.options = complete
	return err
}
