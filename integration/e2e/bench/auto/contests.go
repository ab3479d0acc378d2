package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
)

// defaultBudget is the first of each list of budgets.
const defaultBudget = 12

// taxiWeek counts from 1. Of the two weeks before it, the last day is lived through and the rest is seeded.
func taxiWeek(n int, name string, contention float64) course {
	return course{
		name: fmt.Sprintf("taxi, week %d%s", n, name), file: "nyc_taxi.csv", scale: 1, contention: contention,
		from: time.Duration(n-1) * week, length: week, warmUp: day, history: 13 * day, interval: 30 * time.Second,
	}
}

// contest runs both on a course.
func (b *bench) contest(given course, budgets ...int) (p panel, err error) {
	c, err := b.prepare(given)
	if err != nil {
		return p, err
	}
	p.name, p.length = c.name, c.length
	p.rival, err = b.rival.run(c)
	if err != nil {
		return p, err
	}
	p.own, err = c.runAuto(append([]int{defaultBudget}, budgets...))
	if err != nil {
		return p, err
	}
	p.foresight = c.foresight(
		int(slices.MaxFunc(p.own, func(a, b score) int { return cmp.Compare(a.Restarts, b.Restarts) }).Restarts) + 20,
	)
	fmt.Printf("%s: fixed at the peak, %.0f h; Flink's defaults, %s; by the mean executor, %s\n",
		c.name, p.foresight[0], p.rival[0], p.rival[1])
	return p, nil
}

// margin is how one run of auto compares.
type margin struct{ saved, restarts, overForesight float64 }

func (p panel) margin(own score) margin {
	// A setting may miss the goal for a little longer than auto does, and still count.
	const allowance = 10 * time.Minute
	f := frontierOf(
		slices.DeleteFunc(slices.Clone(p.rival), func(s score) bool { return s.Violation > own.Violation+allowance }),
	)
	if len(f) == 0 {
		f = frontierOf(p.rival)
	}
	return margin{
		1 - own.Hours/f.hoursAt(own.Restarts),
		own.Restarts / f.restartsAt(own.Hours),
		own.Hours/p.foresight[int(own.Restarts)] - 1,
	}
}

// taxi is judged on weeks that played no part in choosing auto's constants.
func (b *bench) taxi() error {
	exact := taxiWeek(3, ", no noise", 0)
	exact.noiseless = true
	for _, group := range []struct {
		name    string
		courses []course
	}{
		{"linear", []course{taxiWeek(3, "", 0), taxiWeek(11, "", 0), taxiWeek(16, "", 0), taxiWeek(20, "", 0)}},
		{"sub-linear", []course{taxiWeek(3, "", 0.01), taxiWeek(16, "", 0.01)}},
		// Half of the rival's settings were tuned on just this.
		{"week 3 without noise", []course{exact}},
		{"holidays", []course{taxiWeek(22, ", Thanksgiving", 0), taxiWeek(26, ", Christmas", 0)}},
	} {
		var saved, restarts, over []float64
		var missed, theirs time.Duration
		for i, c := range group.courses {
			p, err := b.contest(c, 9, 18, 30)
			if err != nil {
				return err
			} else if i == 0 && !c.noiseless {
				b.panels = append(b.panels, p)
			}
			for _, own := range p.own {
				m := p.margin(own)
				fmt.Printf("  %s: %s; %.1f%% under Flink's best, %.0f%% of its restarts, %.1f%% over foresight\n",
					own.Name, own, 100*m.saved, 100*m.restarts, 100*m.overForesight)
			}
			m := p.margin(p.own[0])
			saved, restarts, over = append(saved, m.saved), append(restarts, m.restarts), append(over, m.overForesight)
			missed, theirs = missed+p.own[0].Violation, theirs+p.rival[0].Violation
		}
		b.Judge("taxi, "+group.name+": saved at equal restarts", shares(saved), "Flink's best",
			"8%", stat.Mean(saved, nil) >= 0.08)
		b.Judge("  restarts at equal cost", shares(restarts), "Flink's best", "55%", stat.Mean(restarts, nil) <= 0.55)
		b.Judge("  over the plan that knows the future", shares(over), "", "6%", stat.Mean(over, nil) <= 0.06)
		b.Judge("  goal missed", missed.String(), theirs.String()+" at Flink's defaults", "no more", missed <= theirs)
	}
	return nil
}

func shares(list []float64) string {
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", 100*stat.Mean(list, nil), 100*slices.Min(list), 100*slices.Max(list))
}

// bursty gives auto no history. The scales keep each stage within the 200 executors that Flink allows by default.
func (b *bench) bursty() error {
	tweets := func(n int, scale, contention float64) course {
		return course{
			name:       fmt.Sprint("tweets, week ", n),
			file:       "Twitter_volume_AAPL.csv",
			from:       time.Duration(n-1) * week,
			length:     week,
			interval:   30 * time.Second,
			scale:      scale,
			contention: contention,
		}
	}
	hour := func(name string, contention float64) course {
		return course{
			name:       name + " hour",
			file:       name + ".txt",
			length:     time.Hour,
			step:       time.Second,
			interval:   10 * time.Second,
			scale:      50,
			contention: contention,
		}
	}
	for i, c := range []course{
		tweets(5, 10, 0),
		hour("bursty", 0),
		hour("diurnal", 0),
		tweets(3, 15, 0),
		tweets(6, 40, 0.002),
		hour("bursty", 0.01),
	} {
		budgets := []int{9, 18, 30}
		if c.length < day {
			budgets = []int{2, 4, 30}
		}
		p, err := b.contest(c, budgets...)
		if err != nil {
			return err
		} else if i < 3 {
			b.panels = append(b.panels, p)
		}
		for _, own := range p.own {
			fmt.Printf("  %s: %s\n", own.Name, own)
		}
		own, theirs := p.own[0], p.rival[0]
		better := slices.DeleteFunc(slices.Clone(p.rival), func(s score) bool {
			return s.Hours >= own.Hours || s.Restarts > own.Restarts || s.Violation > own.Violation
		})
		b.Judge(p.name+": goal missed", own.Violation.String(), theirs.Violation.String(), "half",
			2*own.Violation <= theirs.Violation)
		b.Judge("  executor-hours",
			fmt.Sprintf("%.1f", own.Hours), fmt.Sprintf("%.1f", theirs.Hours), "no more", own.Hours <= theirs.Hours)
		b.Judge("  restarts",
			fmt.Sprint(own.Restarts), fmt.Sprint(theirs.Restarts), "no more", own.Restarts <= theirs.Restarts)
		b.Judge("  settings that are cheaper, and no worse otherwise",
			fmt.Sprint(len(better)), fmt.Sprint("of ", len(p.rival)), "none", len(better) == 0)
	}
	return nil
}

// live lives through the two weeks before. The source has no width, so it has the size for the peak throughout.
func (b *bench) live() error {
	given := taxiWeek(3, "", 0)
	given.warmUp, given.history = 2*week, 0
	c, err := b.prepare(given)
	if err != nil {
		return err
	}
	components := c.components()
	components[0].Executors, components[1].Tasks, components[2].Tasks = 6, 48, 48
	run, err := simulated.Simulate("live_knobs: true\n"+c.scenario(components, defaultBudget), "auto")
	over := run.ExecutorHours/c.work() - 1
	b.Judge(
		"live knobs: over the work itself",
		fmt.Sprintf("%.1f%%: %s", 100*over, scoreOf("", run)),
		fmt.Sprintf("%.0f h", c.work()),
		"15%, no restart",
		over <= 0.15 && run.Restarts == 0,
	)
	return err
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
