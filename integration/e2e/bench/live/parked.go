package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
)

// parked compares whole workers that run at the same time, so all that an executor brings with it counts.
func (b *bench) parked(ctx context.Context) error {
	const warmUp, window = 20 * time.Second, 40 * time.Second
	kinds := []struct {
		name           string
		spares, stated int
	}{{"parked", 25, 1}, {"alone", 1, 1}, {"polling", 0, 25}}
	pids := make([]int, len(kinds))
	for i, kind := range kinds {
		stage := fmt.Sprint("--stage work:wait:1ms:", kind.stated)
		if _, err := b.start(ctx, kind.name, low, kind.spares, stage); err != nil {
			return err
		}
		t, err := b.sidecar.Await(ctx, kind.name, "its readings", rig.Exact)
		if err != nil {
			return err
		}
		pids[i] = t.Workers[0].PID.Or(0)
	}
	percent := make([]float64, len(kinds))
	for sign, wait := range []time.Duration{warmUp, window} {
		if err := rig.Pause(ctx, wait); err != nil {
			return err
		}
		for i, pid := range pids {
			process, err := procfs.NewProc(pid)
			stat, failure := process.Stat()
			if err = errors.Join(err, failure); err != nil {
				return err
			}
			percent[i] += float64(2*sign-1) * 100 * stat.CPUTime() / window.Seconds()
		}
	}
	b.Judge(
		"24 parked executors",
		fmt.Sprintf("%.2f%% of a core", percent[0]-percent[1]),
		fmt.Sprintf("%.1f%% if they poll", percent[2]-percent[1]),
		"under 2%",
		percent[0]-percent[1] < 2,
	)
	b.Report("  their worker without them", fmt.Sprintf("%.2f%%", percent[1]), "")
	return nil
}
