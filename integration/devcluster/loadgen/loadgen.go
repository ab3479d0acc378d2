// Package loadgen makes up tweets for the Kafka broker of the local cluster.
package loadgen

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/internal/trace"
)

// These are far beyond what one machine carries.
const maxRecordsPerSecond, maxDevPartitions = 1e6, 1000

// Options are the flags of "weir dev load", by which errors name them.
type Options struct {
	Topic      string
	Partitions int
	// For is zero to go on until the trace or the context ends.
	For time.Duration
	// Rate is in records a second. It is not read if Traced is set.
	Rate float64
	// Traced has the rate follow the file Trace, with its values times Scale and its time divided by Speed.
	Traced       bool
	Trace        string
	Scale, Speed float64
	// Step is the time between rows without timestamps, and Skip how much of the trace is left out at first.
	Step, Skip time.Duration
	// HotKey is the share of the hashtags that are #hot.
	HotKey float64
}

// Plan checks the options, and returns a load that lacks only its broker.
func (o Options) Plan() (kafka.Load, error) {
	load := kafka.Load{Topic: o.Topic, Partitions: o.Partitions, For: o.For}
	within := func(flag string, value, low, high float64) error {
		if value >= low && value <= high {
			return nil
		}
		return fmt.Errorf("--%s must be from %.10g to %.10g, not %.10g", flag, low, high, value)
	}
	err := errors.Join(
		within(
			"rate",
			o.Rate,
			0,
			maxRecordsPerSecond,
		),
		within("partitions", float64(o.Partitions), 1, maxDevPartitions),
		within(
			"scale",
			o.Scale,
			0,
			maxRecordsPerSecond,
		),
		within("speed", o.Speed, 0.1, 100_000),
		within("hot-key", o.HotKey, 0, 1),
	)
	switch {
	case err != nil:
		return load, err
	case min(o.For, o.Step, o.Skip) < 0:
		return load, errors.New("--for, --step and --skip must not be negative")
	case !text.IsTopic(o.Topic):
		return load, fmt.Errorf("--topic: %q is not a topic's name, of letters, digits, _, . and -", o.Topic)
	}
	load.Record, load.Rate = tweets(o.HotKey), func(time.Duration) float64 { return o.Rate }
	if o.Traced {
		err = o.followTrace(&load)
	}
	return load, err
}

// followTrace makes the load follow the trace, whose rows are joined by lines.
func (o Options) followTrace(load *kafka.Load) error {
	rows, err := trace.Read(o.Trace, o.Step)
	if err != nil {
		return err
	}
	last := rows[len(rows)-1].At
	if o.Skip >= last {
		return fmt.Errorf("%s covers %s, which leaves nothing to play after %s", o.Trace, last, o.Skip)
	}
	curve := sim.Load{Interpolate: true}
	for _, row := range rows {
		if row.Value*o.Scale > maxRecordsPerSecond {
			return fmt.Errorf(
				"%s reaches %g a second, over the limit of %g; lower --scale",
				o.Trace,
				row.Value*o.Scale,
				float64(maxRecordsPerSecond),
			)
		}
		curve.Points = append(
			curve.Points,
			sim.Point{At: time.Duration(float64(row.At-o.Skip) / o.Speed), Rate: row.Value * o.Scale},
		)
	}
	end := max(curve.Points[len(curve.Points)-1].At, time.Millisecond)
	load.Rate, load.For = curve.Rate, min(cmp.Or(load.For, end), end)
	return nil
}

// tweets draws from enough hashtags that tasks get much the same, but for the hot one.
func tweets(hotKey float64) func() []byte {
	const hashtags = 5000
	random := rand.New(rand.NewPCG(1, 1))
	hashtag := func() string {
		if random.Float64() < hotKey {
			return "#hot"
		}
		return fmt.Sprint("#topic", random.IntN(hashtags))
	}
	return func() []byte {
		return fmt.Appendf(nil, "Everyone is talking about %s and %s today", hashtag(), hashtag())
	}
}
