// Command swap changes a loaded topology's policy a thousand times on a real cluster, and
// measures how long that takes and what it leaves behind.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	name = "wordcount"
	// The shortest interval there is, so that a missed cycle would show. The sizes fit both policies.
	interval = time.Second
	rate     = 600
	flags    = "--workers 2 --split-executors 4 --count-executors 2"
)

func main() {
	swaps := flag.Int("swaps", 1000, "how many swaps to make")
	flag.Parse()
	os.Exit(rig.Main(20*time.Minute, devcluster.Options{}, func(ctx context.Context, r *rig.Rig) (err error) {
		plugins, err := filepath.Abs(".tools/examples")
		if err != nil {
			return err
		}
		sidecar, err := r.StartSidecar(
			ctx,
			fmt.Sprintf(
				"interval: %s\nplugin_dir: %q\ntopologies: [{match: '*', mode: apply, stateless: [count], "+
					"policy: ds2}]\n",
				interval,
				plugins,
			),
		)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
		sample := rig.Sample{Name: name, Class: samples.WordCount, Flags: strings.Fields(flags), Rate: rate}
		if _, err := r.Submit(ctx, sample); err != nil {
			return err
		}
		var board scoreboard.Board
		err = errors.Join(measureSwaps(ctx, sidecar, *swaps, &board), measureKill(ctx, sidecar, &board))
		if err != nil {
			return err
		}
		return board.Print(os.Stdout)
	}))
}

// swap goes back and forth between the built-in and a file, so each starts a process and ends one.
func swap(ctx context.Context, sidecar *rig.Sidecar, n int) (took []time.Duration, _ error) {
	for i := range n + n%2 {
		began := time.Now()
		swap := api.SetPolicy{Topology: name, Policy: []string{"busy", "ds2"}[i%2]}
		if _, err := sidecar.Client.SetPolicy(ctx, swap); err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
	}
	return took, nil
}

func measureSwaps(ctx context.Context, sidecar *rig.Sidecar, swaps int, board *scoreboard.Board) error {
	first, err := sidecar.Await(ctx, name, "exact readings", func(t api.Topology) bool {
		return t.Phase == instrumentation.Running && t.Acked.Or(0) > rate/2 && t.P99.Or(0) > 0
	})
	if err != nil {
		return err
	}
	before, err := takeStock(ctx, sidecar)
	if err != nil {
		return err
	}
	// A Go process first grows to its working size, so memory is compared from the first tenth on.
	took, err := swap(ctx, sidecar, swaps/10)
	if err != nil {
		return err
	}
	early, err := takeStock(ctx, sidecar)
	if err != nil {
		return err
	}
	rest, err := swap(ctx, sidecar, swaps-len(took))
	if err != nil {
		return err
	}
	after, err := takeStock(ctx, sidecar)
	if err != nil {
		return err
	}
	status, err := sidecar.Status(ctx)
	if err != nil {
		return err
	}

	took = slices.Sorted(slices.Values(append(took, rest...)))
	at := func(share float64) int64 { return took[int(share*float64(len(took)-1))].Milliseconds() }
	board.Judge(
		fmt.Sprintf("The slowest of %d swaps", len(took)),
		fmt.Sprintf("%d ms (median %d, p99 %d)", at(1), at(0.5), at(0.99)),
		"-",
		"under 300 ms",
		at(1) < 300,
	)
	due, decided := int(after.at.Sub(before.at).Round(interval)/interval), after.decisions-before.decisions
	board.Judge("Cycles that a policy decided",
		fmt.Sprint(decided), fmt.Sprint(due, " were due"), "all", decided >= due)
	last := status.Topologies[name]
	same := slices.EqualFunc(first.Workers, last.Workers, func(a, b api.Worker) bool {
		return a.PID == b.PID && a.PID.Or(0) > 0
	})
	board.Judge("The workers are the same processes", fmt.Sprint(same), "-", "true", same && len(last.Actions) == 0)
	for _, count := range []struct {
		what          string
		before, after int
	}{
		{"Processes", before.processes, after.processes}, {"Descriptors", before.descriptors, after.descriptors},
		{"Sockets", before.sockets, after.sockets}, {"Goroutines", before.goroutines, after.goroutines},
	} {
		board.Judge(count.what, fmt.Sprint(count.after), fmt.Sprint(count.before, " before"), "as before",
			count.after == count.before)
	}
	board.Judge(
		"Resident memory",
		fmt.Sprintf("%.1f MB", after.residentMB),
		fmt.Sprintf("%.1f MB after a tenth, %.1f before", early.residentMB, before.residentMB),
		"within 10% of that",
		after.residentMB <= 1.1*early.residentMB,
	)
	board.Report("Live heap", fmt.Sprintf("%.1f MB", after.heapMB), fmt.Sprintf("%.1f MB after a tenth", early.heapMB))
	return nil
}

func measureKill(ctx context.Context, sidecar *rig.Sidecar, board *scoreboard.Board) error {
	shadow := api.SetShadow{SetPolicy: api.SetPolicy{Topology: name, Policy: "busy"}}
	if _, err := sidecar.Client.SetShadow(ctx, shadow); err != nil {
		return err
	}
	plugins, err := childrenOf(sidecar.PID)
	if err != nil {
		return err
	}
	killed := time.Now()
	err = sidecar.Stop(syscall.SIGKILL)
	for err == nil && slices.ContainsFunc(plugins, isAlive) && time.Since(killed) < 10*time.Second {
		err = rig.Pause(ctx, time.Millisecond)
	}
	took := time.Since(killed)
	board.Judge(
		fmt.Sprintf("%d plugins are gone after a SIGKILL of the host", len(plugins)),
		fmt.Sprintf("%d ms", took.Milliseconds()),
		"-",
		"within 2 s",
		len(plugins) == 2 && took < 2*time.Second,
	)
	return err
}
