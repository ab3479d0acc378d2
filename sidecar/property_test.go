package sidecar

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func pick[T any](r *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(r, label)
}

const propertyCycles = 240

// anyScenario has copies of one random graph, with random loads, limits and faults.
func anyScenario(r *rapid.T) string {
	var b strings.Builder
	minute := func() int { return rapid.IntRange(1, 110).Draw(r, "minute") }
	rate := func() int { return pick(r, "rate", 0, 200, 1500, 4000, 9000) }
	fmt.Fprintf(&b, "duration: 2h\ninterval: 30s\nnoise: %v\nrestarts_at_once: %d\n%s\n",
		pick(r, "noise", 0, 0.05, 0.3), pick(r, "at once", 1, 2), pick(r, "nodes", "", "nodes: {count: 2, cores: 4}"))
	fmt.Fprintf(&b, "topologies:\n  - name: job\n    copies: %d\n    load: {steps: {0s: %d, %dm: %d, %dm30s: %d}}\n",
		pick(r, "copies", 1, 3), rate(), minute(), rate(), minute(), rate())
	fmt.Fprintf(&b, "    goal: %s\n",
		pick(r, "goal", "{}", "{backlog_age: 1m}", "{latency: {p99: 20ms}}", "{throughput: 1000}"))
	fmt.Fprintf(
		&b,
		"    limits: {executors: {min: %d, max: %d}, workers: {max: 3}, "+
			"restarts_per_day: %d, trials_per_day: %d, shrink_delay: %s, settle: %s, %s}\n",
		pick(r, "min", 1, 2),
		pick(r, "max", 6, 40),
		pick(r, "restarts", 30, 0, 1, 2, 5),
		pick(r, "trials", 0, 3),
		pick(r, "delay", "0s", "3m"),
		pick(r, "settle", "0s", "2m"),
		pick(r, "more", "hands_off: 1h", "step: {grow: 2, shrink: 1.5}", "exclude: c1",
			`freeze: [{from: "00:30", to: "01:00"}]`),
	)
	b.WriteString("    components:\n      - {name: c0, cost: 10us, executors: 2}\n")
	for i := 1; i <= rapid.IntRange(1, 4).Draw(r, "bolts"); i++ {
		inputs := rapid.SliceOfNDistinct(rapid.IntRange(0, i-1), 1, 2, rapid.ID).Draw(r, "inputs")
		fmt.Fprintf(
			&b,
			"      - {name: c%d, inputs: [c%s], executors: %d, cost: %s, selectivity: %v, %s}\n",
			i,
			strings.ReplaceAll(strings.Trim(fmt.Sprint(inputs), "[]"), " ", ", c"),
			pick(r, "executors", 2, 4, 6),
			pick(r, "cost", "200us", "1ms"),
			pick(r, "selectivity", 1, 0.5, 3),
			pick(r, "trait", "tasks: 12", "contention: 0.05", "rate_limit: 2500",
				"tasks: 24, grouping: fields, hot_key: 0.5"),
		)
	}
	b.WriteString("faults:\n")
	for range rapid.IntRange(0, 4).Draw(r, "faults") {
		fmt.Fprintf(
			&b,
			"  - {at: %dm, for: %s, kind: %s}\n",
			minute(),
			pick(r, "for", "1m", "10m"),
			pick(r, "kind", "metrics_lost", "metrics_frozen", "counters_reset", "reply_lost", "worker_killed",
				"slow_executor"),
		)
	}
	return b.String()
}

func anyProposal(r *rapid.T) string {
	words := []string{pick(r, "kind", "corrective", "corrective", "anticipatory", "trial")}
	names := rapid.SampledFrom([]string{"c1", "c0", "c2", "workers"})
	for _, name := range rapid.SliceOfNDistinct(names, 1, 2, rapid.ID).Draw(r, "names") {
		words = append(words, name+"="+pick(r, "size", "1", "3", "8", "12", "30", "0", "999999"))
	}
	poison := pick(r, "poison", "", "", "", "", "", "",
		"c1=NaN", "c0=-Inf", "c0=1e300", "c0=2.5", "nobody=2", "expect=NaN", "whim")
	return strings.Join(append(words, poison), " ")
}

func TestNoPolicyBreaksALimitOrRepeatsAnAction(t *testing.T) {
	t.Parallel()
	sent, undone := 0, 0
	rapid.Check(t, func(r *rapid.T) {
		dir, err := os.MkdirTemp(t.TempDir(), "")
		check(r, err)
		policy, text := pick(r, "policy", "puppet", "puppet", "auto", "ds2", "dhalion"), anyScenario(r)
		r.Log(text)
		w, c := newWorld(r, dir, []byte(text), policy)
		s := start(r, c, w)
		defer func() { s.stop() }()
		crashAt := rapid.IntRange(1, propertyCycles).Draw(r, "crash")
		pauseAt := rapid.IntRange(1, 2*propertyCycles).Draw(r, "pause")
		audit, asks := auditor{T: r, config: c}, ""
		for cycle := range propertyCycles {
			if cycle == crashAt {
				s.stop()
				s = start(r, c, w)
			}
			if cycle == pauseAt || cycle == pauseAt+20 {
				s.setPaused("", cycle == pauseAt)
			}
			if policy == "puppet" {
				if cycle%15 == 0 {
					asks = anyProposal(r)
				}
				tellPuppet(r, c, asks)
			}
			before := len(w.applied)
			check(r, s.cycle())
			if fresh := w.applied[before:]; len(fresh) > 0 && cycle >= pauseAt && cycle < pauseAt+20 {
				r.Fatalf("sent while paused: %+v", fresh[0].Change)
			}
			audit.cycle(s, w, w.applied[before:])
		}
		sent, undone = sent+len(w.applied), undone+audit.undone
	})
	t.Logf("%d changes, of which %d undo another", sent, undone)
	if sent < 25 || undone == 0 {
		t.Error("the runs provoke too little to prove anything")
	}
}

