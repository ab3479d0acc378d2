package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

const (
	rate = 200
	// A job has settled once it has had no gap in its output for so long, which is more than an old worker lasts.
	settled, shortestStop = 8 * time.Second, time.Second
)

// sizes are the executors that the resized stage has in turn.
var sizes = [2]int{4, 6}

type jobKind struct {
	name, what, class, flags string
	// stage is resized, and is the first after the spout. Output is counted at sink.
	stage, sink string
}

const pipeline = "--stage work:wait:10ms:4:12 --stage sink:wait:1ms:2 --max-pending 200"

var jobKinds = []jobKind{
	{"one", "One worker", samples.Pipeline, pipeline, "work", "sink"},
	{"two", "Two workers", samples.Pipeline, pipeline + " --workers 2", "work", "sink"},
	{
		"kafka", "Kafka, keyed state and ticks", samples.Hashtags,
		"--extract-executors 4 --extract-tasks 12 --max-pending 200", "extract", "count",
	},
}

type job struct {
	jobKind
	name   string
	driver *samples.Driver
	// producer is nil unless it reads Kafka.
	producer *rig.Producer
}

func startJob(ctx context.Context, r *rig.Rig, kind jobKind, name string, settings map[string]any) (*job, error) {
	var err error
	j := &job{jobKind: kind, name: name}
	sample := rig.Sample{
		Name: name, Class: kind.class, Rate: rate, Flags: strings.Fields(kind.flags), Settings: settings,
	}
	if kind.class == samples.Hashtags {
		sample.Flags = append(sample.Flags, "--topic", name)
		j.producer, err = r.Produce(fmt.Sprintf("--topic %s --rate %d", name, rate))
		if err != nil {
			return nil, err
		}
	}
	j.driver, err = r.Submit(ctx, sample)
	if err != nil {
		return nil, err
	}
	_, err = rig.AwaitFigures(ctx, j.driver, "output", func(now samples.Reading) bool {
		return now.Bolts[j.sink].Executed > 5*rate
	})
	return j, err
}

// measureStop returns the time in which the sink got nothing, by the job's own figures. They come four times a second.
func (j *job) measureStop(ctx context.Context, resize func() error) (stop time.Duration, _ error) {
	if err := resize(); err != nil {
		return 0, err
	}
	var executed int64
	lastOutput, resumed := time.Now(), time.Time{}
	for resumed.IsZero() || lastOutput.Sub(resumed) < settled {
		reading, err := j.driver.Read()
		if err != nil {
			return 0, err
		}
		if now := time.Now(); reading.Bolts[j.sink].Executed > executed {
			// Old workers may come back to life between the drain and their end.
			if gap := now.Sub(lastOutput); gap > shortestStop {
				stop, resumed = stop+gap, now
			}
			executed, lastOutput = reading.Bolts[j.sink].Executed, now
		}
		if err := rig.Pause(ctx, 50*time.Millisecond); err != nil {
			return 0, fmt.Errorf("%s did not stop and go on: %w", j.name, err)
		}
	}
	return stop, nil
}

// finish ends the load, and returns how many tuples the spout emitted more than once.
func (j *job) finish(ctx context.Context) (repeated int64, _ error) {
	if j.producer != nil {
		return j.finishKafka(ctx)
	}
	if err := j.driver.SetRate(0); err != nil {
		return 0, err
	}
	ended := time.Now()
	last, err := rig.AwaitFigures(ctx, j.driver, "the backlog to be worked off", func(now samples.Reading) bool {
		return now.Backlog() == 0 && now.At.Sub(ended) > time.Second
	})
	return last.Emitted - last.Offered, err
}

func (j *job) finishKafka(ctx context.Context) (repeated int64, _ error) {
	if _, err := j.producer.Stop(); err != nil {
		return 0, err
	}
	var executed int64
	changed := time.Now()
	_, err := rig.AwaitFigures(ctx, j.driver, "the topic to be read", func(now samples.Reading) bool {
		if latest := now.Bolts[j.stage].Executed; latest != executed {
			executed, changed = latest, time.Now()
		}
		return executed >= j.producer.Records && time.Since(changed) > 3*time.Second
	})
	return executed - j.producer.Records, err
}
