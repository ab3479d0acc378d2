// Command probe measures what the probe costs and how right it is, on a real cluster.
package main

import (
	"context"
	"flag"
	"os"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
)

func main() {
	pairs := flag.Int("pairs", 5, "pairs of JVMs to compare for the 20us bolt; the no-op bolt gets half as many")
	accuracy := flag.Bool("accuracy", true, "compare the probe with the topology's own measurements")
	flag.Parse()
	os.Exit(rig.Main(time.Hour, devcluster.Options{}, func(ctx context.Context, r *rig.Rig) error {
		var board scoreboard.Board
		if *pairs > 0 {
			if err := measureOverhead(ctx, r, *pairs, &board); err != nil {
				return err
			}
		}
		if *accuracy {
			if err := measureAccuracy(ctx, r, &board); err != nil {
				return err
			}
		}
		return board.Print(os.Stdout)
	}))
}

// productionJVM undoes the local cluster's quick-start setting, which stops at the first compiler.
func productionJVM() map[string]any {
	return map[string]any{"topology.worker.childopts": "-XX:TieredStopAtLevel=4"}
}