// auditor checks what reaches the engine, by the limits as the manual states them.
type auditor struct {
	*rapid.T
	config config.Config
	past   []audited
	undone int
}

type audited struct {
	applied
	by, kind string
	// amidTrials is set for a trial that follows another.
	amidTrials bool
}

func (a *auditor) cycle(s *stepped, w *world, fresh []applied) {
	restarting := 0
	for _, change := range fresh {
		if s.record(change.seen.Name).LastAction().By != state.Revert {
			restarting++
		}
	}
	limited := restarting > 0
	for _, t := range w.latest.Topologies {
		if t.Phase == instrumentation.Restarting {
			restarting++
		}
	}
	if limited && restarting > a.config.RestartsAtOnce {
		a.Fatalf("%d restart at once", restarting)
	}
	for _, change := range fresh {
		noted := s.record(change.seen.Name).LastAction()
		if noted == nil || !noted.At.Equal(change.at) || !slices.Equal(noted.Targets, change.Targets) {
			a.Fatalf("%+v is not in the journal", change.Change)
		}
		next := audited{applied: change, by: string(noted.By), kind: string(noted.Kind)}
		own := slices.DeleteFunc(slices.Clone(a.past), func(p audited) bool { return p.Topology != change.Topology })
		next.amidTrials = noted.Kind == plugins.Trial &&
			slices.ContainsFunc(own, func(p audited) bool { return p.kind == next.kind })
		a.sizes(next)
		a.timing(next, own)
		a.past = append(a.past, next)
		if next.by == "undo" {
			a.undone++
		}
	}
}

func (a *auditor) require(holds bool, rule string, change audited) {
	if !holds {
		a.Fatalf("at %s, %s broke %s: %+v", change.at.Sub(epoch), change.by, rule, change.Change)
	}
}

func (a *auditor) sizes(c audited) {
	limits := a.config.Topologies[0].Limits
	sound := !slices.ContainsFunc(c.seen.Components, func(s instrumentation.Component) bool {
		return slices.ContainsFunc(s.Executors,
			func(e instrumentation.Executor) bool { return e.Reading == nil || e.Reading.Age > time.Minute })
	})
	if c.by == "revert" {
		// A rollback goes back to sizes that worked, whatever the limits and the readings.
		return
	}
	a.require((c.seen.Phase == instrumentation.Running || c.amidTrials) && len(c.Targets) > 0,
		"the wait for a running topology", c)
	for _, t := range c.Targets {
		if t.Knob == instrumentation.Restart {
			a.require(len(c.Targets) == 1 && c.by == "policy" && c.Drain == 0, "the form of a worker's restart", c)
			continue
		}
		bounds, present, tasks := limits.Workers, len(c.seen.Workers), 0
		if t.Knob == instrumentation.Executors {
			stage := c.seen.Component(t.Subject)
			bounds, present, tasks = limits.Executors, len(stage.Executors), stage.Tasks
		}
		size := int(t.To)
		a.require(t.From == float64(present) && t.To == float64(size) && size != present, "the form of a target", c)
		a.require(size >= bounds.Min && size <= bounds.Max && (tasks == 0 || size <= tasks), "the bounds", c)
		a.require(!slices.Contains(limits.Exclude, t.Subject), "exclude", c)
		a.require(sound || c.amidTrials || size > present, "the rule on faulty readings", c)
		if step := limits.Step; step.Grow > 0 && c.by != "undo" && !c.amidTrials {
			// Every size short of the least useful step leaves the busiest executor its tasks.
			least := size == present+1 ||
				tasks > 0 && size > present && math.Ceil(float64(tasks)/(t.To-1)) == math.Ceil(float64(tasks)/t.From)
			a.require((t.To <= t.From*step.Grow || least) && t.To >= min(t.From/step.Shrink, t.From-1), "the step", c)
		}
	}
}

func (a *auditor) timing(c audited, own []audited) {
	limits, since := a.config.Topologies[0].Limits, c.at.Sub(epoch)
	if c.by == "revert" {
		a.require(slices.ContainsFunc(own, func(p audited) bool { return p.by == "policy" }),
			"the rule that only a policy's action is rolled back", c)
		return
	}
	a.require(len(limits.Freeze) == 0 || since < 30*time.Minute || since >= time.Hour, "the freeze", c)
	budget, used := limits.RestartsPerDay, 1
	if c.kind == string(plugins.Trial) {
		budget = limits.TrialsPerDay
	}
	for _, p := range own {
		if p.by != "revert" && (p.kind == string(plugins.Trial)) == (c.kind == string(plugins.Trial)) {
			used++
		}
	}
	a.require(used <= budget, "the budget", c)
	if len(own) == 0 {
		return
	}
	last := own[len(own)-1]
	// A worker may well fall slow again.
	a.require(!slices.Equal(last.Targets, c.Targets) || c.Targets[0].Knob == instrumentation.Restart,
		"the rule against repeating", c)
	if c.by == "undo" {
		a.require(last.by == "policy" && last.kind != string(plugins.Trial),
			"the rule that only a policy's action is undone", c)
		return
	}
	a.require(c.amidTrials || c.at.Sub(last.at) >= limits.Settle+last.Drain, "the settling time", c)
	if c.kind != string(plugins.Trial) &&
		slices.ContainsFunc(c.Targets, func(t instrumentation.Target) bool { return t.To < t.From }) {
		a.require(c.at.Sub(last.at) >= limits.ShrinkDelay, "the shrink delay", c)
	}
}
