package offline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
)

// Tune runs a tuning policy on one topology of a scenario, which it changes, until the search ends.
// After each cycle it calls observe with the trials so far, or with nil before the search begins.
func Tune(
	ctx context.Context, s *scenario.Scenario, topology string, policy Candidate, observe func(*tuning.Run),
) (progress tuning.Progress, _ error) {
	const maxDuration, trialsPerDay = 30 * 24 * time.Hour, 10_000
	// The other topologies run beside it, without a policy.
	entry, _ := (&config.Config{Topologies: s.Entries}).For(topology)
	entry.Match = topology
	entry.Limits.TrialsPerDay = trialsPerDay
	entry.Limits.Freeze = nil
	s.Entries = []config.Topology{entry}
	peak := holdAtPeak(s.Topologies)[topology]
	engine, loop, err := newSimulation(s, policy)
	if err != nil {
		return progress, err
	}
	var lastDecision string
	err = loop.Drive(ctx, func(status api.Status) bool {
		if p, ok := tune.ProgressOf(status.Topologies[topology]); ok {
			progress = p
		}
		observe(progress.Run)
		lastDecision = status.Topologies[topology].Decision.Text
		return !tune.HasEnded(progress) && engine.Elapsed() < maxDuration
	})
	if err == nil && !tune.HasEnded(progress) {
		err = fmt.Errorf("it had not finished after 30 simulated days: %s", lastDecision)
	}
	if progress.Run != nil && peak > 0 {
		note := fmt.Sprintf("So that trials compare, the load was held at its peak of %s/s.", tune.Figure(peak))
		progress.Run.Notes = append(progress.Run.Notes, note)
	}
	return progress, err
}

// holdAtPeak makes each load constant, and returns the rates of those that were not.
func holdAtPeak(topologies []sim.Topology) map[string]float64 {
	held := map[string]float64{}
	for i := range topologies {
		if load := &topologies[i].Load; len(load.Points) > 1 {
			peak := slices.MaxFunc(load.Points, func(a, b sim.Point) int { return cmp.Compare(a.Rate, b.Rate) }).Rate
			load.Points = []sim.Point{{Rate: peak}}
			held[topologies[i].Name] = peak
		}
	}
	return held
}
