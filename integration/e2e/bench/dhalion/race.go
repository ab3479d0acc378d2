package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// The load is 6 and 8 executors' worth, and fills the pending tuples in about 70 s, as in the simulator.
	racerFlags = "--topic race --extract-wait 30ms --count-wait 20ms --extract-tasks 48 --count-tasks 48 " +
		"--max-pending 12000"
	// The goal counts as met from the first of so many cycles in a row in which the one share of it is
	// acked in each, and the other on average.
	cyclesInARow, eachShare, meanShare = 6, 0.95, 0.995
	raceLimit                          = 18 * time.Minute
)

// racer is one policy's own copy of the topology.
type racer struct {
	course
	// run is the latest cycles that may count.
	run []api.Topology
}

// race runs all policies at once, at their defaults, on the same tweets.
func (r *results) race(ctx context.Context, cluster *rig.Rig) (err error) {
	configuration, racers := fmt.Sprintf("restarts_at_once: %d\ntopologies:\n", len(policies)), map[string]*racer{}
	for _, policy := range policies {
		sample := rig.Sample{
			Name: policy, Class: samples.Hashtags, Flags: strings.Fields(racerFlags), Settings: stormSettings,
		}
		if _, err := cluster.Submit(ctx, sample); err != nil {
			return err
		}
		configuration += fmt.Sprintf(
			"  - {match: %s, policy: %[1]s, mode: apply, stateless: [count, rank], drain: 5s, "+
				"goal: {throughput: %d}, limits: {shrink_delay: 24h}}\n",
			policy,
			rate,
		)
		racers[policy] = &racer{}
	}
	empty, err := cluster.Produce("--topic race --rate 0")
	if err == nil {
		_, err = empty.Stop()
	}
	if err != nil {
		return err
	}
	sidecar, err := cluster.StartSidecar(ctx, configuration)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
	for _, policy := range policies {
		idle := func(t api.Topology) bool {
			return t.Phase == instrumentation.Running && t.Emitted.Or(1) == 0 && t.Offered.Or(1) == 0
		}
		if _, err := sidecar.Await(ctx, policy, "its readings", idle); err != nil {
			return err
		}
	}
	producer, err := cluster.Produce(fmt.Sprint("--topic race --rate ", rate))
	if err != nil {
		return err
	}
	began := time.Now()
	err = eachCycle(ctx, sidecar, func(status api.Status) bool {
		done := true
		for _, policy := range policies {
			done = racers[policy].see(policy, status.Topologies[policy], began) && done
		}
		return done || time.Since(began) > raceLimit
	})
	_, producerErr := producer.Stop()
	courses := map[string]course{}
	for policy, racer := range racers {
		courses[policy] = racer.course
	}
	r.add(fmt.Sprintf("Real, %d tweets/s", rate), courses)
	return errors.Join(err, producerErr)
}

// see goes on counting steps after the goal is met, until the last policy has met it.
func (r *racer) see(policy string, t api.Topology, began time.Time) (arrived bool) {
	for ; r.steps < len(t.Actions); r.steps++ {
		at := t.Actions[r.steps].At.Sub(began).Round(time.Second)
		fmt.Printf("%6s  %s: %s\n", at, policy, t.Actions[r.steps].Text)
		if r.steps == 0 {
			r.first = at
		}
		r.run, r.met = nil, 0
	}
	r.sizes = fmt.Sprintf("extract %d, count %d", t.Executors["extract"], t.Executors["count"])
	r.run = append(r.run, t)
	if t.Acked.Or(0) < eachShare*rate {
		r.run = nil
	}
	if r.met == 0 && len(r.run) >= cyclesInARow {
		r.run = r.run[len(r.run)-cyclesInARow:]
		var acked float64
		for _, cycle := range r.run {
			acked += cycle.Acked.Or(0)
		}
		if acked >= cyclesInARow*meanShare*rate {
			r.met = r.run[0].Decision.At.Sub(began).Round(time.Second)
		}
	}
	return r.met > 0
}
