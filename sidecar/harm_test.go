package sidecar

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

// A run has an hour of trouble, and then calm at its first load, in which it is measured last.
const (
	troubledCycles = 120
	calmCycles     = 90
	measuredCycles = 10
)

// anyFragileJob has a random chain with tasks that hold memory, and random faults and crashes.
// Its load leaves its first value only if varies is set, and comes back.
func anyFragileJob(r *rapid.T, varies bool) string {
	var b strings.Builder
	minute := func() int { return rapid.IntRange(2, 45).Draw(r, "minute") }
	first := pick(r, "rate", 1500, 200, 4000, 9000)
	other := first
	if varies {
		other = pick(r, "other rate", 200, 0, 1500, 9000)
	}
	fmt.Fprintf(&b, "duration: 2h\ninterval: 30s\nnoise: %v\nlive_knobs: %t\n%s\n", pick(r, "noise", 0, 0.05),
		pick(r, "live knobs", false, false, true), pick(r, "nodes", "", "nodes: {count: 3, cores: 4}"))
	fmt.Fprintf(&b, "topologies:\n  - name: job\n    copies: %d\n    load: {steps: {0s: %d, %dm: %d, 50m: %[2]d}}\n",
		pick(r, "copies", 1, 1, 3), first, minute(), other)
	fmt.Fprintf(&b, "    workers: %d\n    goal: %s\n", pick(r, "workers", 2, 3, 1),
		pick(r, "goal", "{}", "{backlog_age: 1m}", "{latency: {p99: 20ms}}"))
	fmt.Fprintf(&b, "    limits: {restarts_per_day: %d, shrink_delay: %s, settle: %s, %s}\n",
		pick(r, "restarts", 12, 1, 2, 5), pick(r, "delay", "0s", "3m", "10m"), pick(r, "settle", "1m", "0s"),
		pick(r, "more", "hands_off: 1h", "exclude: c1", `freeze: [{from: "00:30", to: "00:50"}]`))
	b.WriteString("    components:\n      - {name: c0, cost: 10us}\n")
	for i := range rapid.IntRange(1, 3).Draw(r, "bolts") {
		fmt.Fprintf(
			&b,
			"      - {name: c%d, inputs: c%d, executors: %d, cost: %s, memory_mb: %d, %s}\n",
			i+1,
			i,
			pick(r, "executors", 6, 2, 4),
			pick(r, "cost", "1ms", "200us"),
			pick(r, "memory", 30, 100, 1),
			pick(r, "trait", "tasks: 12", "contention: 0.05", "rate_limit: 2500",
				"tasks: 6, grouping: fields, hot_key: 0.3"),
		)
	}
	b.WriteString("faults:\n")
	for range rapid.IntRange(0, 4).Draw(r, "faults") {
		fmt.Fprintf(
			&b,
			"  - {at: %dm, for: %s, kind: %s}\n",
			minute(),
			pick(r, "for", "1m", "10m"),
			pick(r, "kind", "worker_killed", "metrics_lost", "metrics_frozen", "counters_reset", "reply_lost",
				"slow_executor"),
		)
	}
	return b.String()
}

func anyHarmfulProposal(r *rapid.T) string {
	words := []string{pick(r, "kind", "corrective", "anticipatory")}
	knobs := rapid.SampledFrom([]string{"c1", "workers", "c2", "width:c1"})
	for _, name := range rapid.SliceOfNDistinct(knobs, 1, 2, rapid.ID).Draw(r, "names") {
		words = append(words, name+"="+pick(r, "size", "30", "1", "3", "5", "12"))
	}
	return strings.Join(words, " ")
}

// acked is what a topology gets through in one snapshot.
func acked(t *instrumentation.Topology) float64 { return t.Components[0].Activity().Acked }

func TestNoJobIsLeftCrashingOrCarryingLess(t *testing.T) {
	t.Parallel()
	if crashed, rolledBack := checkNoJobIsLeftWorse(t, anyFragileJob, anyHarmfulProposal); crashed*rolledBack == 0 {
		t.Error("the runs provoke too little to prove anything")
	}
}

