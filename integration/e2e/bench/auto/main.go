// Command auto sets the auto policy against Apache Flink's autoscaler and against the best plan that knows
// the future, in the simulator, and then runs it on a real cluster.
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
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
)

type bench struct {
	scoreboard.Board
	// traces is the folder of the load traces.
	traces string
	rival  *rival
	panels []panel
}

func main() {
	b := &bench{}
	only := flag.String("only", "taxi,bursty,live,burst,real", "the parts to run")
	flag.StringVar(&b.traces, "traces",
		"../shared/data/load", "the folder with nyc_taxi.csv, Twitter_volume_AAPL.csv, bursty.txt and diurnal.txt")
	plot := flag.String("plot",
		".tools/auto.svg", "where the plot of cost against restarts goes, if both taxi and bursty are run")
	kept := flag.String("keep",
		"", "a file that keeps the rival's results between runs; delete it when the simulator or the rival changes")
	flag.Parse()
	wanted := func(part string) bool { return slices.Contains(strings.Split(*only, ","), part) }
	// The simulator makes much garbage and keeps little.
	debug.SetGCPercent(800)

	var err error
	b.traces, err = filepath.Abs(b.traces)
	if err == nil {
		b.rival, err = newRival(*kept)
	}
	parts := map[string]func() error{"taxi": b.taxi, "bursty": b.bursty, "live": b.live, "burst": b.burst}
	for _, name := range []string{"taxi", "bursty", "live", "burst"} {
		if err == nil && wanted(name) {
			err = parts[name]()
		}
	}
	if err == nil && wanted("taxi") && wanted("bursty") {
		err = os.WriteFile(*plot, draw(b.panels), 0o600)
	}
	if err == nil && wanted("real") {
		os.Exit(rig.Main(time.Hour, devcluster.Options{Kafka: true}, func(ctx context.Context, r *rig.Rig) error {
			return errors.Join(b.realDay(ctx, r), b.Print(os.Stdout))
		}))
	}
	if err = errors.Join(err, b.Print(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
