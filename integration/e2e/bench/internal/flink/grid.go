package flink

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// Setting is one way to configure the autoscaler.
type Setting struct {
	Name string
	// Keys are Flink's, without the prefix "job.autoscaler.".
	Keys map[string]string
}

// Grid returns Flink's defaults, and then settings tuned in its favour, for restarts that take so long.
func Grid(pause time.Duration) []Setting {
	grid := []Setting{
		{Name: "defaults"},
		{Name: "defaults, by the mean", Keys: map[string]string{"metrics.busy-time.aggregator": "AVG"}},
	}
	for _, t := range tunings {
		grid = append(grid, t.setting(pause))
	}
	return grid
}

// Search tries the grid, and then so many settings that each differ in two keys from the best so far.
func Search(pause time.Duration, further int, loss func(Setting) (float64, error)) error {
	grid, random := Grid(pause), rand.New(rand.NewPCG(1, 0))
	best, least := tunings[0], math.Inf(1)
	for i := range len(grid) + further {
		t, untuned := best.vary(random).vary(random), len(grid)-len(tunings)
		if i >= untuned && i < len(grid) {
			t = tunings[i-untuned]
		}
		setting := t.setting(pause)
		if i < untuned {
			setting = grid[i]
		}
		result, err := loss(setting)
		if err != nil {
			return err
		}
		if i >= untuned && result < least {
			best, least = t, result
		}
	}
	return nil
}

// tunings were each among the cheapest that a search found for some number of restarts, with no input waiting a
// minute on the trace that it was tuned for.
var tunings = []tuning{
	// For days 15 to 21 of the taxi trace, from 33 restarts to 250.
	{"0.72", "0.49", "10m", "1m", "125m", "1", "30m"},
	{"0.73", "0.49", "1m", "30s", "130m", "0.8", "60m"},
	{"0.78", "0.51", "2m", "15m", "115m", "1", "15m"},
	{"0.72", "0.39", "1m", "15m", "20m", "0.8", "0s"},
	{"0.76", "0.49", "2m", "15m", "35m", "0.8", "0s"},
	{"0.77", "0.45", "5m", "5m", "110m", "1", "60m"},
	{"0.79", "0.39", "30s", "10m", "65m", "1", "30m"},
	{"0.82", "0.40", "1m", "15m", "60m", "0.5", "0s"},
	{"0.83", "0.42", "30s", "15m", "25m", "0.5", "60m"},
	{"0.90", "0.43", "30s", "10m", "55m", "0.8", "15m"},
	{"0.90", "0.40", "30s", "10m", "25m", "0.5", "15m"},
	{"0.90", "0.12", "1m", "10m", "45m", "0.5", "15m"},
	{"0.94", "0.06", "1m", "5m", "35m", "0.5", "10m"},
	{"1.00", "0.11", "1m", "5m", "15m", "0.5", "5m"},
	// For four other weeks of it together, since what suits one week may be luck.
	{"0.75", "0.55", "3m", "15m", "1m", "1", "0s"},
	{"0.78", "0.54", "3m", "15m", "60m", "1", "0s"},
	{"0.75", "0.38", "5m", "5m", "60m", "1", "0s"},
	{"0.81", "0.43", "1m", "30s", "1m", "1", "10m"},
	{"0.88", "0.46", "1m", "0s", "115m", "1", "30m"},
	{"0.90", "0.37", "1m", "10m", "50m", "1", "15m"},
	{"0.90", "0.17", "1m", "10m", "40m", "1", "15m"},
	// For the bursty hour, at 50 times its rates.
	{"0.64", "0.36", "30s", "15m", "0s", "1", "15m"},
	{"0.73", "0.29", "30s", "0s", "1m", "1", "15m"},
	{"0.88", "0.41", "30s", "2m", "0s", "0.6", "3m"},
	{"0.87", "0.15", "30s", "2m", "0s", "0.6", "3m"},
	{"0.95", "0.22", "30s", "0s", "0s", "0.5", "2m"},
	// For the diurnal hour, likewise.
	{"0.90", "0.21", "2m", "5m", "0s", "0.6", "10m"},
	{"0.94", "0.08", "30s", "5m", "0s", "0.4", "10m"},
}

// tuning has the keys that decide cost and restarts. A window must hold two samples, so those of
// 30 s need a decision at least that often.
type tuning struct {
	utilization, boundary, window, stabilization, shrinkDelay, shrinkFactor, catchUp string
}

// vary gives one key another value.
func (t tuning) vary(random *rand.Rand) tuning {
	keys := []struct {
		field  *string
		values string
	}{
		{&t.utilization, "0.60 0.70 0.80 0.85 0.90 0.94 0.97 1.00"},
		{&t.boundary, "0.04 0.08 0.12 0.20 0.30 0.45"},
		{&t.window, "30s 1m 2m 5m"},
		{&t.stabilization, "0s 1m 2m 5m 15m"},
		{&t.shrinkDelay, "0s 5m 15m 30m 60m 120m"},
		{&t.shrinkFactor, "0.4 0.6 0.8 1"},
		{&t.catchUp, "0s 3m 5m 10m 15m 30m"},
	}
	key := keys[random.IntN(len(keys))]
	values := strings.Fields(key.values)
	*key.field = values[random.IntN(len(values))]
	return t
}

// setting has the values in its name, in the order of the fields.
func (t tuning) setting(pause time.Duration) Setting {
	return Setting{
		Name: fmt.Sprintf("%s/%s/%s/%s/%s/%s/%s",
			t.utilization, t.boundary, t.window, t.stabilization, t.shrinkDelay, t.shrinkFactor, t.catchUp),
		Keys: map[string]string{
			"target.utilization":          t.utilization,
			"target.utilization.boundary": t.boundary,
			"metrics.window":              t.window,
			"stabilization.interval":      t.stabilization,
			"scale-down.interval":         t.shrinkDelay,
			"scale-down.max-factor":       t.shrinkFactor,
			"catch-up.duration":           t.catchUp,
			// The default takes the busiest executor, which with noisy readings is the unluckiest.
			"metrics.busy-time.aggregator": "AVG",
			"restart.time":                 fmt.Sprintf("%.0fs", pause.Seconds()),
			"vertex.max-parallelism":       strconv.Itoa(maxKeyGroups),
		},
	}
}
