// Command recovery takes auto and ds2 through generated scenarios in which a simulated job is disturbed.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/recovery"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/policies/ds2"
)

const targetShare = 0.98

type result struct {
	*recovery.Scenario
	// least is zero if no size keeps up.
	least     int
	auto, ds2 recovery.Run
}

func (r result) hasRecovered() bool { return r.HasRecovered(r.auto, r.least) }
func (r result) isUnbeaten() bool   { return !r.ds2.Beats(r.auto) }

func main() {
	first := flag.Int("first", 20_000, "the first seed; the policies were tuned on lower ones")
	count := flag.Int("count", 500, "how many scenarios to run")
	verbose := flag.Bool("v", false, "print each decision of auto, and the scenario")
	flag.Parse()
	// The simulator makes much garbage and keeps little.
	debug.SetGCPercent(800)
	if err := run(context.Background(), *first, *count, *verbose); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, first, count int, verbose bool) error {
	seeds := make([]int, count)
	for i := range seeds {
		seeds[i] = first + i
	}
	all, err := iter.MapErr(seeds, func(seed *int) (result, error) { return contest(ctx, *seed, verbose) })
	if err != nil {
		return err
	}
	results := slices.DeleteFunc(all, func(r result) bool { return r.least == 0 })
	for _, r := range results {
		if !r.hasRecovered() || !r.isUnbeaten() {
			fmt.Printf("%s\n  the least is %d; auto %s\n  ds2 %s\n", r.Scenario, r.least, r.auto, r.ds2)
		}
	}
	var board scoreboard.Board
	board.Report("Scenarios in which some size keeps up", fmt.Sprint(len(results)), fmt.Sprint("of ", count))
	judge(&board, results)
	return board.Print(os.Stdout)
}

func contest(ctx context.Context, seed int, verbose bool) (r result, err error) {
	r.Scenario = recovery.Generate(seed)
	log := io.Discard
	if verbose {
		log = os.Stdout
		fmt.Printf("%+v\n%+v\n%+v\n", r.Cluster, r.Job.Goal, r.Job.Components)
	}
	if r.least = r.LeastSize(ctx); r.least == 0 {
		return r, nil
	}
	if r.auto, err = r.Run(ctx, auto.New(), log); err == nil {
		r.ds2, err = r.Run(ctx, ds2.New(), io.Discard)
	}
	return r, err
}

func judge(board *scoreboard.Board, results []result) {
	count := func(of []result, holds func(result) bool) (n int) {
		for _, r := range of {
			if holds(r) {
				n++
			}
		}
		return n
	}
	share := func(of []result, holds func(result) bool) float64 {
		return float64(count(of, holds)) / float64(len(of))
	}
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	ds2Recovers := func(r result) bool { return r.HasRecovered(r.ds2, r.least) }
	both := share(results, func(r result) bool { return r.hasRecovered() && r.isUnbeaten() })
	board.Judge("Recovered, and not beaten by ds2", percent(both), "-", percent(targetShare), both >= targetShare)
	for _, elastic := range []bool{false, true} {
		part := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Cluster.Elastic != elastic })
		name := map[bool]string{false: "by rebalances", true: "with extra workers"}[elastic]
		board.Report("  recovered, "+name, percent(share(part, result.hasRecovered)),
			"ds2: "+percent(share(part, ds2Recovers)))
		board.Report("  not beaten, "+name, percent(share(part, result.isUnbeaten)), "-")
	}
	nearly := func(r result) bool { return r.hasRecovered() || r.auto.MissedAtEnd == 0 && r.auto.Size == r.least+1 }
	board.Report("  recovered, or with one worker too many", percent(share(results, nearly)), "-")
	behind := count(results, func(r result) bool { return r.auto.FallsBehind })
	board.Judge("Behind for good", fmt.Sprint(behind),
		fmt.Sprint("ds2: ", count(results, func(r result) bool { return r.ds2.FallsBehind })), "0", behind == 0)
}
