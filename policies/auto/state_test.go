package auto_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
)

// direct steps a policy in this process, with no guard.
type direct struct {
	*testing.T
	plugins.Policy
	engine *sim.Engine
	edit   func(*instrumentation.Topology)
	sizes  []int
	last   plugins.Proposal
	// shrinkingFor is how long shrinks have been proposed.
	shrinkingFor, interval time.Duration
}

func newDirect(t *testing.T, w *world) *direct {
	return &direct{
		T: t, Policy: auto.New(), engine: sim.New(w.Cluster, w.jobs, monday),
		edit: func(*instrumentation.Topology) {}, interval: w.Interval,
	}
}

func (d *direct) until(end time.Duration) {
	d.Helper()
	for d.engine.Elapsed() < end {
		snapshot, err := d.engine.Observe(d.Context())
		t := &snapshot.Topologies[0]
		t.Limits = instrumentation.Limits{RestartsPerDay: 30, RestartsLeft: 29}
		t.Goal.BacklogAge = time.Minute
		id := t.ID
		d.edit(t)
		proposals, failure := d.Propose(d.Context(), snapshot)
		d.last = proposals[0]
		if !d.delays(t.Limits.ShrinkDelay) && len(d.last.Targets) > 0 && !t.Limits.AdviseOnly {
			err = errors.Join(err, d.engine.Apply(d.Context(), engine.Change{Topology: id, Targets: d.last.Targets}))
			d.sizes = append(d.sizes, d.engine.Scores()["job"].Executors["work"])
		}
		if err = errors.Join(err, failure); err != nil {
			d.Fatal(err)
		}
	}
}

// delays stands in for the guard's delay before a shrink.
func (d *direct) delays(delay time.Duration) bool {
	grows := slices.ContainsFunc(d.last.Targets, func(t instrumentation.Target) bool { return t.To > t.From })
	if grows || len(d.last.Targets) == 0 {
		d.shrinkingFor = 0
		return false
	}
	d.shrinkingFor += d.interval
	return d.shrinkingFor <= delay
}

func (d *direct) restart() {
	d.Helper()
	state, err := d.Policy.(plugins.StateKeeper).ExportState(d.Context())
	d.Policy = auto.New()
	if err = errors.Join(err, d.Policy.(plugins.StateKeeper).ImportState(d.Context(), state)); err != nil {
		d.Fatal(err)
	}
}

func TestACurveOutlastsARestartAndNotTheCode(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*instrumentation.Topology)
		want int
	}{
		"the same code":  {func(*instrumentation.Topology) {}, 1},
		"another graph":  {func(t *instrumentation.Topology) { t.Fingerprint = "other" }, 2},
		"another submit": {func(t *instrumentation.Topology) { t.ID = "job-again" }, 2},
	} {
		w := newWorld(0, steps(0, 15_000, 60, 500, 180, 15_000), 1)
		w.work().Contention = 0.04
		d := newDirect(t, w)
		d.until(170 * time.Minute)
		d.restart()
		d.sizes, d.edit = nil, c.edit
		d.until(188 * time.Minute)
		within(t, fmt.Sprint(name, ", steps to ", d.sizes), len(d.sizes), c.want, 2*c.want-1)
	}
}

func TestItDoesNotShrinkIntoASizeThatItKnowsToBeTooSmall(t *testing.T) {
	// The readings promise too much of six executors or fewer, so only a backlog shows what those carry.
	w := newWorld(0, steps(0, 6500), 6)
	d := newDirect(t, w)
	d.edit = func(t *instrumentation.Topology) {
		executors := t.Component("work").Executors
		for _, e := range executors[1:] {
			if e.Reading != nil && len(executors) <= 6 {
				e.Reading.Useful = instrumentation.Known(0.75 * e.Reading.Useful.Or(0))
			}
		}
	}
	d.until(12 * time.Hour)
	within(t, fmt.Sprint("the least of ", d.sizes), slices.Min(append(d.sizes, 99)), 7, 9)
}

func TestACapThatIsNotWeirsGetsWorkersOrAStatement(t *testing.T) {
	for most, want := range map[int]int{1: 0, 8: 1} {
		d := newDirect(t, newWorld(0, steps(0, 6000), 4))
		d.edit = func(t *instrumentation.Topology) {
			t.Limits.Workers.Max, t.Limits.AdviseOnly = most, true
			for _, e := range t.Component("work").Executors {
				e.Reading.Useful, e.Reading.Throttled = instrumentation.Known(0.5), instrumentation.Known(0.5)
			}
		}
		d.until(2 * time.Minute)
		if p := d.last; p.Reason != plugins.Throttled || len(p.Targets) != want ||
			want > 0 && p.Targets[0].Knob != instrumentation.Workers {
			t.Errorf("with at most %d workers: got %+v", most, p)
		}
	}
}

func TestTheStateOfVersion1Opens(t *testing.T) {
	state, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	load, _ := office(1)
	d := newDirect(t, newWorld(0, load, 2))
	keeper := d.Policy.(plugins.StateKeeper)
	if err := keeper.ImportState(t.Context(), state); err != nil {
		t.Fatal(err)
	}
	for bad, cause := range map[string]string{
		`{"version": 2}`: "version 2", "{": "read the state",
		`{"version": 1, "topologies": {"job": {"history": "AP8="}}}`: "damaged",
	} {
		if err := keeper.ImportState(t.Context(), []byte(bad)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
	d.edit = func(t *instrumentation.Topology) { t.Submitted = instrumentation.Size{Workers: 1, Executors: 3} }
	d.until(time.Hour)
	var details struct{ Savings map[string]any }
	if err := json.Unmarshal(d.last.Details, &details); err != nil {
		t.Fatal(err)
	}
	// It had counted 11 minutes, and the last plan is up to 5 minutes old.
	within(t, "the hours counted", details.Savings["hours"].(float64), 1.08, 1.2)
	within(t, "the submitted executor-hours", details.Savings["submitted_executor_hours"].(float64), 3.24, 3.6)
	if !strings.Contains(d.last.Outlook, "cycle") ||
		!strings.Contains(d.last.Outlook, "16 executors in") && !strings.Contains(d.last.Outlook, "17 executors in") {
		t.Errorf("it should still know of the morning: %s", d.last.Outlook)
	}
}

func TestASpoutThatBlocksInItsPollIsNoCeiling(t *testing.T) {
	w := newWorld(0, steps(0, 500, 10, 2000, 40, 12_000), 1)
	w.jobs[0].Components[0].Tasks = 1
	d := newDirect(t, w)
	d.edit = func(t *instrumentation.Topology) {
		if r := t.Component("source").Executors[0].Reading; r != nil {
			r.SourceWait = r.Idle
		}
		health.CountSourceWaits(t)
	}
	d.until(48 * time.Minute)
	within(t, fmt.Sprint("steps to ", d.sizes), len(d.sizes), 2, 3)
	within(t, "executors", d.sizes[len(d.sizes)-1], 14, 18)
}
