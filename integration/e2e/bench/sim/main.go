// Command sim measures the simulator's speed, and how ds2 behaves in it.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
)

func main() {
	var board scoreboard.Board
	for _, measure := range []func(*scoreboard.Board) error{speed, calm, convergence, func(b *scoreboard.Board) error { return b.Print(os.Stdout) }} {
		if err := measure(&board); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

type run struct {
	Restarts   int
	Topologies map[string]struct {
		Restarts  int
		Executors map[string]int
	}
	took   time.Duration
	peakMB float64
}

// simulate runs the built binary from the repository's root.
func simulate(scenario string, flags ...string) (run, error) {
	file, err := os.CreateTemp("", "scenario-*.yaml")
	if err != nil {
		return run{}, err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(scenario); err != nil {
		return run{}, err
	}
	var output bytes.Buffer
	cmd := exec.Command("bin/weir", append([]string{"simulate", file.Name(), "--policy", "ds2", "--json"}, flags...)...)
	cmd.Stdout, cmd.Stderr = &output, os.Stderr
	started := time.Now()
	if err := errors.Join(file.Close(), cmd.Run()); err != nil {
		return run{}, err
	}
	var result struct{ Runs [1]run }
	err = json.Unmarshal(output.Bytes(), &result)
	r := result.Runs[0]
	// The larger of the sidecar and its policy, in KiB.
	r.took, r.peakMB = time.Since(started), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6
	return r, err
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
	var runs []run
	for _, scenario := range slices.Concat(small, []string{wordCount(week, 1, 0, noise), wordCount(week/10, 10, 0, noise)}, small) {
		r, err := simulate(scenario)
		if err != nil {
			return err
		}
		runs = append(runs, r)
	}
	var base run
	for _, r := range slices.Concat(runs[:5], runs[7:]) {
		base.took, base.peakMB = base.took+r.took/10, base.peakMB+r.peakMB/10
	}
	runs = runs[5:7]
	board.Judge("A week of one topology", fmt.Sprintf("%.1f s", runs[0].took.Seconds()), "-", "under 30 s", runs[0].took < 30*time.Second)
	for i, what := range []string{"duration", "topologies"} {
		took, memory := runs[i].took.Seconds()/base.took.Seconds(), runs[i].peakMB/base.peakMB
		board.Judge("Ten times the "+what, fmt.Sprintf("%.1fx the time, %.1fx the memory", took, memory),
			fmt.Sprintf("%.1f s, %.0f MB", base.took.Seconds(), base.peakMB), "at most 10x", took <= 10 && memory <= 10)
	}
	return nil
}

// calm tries loads that leave the right sizes from 53% to 80% busy, each under many streams of noise.
func calm(board *scoreboard.Board) error {
	for _, rate := range []float64{1600, 2500, 4800, 6400} {
		const copies = 10
		r, err := simulate(wordCount(24*time.Hour, copies, rate, "noise: 0.05"))
		if err != nil {
			return err
		}
		board.Judge(fmt.Sprintf("Restarts in a day at %.0f/s with 5%% noise, %d topologies", rate, copies), fmt.Sprint(r.Restarts), "-", "none", r.Restarts == 0)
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
			scenario += fmt.Sprintf("  - {name: from-%d, load: {steps: {0s: %f}}, components: [{name: source, cost: 1us}, {name: operator, inputs: source, cost: 1ms, contention: %v, executors: %[1]d}]}\n",
				start, 1000*enough/(1+contention*(enough-1)), contention)
		}
		r, err := simulate(scenario, "--set", "target_utilization=1", "--set", "catch_up=0s")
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
		board.Judge(fmt.Sprintf("Steps to %d, from 8, 12, 16, 20, 24, 28", best), strings.Join(steps, " ")+", ending at "+strings.Join(ends, " "), "the paper: at most 3", "at most 3, to the best size", met)
	}
	return nil
}
