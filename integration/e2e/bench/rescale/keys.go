package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

const targetKeysPause = time.Second

// startKeyOrder starts a job whose keyed stages have twelve executors in the base worker. Each
// of those of its slowest stage carries up to 100 tuples a second.
func (b *bench) startKeyOrder(ctx context.Context, name, flags, gapsOf string) (*job, error) {
	driver, err := b.Submit(ctx, rig.Sample{
		Name: name, Class: samples.KeyOrder, Rate: rate, Flags: strings.Fields(flags + " --max-pending 200"),
		Settings: map[string]any{"weir.elastic.workers": extraWorkers, "samples.gaps": gapsOf},
	})
	return &job{name: name, driver: driver}, err
}

// moveKeys takes a job from one worker to three and back, until its keys have moved so many times.
func (b *bench) moveKeys(ctx context.Context, moves int) error {
	j, err := b.startKeyOrder(ctx, "manual-keys", "", "source")
	if err != nil {
		return err
	}
	if _, err := b.awaitWorkers(ctx, j.name, 1); err != nil {
		return err
	}
	var pauses []time.Duration
	for move := range moves {
		pause, err := b.scaleKeys(ctx, j, 1+extraWorkers*((move+1)%2))
		if err != nil {
			return err
		}
		pauses = append(pauses, pause)
	}
	fmt.Printf("The spout of %s paused for %v.\n", j.name, pauses)
	longest := slices.Max(pauses)
	b.Judge(fmt.Sprintf("Keys moved %d times, to and from extra workers: the spout pauses for", moves),
		fmt.Sprintf("%v, at most %v", median(pauses), longest), "-",
		"under "+targetKeysPause.String(), longest < targetKeysPause)
	return b.judgeOrder(ctx, j)
}

// scaleKeys returns the longest gap from the command until the keys have followed the workers.
func (b *bench) scaleKeys(ctx context.Context, j *job, workers int) (time.Duration, error) {
	before, err := j.driver.Read()
	if err != nil {
		return 0, err
	}
	if output, status := b.sidecar.Command(ctx, "scale", j.name, "--workers", fmt.Sprint(workers)); status != 0 {
		return 0, errors.New(output)
	}
	if _, err := b.awaitWorkers(ctx, j.name, workers); err != nil {
		return 0, err
	}
	after, err := rig.AwaitFigures(ctx, j.driver, "keys to move", func(now samples.Reading) bool {
		return now.Bolts["check"].Moved > before.Bolts["check"].Moved && now.Backlog() < rate/2
	})
	gap, _ := after.Since(before).Gaps.Quantile(1)
	return gap, err
}

// cureSkew gives Weir's default policy a job whose keys all collide, at twice what their one executor carries.
func (b *bench) cureSkew(ctx context.Context) error {
	j, err := b.startKeyOrder(ctx, "weir-keys", "--key-step 12", "check")
	if err != nil {
		return err
	}
	skewed, err := rig.AwaitFigures(ctx, j.driver, "output", func(now samples.Reading) bool { return now.Acked > rate })
	if err != nil {
		return err
	}
	cured, err := rig.AwaitFigures(ctx, j.driver, "it to keep up", func(now samples.Reading) bool {
		return now.Bolts["check"].Moved > 0 && now.Backlog() < rate/2
	})
	if err != nil {
		return err
	}
	since := cured.Since(skewed)
	gap, _ := since.Gaps.Quantile(1)
	b.Judge("Keys that collide, at twice the capacity: longest gap in output", gap.String(), "-",
		"under "+targetKeysPause.String(), gap < targetKeysPause)
	b.Report("  from its start until it has caught up", since.Elapsed.Round(time.Second).String(), "-")
	return b.judgeOrder(ctx, j)
}

// judgeOrder ends a job.
func (b *bench) judgeOrder(ctx context.Context, j *job) error {
	repeated, err := j.finish(ctx)
	if err != nil {
		return err
	}
	end, err := j.driver.Read()
	if err != nil {
		return err
	}
	check := end.Bolts["check"]
	b.Report("  times that a key went to another executor", fmt.Sprint(check.Moved), "-")
	b.Judge(
		"  tuples out of order, or in two places at once",
		fmt.Sprintf("%d of %d", check.Misordered, check.Executed),
		"-",
		"0",
		check.Misordered == 0,
	)
	b.Judge("  tuples lost or processed twice", fmt.Sprint(repeated), "-", "0", repeated == 0)
	return b.Cluster.Kill(ctx, j.name)
}
