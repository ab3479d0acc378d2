//go:build cluster && slow

package stock

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

// It has Storm's own timers, which leave old workers running the longest, and no sidecar.
func TestADrainedRebalanceCutsOffNoTuples(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	r, err := rig.Start(ctx, "../../..", devcluster.Options{Stock: true})
	if r != nil {
		defer func() { check(t, r.Stop(map[bool]error{true: errors.New("the test failed")}[t.Failed()])) }()
	}
	check(t, err)
	client := nimbus.New(nimbus.Options{Seeds: []string{r.Cluster.Nimbus}, Timeout: time.Minute})
	defer client.Close()
	job, err := r.Submit(ctx, rig.Sample{
		Name: "drained", Class: samples.Pipeline,
		Flags: strings.Fields("--stage work:wait:10ms:3:6 --workers 1 --max-pending 200"),
		// A spout that stayed closed for no reason would outlast the test.
		Settings: map[string]any{"supervisor.localizer.update.blob.interval.secs": 3600},
	})
	check(t, err)
	await := func(what string, met func(samples.Reading) bool) samples.Reading {
		t.Helper()
		reading, err := rig.AwaitFigures(ctx, job, what, met)
		check(t, err)
		return reading
	}
	// rebalance returns how many tuples were emitted and never acked. Input piles up during the drain.
	rebalance := func(request nimbus.Rebalance) int64 {
		t.Helper()
		before, err := job.Read()
		check(t, err)
		check(t, job.SetRate(200))
		await("acks", func(now samples.Reading) bool { return now.Acked > before.Acked+100 })
		request.Wait = 5 * time.Second
		check(t, client.Rebalance(ctx, "drained", request, nil))
		await("a backlog", func(now samples.Reading) bool { return now.Backlog() > 800 })
		if request.Executors != nil || request.Settings != nil {
			await("the old worker to end", func(now samples.Reading) bool { return now.Workers == 0 })
		}
		check(t, job.SetRate(0))
		after := await("the backlog to be worked off", func(now samples.Reading) bool {
			return now.Workers > 0 && now.Backlog() == 0 && now.Unsent == 0
		})
		// The last acks are in the next report.
		after = await("a report", func(now samples.Reading) bool { return now.At.After(after.At) })
		return (after.Emitted - after.Acked) - (before.Emitted - before.Acked)
	}
	for _, step := range []struct {
		name    string
		request nimbus.Rebalance
	}{
		{"one that changes nothing", nimbus.Rebalance{}},
		{"growth", nimbus.Rebalance{Executors: map[string]int{"work": 6}}},
		{"a shrink", nimbus.Rebalance{Executors: map[string]int{"work": 2}}},
		{"growth again", nimbus.Rebalance{Executors: map[string]int{"work": 3}}},
		{"a new setting", nimbus.Rebalance{Settings: map[string]any{"topology.max.spout.pending": 300}}},
	} {
		if cutOff := rebalance(step.request); cutOff != 0 {
			t.Errorf("%s cut off %d tuples", step.name, cutOff)
		}
	}
}
