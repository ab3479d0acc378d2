package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// At 10 ms a tuple, the base worker's eight executors carry up to 800 tuples a second.
	stepFlags = "--stage work:wait:10ms:2 --max-pending 200"
	quietRate = 100
	// The backlog has stopped growing once it has set no new peak for so long.
	stopsGrowing = 4 * time.Second
	// Weir's cycle and Nimbus's both take this long by default.
	defaultCycle = 10 * time.Second
)

// loadStep is a rise from the quiet rate.
type loadStep struct {
	what   string
	rate   float64
	target time.Duration
}

var loadSteps = []loadStep{
	{"A load step that parked executors can take", 600, 3 * time.Second},
	{"A load step that takes a new worker", 1200, 20 * time.Second},
}

// stepLoads gives each step to a fresh job under Weir's default policy.
func (b *bench) stepLoads(ctx context.Context, rounds int) error {
	for n, step := range loadSteps {
		var times []time.Duration
		for round := range rounds {
			took, err := b.stepLoad(ctx, fmt.Sprintf("weir-step-%d-%d", n, round), step.rate)
			if err != nil {
				return err
			}
			times = append(times, took.Round(100*time.Millisecond))
		}
		fmt.Printf("%s: %v\n", step.what, times)
		longest := slices.Max(times)
		b.Judge(step.what+": the backlog grows for", fmt.Sprintf("%v, at most %v", median(times), longest), "-",
			"under "+step.target.String(), longest < step.target)
	}
	return nil
}

func (b *bench) stepLoad(ctx context.Context, name string, rate float64) (time.Duration, error) {
	driver, err := b.Submit(ctx, rig.Sample{
		Name: name, Class: samples.Pipeline, Rate: quietRate, Flags: strings.Fields(stepFlags),
		Settings: map[string]any{"weir.elastic.workers": extraWorkers, "weir.spare.executors": 24},
	})
	if err != nil {
		return 0, err
	}
	_, err = b.sidecar.Await(ctx, name, "its executors to be parked", func(t api.Topology) bool {
		return slices.ContainsFunc(t.Components, func(c api.Component) bool { return c.Width > 0 && c.Width <= 2 })
	})
	// The step may come at any point of the two cycles.
	err = errors.Join(err, rig.Pause(ctx, rand.N(defaultCycle)), driver.SetRate(rate))
	if err != nil {
		return 0, err
	}
	stepped := time.Now()
	peak, peakAt := int64(0), stepped
	_, err = rig.AwaitFigures(ctx, driver, "the backlog to fall", func(now samples.Reading) bool {
		if now.Backlog() > peak {
			peak, peakAt = now.Backlog(), now.At
		}
		return now.At.Sub(peakAt) > stopsGrowing
	})
	return peakAt.Sub(stepped), errors.Join(err, b.Cluster.Kill(ctx, name))
}
