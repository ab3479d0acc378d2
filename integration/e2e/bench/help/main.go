// Command help times "weir --help", from the start of its process to its end.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
)

const (
	runs   = 200
	target = 50 * time.Millisecond
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	help, err := timeRuns("bin/weir", "--help")
	if err != nil {
		return err
	}
	empty, err := timeRuns("true")
	if err != nil {
		return err
	}
	var board scoreboard.Board
	for _, percentile := range []int{50, 95} {
		at := runs * percentile / 100
		board.Judge(fmt.Sprintf("weir --help, p%d of %d", percentile, runs), milliseconds(help[at]), milliseconds(empty[at])+" for true", milliseconds(target), help[at] <= target)
	}
	return board.Print(os.Stdout)
}

func timeRuns(program string, args ...string) (sorted []time.Duration, _ error) {
	for range runs {
		began := time.Now()
		if _, err := exec.Command(program, args...).Output(); err != nil {
			return nil, fmt.Errorf("%s: %w", program, err)
		}
		sorted = append(sorted, time.Since(began))
	}
	slices.Sort(sorted)
	return sorted, nil
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", 1000*d.Seconds()) }
