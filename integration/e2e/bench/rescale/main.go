// Command rescale measures for how long a resize stops a job, beside Storm's own rebalance,
// and how a job with extra workers gets by without a stop, and moves its keys.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// The jobs that Storm resizes have no probe, and no entry. Without a goal, dhalion-slo proposes nothing.
	configuration = `topologies:
  - {match: weir-keys, mode: apply, stateless: [relay, work]}
  - {match: manual-keys, mode: apply, policy: dhalion-slo, stateless: [relay, work]}
  - {match: 'weir-*', mode: apply, allow_lossy_restart: true}
  - {match: 'manual-*', mode: apply, policy: dhalion-slo}
`
	// stormsWait is what "storm rebalance" waits by default: the message timeout.
	stormsWait = 30 * time.Second
	targetStop = 4 * time.Second
)

type bench struct {
	*rig.Rig
	scoreboard.Board
	sidecar *rig.Sidecar
	nimbus  *nimbus.Client
}

func main() {
	only := flag.String("only", "one,two,kafka,extra,steps,keys", "the jobs to rebalance, and the other parts to run")
	workers := flag.Int("workers", 50, "how many extra workers are added or removed")
	steps := flag.Int("steps", 3, "how often each load step is taken")
	moves := flag.Int("moves", 10, "how often keys move to or from extra workers")
	rounds := flag.Int("rounds", 7, "how often Weir resizes each job")
	stormRounds := flag.Int("storm-rounds", 1, "how often Storm does, with its default wait and with none")
	scheduler := flag.Bool("scheduler", true, "install Weir's scheduler")
	flag.Parse()
	wanted := func(part string) bool { return slices.Contains(strings.Split(*only, ","), part) }
	options := devcluster.Options{Stock: true, Scheduler: *scheduler, Kafka: wanted("kafka") || wanted("extra")}
	os.Exit(rig.Main(time.Hour, options, func(ctx context.Context, r *rig.Rig) (err error) {
		b := &bench{Rig: r, nimbus: nimbus.New(nimbus.Options{Seeds: []string{r.Cluster.Nimbus}})}
		defer b.nimbus.Close()
		b.sidecar, err = r.StartSidecar(ctx, configuration)
		if err != nil {
			return err
		}
		for _, kind := range jobKinds {
			if err == nil && wanted(kind.name) {
				err = b.compare(ctx, kind, *rounds, *stormRounds)
			}
		}
		if err == nil && wanted("extra") && *scheduler {
			err = b.addAndRemove(ctx, *workers)
		}
		if err == nil && wanted("steps") && *scheduler && *steps > 0 {
			err = b.stepLoads(ctx, *steps)
		}
		if err == nil && wanted("keys") && *scheduler && *moves > 0 {
			err = b.moveKeys(ctx, *moves)
		}
		if err == nil && wanted("keys") && *scheduler {
			err = b.cureSkew(ctx)
		}
		return errors.Join(err, b.sidecar.Stop(syscall.SIGTERM), b.Print(os.Stdout))
	}))
}

func (b *bench) compare(ctx context.Context, kind jobKind, rounds, stormRounds int) error {
	weir, err := b.run(ctx, kind, "weir", rounds, b.resizeByWeir)
	if err != nil {
		return err
	}
	waiting, err := b.run(ctx, kind, "storm", stormRounds, b.resizeByStorm(stormsWait))
	if err != nil {
		return err
	}
	hasty, err := b.run(ctx, kind, "hasty", stormRounds, b.resizeByStorm(0))
	if err != nil {
		return err
	}
	const baseline = "%v; %v with no wait"
	b.Judge(kind.what+": median stop", median(weir.stops).String(),
		fmt.Sprintf(baseline, median(waiting.stops), median(hasty.stops)),
		"at most "+targetStop.String(), median(weir.stops) <= targetStop)
	b.Report("  longest", slices.Max(weir.stops).String(), "-")
	b.Judge("  tuples cut off or read twice", fmt.Sprint(weir.repeated),
		fmt.Sprintf(baseline, waiting.repeated, hasty.repeated), "0", weir.repeated == 0)
	return nil
}

// A resize returns once it was asked for.
type resize func(ctx context.Context, j *job, executors int) error

func (b *bench) resizeByWeir(ctx context.Context, j *job, executors int) error {
	_, err := b.sidecar.Await(ctx, j.name, "its readings, or the last resize", func(t api.Topology) bool {
		if len(t.Actions) == 0 {
			return rig.Exact(t)
		}
		return t.Actions[len(t.Actions)-1].Result != instrumentation.Pending
	})
	if err != nil {
		return err
	}
	size := fmt.Sprintf("%s=%d", j.stage, executors)
	// The rounds follow each other sooner than the guard would allow.
	output, status := b.sidecar.Command(ctx, "scale", j.name, size, "--force")
	if status != 0 {
		return errors.New(output)
	}
	return nil
}

func (b *bench) resizeByStorm(wait time.Duration) resize {
	return func(ctx context.Context, j *job, executors int) error {
		request := nimbus.Rebalance{Wait: wait, Executors: map[string]int{j.stage: executors}}
		return b.nimbus.Rebalance(ctx, j.name, request, nil)
	}
}

type result struct {
	stops    []time.Duration
	repeated int64
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// run starts a job, and takes one of its stages back and forth between two sizes.
func (b *bench) run(ctx context.Context, kind jobKind, by string, rounds int, how resize) (r result, _ error) {
	if rounds == 0 {
		return r, nil
	}
	j, err := startJob(ctx, b.Rig, kind, by+"-"+kind.name, map[string]any{"weir.probe.enabled": by == "weir"})
	if err != nil {
		return r, err
	}
	for round := range rounds {
		stop, err := j.measureStop(ctx, func() error { return how(ctx, j, sizes[(round+1)%2]) })
		if err != nil {
			return r, err
		}
		r.stops = append(r.stops, stop.Round(100*time.Millisecond))
	}
	r.repeated, err = j.finish(ctx)
	fmt.Printf("%s stopped for %v, and repeated %d tuples.\n", j.name, r.stops, r.repeated)
	return r, errors.Join(err, b.Cluster.Kill(ctx, j.name))
}
