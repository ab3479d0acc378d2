// Command demo overloads a word count on a real Storm cluster, and shows Weir adding and
// removing workers. It exits 0 only if the topology kept up afterwards, and never stopped.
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

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	name      = "wordcount"
	quietRate = 150
	peakRate  = 6 * quietRate
	// keptUpFor is how long the topology must keep up before the load moves on.
	keptUpFor = 9 * time.Second
)

// The timers are far shorter than the defaults, so that there is something to watch.
const configuration = `interval: 2s
warm_up: 3s
topologies:
  - match: wordcount
    mode: apply
    policy: ds2
    options: {catch_up: 30s, confirm: 6s}
    limits: {shrink_delay: 12s, settle: 10s}
`

// longestGap is the pause in the output from which the job counts as stopped.
const longestGap = time.Second

func main() {
	stay := flag.Bool("stay", false, "stay up afterwards, and take loads from standard input")
	flag.Parse()
	os.Exit(
		rig.Main(24*time.Hour, devcluster.Options{Scheduler: true}, func(ctx context.Context, r *rig.Rig) error {
			return run(ctx, r, *stay)
		}),
	)
}

func run(whole context.Context, r *rig.Rig, stay bool) (err error) {
	ctx, cancel := context.WithTimeout(whole, 225*time.Second)
	defer cancel()
	sidecar, err := r.StartSidecar(ctx, configuration)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
	fmt.Println("Submitting a word count that knows nothing of Weir. Its bolts wait as if on a database.")
	driver, err := r.Submit(ctx, rig.Sample{
		Name: name, Class: samples.WordCount,
		Flags: strings.Fields("--split-executors 2 --split-wait 8ms --count-executors 2"),
		Settings: map[string]any{
			// count takes ticks, so it gets spare executors only if it is named.
			"weir.elastic.workers": 3, "weir.spare.components": []string{"count"}, "samples.gaps": "count",
		},
	})
	if err != nil {
		return err
	}
	fmt.Printf("The dashboard is at http://%s/#/topology?name=%s\nOr run: bin/weir status -c %s\n",
		sidecar.Client.Address, name, sidecar.Config)
	s := &show{out: os.Stdout, sidecar: sidecar, driver: driver, started: time.Now()}

	quiet, err := s.play(ctx, quietRate, "The load is %d sentences a second.", func(api.Topology) bool { return true })
	if err != nil {
		return err
	}
	before := s.figures
	peak, err := s.play(ctx, peakRate, "The load rises sixfold, to %d a second.", func(t api.Topology) bool {
		return len(t.Workers) > len(quiet.Workers)
	})
	if err != nil {
		return err
	}
	end, err := s.play(ctx, quietRate, "The load falls back to %d a second.", func(t api.Topology) bool {
		return len(t.Workers) == len(quiet.Workers)
	})
	if err != nil {
		return err
	}
	gap, _ := s.figures.Since(before).Gaps.Quantile(1)
	if gap >= longestGap || end.Workers[0].PID != quiet.Workers[0].PID {
		return fmt.Errorf("the topology stopped: its longest gap was %s, or its base worker was restarted", gap)
	}
	fmt.Printf("\nThe topology kept up. It went from %d worker to %d and back, with no restart.\n"+
		"The longest gap in its output was %s; %d tuples were acked and %d failed.\n",
		len(quiet.Workers), len(peak.Workers), gap, s.figures.Acked, s.figures.Failed)
	if stay {
		return s.host(whole, os.Stdin)
	}
	fmt.Println(`"make demo STAY=1" stays up, for you to vary the load and the policy.`)
	return nil
}
