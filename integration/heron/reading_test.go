package heron

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestUsefulTimeIsCoarseUnlessTheSinksForwardItsParts(t *testing.T) {
	for origin, want := range map[instrumentation.Origin]float64{
		instrumentation.Exact: 0.299, instrumentation.Coarse: 0.299 * 0.98,
	} {
		t.Run(string(origin), func(t *testing.T) {
			c := newCluster(t, standin.Options{AllMetrics: origin == instrumentation.Exact})
			split := c.after(4 * time.Minute).Component("split").Activity()
			near(t, "useful", split.Useful.Or(0), want)
			near(t, "input, which has two names", split.In, 500)
			near(t, "output", split.Out, 10_000)
			same(t, "origin and window", fmt.Sprint(split.Origin, split.Window), fmt.Sprint(origin, time.Minute))
			_, known := split.Queue.Get()
			same(t, "whether the queue is known", known, origin == instrumentation.Exact)
		})
	}
}

func TestBackpressureNamesItsCauseAndHoldsTheSpouts(t *testing.T) {
	c := newCluster(t, standin.Options{AllMetrics: true, Topologies: []sim.Topology{standin.WordCount(name, 5000)}})
	got, truth := c.after(4*time.Minute), c.Truth(name)
	held := truth.Component("source").Activity().Blocked.Or(0)
	near(t, "the culprit", got.Component("count").Executors[0].Reading.Blocking.Or(0), held)
	same(t, "the other", got.Component("split").Executors[0].Reading.Blocking, instrumentation.Known(0.0))
	near(t, "the spout", got.Component("source").Activity().Blocked.Or(0), held)
	near(t, "the queue", got.Component("count").Activity().Queue.Or(0), truth.Component("count").Activity().Queue.Or(0))
}

func TestNothingIsKnownUntilABucketIsWhole(t *testing.T) {
	c := newCluster(t, standin.Options{})
	for range 2 {
		for range 17 {
			same(t, "coverage", c.after(standin.Step).Component("split").Activity().Coverage, 0)
		}
		same(t, "coverage after three minutes", c.after(standin.Step).Component("split").Activity().Coverage, 1)
		size := float64(len(c.after(0).Component("split").Executors))
		c.send(instrumentation.Target{Knob: instrumentation.Executors, Subject: "split", From: size, To: size + 1})
		same(t, "phase", c.after(standin.Step).Phase, instrumentation.Restarting)
		after := c.after(standin.Step)
		same(t, "once the history is wiped", fmt.Sprint(after.Phase, after.Component("split").Executors[0].Uptime),
			fmt.Sprint(instrumentation.Running, instrumentation.Known(time.Duration(0))))
	}
}

func TestWhichBucketIsWhole(t *testing.T) {
	for what, c := range map[string]struct {
		uptimes []float64
		want    string
	}{
		"the open one is left":         {[]float64{600, 660, 720}, "1 covers 1m0s"},
		"the first looks empty":        {[]float64{0, 120}, "none"},
		"the second is whole":          {[]float64{0, 120, 0}, "1 covers 1m0s"},
		"an export came late":          {[]float64{600, 660, 0, 780}, "1 covers 1m0s"},
		"or was lost":                  {[]float64{600, 660, 0, 770, 0}, "none"},
		"it may share one":             {[]float64{0, 0, 180, 0}, "none"},
		"the instance restarted":       {[]float64{600, 660, 60, 0}, "none"},
		"the instance has gone silent": {[]float64{600, 660, 0, 0, 0}, "none"},
		"not a number":                 {[]float64{600, math.NaN(), 0}, "none"},
	} {
		var s service.Series
		for i, uptime := range c.uptimes {
			s = append(s, service.Point{Start: time.Unix(int64(60*i), 0), Value: uptime})
		}
		got := "none"
		if b, found := latestWhole(s, true); found {
			got = fmt.Sprint(b.start.Unix()/60, " covers ", b.covers)
		}
		same(t, what, got, c.want)
	}
}

