// Command failover kills the leader of three sidecars in mid-rebalance, again and again, and times
// how long it takes the next to decide.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// The timeout is the default. The interval only shortens the run, as a new leader decides at once.
	sessionTimeout, interval = 10 * time.Second, 2 * time.Second
	allowance                = 5 * time.Second
)

func main() {
	rig.ServeSizer()
	kills := flag.Int("kills", 20, "how often to kill the leader")
	flag.Parse()
	if err := rig.Isolate(""); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(rig.MainUnbooted(func(ctx context.Context, r *rig.Rig) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(*kills+2)*2*time.Minute)
		defer cancel()
		return run(ctx, r, *kills)
	}))
}

func run(ctx context.Context, r *rig.Rig, kills int) error {
	fleet, err := r.StartFleet(ctx, sessionTimeout, interval)
	if err != nil {
		return err
	}
	var gaps []time.Duration
	random := rand.New(rand.NewPCG(1, 1))
	for range kills {
		gap, err := killOnce(ctx, fleet, time.Duration(random.Int64N(int64(3*time.Second))))
		if err != nil {
			return err
		}
		gaps = append(gaps, gap)
		fmt.Printf("Kill %d: the next leader decided after %.1fs.\n", len(gaps), gap.Seconds())
	}
	_, job, err := fleet.AwaitWhole(ctx)
	if err != nil {
		return err
	}
	slices.Sort(gaps)
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.1fs", d.Seconds()) }
	var board scoreboard.Board
	timeout, worst, sent := "a session timeout of "+seconds(sessionTimeout), gaps[len(gaps)-1], fleet.Rebalances(job.ID)
	board.Judge("longest from a kill to a decision",
		seconds(worst), timeout, "at most "+seconds(sessionTimeout+allowance), worst <= sessionTimeout+allowance)
	board.Report("median", seconds(gaps[len(gaps)/2]), timeout)
	board.Judge("rebalances that reached Nimbus",
		fmt.Sprint(sent), fmt.Sprint(kills, " were asked for"), "no more", sent == kills)
	audit := fleet.Audit(ctx, job.ID, kills)
	board.Judge("journal and budget hold each once", fmt.Sprint(audit == nil), "-", "true", audit == nil)
	return errors.Join(board.Print(os.Stdout), audit)
}

// killOnce strikes some time after Nimbus has begun a rebalance. It asks the sidecar that will not lead.
func killOnce(ctx context.Context, fleet *rig.Fleet, delay time.Duration) (time.Duration, error) {
	line, job, err := fleet.AwaitWhole(ctx)
	if err == nil {
		_, err = fleet.Resize(ctx, line[2], job)
	}
	if err == nil {
		err = rig.Pause(ctx, delay)
	}
	if err != nil {
		return 0, err
	}
	killed := time.Now()
	if err := line[0].Stop(syscall.SIGKILL); err != nil {
		return 0, err
	}
	_, err = rig.Await(
		ctx,
		"the next leader to decide",
		func() (api.Status, error) { return line[2].Status(ctx) },
		func(s api.Status) bool {
			return s.Topologies[rig.Job].Decision != nil && s.Sidecars[0].Name == line[1].Hostname
		},
	)
	gap := time.Since(killed)
	return gap, errors.Join(err, line[0].Start(ctx))
}
