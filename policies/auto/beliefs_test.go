package auto_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
)

// believe gives the policy a curve for the stage "work", as a list of points in JSON.
func (d *direct) believe(points string) {
	d.Helper()
	history, err := new(cycles.History).MarshalBinary()
	encoded, _ := json.Marshal(history)
	if err == nil {
		err = d.Policy.(plugins.StateKeeper).ImportState(d.Context(), fmt.Appendf(
			nil,
			`{"version": 1, "topologies": {"job": {"fingerprint": "job", "seen": "2023-12-31T23:00:00Z", `+
				`"history": %s, "curves": {"work": {"visits": 1, "points": [%s]}}}}}`,
			encoded,
			points,
		))
	}
	if err != nil {
		d.Fatal(err)
	}
}

func (d *direct) executors() int { return d.engine.Scores()["job"].Executors["work"] }

func TestTwoCloseSizesMakeNoCeiling(t *testing.T) {
	d := newDirect(t, newWorld(0, steps(0, 40_000, 5, 80_000), 42))
	d.believe(`{"size": 40, "cost": 0.00094, "cpu": 0.00094}, {"size": 42, "cost": 0.001, "cpu": 0.001}`)
	d.until(10 * time.Minute)
	within(t, "executors", d.executors(), 88, 104)
}

func TestACeilingIsTriedAgainAfterHalfAnHourBehind(t *testing.T) {
	for _, size := range []int{20, 40} {
		w := newWorld(0, steps(0, 1100*float64(size)), size)
		w.Interval = time.Minute
		d := newDirect(t, w)
		d.believe(fmt.Sprintf(`{"size": %d, "cost": 0.0004, "cpu": 0.0004}, {"size": %d, "cost": 0.001, "cpu": 0.001}`,
			size/2, size))
		d.until(25 * time.Minute)
		within(t, "executors while it is believed", d.executors(), size, size)
		d.until(40 * time.Minute)
		within(t, "executors after that", d.executors(), size*11/10+1, size*2)
	}
}

func TestAStageThatStartsSlowerThanItWasDoesGrow(t *testing.T) {
	w := newWorld(0, steps(0, 9000), 4)
	w.work().CPU = 0.1
	d := newDirect(t, w)
	d.believe(`{"size": 4, "cost": 0.0003, "cpu": 0.0001}`)
	d.until(10 * time.Minute)
	within(t, "executors", d.executors(), 10, 12)
}

func TestAStepThatDidNotHelpIsNotFollowedByAnotherThoughNoGuardUndoesIt(t *testing.T) {
	w := newWorld(0, steps(0, 3000, 8, 9000), 8)
	w.Interval, w.work().RateLimit, w.work().CPU = 30*time.Second, 5000, 0.1
	d := newDirect(t, w)
	d.edit = func(t *instrumentation.Topology) { t.Limits.ShrinkDelay = time.Hour }
	d.until(8 * time.Hour)
	if !slices.Equal(d.sizes, []int{16}) {
		t.Errorf("it went to %v", d.sizes)
	}
}

func TestAShortfallIsForgivenOnceTheSizeCarriesMore(t *testing.T) {
	d := newDirect(t, newWorld(0, steps(0, 9000), 10))
	d.believe(`{"size": 10, "cost": 0.001, "cpu": 0.001, "shortfall": 0.5}`)
	d.until(5 * time.Minute)
	within(t, fmt.Sprint("resizes, to ", d.sizes), len(d.sizes), 0, 0)
}

func TestAShrinkIsDroppedIfTheLoadLeapsAsItFallsDue(t *testing.T) {
	run := func(leap time.Duration) *direct {
		d := newDirect(t, newWorld(0, steps(0, 1000, leap.Minutes(), 8000), 12))
		d.edit = func(t *instrumentation.Topology) { t.Limits.ShrinkDelay = 5 * time.Minute }
		d.until(leap + time.Minute)
		return d
	}
	quiet := newDirect(t, newWorld(0, steps(0, 1000), 12))
	quiet.edit = func(t *instrumentation.Topology) { t.Limits.ShrinkDelay = 5 * time.Minute }
	for len(quiet.sizes) == 0 && quiet.engine.Elapsed() < time.Hour {
		quiet.until(quiet.engine.Elapsed() + time.Second)
	}
	within(t, "when it shrinks under a steady load", quiet.engine.Elapsed(), 5*time.Minute, 10*time.Minute)
	if d := run(quiet.engine.Elapsed() - 10*time.Second); slices.Min(append(d.sizes, 12)) < 9 {
		t.Errorf("it went to %v", d.sizes)
	}
}

func TestASourcesOutageIsNoPartOfTheHistory(t *testing.T) {
	w := newWorld(0, steps(0, 5000, 60, 0), 6)
	w.Interval = 30 * time.Second
	d := newDirect(t, w)
	d.until(time.Hour)
	d.edit = func(t *instrumentation.Topology) {
		t.Component("source").Source = instrumentation.Source{Fault: "Kafka cannot be read."}
	}
	d.until(3 * time.Hour)
	var state struct {
		Topologies map[string]struct{ History []byte }
	}
	var history cycles.History
	data, err := d.Policy.(plugins.StateKeeper).ExportState(t.Context())
	if err != nil || json.Unmarshal(data, &state) != nil ||
		history.UnmarshalBinary(state.Topologies["job"].History) != nil {
		t.Fatalf("%v: %s", err, data)
	}
	// A trace fills only what is unknown.
	history.Seed(monday, 150*time.Minute, []float64{7000}, monday.Add(3*time.Hour))
	within(t, "the load of the last hour", history.Peak(time.Hour), 7000, 7000)
}

func TestATailThatNoQueueCausesIsNamed(t *testing.T) {
	w := newWorld(0, steps(0, 200), 3)
	w.work().Cost = 10 * time.Millisecond
	d := newDirect(t, w)
	d.edit = func(t *instrumentation.Topology) {
		t.Goal = instrumentation.Goal{
			Latency: []instrumentation.LatencyBound{{Quantile: 0.99, Bound: 100 * time.Millisecond}},
		}
		t.Latency = instrumentation.Histogram{
			{Latency: 10 * time.Millisecond, Count: 98}, {Latency: 300 * time.Millisecond, Count: 2},
		}
	}
	d.until(time.Hour)
	within(t, "executors", d.executors(), 10, 11)
	if d.last.Reason != "latency_floor" || !strings.Contains(d.last.Text, "slowest tuples") {
		t.Errorf("it ends with [%s] %s", d.last.Reason, d.last.Text)
	}
}
