package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	warmUp = 12 * time.Second
	// A turn is long enough to hold one of the probe's reports. Its start is left out.
	turnSettles = 300 * time.Millisecond
	turnLasts   = time.Second
	// warmRounds give each JVM its warmUp.
	warmRounds, measuredRounds = 9, 12
)

// measureOverhead compares the same saturated topology with and without the
// probe. A shared machine's speed drifts by more than the probe costs, so both
// are deployed and take turns of about a second, each stopped during the other's.
// JVMs differ too, so that is repeated with fresh pairs.
func measureOverhead(ctx context.Context, r *rig.Rig, pairs int, board *scoreboard.Board) (err error) {
	sidecar, err := r.StartSidecar(ctx, "interval: 2s\n")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()

	for _, c := range []struct {
		label, stage string
		pairs        int
		target       float64
	}{
		{"20us bolt", "work:cpu:20us", pairs, 0.97},
		{"no-op bolt", "work:noop:0", pairs / 2, 0},
	} {
		var ratios, baselines []float64
		for pair := range c.pairs {
			with, without, err := race(ctx, r, sidecar, c.stage, pair%2 == 0)
			if err != nil {
				return err
			}
			ratios, baselines = append(ratios, with/without), append(baselines, without)
			fmt.Printf("%s, pair %d of %d: %.0f/s with the probe, %.0f/s without\n",
				c.label, pair+1, c.pairs, with, without)
		}
		if len(ratios) == 0 {
			continue
		}
		what, baseline := "Throughput, "+c.label, fmt.Sprintf("%.0f/s without", median(baselines))
		figure := fmt.Sprintf("%.1f%% (pairs: %.1f to %.1f)",
			100*median(ratios), 100*slices.Min(ratios), 100*slices.Max(ratios))
		if c.target == 0 {
			board.Report(what, figure, baseline)
		} else {
			board.Judge(what, figure, baseline, fmt.Sprintf("at least %.0f%%", 100*c.target),
				median(ratios) >= c.target)
		}
	}
	return nil
}

// race returns each side's mean throughput over its turns.
func race(
	ctx context.Context,
	r *rig.Rig,
	sidecar *rig.Sidecar,
	stage string,
	probedFirst bool,
) (with, without float64, err error) {
	var sides []*side
	for _, probed := range []bool{probedFirst, !probedFirst} {
		s, err := deploy(ctx, r, stage, probed)
		if err != nil {
			return 0, 0, err
		}
		sides = append(sides, s)
	}
	mean := map[bool]float64{}
	for round := range warmRounds + measuredRounds {
		for _, s := range sides {
			rate, err := s.turn(ctx)
			if err != nil {
				return 0, 0, err
			}
			if round >= warmRounds {
				mean[s.probed] += rate / measuredRounds
			}
		}
	}
	for _, s := range sides {
		if err := s.finish(ctx, r, sidecar); err != nil {
			return 0, 0, err
		}
	}
	return mean[true], mean[false], nil
}

// side is a topology of one worker, which is stopped except during its turns.
type side struct {
	name   string
	probed bool
	worker int
	driver *samples.Driver
}

func deploy(ctx context.Context, r *rig.Rig, stage string, probed bool) (*side, error) {
	before, err := r.Cluster.Listeners()
	if err != nil {
		return nil, err
	}
	s := &side{name: fmt.Sprint("probed-", probed), probed: probed}
	settings := productionJVM()
	settings["weir.probe.enabled"] = probed
	s.driver, err = r.Submit(ctx, rig.Sample{
		Name: s.name, Class: samples.Pipeline, Settings: settings,
		Flags: []string{"--stage", stage, "--unlimited", "--no-timing", "--max-pending", "5000"},
	})
	if err != nil {
		return nil, err
	}
	after, err := r.Cluster.Listeners()
	if err != nil {
		return nil, err
	}
	started := slices.DeleteFunc(after, func(l devcluster.Listener) bool { return slices.Contains(before, l) })
	if len(started) != 1 {
		return nil, fmt.Errorf("expected one new worker, and found %v", started)
	}
	s.worker = started[0].PID
	return s, syscall.Kill(s.worker, syscall.SIGSTOP)
}

func (s *side) turn(ctx context.Context) (float64, error) {
	if err := errors.Join(syscall.Kill(s.worker, syscall.SIGCONT), rig.Pause(ctx, turnSettles)); err != nil {
		return 0, err
	}
	start, err := s.driver.Read()
	if err = errors.Join(err, rig.Pause(ctx, turnLasts)); err != nil {
		return 0, err
	}
	end, err := s.driver.Read()
	return end.Since(start).AckRate, errors.Join(err, syscall.Kill(s.worker, syscall.SIGSTOP))
}

// finish checks that the probe was on or off as meant: one that had turned itself off would cost nothing.
func (s *side) finish(ctx context.Context, r *rig.Rig, sidecar *rig.Sidecar) error {
	if err := syscall.Kill(s.worker, syscall.SIGCONT); err != nil {
		return err
	}
	origin := map[bool]instrumentation.Origin{true: instrumentation.Exact, false: instrumentation.Coarse}[s.probed]
	checking, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	hasOrigin := func(t api.Topology) bool { return len(t.Components) > 0 && t.Components[0].Origin == origin }
	if _, err := sidecar.Await(checking, s.name, string(origin)+" readings", hasOrigin); err != nil {
		return err
	}
	return r.Cluster.Kill(ctx, s.name)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
