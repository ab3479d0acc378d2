package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/policies/tuning"
)

const seeds = 30

func onTables(ctx context.Context, board *scoreboard.Board, dir string) error {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
	if len(paths) == 0 {
		return fmt.Errorf("there are no tables in %s; name their folder with -tables", dir)
	}
	var longest time.Duration
	for _, path := range paths {
		t, err := read(path)
		if err != nil {
			return err
		}
		medians := map[string]map[int]float64{}
		for _, method := range tuning.Methods() {
			medians[method], err = compare(ctx, t, method, &longest)
			if err != nil {
				return err
			}
			fmt.Printf("%s, %s: %.3f after 25 trials, %.3f after 50\n",
				filepath.Base(path), method, medians[method][25], medians[method][50])
		}
		for _, mark := range []struct {
			trials int
			within float64
		}{{25, 1.10}, {50, 1.03}} {
			own := medians["bayes"][mark.trials]
			rival := slices.MinFunc(tuning.Methods()[1:], func(a, b string) int {
				return cmp.Compare(medians[a][mark.trials], medians[b][mark.trials])
			})
			board.Judge(
				fmt.Sprintf("%s: over the optimum after %d trials",
					strings.TrimSuffix(filepath.Base(path), ".csv"), mark.trials),
				fmt.Sprintf("%.3f", own),
				fmt.Sprintf("%.3f by %s",
					medians[rival][mark.trials], rival),
				fmt.Sprintf("%.2f, and none better", mark.within),
				own <= min(mark.within, medians[rival][mark.trials]),
			)
		}
	}
	board.Judge("the slowest choice of a trial",
		longest.Round(time.Millisecond).String(), "", "under 200 ms", longest < 200*time.Millisecond)
	return nil
}

func read(path string) (out tuning.Table, _ error) {
	t, err := table.Read(path, func(string) bool { return false })
	if err != nil {
		return out, err
	}
	out.Rows = make([][]float64, len(t.Rows))
	for column, name := range t.Header {
		values, err := t.Numbers(column)
		if err != nil {
			return out, err
		}
		for i, value := range values {
			out.Rows[i] = append(out.Rows[i], value)
		}
		if column < len(t.Header)-2 {
			out.Settings = append(out.Settings, tuning.Dimension{Name: name})
		}
	}
	return out, nil
}

// compare returns the median of the best latency over the optimum, by the trials used.
func compare(ctx context.Context, t tuning.Table, method string, longest *time.Duration) (map[int]float64, error) {
	n, optimum := len(t.Settings), math.Inf(1)
	rows := slices.SortedFunc(slices.Values(t.Rows), func(a, b []float64) int { return cmp.Compare(a[n], b[n]) })
	floor := rows[len(rows)*3/4][n]
	for _, row := range rows {
		if row[n] >= floor {
			optimum = min(optimum, row[n+1])
		}
	}
	ratios := map[int][]float64{25: nil, 50: nil}
	for seed := range seeds {
		last := time.Now()
		r, err := t.Search(
			ctx,
			method,
			instrumentation.Options{"seed": float64(seed + 1), "min_throughput": floor},
			func(*tuning.Run) {
				*longest, last = max(*longest, time.Since(last)), time.Now()
			},
		)
		if err != nil {
			return nil, err
		}
		for trials := range ratios {
			best := math.Inf(1)
			for _, trial := range r.Trials[:min(trials, len(r.Trials))] {
				if r.Meets(trial) {
					best = min(best, trial.Latency)
				}
			}
			ratios[trials] = append(ratios[trials], best/optimum)
		}
	}
	medians := map[int]float64{}
	for trials, list := range ratios {
		slices.Sort(list)
		medians[trials] = (list[seeds/2-1] + list[seeds/2]) / 2
	}
	return medians, nil
}