// checkNoJobIsLeftWorse returns how many jobs crashed on the way, and how many changes were rolled back.
func checkNoJobIsLeftWorse(
	t *testing.T, anyJob func(*rapid.T, bool) string, anyProposal func(*rapid.T) string,
) (crashed, rolledBack int) {
	worked := 0
	rapid.Check(t, func(r *rapid.T) {
		dir, err := os.MkdirTemp(t.TempDir(), "")
		check(r, err)
		// Only a policy that follows the load can be expected to grow again when that comes back.
		policy := pick(r, "policy", "puppet", "auto", "puppet", "auto", "ds2", "dhalion")
		text := anyJob(r, policy != "puppet")
		text = withHeaps(r, dir, text, pick(r, "heap share", 0.75, 0.9, 0.4))
		r.Log(text)
		w, c := newWorld(r, dir, []byte(text), policy)
		before := carriedAtTheStart(r, dir, text)
		s := start(r, c, w)
		defer func() { s.stop() }()

		restartAt, asks := rapid.IntRange(1, 2*troubledCycles).Draw(r, "sidecar restart"), ""
		after := make([][]float64, len(before))
		for cycle := range troubledCycles + calmCycles {
			if cycle == restartAt {
				s.stop()
				s = start(r, c, w)
			}
			if policy == "puppet" {
				if cycle%20 == 2 && cycle < troubledCycles {
					asks = anyProposal(r)
				}
				tellPuppet(r, c, asks)
			}
			check(r, s.cycle())
			for i := range w.latest.Topologies {
				if job := &w.latest.Topologies[i]; job.Phase == instrumentation.Running {
					after[i] = append(after[i], acked(job))
				}
			}
		}

		for _, job := range w.latest.Topologies {
			for _, a := range slices.Concat(s.record(job.Name).Actions, s.record(job.Name).Adjustments) {
				r.Logf("%s at %s: %s %v %s %s %s", job.Name, a.At.Sub(epoch), a.By, briefly(status.Targets(a.Targets)),
					a.Outcome, a.Verdict, a.VerdictText)
				if a.By == state.Revert {
					rolledBack++
				}
			}
			for _, worker := range job.Workers {
				r.Logf("%s ends with worker %s, at %.1f cores", job.Name, worker.ID, worker.CPU.Or(0))
			}
		}
		for i, job := range w.latest.Topologies {
			if before[i] == 0 {
				continue
			}
			worked++
			if n := len(job.Crashes); n > 0 {
				crashed++
				if ago := w.latest.TakenAt.Sub(job.Crashes[n-1].At); ago < 5*time.Minute {
					r.Fatalf("%s is left crashing: %s", job.Name, job.Crashes[n-1].Cause)
				}
			}
			// The median leaves out a restart that happens to fall into the measurement.
			last := slices.Sorted(slices.Values(after[i][max(0, len(after[i])-measuredCycles):]))
			if carried := last[len(last)/2]; carried < 0.8*before[i] {
				r.Fatalf("%s carried %.0f/s, and is left with %.0f/s: %+v", job.Name, before[i], carried,
					s.status().Topologies[job.Name].Decision)
			}
		}
	})
	t.Logf("%d jobs worked at the start; %d of them crashed on the way, and %d changes were rolled back", worked,
		crashed, rolledBack)
	return crashed, rolledBack
}

// withHeaps gives the workers heaps of which the fullest uses some share at the start.
func withHeaps(r *rapid.T, dir, scenario string, share float64) string {
	alone, _ := newWorld(r, dir, []byte(scenario), "")
	_, err := alone.Observe(context.Background())
	check(r, err)
	fullest := 0.0
	for _, w := range alone.latest.Topologies[0].Workers {
		fullest = max(fullest, w.Memory.LiveMB.Or(0))
	}
	return strings.Replace(scenario, "    goal:", fmt.Sprintf("    worker_heap_mb: %.0f\n    goal:", 1+fullest/share),
		1)
}

// carriedAtTheStart returns what each topology gets through in its first minute with no sidecar, and no noise.
func carriedAtTheStart(r *rapid.T, dir, scenario string) (rates []float64) {
	alone, _ := newWorld(r, dir, []byte(strings.Replace(scenario, "noise: 0.05", "noise: 0", 1)), "")
	for range 2 {
		_, err := alone.Observe(context.Background())
		check(r, err)
	}
	for i := range alone.latest.Topologies {
		rates = append(rates, acked(&alone.latest.Topologies[i]))
	}
	return rates
}
