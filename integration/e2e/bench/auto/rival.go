package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/sourcegraph/conc/pool"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/flink"
)

// rival runs Flink's autoscaler, with no guard in its way.
type rival struct {
	// file, unless empty, keeps the results, which are by course and setting.
	file    string
	results map[string]score
}

func newRival(file string) (*rival, error) {
	r := &rival{file: file, results: map[string]score{}}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	return r, json.Unmarshal(data, &r.results)
}

// run returns the score of each setting of the grid, the defaults first.
func (r *rival) run(c *course) ([]score, error) {
	grid := flink.Grid()
	scores, key := make([]score, len(grid)), func(i int) string {
		return fmt.Sprint(c.name, c.from, c.length, c.warmUp, c.interval, c.scale, c.contention, grid[i])
	}
	open := make(chan int, len(grid))
	for i := range grid {
		scores[i] = r.results[key(i)]
		if scores[i].Name == "" {
			open <- i
		}
	}
	close(open)
	workers := pool.New().WithErrors()
	for range min(runtime.GOMAXPROCS(0), len(open)) {
		workers.Go(func() (err error) {
			autoscaler, err := flink.Start(".")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, autoscaler.Close()) }()
			for i := range open {
				engine := c.engine()
				length := c.warmUp + c.length
				if err := flink.Run(context.Background(), autoscaler, engine, length, grid[i].Keys); err != nil {
					return fmt.Errorf("%s with %s: %w", c.name, grid[i].Name, err)
				}
				s := engine.Scores()["job"]
				scores[i] = score{grid[i].Name, s.ExecutorHours, float64(s.Restarts), s.Violation}
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil || r.file == "" {
		return scores, err
	}
	for i, s := range scores {
		r.results[key(i)] = s
	}
	data, err := json.Marshal(r.results)
	return scores, errors.Join(err, os.WriteFile(r.file, data, 0o600))
}

// frontier is the lower convex hull of cost over restarts. It credits the rival with any mix of two settings.
type frontier []score

func frontierOf(scores []score) (hull frontier) {
	for _, s := range slices.SortedFunc(slices.Values(scores), func(a, b score) int {
		return cmp.Or(cmp.Compare(a.Restarts, b.Restarts), cmp.Compare(a.Hours, b.Hours))
	}) {
		if n := len(hull); n > 0 && s.Hours >= hull[n-1].Hours {
			continue
		}
		for n := len(hull); n >= 2 &&
			hull[n-1].Hours >= between(hull[n-1].Restarts, hull[n-2].Restarts, s.Restarts,
				hull[n-2].Hours, s.Hours); n-- {
			hull = hull[:n-1]
		}
		hull = append(hull, s)
	}
	return hull
}

func between(x, x0, x1, y0, y1 float64) float64 { return y0 + (y1-y0)*(x-x0)/(x1-x0) }

// hoursAt is that of the nearest end for a number beyond the hull, and so is restartsAt.
func (f frontier) hoursAt(restarts float64) float64 {
	i := slices.IndexFunc(f, func(s score) bool { return s.Restarts >= restarts })
	if i <= 0 {
		return f[(i+len(f))%len(f)].Hours
	}
	return between(restarts, f[i-1].Restarts, f[i].Restarts, f[i-1].Hours, f[i].Hours)
}

func (f frontier) restartsAt(hours float64) float64 {
	i := slices.IndexFunc(f, func(s score) bool { return s.Hours <= hours })
	if i <= 0 {
		return f[(i+len(f))%len(f)].Restarts
	}
	return between(hours, f[i-1].Hours, f[i].Hours, f[i-1].Restarts, f[i].Restarts)
}
