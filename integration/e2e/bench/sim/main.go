// Command sim measures the simulator's speed, and how ds2 behaves in it.
package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
)

func main() {
	var board scoreboard.Board
	for _, measure := range []func(*scoreboard.Board) error{
		speed, calm, convergence, func(b *scoreboard.Board) error { return b.Print(os.Stdout) },
	} {
		if err := measure(&board); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

// wordCount is busy by day and quiet by night, unless it is given one rate.
func wordCount(duration time.Duration, copies int, steady float64, extra string) string {
	steps := []string{fmt.Sprint("0s: ", cmp.Or(steady, 1000))}
	for at := 8 * time.Hour; steady == 0 && at < duration; at += 24 * time.Hour {
		steps = append(steps, fmt.Sprintf("%s: 6000, %s: 1000", at, at+12*time.Hour))
	}
	return fmt.Sprintf(`duration: %s
%s
topologies:
  - name: wordcount
    copies: %d
    load: {steps: {%s}}
    goal: {backlog_age: 60s}
    components:
      - {name: source, tasks: 4, cost: 20us}
      - {name: split, inputs: [source], executors: %d, tasks: 24, cost: 1ms, selectivity: 10}
      - {name: count, inputs: [split], grouping: fields, executors: %[5]d, cost: 100us}
`, duration, extra, copies, strings.Join(steps, ", "), int(math.Ceil(cmp.Or(steady, 1000)/800)))
}

func speed(board *scoreboard.Board) error {
	const week, noise = 7 * 24 * time.Hour, "noise: 0.02"
	// The small run is made ten times, around the large ones: once is too short to compare with on a noisy machine.
	small := slices.Repeat([]string{wordCount(week/10, 1, 0, noise)}, 5)
	var runs []simulated.Run
	for _, scenario := range slices.Concat(small, []string{
		wordCount(week, 1, 0, noise), wordCount(week/10, 10, 0, noise),
	}, small) {
		r, err := simulated.Simulate(scenario, "ds2")
		if err != nil {
			return err
		}
		runs = append(runs, r)
	}
	var base simulated.Run
	for _, r := range slices.Concat(runs[:5], runs[7:]) {
		base.Took, base.PeakMB = base.Took+r.Took/10, base.PeakMB+r.PeakMB/10
	}
	runs = runs[5:7]
	board.Judge("A week of one topology",
		fmt.Sprintf("%.1f s", runs[0].Took.Seconds()), "-", "under 30 s", runs[0].Took < 30*time.Second)
	for i, what := range []string{"duration", "topologies"} {
		took, memory := runs[i].Took.Seconds()/base.Took.Seconds(), runs[i].PeakMB/base.PeakMB
		board.Judge("Ten times the "+what, fmt.Sprintf("%.1fx the time, %.1fx the memory", took, memory),
			fmt.Sprintf("%.1f s, %.0f MB", base.Took.Seconds(), base.PeakMB), "at most 10x", took <= 10 && memory <= 10)
	}
	return nil
}

// calm tries loads that leave the right sizes from 53% to 80% busy, each under many streams of noise.
func calm(board *scoreboard.Board) error {
	for _, rate := range []float64{1600, 2500, 4800, 6400} {
		const copies = 10
		r, err := simulated.Simulate(wordCount(24*time.Hour, copies, rate, "noise: 0.05"), "ds2")
		if err != nil {
			return err
		}
		board.Judge(
			fmt.Sprintf("Restarts in a day at %.0f/s with 5%% noise, %d topologies", rate, copies),
			fmt.Sprint(r.Restarts),
			"-",
			"none",
			r.Restarts == 0,
		)
	}
	return nil
}

// convergence repeats the table of the DS2 paper. Each operator's cost rises by 2%
// with each executor, and its load is half an executor short of its best size.
func convergence(board *scoreboard.Board) error {
	const contention = 0.02
	for _, best := range []int{16, 14, 20, 16, 10, 28} {
		enough := float64(best) - 0.5
		scenario := "duration: 6h\ntopologies:\n"
		starts := []int{8, 12, 16, 20, 24, 28}
		for _, start := range starts {
			scenario += fmt.Sprintf(
				"  - {name: from-%d, load: {steps: {0s: %f}}, components: [{name: source, cost: 1us}, "+
					"{name: operator, inputs: source, cost: 1ms, contention: %v, executors: %[1]d}]}\n",
				start,
				1000*enough/(1+contention*(enough-1)),
				contention,
			)
		}
		r, err := simulated.Simulate(scenario, "ds2", "--set", "target_utilization=1", "--set", "catch_up=0s")
		if err != nil {
			return err
		}
		var steps, ends []string
		met := true
		for _, start := range starts {
			t := r.Topologies[fmt.Sprint("from-", start)]
			steps, ends = append(steps, fmt.Sprint(t.Restarts)), append(ends, fmt.Sprint(t.Executors["operator"]))
			met = met && t.Restarts <= 3 && t.Executors["operator"] == best
		}
		board.Judge(
			fmt.Sprintf("Steps to %d, from 8, 12, 16, 20, 24, 28", best),
			strings.Join(steps, " ")+", ending at "+strings.Join(ends, " "),
			"the paper: at most 3",
			"at most 3, to the best size",
			met,
		)
	}
	return nil
}
