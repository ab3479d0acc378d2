// Command tune compares the tuner's methods on measured tables, and on a real cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"os"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
)

func main() {
	tables := flag.String("tables", "../shared/data/storm-configs", "the `folder` of tables, or \"\" for none")
	budget := flag.Int("budget", 20, "the `trials` of each method on the real cluster, or 0 for none")
	flag.Parse()
	os.Exit(rig.MainUnbooted(func(ctx context.Context, r *rig.Rig) (err error) {
		var board scoreboard.Board
		if *tables != "" {
			err = onTables(ctx, &board, *tables)
		}
		if err == nil && *budget > 0 {
			err = onCluster(ctx, &board, r, *budget)
		}
		return errors.Join(err, board.Print(os.Stdout))
	}))
}
