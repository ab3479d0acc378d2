package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	low, high = 100, 600
	steps     = 5
)

// response is when the backlog was at its largest after a step, and how large.
type response struct {
	after   time.Duration
	backlog int64
}

// respond goes by the topology's own figures, until it has caught up.
func respond(ctx context.Context, driver *samples.Driver) (r response, err error) {
	// The new rate begins a tenth of a second after it is set.
	began := time.Now().Add(100 * time.Millisecond)
	if err := driver.SetRate(high); err != nil {
		return r, err
	}
	_, err = rig.AwaitFigures(ctx, driver, "it to catch up", func(now samples.Reading) bool {
		// The replays of a restart would be counted twice.
		backlog := now.Offered - min(now.Acked, now.Completed+high)
		if backlog > r.backlog {
			r = response{now.At.Sub(began), backlog}
		}
		return now.At.Sub(began) > 6*time.Second && backlog < r.backlog*3/4
	})
	return r, err
}

func (b *bench) step(ctx context.Context) error {
	driver, err := b.start(ctx, "width", low, 24, "--workers 2 --stage work:wait:10ms:2")
	if err != nil {
		return err
	}
	var times []time.Duration
	var largest int64
	for i := range steps {
		_, err := b.sidecar.Await(ctx, "width", "it to narrow", func(t api.Topology) bool {
			return slices.ContainsFunc(t.Components, func(c api.Component) bool { return c.Width == 2 })
		})
		// Each step falls on another part of the cycle.
		err = errors.Join(err, rig.Pause(ctx, time.Second+time.Duration(i)*time.Second/steps))
		r, failure := respond(ctx, driver)
		if err = errors.Join(err, failure, driver.SetRate(low)); err != nil {
			return err
		}
		fmt.Printf("By width, the backlog peaked at %d after %.2fs.\n", r.backlog, r.after.Seconds())
		times, largest = append(times, r.after), max(largest, r.backlog)
	}
	figures, err := driver.Read()
	restarts, failure := b.finish(ctx, "width")
	if err = errors.Join(err, failure); err != nil {
		return err
	}

	driver, err = b.start(ctx, "rebalance", low, 0, "--workers 2 --stage work:wait:10ms:2:24")
	if err != nil {
		return err
	}
	theirs, err := respond(ctx, driver)
	theirRestarts, failure := b.finish(ctx, "rebalance")
	slices.Sort(times)
	b.Judge(
		"backlog stops growing after",
		fmt.Sprintf("median %.2fs, longest %.2fs", times[steps/2].Seconds(), times[steps-1].Seconds()),
		fmt.Sprintf("%.1fs by a rebalance", theirs.after.Seconds()),
		"3s",
		times[steps-1] <= 3*time.Second,
	)
	b.Report("  at", fmt.Sprint(largest, " tuples"), fmt.Sprint(theirs.backlog))
	b.Judge(
		"  restarts; failed tuples",
		fmt.Sprint(restarts, "; ", figures.Failed),
		fmt.Sprint(theirRestarts, " restarts"),
		"none",
		restarts == 0 && figures.Failed == 0,
	)
	return errors.Join(err, failure)
}
