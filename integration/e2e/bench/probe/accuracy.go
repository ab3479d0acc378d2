package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/storm"
)

const (
	accuracyName   = "accuracy"
	accuracyWindow = 15 * time.Second
)

// trial is a fresh topology under one load, so that Nimbus's ten-minute average sees no other.
type trial struct {
	label string
	rate  float64
	flags string
	// bolts are those whose useful time is judged.
	bolts []string
}

func trials() []trial {
	const (
		stages = "--stage cpu:cpu:1ms --stage wait:wait:1ms"
		// The last stage sets the pace, and the queues are small enough to fill.
		slowEnd = " --stage slow:wait:3ms --receive-buffer 64 --max-pending 2000"
	)
	both := []string{"cpu", "wait"}
	return []trial{
		{"10% load", 100, stages, both},
		{"50% load", 500, stages, both},
		{"50% load, two workers", 500, stages + " --workers 2", both},
		{"90% load", 900, stages, both},
		{"saturation", 2000, stages, both},
		{"backpressure", 2000, stages + slowEnd, both},
		{"20us bolt, 10% load", 5_000, "--stage cpu:cpu:20us", both[:1]},
		{"20us bolt, 50% load", 25_000, "--stage cpu:cpu:20us", both[:1]},
		{"20us bolt, saturation", 100_000, "--stage cpu:cpu:20us --max-pending 5000", both[:1]},
	}
}

// measureAccuracy uses the engine without the loop, to know exactly which window a reading covers.
func measureAccuracy(ctx context.Context, r *rig.Rig, board *scoreboard.Board) error {
	engine := storm.New(storm.Options{Nimbus: []string{r.Cluster.Nimbus}})
	defer engine.Close()
	var listening conc.WaitGroup
	defer listening.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	listening.Go(func() { _ = engine.Run(ctx) })
	if _, err := engine.Observe(ctx); err != nil {
		return err
	}
	for _, t := range trials() {
		fmt.Println("Accuracy:", t.label)
		if err := t.run(ctx, r, engine, board); err != nil {
			return fmt.Errorf("%s: %w", t.label, err)
		}
	}
	return nil
}

func (t trial) run(ctx context.Context, r *rig.Rig, engine *storm.Engine, board *scoreboard.Board) error {
	driver, err := r.Submit(ctx, rig.Sample{
		Name:     accuracyName,
		Class:    samples.Pipeline,
		Flags:    strings.Fields(t.flags),
		Rate:     t.rate,
		Settings: productionJVM(),
	})
	if err != nil {
		return err
	}
	var own []samples.Reading
	var probed instrumentation.Snapshot
	for _, wait := range []time.Duration{warmUp, accuracyWindow} {
		for due := time.Now().Add(wait); time.Now().Before(due); {
			figures, err := driver.Read()
			if err = errors.Join(err, rig.Pause(ctx, 200*time.Millisecond)); err != nil {
				return err
			}
			own = append(own, figures)
		}
		probed, err = engine.Observe(ctx)
		if err != nil {
			return err
		}
	}
	// A first look with no probe gives Nimbus's own capacity figure.
	stock := storm.New(storm.Options{Nimbus: []string{r.Cluster.Nimbus}})
	defer stock.Close()
	coarse, err := stock.Observe(ctx)
	if err != nil {
		return err
	}
	if err := t.judge(probed, &coarse.Topologies[0], own, board); err != nil {
		return err
	}
	return r.Cluster.Kill(ctx, accuracyName)
}

func (t trial) judge(
	probed instrumentation.Snapshot,
	coarse *instrumentation.Topology,
	own []samples.Reading,
	board *scoreboard.Board,
) error {
	topology := &probed.Topologies[0]
	during := func(a instrumentation.Activity) samples.Interval {
		end := probed.TakenAt.Add(-a.Age)
		return nearest(own, end).Since(nearest(own, end.Add(-a.Window)))
	}
	for _, bolt := range t.bolts {
		a := topology.Component(bolt).Activity()
		if a.Origin != instrumentation.Exact {
			return fmt.Errorf("the probe did not report on %s", bolt)
		}
		if t.label == "backpressure" && a.Blocked.Or(0) < 0.3 {
			return fmt.Errorf("%s was blocked only %.0f%% of the time", bolt, 100*a.Blocked.Or(0))
		}
		useful, stopwatch := a.Useful.Or(0), during(a).Bolts[bolt].Busy
		board.Judge(
			fmt.Sprintf("Useful time, %s, %s", t.label, bolt),
			fmt.Sprintf("%.3f (%+.1f%%)", useful, 100*(useful/stopwatch-1)),
			fmt.Sprintf("stopwatch %.3f, Nimbus's capacity %.3f",
				stopwatch, coarse.Component(bolt).Activity().Busiest.Or(math.NaN())),
			"within 5%",
			math.Abs(useful/stopwatch-1) <= 0.05,
		)
	}
	ownLatency := during(topology.Component("source").Activity()).Latency
	for _, q := range []float64{0.5, 0.99} {
		ours, measured := topology.Latency.Quantile(q).Get()
		theirs, timed := ownLatency.Quantile(q)
		board.Judge(fmt.Sprintf("p%.0f, %s", 100*q, t.label), millis(ours), "the spout's own "+millis(theirs),
			"within 10% or 1 ms", measured && timed && (ours-theirs).Abs() <= max(theirs/10, time.Millisecond))
	}
	return nil
}

func nearest(readings []samples.Reading, at time.Time) samples.Reading {
	return slices.MinFunc(readings, func(a, b samples.Reading) int {
		return int(a.At.Sub(at).Abs() - b.At.Sub(at).Abs())
	})
}

func millis(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
