package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// Each change adds or removes so many.
	extraWorkers = 2
	targetGap    = 250 * time.Millisecond
)

// addAndRemove takes the job that reads Kafka from one worker to three and back, until so many have come or gone.
func (b *bench) addAndRemove(ctx context.Context, workers int) error {
	kind := jobKinds[len(jobKinds)-1]
	// With a task count of its own, the stage would get no spare executors.
	kind.flags = "--extract-executors 4 --max-pending 200"
	settings := map[string]any{"weir.elastic.workers": extraWorkers, "samples.gaps": kind.sink}
	j, err := startJob(ctx, b.Rig, kind, "manual-kafka", settings)
	if err != nil {
		return err
	}
	first, err := b.awaitWorkers(ctx, j.name, 1)
	if err != nil {
		return err
	}
	before, err := j.driver.Read()
	last, changed := first, 0
	for err == nil && (changed < workers || len(last.Workers) > 1) {
		wanted := 1 + extraWorkers - last.ExtraWorkers()
		if output, status := b.sidecar.Command(ctx, "scale", j.name, "--workers", fmt.Sprint(wanted)); status != 0 {
			return errors.New(output)
		}
		last, err = b.awaitWorkers(ctx, j.name, wanted)
		changed += extraWorkers
	}
	if err != nil {
		return err
	}
	after, err := j.driver.Read()
	if err != nil {
		return err
	}
	gap, _ := after.Since(before).Gaps.Quantile(1)
	repeated, err := j.finish(ctx)
	restarted := last.Workers[0].PID != first.Workers[0].PID
	b.Judge(fmt.Sprintf("%d extra workers added or removed: longest gap", changed), gap.String(), "-",
		"under "+targetGap.String(), gap < targetGap)
	b.Judge("  base worker restarted", fmt.Sprint(restarted), "-", "false", !restarted)
	b.Judge("  tuples lost or processed twice", fmt.Sprint(repeated), "-", "0", repeated == 0)
	return errors.Join(err, b.Cluster.Kill(ctx, j.name))
}

// awaitWorkers waits until so many are measured by their probes, and no change is on its way.
func (b *bench) awaitWorkers(ctx context.Context, name string, count int) (api.Topology, error) {
	return b.sidecar.Await(ctx, name, fmt.Sprintf("%d workers", count), func(t api.Topology) bool {
		isPending := len(t.Actions) > 0 && t.Actions[len(t.Actions)-1].Result == instrumentation.Pending
		return len(t.Workers) == count && t.MaxExtraWorkers > 0 && t.Workers[0].PID.Or(0) > 0 && !isPending
	})
}
