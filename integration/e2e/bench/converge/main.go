// Command converge counts the rebalances that ds2 needs on a real cluster, and
// measures what the sidecar costs meanwhile.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// All is at its default but the shrink delay. A short one makes the steady minutes
// a real test: the default would forbid any shrinking in them.
const configuration = `topologies:
  - {match: "goal-*", mode: apply, stateless: [count], policy: ds2, ` +
	`limits: {shrink_delay: 30s}, goal: {throughput: 200}}
  - {match: "*", mode: apply, stateless: [count], policy: ds2, limits: {shrink_delay: 30s}}
`

const (
	rate = 200
	// calmFor is how long all topologies must be left alone and keep up to count as settled.
	calmFor = 30 * time.Second
	common  = "--split-wait 20ms --count-wait 3ms --split-tasks 48 --count-tasks 48 --max-pending 100"
	large   = " --split-executors 16 --count-executors 12"
)

type job struct {
	name, flags string
	maxSteps    int
	driver      *samples.Driver
}

func main() {
	steady := flag.Duration("steady", 10*time.Minute, "how long to watch after all have settled")
	flag.Parse()
	os.Exit(
		rig.Main(*steady+12*time.Minute, devcluster.Options{}, func(ctx context.Context, r *rig.Rig) error {
			return run(ctx, r, *steady)
		}),
	)
}

func run(ctx context.Context, r *rig.Rig, steady time.Duration) (err error) {
	jobs := []*job{
		{name: "linear-too-small", flags: common, maxSteps: 1},
		{name: "linear-too-large", flags: common + large, maxSteps: 1},
		{name: "goal-no-gauge-too-small", flags: common + " --no-gauge", maxSteps: 1},
		{name: "no-gauge-too-large", flags: common + large + " --no-gauge", maxSteps: 1},
		{name: "sublinear-too-small", flags: common + " --contention 0.06", maxSteps: 3},
		{name: "sublinear-too-large", flags: common + large + " --contention 0.06", maxSteps: 3},
	}
	// By default an idle executor polls 14,000 times a second, and a hundred of those
	// fill two cores. Then no stage scales linearly. These sleep 1 ms at once.
	quietWaiting := map[string]any{"topology.bolt.wait.progressive.level2.count": 0}
	for _, j := range jobs {
		j.driver, err = r.Submit(ctx, rig.Sample{
			Name: j.name, Class: samples.WordCount, Flags: strings.Fields(j.flags), Settings: quietWaiting,
		})
		if err != nil {
			return err
		}
	}
	for _, j := range jobs {
		if err := j.driver.SetRate(rate); err != nil {
			return err
		}
	}
	sidecar, err := r.StartSidecar(ctx, configuration)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
	started := time.Now()

	w := watcher{sidecar: sidecar, jobs: jobs, started: started, first: map[string]string{}, printed: map[string]int{}}
	settled, err := w.watch(ctx, func(calm, _ time.Duration) bool { return calm >= calmFor })
	if err != nil {
		return err
	}
	fmt.Printf("%4.0fs  All have settled. Watching for %s.\n", time.Since(started).Seconds(), steady)
	end, err := w.watch(ctx, func(_, elapsed time.Duration) bool { return elapsed >= steady })
	if err != nil {
		return err
	}

	var board scoreboard.Board
	for _, j := range jobs {
		t := settled.Topologies[j.name]
		steps, later := len(t.Actions), len(end.Topologies[j.name].Actions)-len(t.Actions)
		board.Judge("Rebalances, "+j.name, fmt.Sprintf("%d, to %s", steps, sizes(t)), "from "+w.first[j.name],
			fmt.Sprintf("at most %d", j.maxSteps), steps >= 1 && steps <= j.maxSteps)
		keepsUp, err := j.keepsUp()
		if err != nil {
			return err
		}
		board.Judge(fmt.Sprintf("  then in %s", steady), fmt.Sprintf("%d, keeping up: %v", later, keepsUp), "-",
			"none", later == 0 && keepsUp)
	}
	use, err := usageOfFamily(sidecar.PID)
	if err != nil {
		return err
	}
	cores := use.cpu.Seconds() / time.Since(started).Seconds()
	board.Judge("Sidecar and policy, CPU", fmt.Sprintf("%.2f%% of a core", 100*cores), "-", "under 1%", cores < 0.01)
	board.Judge("Sidecar and policy, peak memory",
		fmt.Sprintf("%.1f MB", use.peakMB), "-", "under 80 MB", use.peakMB < 80)
	return board.Print(os.Stdout)
}

func (j *job) keepsUp() (bool, error) {
	figures, err := j.driver.Read()
	return figures.Backlog() < rate, err
}

func sizes(t api.Topology) string {
	return fmt.Sprintf("split %d, count %d", t.Executors["split"], t.Executors["count"])
}

// isAtRest also holds for a job whose shrink was undone, and is barred. Its rebalances all count.
func isAtRest(t api.Topology) bool {
	reason := plugins.Reason(rig.Reason(t))
	return reason == plugins.Steady || reason == plugins.ShrinkReversed
}

type watcher struct {
	sidecar *rig.Sidecar
	jobs    []*job
	started time.Time
	first   map[string]string
	printed map[string]int
}

// watch prints each action until done, which hears how long all has been calm and how long it has watched.
func (w *watcher) watch(ctx context.Context, done func(calm, elapsed time.Duration) bool) (api.Status, error) {
	began, stirred := time.Now(), time.Now()
	for {
		if err := rig.Pause(ctx, 5*time.Second); err != nil {
			return api.Status{}, err
		}
		status, err := w.sidecar.Status(ctx)
		if err != nil {
			return status, err
		}
		for _, j := range w.jobs {
			t := status.Topologies[j.name]
			if w.first[j.name] == "" {
				w.first[j.name] = sizes(t)
			}
			for ; w.printed[j.name] < len(t.Actions); w.printed[j.name]++ {
				fmt.Printf("%4.0fs  %s: %s\n",
					time.Since(w.started).Seconds(), j.name, t.Actions[w.printed[j.name]].Text)
			}
			keepsUp, err := j.keepsUp()
			if err != nil {
				return status, err
			}
			if !keepsUp || !isAtRest(t) {
				stirred = time.Now()
			}
		}
		if done(time.Since(stirred), time.Since(began)) {
			return status, nil
		}
	}
}
