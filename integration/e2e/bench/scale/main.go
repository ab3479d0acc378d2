// Command scale measures the leader of 32 real sidecars, which meet in a real ZooKeeper. The probes
// are synthetic, and Nimbus is a fake that speaks its protocol.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/synthetic"
)

const (
	hosts          = 32
	few, many      = 100, 1000
	callsPerSecond = 50
)

func main() {
	synthetic.Hold()
	cycles := flag.Int("cycles", 12, "how many cycles to measure at each size")
	only := flag.Int("only", 0, "measure just this many topologies and judge nothing, as for a profile")
	flag.Parse()
	os.Exit(
		rig.Main(time.Hour, devcluster.Options{NoProbe: true}, func(ctx context.Context, r *rig.Rig) error {
			return run(ctx, r, *cycles, *only)
		}),
	)
}

func run(ctx context.Context, r *rig.Rig, cycles, only int) error {
	// Only its ZooKeeper is needed.
	err := errors.Join(
		r.MakeCerts(),
		r.Cluster.KillDaemon(ctx, "supervisor-1"),
		r.Cluster.KillDaemon(ctx, "supervisor-2"),
		r.Cluster.KillDaemon(ctx, "nimbus"),
	)
	results := map[int]result{}
	sizes := []int{few, (few + many) / 2, many}
	if only > 0 {
		sizes = []int{only}
	}
	for _, topologies := range sizes {
		if err != nil {
			return err
		}
		results[topologies], err = measure(ctx, r, topologies, cycles)
		fmt.Printf("%d topologies: %s\n", topologies, results[topologies])
	}
	if err != nil || only > 0 {
		return err
	}
	small, middle, large := results[few], results[(few+many)/2], results[many]
	var board scoreboard.Board
	row := func(what, format string, figure func(result) float64, limit float64) {
		board.Judge(
			what,
			fmt.Sprintf(format, figure(large)),
			fmt.Sprintf(format+" at %d", figure(small), few),
			fmt.Sprintf("under "+format, limit),
			figure(large) < limit,
		)
	}
	row("longest cycle", "%.0f ms", func(r result) float64 { return 1000 * slices.Max(r.cycles) }, 250)
	row("peak memory of the leader and its policy", "%.0f MB", func(r result) float64 { return r.memoryMB }, 500)
	row("their CPU", "%.3f cores", func(r result) float64 { return r.cores }, 0.25)
	// The limit lets one second's worth go at once.
	row("calls to Nimbus in the busiest 10s, from the start",
		"%.0f", func(r result) float64 { return float64(r.busiestCalls) }, 11*callsPerSecond+1)
	board.Report("calls a second once all is read",
		fmt.Sprintf("%.1f", large.steadyCalls), fmt.Sprintf("%.1f at %d", small.steadyCalls, few))
	for _, cost := range []struct {
		what string
		of   func(result) float64
	}{
		{"median cycle", result.medianCycle},
		{"CPU", func(r result) float64 { return r.cores }},
		{"memory", func(r result) float64 { return r.memoryMB }},
	} {
		growth := cost.of(large) / cost.of(small)
		board.Judge("growth of "+cost.what, fmt.Sprintf("%.1f times", growth), "10 times the topologies",
			"at most 10 times", growth <= many/few)
		// A large fixed cost would hide a curve from that.
		first, second := cost.of(middle)-cost.of(small), cost.of(large)-cost.of(middle)
		board.Judge("  its second half against its first",
			fmt.Sprintf("%.2f times", second/first), "1 on a line, 2.4 on a square", "under 1.5", second < 1.5*first)
	}
	return board.Print(os.Stdout)
}
