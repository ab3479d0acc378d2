// Command ui measures the dashboard in a real browser. The sidecar is real, and its 1,000 topologies are simulated.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/prometheus/procfs"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/browser"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	topologies = 1000
	scenario   = `duration: 24h
noise: 0.02
topologies:
  - name: job
    copies: %d
    load: {steps: {0s: 3000}}
    components:
      - {name: source, cost: 20us}
      - {name: split, inputs: [source], executors: 4, cost: 1ms}
      - {name: count, inputs: [split], grouping: fields, executors: 2, cost: 500us}
`
	// drawn gives the milliseconds from the start of the navigation to the frame after the last row.
	drawn = `new Promise((done) => {
		const look = () => document.querySelectorAll("tbody tr").length < %d
			? requestAnimationFrame(look)
			: requestAnimationFrame(() => setTimeout(() => done(performance.now())));
		look();
	})`
)

func main() { os.Exit(rig.MainUnbooted(run)) }

func run(ctx context.Context, r *rig.Rig) (err error) {
	var board scoreboard.Board
	if err := help(&board, r.Weir); err != nil {
		return err
	}
	file := filepath.Join(r.Dir, "scenario.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, scenario, topologies), 0o600); err != nil {
		return err
	}
	sidecar, err := r.StartSidecarOn(ctx, fmt.Sprintf("{simulator: {scenario: %q}}", file),
		"topologies: [{match: '*'}]")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
	tab, err := browser.Open(ctx)
	if err != nil {
		return err
	}
	defer tab.Close()
	home := "http://" + sidecar.Client.Address + "/"
	decided := func(t api.Topology) bool { return t.Decision != nil }
	if _, err := sidecar.Await(ctx, "job-1", "a decision", decided); err != nil {
		return err
	}
	if err := errors.Join(draw(&board, tab, home), load(ctx, &board, tab, home, sidecar.PID)); err != nil {
		return err
	}
	return board.Print(os.Stdout)
}

func help(board *scoreboard.Board, weir string) error {
	var times []time.Duration
	for range 21 {
		began := time.Now()
		if err := exec.Command(weir, "--help").Run(); err != nil {
			return err
		}
		times = append(times, time.Since(began).Round(time.Millisecond))
	}
	slices.Sort(times)
	board.Judge("weir --help",
		fmt.Sprintf("median %s, longest %s", times[10], times[20]), "", "50ms", times[10] <= 50*time.Millisecond)
	return nil
}

func draw(board *scoreboard.Board, tab *browser.Tab, home string) error {
	times := make([]float64, 7)
	for i := range times {
		err := tab.Do(chromedp.Navigate("about:blank"), browser.Screen(1280, "light"), chromedp.Navigate(home))
		if err == nil {
			times[i], err = browser.Get(tab,
				chromedp.Evaluate[float64](fmt.Sprintf(drawn, topologies), chromedp.EvalAwaitPromise))
		}
		if err != nil {
			return err
		}
	}
	slices.Sort(times)
	board.Judge("the overview is drawn after",
		fmt.Sprintf("median %.0f ms, longest %.0f", times[3], times[6]), "", "1s", times[3] <= 1000)
	return nil
}

// load takes turns of whole cycles, since the machine's speed drifts.
func load(ctx context.Context, board *scoreboard.Board, tab *browser.Tab, home string, pid int) error {
	const rounds, turn = 3, 20 * time.Second
	process, err := procfs.NewProc(pid)
	seconds := func() float64 {
		stat, failure := process.Stat()
		err = errors.Join(err, failure)
		return stat.CPUTime()
	}
	pages, cores := []string{"about:blank", home, home + "#/topology?name=job-1"}, make([]float64, 3)
	for i := 0; i < rounds*len(pages) && err == nil; i++ {
		err = tab.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(pages[i%len(pages)]))
		before := seconds()
		err = errors.Join(err, rig.Pause(ctx, turn))
		cores[i%len(pages)] += (seconds() - before) / (rounds * turn.Seconds())
	}
	for i, page := range []string{"the overview", "one topology"} {
		more := cores[i+1] - cores[0]
		board.Judge(
			"the sidecar's CPU with "+page+" open",
			fmt.Sprintf("%+.2f%% of a core", 100*more),
			fmt.Sprintf("%.2f%% with none", 100*cores[0]),
			"+2%",
			more < 0.02,
		)
	}
	return err
}
