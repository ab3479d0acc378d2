package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
)

// maxMissed is for how long the goal may be missed in a week of rides.
const maxMissed = 10 * time.Minute

// contest is how everyone did on one course.
type contest struct {
	*course
	work                float64
	rebalances, elastic score
	// flink has each of its settings, the defaults first.
	flink []score
}

// run tunes the rival for the least cost at which it misses the goal for no longer than it may.
func (b *bench) run(given course, mayMiss func(contest) time.Duration) (c contest, best score, err error) {
	if c.course, err = b.prepare(given); err != nil {
		return c, best, err
	}
	if c.rebalances, err = c.runAuto(false); err != nil {
		return c, best, err
	}
	if c.elastic, err = c.runAuto(true); err != nil {
		return c, best, err
	}
	work, fixed := c.course.work()
	c.work = work
	loss := func(s score) float64 {
		if over := s.Missed - mayMiss(c); over > 0 {
			return 100*fixed + over.Seconds()
		}
		return s.NodeHours
	}
	if c.flink, err = b.rival.run(c.course, loss); err != nil {
		return c, best, err
	}
	best = slices.MinFunc(c.flink, func(a, b score) int { return cmp.Compare(loss(a), loss(b)) })
	fmt.Printf("%s: the work is %.1f node-hours, and a fixed size for the peak %.1f\n", c.name, work, fixed)
	fmt.Printf("  auto by rebalances: %s\n  auto with extra workers: %s\n", c.rebalances, c.elastic)
	fmt.Printf("  Flink's defaults: %s\n  Flink's best, %s: %s\n", c.flink[0], best.Name, best)
	return c, best, nil
}

// taxi lives through the day before each week, and has the six before that as its history.
func (b *bench) taxi() error {
	for _, n := range b.weeks {
		given := course{
			load: taxi, from: time.Duration(n-1) * week, length: week, warmUp: day, history: 6 * day,
			interval: 30 * time.Second,
		}
		c, best, err := b.run(given, func(contest) time.Duration { return maxMissed })
		if err != nil {
			return err
		}
		over := func(s score) string {
			return fmt.Sprintf("%.3f times the work, %s missed", s.NodeHours/c.work, s.Missed)
		}
		b.Judge(c.name+", by rebalances", over(c.rebalances), "Flink's best: "+over(best), "1.35",
			c.rebalances.NodeHours <= 1.35*c.work && c.rebalances.Missed <= maxMissed)
		b.Judge("  with extra workers", over(c.elastic), "", "1.2, no stop",
			c.elastic.NodeHours <= 1.2*c.work && c.elastic.Missed <= maxMissed && c.elastic.Stopped == 0)
		given.warmUp, given.history = 0, 0
		cold, err := b.prepare(given)
		for _, elastic := range []bool{false, true} {
			knob, own := "by rebalances", c.rebalances
			if elastic {
				knob, own = "with extra workers", c.elastic
			}
			waste := (own.NodeHours - c.work) / (best.NodeHours - c.work)
			b.Judge("  waste beside Flink's best, "+knob, fmt.Sprintf("%.2f", waste), "", "0.5", waste <= 0.5)
			if err == nil {
				own, err = cold.runAuto(elastic)
				b.Report("  with no history, "+knob, over(own), "")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bursty gives auto no history.
func (b *bench) bursty() error {
	for _, given := range []course{
		{load: burstyHour, length: time.Hour, interval: 10 * time.Second},
		{load: dayInHour, length: time.Hour, interval: 10 * time.Second},
		{load: tweets, from: 4 * week, length: week, interval: 30 * time.Second},
	} {
		c, _, err := b.run(given, func(c contest) time.Duration { return c.rebalances.Missed })
		if err != nil {
			return err
		}
		defaults, own := c.flink[0], c.rebalances
		b.Judge(c.name+", with extra workers", c.elastic.String(), defaults.String(), "no more, a tenth missed",
			c.elastic.NodeHours <= defaults.NodeHours && 10*c.elastic.Missed <= defaults.Missed)
		better := slices.DeleteFunc(slices.Clone(c.flink), func(s score) bool {
			return s.NodeHours >= own.NodeHours || s.Restarts > own.Restarts || s.Missed > own.Missed
		})
		b.Judge("  by rebalances: settings that are cheaper, and no worse otherwise",
			fmt.Sprint(len(better)), fmt.Sprint("of ", len(c.flink)), "none", len(better) == 0)
	}
	return nil
}

// burst counts every resize in the half hour after the load rises a hundredfold.
func (b *bench) burst() error {
	const night = 8 * time.Hour
	for _, contention := range []float64{0, 0.005} {
		run, err := simulated.Simulate(fmt.Sprintf(`duration: %s
noise: %v
topologies:
  - name: job
    load: {steps: {0s: 200, %s: 20000}}
    goal: {backlog_age: 60s}
    components:
      - {name: source, cost: 200us}
      - {name: first, inputs: [source], cost: 1ms, contention: %[4]v}
      - {name: second, inputs: [first], cost: 1250us, contention: %[4]v}
`, night+30*time.Minute, noise, night, contention), "auto")
		if err != nil {
			return err
		}
		steps := 0
		for _, d := range run.Decisions {
			if d.At > night.Seconds() && len(d.Targets) > 0 {
				steps++
			}
		}
		keepsUp := run.Decisions[len(run.Decisions)-1].Reason
		b.Judge(
			fmt.Sprint("a hundredfold burst, contention ", contention),
			fmt.Sprintf("%d steps, %.0fs missed, then %s", steps, run.Violation, keepsUp),
			"",
			"2 steps",
			steps <= 2 && run.Violation < 900,
		)
	}
	return nil
}
