package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

const (
	warmUp = 12 * time.Second
	// A run's throughput is the median of so many seconds, which a neighbour's burst does not move.
	secondsPerRun = 9
)

// measureOverhead runs the same saturated topology with and without the probe,
// in fresh JVMs and alternating order, with a sidecar listening throughout.
func measureOverhead(ctx context.Context, r *rig.Rig, pairs int, board *scoreboard.Board) (err error) {
	sidecar, err := r.StartSidecar(ctx, "interval: 2s\n")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()

	for _, c := range []struct {
		label, stage, workers string
		pairs                 int
		target                float64
	}{
		{"20us bolt", "work:cpu:20us", "1", pairs, 0.97},
		{"20us bolt, two workers", "work:cpu:20us", "2", max(pairs/2, 1), 0},
		{"no-op bolt", "work:noop:0", "1", max(pairs/2, 1), 0},
	} {
		rates := map[bool][]float64{}
		var ratios []float64
		for pair := range c.pairs {
			for _, probed := range []bool{pair%2 == 0, pair%2 != 0} {
				rate, err := throughput(ctx, r, sidecar, probed, "--stage", c.stage, "--workers", c.workers)
				if err != nil {
					return err
				}
				rates[probed] = append(rates[probed], rate)
			}
			ratios = append(ratios, rates[true][pair]/rates[false][pair])
			fmt.Printf("%s, pair %d of %d: %.0f/s with the probe, %.0f/s without\n", c.label, pair+1, c.pairs, rates[true][pair], rates[false][pair])
		}
		what, baseline := "Throughput, "+c.label, fmt.Sprintf("%.0f/s without", median(rates[false]))
		figure := fmt.Sprintf("%.1f%% (pairs: %.1f to %.1f)", 100*median(ratios), 100*slices.Min(ratios), 100*slices.Max(ratios))
		if c.target == 0 {
			board.Report(what, figure, baseline)
		} else {
			board.Judge(what, figure, baseline, fmt.Sprintf("at least %.0f%%", 100*c.target), median(ratios) >= c.target)
		}
	}
	return nil
}

func throughput(ctx context.Context, r *rig.Rig, sidecar *rig.Sidecar, probed bool, flags ...string) (float64, error) {
	const name = "overhead"
	settings := productionJVM()
	settings["weir.probe.enabled"] = probed
	driver, err := r.Submit(ctx, rig.Sample{
		Name: name, Class: samples.Pipeline, Settings: settings,
		Flags: append(flags, "--unlimited", "--no-timing", "--max-pending", "5000"),
	})
	if err != nil {
		return 0, err
	}
	var rates []float64
	var before samples.Reading
	for wait := warmUp; len(rates) < secondsPerRun; wait = time.Second {
		if err := rig.Pause(ctx, wait); err != nil {
			return 0, err
		}
		now, err := driver.Read()
		if err != nil {
			return 0, err
		}
		if wait != warmUp {
			rates = append(rates, now.Since(before).AckRate)
		}
		before = now
	}

	// A probe that had turned itself off would cost nothing.
	status, err := sidecar.Status(ctx)
	if err != nil {
		return 0, err
	}
	for _, c := range status.Topologies[name].Components {
		if (c.Origin == in.Exact) != probed {
			return 0, fmt.Errorf("with the probe on: %v, the readings of %s are %q", probed, c.Name, c.Origin)
		}
	}
	return median(rates), r.Cluster.Kill(ctx, name)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
