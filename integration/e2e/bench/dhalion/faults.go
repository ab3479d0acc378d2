package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	rate = 200
	// watchedCycles are counted from the first that concludes anything of a fault.
	watchedCycles = 12
)

// By default an idle executor polls 14,000 times a second, and dozens of those fill two cores.
// Queues are long here, and tuples must not time out in them.
var stormSettings = map[string]any{
	"topology.bolt.wait.progressive.level2.count": 0,
	"topology.message.timeout.secs":               900,
}

// patient is a topology with one fault, which is left untreated so that it is diagnosed again and again.
type patient struct {
	cause, stage, topic, flags string
	cycles, correct            int
}

func (r *results) injectFaults(ctx context.Context, cluster *rig.Rig) (err error) {
	patients := []*patient{
		{
			cause: "underprovisioned",
			stage: "count",
			topic: "even",
			flags: "--extract-wait 1ms --count-wait 16ms --count-executors 4",
		},
		{
			cause: "slow_instance",
			stage: "extract",
			topic: "even",
			flags: "--extract-wait 12ms --extract-executors 4 --count-wait 0 --workers 2",
		},
		{
			cause: "data_skew",
			stage: "count",
			topic: "hot",
			flags: "--extract-wait 1ms --count-wait 7ms --count-executors 4",
		},
	}
	drivers := map[string]*samples.Driver{}
	for _, p := range patients {
		flags := strings.Fields(p.flags + " --count-tasks 24 --extract-tasks 24 --max-pending 200 --topic " + p.topic)
		drivers[p.cause], err = cluster.Submit(ctx, rig.Sample{
			Name: p.cause, Class: samples.Hashtags, Flags: flags, Settings: stormSettings,
		})
		if err != nil {
			return err
		}
	}
	sidecar, err := cluster.StartSidecar(ctx,
		`topologies: [{match: "*", policy: dhalion-reactive, stateless: [count, rank]}]`)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
	victim, err := sidecar.Await(ctx, "slow_instance", "its probes", func(t api.Topology) bool {
		return len(t.Workers) == 2 && t.Workers[1].PID.Or(0) > 0
	})
	if err == nil {
		err = drivers["slow_instance"].Slow(victim.Workers[1].PID.Or(0), 3)
	}
	if err != nil {
		return err
	}
	hot, err := cluster.Produce(fmt.Sprint("--topic hot --hot-key 0.4 --rate ", rate))
	if err != nil {
		return err
	}
	even, err := cluster.Produce(fmt.Sprint("--topic even --rate ", rate))
	if err != nil {
		return err
	}
	offered, err := watchPatients(ctx, sidecar, patients)
	produced, evenErr := even.Stop()
	_, hotErr := hot.Stop()
	if err = errors.Join(err, evenErr, hotErr); err != nil {
		return err
	}

	for _, p := range patients {
		r.Judge("Real, diagnosed as "+p.cause, fmt.Sprintf("%d of %d cycles of one run", p.correct, p.cycles), "-",
			"95%", float64(p.correct) >= minCorrect*float64(p.cycles))
		err = errors.Join(err, cluster.Cluster.Kill(ctx, p.cause))
	}
	var worst float64
	for _, reading := range offered {
		worst = max(worst, math.Abs(reading/produced-1))
	}
	r.Judge(
		"Real, offered rate under backpressure",
		fmt.Sprintf("at worst %.2f%% off, in %d cycles", 100*worst, len(offered)),
		fmt.Sprintf("the producer: %.1f/s", produced),
		"2%",
		len(offered) > 0 && worst <= 0.02,
	)
	return err
}

// watchPatients returns what the first was said to be offered in each cycle that counts, or 0 where that was unknown.
func watchPatients(ctx context.Context, sidecar *rig.Sidecar, patients []*patient) (offered []float64, err error) {
	began := time.Now()
	err = eachCycle(ctx, sidecar, func(status api.Status) (done bool) {
		done = true
		for i, p := range patients {
			t := status.Topologies[p.cause]
			// One that is never diagnosed begins to count after two minutes.
			diagnosed := len(t.Decision.Targets) > 0 || slices.Contains(causes, rig.Reason(t))
			if p.cycles < watchedCycles && (p.cycles > 0 || diagnosed || time.Since(began) > 2*time.Minute) {
				p.cycles++
				if rig.Reason(t) == p.cause && strings.Contains(t.Decision.Text, p.stage) {
					p.correct++
				}
				if p.cycles == 1 || rig.Reason(t) != p.cause {
					fmt.Printf("%s: [%s] %s\n", p.cause, rig.Reason(t), t.Decision.Text)
				}
				if i == 0 && t.Components[0].Blocked.Or(0) > 0.5 {
					offered = append(offered, t.Offered.Or(0))
				}
			}
			done = done && p.cycles == watchedCycles
		}
		return done
	})
	return offered, err
}

func eachCycle(ctx context.Context, sidecar *rig.Sidecar, see func(api.Status) (done bool)) error {
	var last api.Status
	for {
		if err := rig.Pause(ctx, 2*time.Second); err != nil {
			return err
		}
		status, err := sidecar.Status(ctx)
		if err != nil {
			return err
		}
		// While policies are still answering, the status holds some decisions of the cycle before.
		decided := status.TakenAt != last.TakenAt
		for _, t := range status.Topologies {
			decided = decided && t.Decision != nil && t.Decision.At.Equal(status.TakenAt.Or(time.Time{}))
		}
		if decided {
			last = status
			if see(status) {
				return nil
			}
		}
	}
}
