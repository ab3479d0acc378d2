package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
)

// wordCount needs 10 and 20 executors, with nothing to spare.
const wordCount = `duration: 1h
warm_up: %s
noise: 0.02
topologies:
  - name: wordcount
    load: {steps: {0s: 16700}}
    goal: {throughput: 16700}
    limits: {shrink_delay: 24h}
    max_pending: %d
    components:
      - {name: source, cost: 20us}
      - {name: split, inputs: [source], cost: 598us, selectivity: 20}
      - {name: count, inputs: [split], grouping: fields, cost: 59.8us}
`

// simulateRaces has queues that take a minute to fill, and queues that fill at once.
func (r *results) simulateRaces() error {
	for _, pending := range []int{1_000_000, 1000} {
		courses := map[string]course{}
		for _, policy := range policies {
			run, err := simulated.Simulate(fmt.Sprintf(wordCount, "0s", pending), policy)
			if err != nil {
				return err
			}
			sizes := run.Topologies["wordcount"].Executors
			c := course{steps: run.Restarts, sizes: fmt.Sprintf("split %d, count %d", sizes["split"], sizes["count"])}
			for _, d := range slices.Backward(run.Decisions) {
				if len(d.Targets) > 0 {
					c.first = time.Duration(d.At) * time.Second
				}
			}
			// The seconds missed are the time to meet the goal only if none of them comes later.
			missed := time.Duration(run.Violation) * time.Second
			if missed < 59*time.Minute {
				run, err = simulated.Simulate(fmt.Sprintf(wordCount, missed, pending), policy)
				if err != nil {
					return err
				} else if run.Violation == 0 {
					c.met = missed
				}
			}
			courses[policy] = c
		}
		r.add(fmt.Sprintf("Simulated, %d pending", pending), courses)
	}
	return nil
}

var causes = []string{"underprovisioned", "slow_instance", "data_skew"}

func (r *results) simulateFaults() error {
	const scenarios, healthy = 200, "healthy"
	for kind, cause := range append(slices.Clone(causes), healthy) {
		correct := 0
		for seed := range scenarios {
			scenario, stage, onset := faulty(cause, rand.New(rand.NewPCG(uint64(seed), uint64(kind))))
			run, err := simulated.Simulate(fmt.Sprintf("seed: %d\n%s", seed, scenario), "dhalion-reactive")
			if err != nil {
				return err
			}
			right, told := cause == healthy, "nothing"
			for _, d := range run.Decisions {
				if slices.Contains(causes, d.Reason) || len(d.Targets) > 0 {
					right, told = d.Reason == cause && strings.Contains(d.Text, stage) && d.At > onset.Seconds(), d.Text
					break
				}
			}
			if right {
				correct++
			} else {
				fmt.Printf("Seed %d is %s in %s, and was told: %s\n", seed, cause, stage, told)
			}
		}
		r.Judge("Simulated, diagnosed as "+cause, fmt.Sprintf("%d of %d", correct, scenarios), "-",
			"95%", correct >= minCorrect*scenarios)
	}
	return nil
}

// faulty returns a chain of bolts that keeps up until, at some time, one of them is 10% to 200% overloaded
// for a cause. For any other cause, that bolt only becomes up to 95% busy. It has a goal, since without one
// over 85% busy is a fault too.
func faulty(cause string, random *rand.Rand) (scenario, stage string, onset time.Duration) {
	between := func(least, most float64) float64 { return least + (most-least)*random.Float64() }
	const rate = 1000
	bolts, busy := 2+random.IntN(3), between(0.5, 0.8)
	culprit, surge, hotter, fault := random.IntN(bolts), between(1.1, 3)/busy, between(1, 1.35), ""
	stage, onset = fmt.Sprint("bolt", culprit), time.Duration(between(120, 240))*time.Second
	switch cause {
	case "underprovisioned":
	case "slow_instance":
		const slow = "faults: [{at: %s, kind: slow_executor, component: %s, factor: %f, until_restart: true}]\n"
		fault = fmt.Sprintf(slow, onset, stage, max(1.7, surge))
		surge = 1
	case "data_skew":
		hotter = between(1.7, 6)
	default:
		surge, hotter = between(0.8, 0.95)/busy, between(1, 6)
	}

	components := "      - {name: source, cost: 10us}\n"
	for i, input := 0, "source"; i < bolts; i++ {
		// Tasks need not divide evenly, and keys never do. The least excess draws the whole queue.
		executors, name := 2+random.IntN(15), fmt.Sprint("bolt", i)
		tasks, busiest, times := executors*4+random.IntN(executors*4), between(0.3, 0.95)/surge, between(1, 1.35)
		if i == culprit {
			busiest, times = busy, hotter
		}
		// The first executor gets so many times what each of its tasks would.
		firstShare := float64((tasks+executors-1)/executors) / float64(tasks)
		hotKey := (times - 1) * firstShare / (1 - firstShare + times*firstShare)
		cost := time.Duration(busiest / (rate * (hotKey + (1-hotKey)*firstShare)) * float64(time.Second))
		components += fmt.Sprintf("      - {name: %s, inputs: [%s], executors: %d, tasks: %d, cost: %s, hot_key: %f}\n",
			name, input, executors, tasks, cost, hotKey)
		input = name
	}
	return fmt.Sprintf(`duration: 10m
noise: %f
%stopologies:
  - name: job
    goal: {backlog_age: 1m}
    load: {steps: {0s: %d, %s: %f}, arrivals: poisson}
    workers: %d
    max_pending: %d
    components:
%s`, between(0.02, 0.1), fault, rate, onset, rate*surge,
		1+random.IntN(4), []int{200, 1000, 10_000}[random.IntN(3)], components), stage, onset
}
