// Package history reads the past load of the topologies whose entries have a query.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/promql"
	"github.com/weir-sidecar/weir/internal/trace"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// samplesPerStep keeps the longest history, at 8,352 samples, within the 11,000 that Prometheus gives at once.
const samplesPerStep = 2

// Request is all that says what one topology's history is.
type Request struct {
	Topology string
	History  config.History
	Server   config.Prometheus
}

// RequestFor reports whether a topology's entry has a query. The configuration must be valid.
func RequestFor(c *config.Config, topology string) (_ Request, hasQuery bool) {
	if c.Prometheus == nil {
		return Request{}, false
	}
	entry, _ := c.For(topology)
	if !entry.History.HasQuery() {
		return Request{}, false
	}
	return Request{Topology: topology, History: *entry.History, Server: *c.Prometheus}, true
}

// Read returns the whole steps before now, from the first that is known to the last. Its errors name no topology.
func (r Request) Read(ctx context.Context, read engine.RangeReader, now time.Time) (instrumentation.History, error) {
	query, err := promql.Expand(r.History.Query, r.Topology)
	if err != nil {
		return instrumentation.History{}, err
	}
	const step, sampleStep = config.HistoryStep, config.HistoryStep / samplesPerStep
	steps := cmp.Or(r.History.Lookback, config.MaxHistory) / step
	start := now.Truncate(step).Add(-steps * step)
	// A rate is that of the time before it, so a step's last sample is at its end.
	samples, err := read(ctx, engine.RangeQuery{
		Server: r.Server,
		Query:  query,
		Start:  start.Add(sampleStep),
		Step:   sampleStep,
		Count:  int(steps) * samplesPerStep,
	})
	if err != nil {
		return instrumentation.History{}, err
	}
	if trace.LooksCumulative(r.History.Query, samples) {
		const fault = "the query's values keep rising, as a counter's do; ask for its rate, as in sum(rate(NAME[5m]))"
		return instrumentation.History{}, errors.New(fault)
	}
	return summarize(start, samples, cmp.Or(r.History.Scale, 1))
}

func summarize(start time.Time, samples []float64, scale float64) (instrumentation.History, error) {
	past := instrumentation.History{Start: start, Step: config.HistoryStep}
	for ofStep := range slices.Chunk(samples, samplesPerStep) {
		rate := meanOfKnown(ofStep) * scale
		switch {
		case rate < 0 || rate > config.MaxHistoryRate:
			const fault = "the query gives a rate that is not from 0 to %g"
			return instrumentation.History{}, fmt.Errorf(fault, config.MaxHistoryRate)
		case math.IsNaN(rate) && len(past.Rates) == 0:
			past.Start = past.Start.Add(past.Step)
		default:
			past.Rates = append(past.Rates, rate)
		}
	}
	if len(past.Rates) == 0 {
		return instrumentation.History{}, errors.New("the query gives no number, only NaN or histograms")
	}
	for math.IsNaN(past.Rates[len(past.Rates)-1]) {
		past.Rates = past.Rates[:len(past.Rates)-1]
	}
	return past, nil
}

// meanOfKnown is NaN if no sample is finite. A division by zero gives one that is not.
func meanOfKnown(samples []float64) float64 {
	var sum, count float64
	for _, sample := range samples {
		if !math.IsNaN(sample) && !math.IsInf(sample, 0) {
			sum, count = sum+sample, count+1
		}
	}
	return sum / count
}