func TestMetricsAreAskedForOnceABucketAndInBatches(t *testing.T) {
	wide := standin.WordCount(name, 500)
	wide.Components[2].Executors = 200
	c := newCluster(t, standin.Options{Topologies: []sim.Topology{wide}})
	c.after(4*time.Minute + standin.Step)
	c.Tracker.Requests()
	for range 6 {
		same(t, "coverage", c.after(standin.Step).Component("count").Activity().Coverage, 1)
	}
	timelines := slices.DeleteFunc(c.Tracker.Requests(), func(r string) bool {
		return !strings.Contains(r, "timeline")
	})
	same(t, "requests in a minute, for three stages and 402 metrics of the managers", len(timelines), 3+5)
	same(t, "whether one is over 8 KiB",
		slices.ContainsFunc(timelines, func(r string) bool { return len(r) > 8<<10 }), false)
}

func TestEachFaultOfTheTrackerHasItsCause(t *testing.T) {
	for cause, fault := range standin.Faults() {
		t.Run(cause, func(t *testing.T) {
			c := newCluster(t, standin.Options{}, impatientFor(cause))
			id := c.after(4 * time.Minute).ID
			for _, path := range []string{"/topologies/info", "/topologies/metricstimeline"} {
				c.Tracker.Break(standin.OnlyIf(func(r *http.Request) bool { return r.URL.Path == path }, fault))
				got := c.after(time.Minute)
				same(t, path, fmt.Sprint(got.ID, got.Phase, len(got.Components)),
					fmt.Sprint(id, instrumentation.Unreadable, 0))
				mentions(t, got.Notes, "the Tracker at "+c.Tracker.URL, path, cause)
			}
			c.Tracker.Break(fault)
			_, err := c.engine.Observe(t.Context())
			mentions(t, err, cause)
			c.Tracker.Break(nil)
			same(t, "coverage once it is fixed", c.after(standin.Step).Component("split").Activity().Coverage, 1)
		})
	}
}

// impatientFor shortens the timeouts only where one is to run out.
func impatientFor(cause string) func(*Options) {
	return func(o *Options) {
		if strings.HasPrefix(cause, "no answer") {
			o.Timeout, o.UpdateTimeout = time.Second, time.Second
		}
	}
}

func TestDoctorNamesWhatTheSinksLeaveOut(t *testing.T) {
	for grade, all := range map[engine.Grade]bool{engine.Passed: true, engine.Warning: false} {
		t.Run(string(grade), func(t *testing.T) {
			c := newCluster(t, standin.Options{AllMetrics: all})
			mentions(t, c.engine.Examine(t.Context()), "It has no metrics.")
			c.Advance(2 * time.Minute)
			check := c.engine.Examine(t.Context())[2]
			same(t, "grade", check.Grade, grade)
			if !all {
				mentions(t, check.Remedy, `"__execute-time-ns": SUM`,
					`"__tuple-deserialization-time-ns": SUM`, `"__connection_buffer_by_instanceid": AVG`)
				same(t, "whether it asks for a shipped one", strings.Contains(check.Remedy, "__emit-count"), false)
			}
		})
	}
}

func TestAnInstanceIsKnownByItsOwnArguments(t *testing.T) {
	own := instanceClass + " -topology_name a -topology_id a-1 -component_name -stmgr_id -stmgr_id stmgr-2"
	for line, want := range map[string]collector.Slot{
		"java " + own: {Topology: "a-1", Port: 2},
		"java -Dx " + instanceClass + " -topology_id b-1 -stmgr_id stmgr-1 " + own: {Topology: "a-1", Port: 2},
		"java -topology_id b-1 -stmgr_id stmgr-1 " + instanceClass:                 {},
		"heron-stmgr -topology_id a-1 -stmgr_id stmgr-2":                           {},
	} {
		slot, found := identify(strings.Fields(line))
		same(t, line, fmt.Sprint(slot, found), fmt.Sprint(want, want.Port > 0))
	}
}
