// Command auto sets the auto policy against Apache Flink's autoscaler in the simulator, and then runs it on a
// real cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
)

// generatedLoads is the folder of the loads that are used unless traces are named.
const generatedLoads = ".tools/loads"

type bench struct {
	scoreboard.Board
	// traces is the folder of the loads, and weeks are those of the rides, counted from 1.
	traces string
	weeks  []int
	rival  *rival
}

func main() {
	only := flag.String("only", "taxi,bursty,burst,real", "the parts to run")
	traces := flag.String("traces", "",
		"a folder with nyc_taxi.csv, Twitter_volume_AAPL.csv, bursty.txt and diurnal.txt, in place of generated loads")
	weeks := flag.String("weeks", "11,16", "the weeks of rides; the constants of auto were chosen on week 5")
	searches := flag.Int("searches", 30, "how many settings of the rival are tried on each load, beyond its list")
	kept := flag.String("keep",
		"", "a file that keeps the rival's results between runs; delete it when the simulator or the rival changes")
	flag.Parse()
	wanted := func(part string) bool { return slices.Contains(strings.Split(*only, ","), part) }
	// The simulator makes much garbage and keeps little.
	debug.SetGCPercent(800)

	b, err := newBench(*traces, *weeks)
	if err == nil {
		b.rival, err = newRival(*kept, *searches)
	}
	parts := map[string]func() error{"taxi": b.taxi, "bursty": b.bursty, "burst": b.burst}
	for _, name := range []string{"taxi", "bursty", "burst"} {
		if err == nil && wanted(name) {
			err = parts[name]()
		}
	}
	if err == nil && wanted("real") {
		options := devcluster.Options{Kafka: true, Scheduler: true}
		os.Exit(rig.Main(time.Hour, options, func(ctx context.Context, r *rig.Rig) error {
			return errors.Join(b.realDay(ctx, r), b.Print(os.Stdout))
		}))
	}
	if err = errors.Join(err, b.Print(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func newBench(traces, weeks string) (b *bench, err error) {
	b = &bench{}
	for text := range strings.SplitSeq(weeks, ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n < 2 || n > 26 {
			return b, fmt.Errorf("-weeks: %q is not a number from 2 to 26", text)
		}
		b.weeks = append(b.weeks, n)
	}
	if traces == "" {
		traces = generatedLoads
		if err := errors.Join(os.MkdirAll(traces, 0o700), writeLoads(traces)); err != nil {
			return b, err
		}
	}
	b.traces, err = filepath.Abs(traces)
	return b, err
}
