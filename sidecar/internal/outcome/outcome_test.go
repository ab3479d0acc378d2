package outcome

import (
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
)

var epoch = time.Unix(1e6, 0)

// readings are those of a spout and a shuffled bolt, in one worker. A backlog waits if less is done than offered.
type readings struct {
	executors           int
	offered, done, busy float64
}

func (r readings) topology() *instrumentation.Topology {
	source := instrumentation.Component{
		Name: "source", Role: instrumentation.Spout,
		Executors: []instrumentation.Executor{
			{Reading: &instrumentation.Reading{Out: []instrumentation.Flow{{Rate: r.done}}}},
		},
		Source: instrumentation.Source{
			Offered: instrumentation.Known(r.offered), Backlog: instrumentation.Known(100 * max(0, r.offered-r.done)),
		},
	}
	work := instrumentation.Component{Name: "work", Role: instrumentation.Bolt, Tasks: 8}
	each := work.Tasks / r.executors
	for i := range r.executors {
		in := []instrumentation.Flow{{Rate: r.done / float64(r.executors)}}
		work.Executors = append(work.Executors, instrumentation.Executor{
			FirstTask: i * each, LastTask: (i+1)*each - 1, Worker: "w",
			Reading: &instrumentation.Reading{Useful: instrumentation.Known(r.busy), In: in},
		})
	}
	components := []instrumentation.Component{source, work}
	return &instrumentation.Topology{Phase: instrumentation.Running, Components: components}
}

// caseOf returns the change between two states, just as it has settled. With the same sizes it is a worker's restart.
func caseOf(before, after readings) Case {
	sample, _ := health.Take(before.topology(), epoch)
	c := Case{
		Topology: after.topology(), Kind: plugins.Corrective, Before: &sample, Trend: &health.Trend{},
		Now: epoch, Resized: epoch, Settled: epoch.Add(30 * time.Second),
		Targets: []instrumentation.Target{{
			Knob: instrumentation.Executors, Subject: "work",
			From: float64(before.executors), To: float64(after.executors),
		}},
	}
	if before.executors == after.executors {
		c.Targets = []instrumentation.Target{{Knob: instrumentation.Restart, Subject: "w", To: 1}}
	}
	for range 3 {
		c.Now = c.Now.Add(10 * time.Second)
		c.Trend.Observe(c.Topology, c.Now)
	}
	return c
}

var (
	overloaded = readings{executors: 2, offered: 400, done: 200, busy: 1}
	oversized  = readings{executors: 4, offered: 300, done: 300, busy: 0.4}
)

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		before, after                readings
		reason                       plugins.Reason
		text                         string
		undone, blocked, carriesLess bool
	}{
		"growth that keeps up": {
			before: overloaded, after: readings{4, 400, 400, 0.8},
			reason: plugins.Helped, text: "Throughput went from 200/s to 400/s, and it keeps up.",
		},
		"growth that gains": {
			before: overloaded, after: readings{4, 400, 221, 1},
			reason: plugins.Helped, text: "Throughput went from 200/s to 221/s.",
		},
		"growth for headroom": {
			before: readings{2, 200, 200, 0.85}, after: readings{4, 200, 200, 0.45},
			reason: plugins.Helped, text: "It has more headroom. Throughput went from 200/s to 200/s.",
		},
		"growth just as a backlog ends": {
			before: readings{2, 200, 225, 0.95}, after: readings{4, 200, 200, 0.85},
			reason: plugins.Kept, text: "Throughput went from 225/s to 200/s, from which nothing can be concluded.",
		},
		"growth that gains too little": {
			before: overloaded, after: readings{4, 400, 219, 1}, reason: plugins.ExternalLimit,
			text: "Growing bought nothing: work is as busy as before, so it waits on something outside " +
				"that serves about 219/s. Throughput went from 200/s to 219/s.",
			undone: true, blocked: true,
		},
		"growth that does harm": {
			before: overloaded, after: readings{4, 400, 169, 1}, reason: plugins.RolledBack,
			text:   "The last change made it worse: it gets through 169/s, and got through 200/s before.",
			undone: true, blocked: true, carriesLess: true,
		},
		"a shrink that keeps up": {
			before: oversized, after: readings{2, 300, 300, 0.8},
			reason: plugins.Kept, text: "It still carries its load of 300/s.",
		},
		"a shrink that falls a little short": {
			before: oversized, after: readings{2, 300, 280, 1}, reason: plugins.ShrinkReversed,
			text: "Shrinking broke the goal: it gets through 280/s of 300/s.", undone: true, blocked: true,
		},
		"a shrink that falls far short": {
			before: oversized, after: readings{2, 300, 200, 1}, reason: plugins.ShrinkReversed,
			text:   "Shrinking broke the goal: it gets through 200/s of 300/s.",
			undone: true, blocked: true, carriesLess: true,
		},
		"a restart that cures": {
			before: overloaded, after: readings{2, 400, 300, 1},
			reason: plugins.Helped, text: "work is quicker. Throughput went from 200/s to 300/s.",
		},
		"a restart that cures nothing": {
			before: overloaded, after: readings{2, 400, 100, 1}, reason: plugins.SlowInstance,
			text: "Restarting worker w bought nothing, so the cause is not in its process. " +
				"Throughput went from 200/s to 100/s.",
			blocked: true,
		},
	} {
		action := caseOf(c.before, c.after)
		v, reached := Evaluate(action)
		if !reached || v.Reason != c.reason || v.Text != c.text {
			t.Errorf("%s: reached is %t, with %s: %s", name, reached, v.Reason, v.Text)
		}
		blocked := v.Block != nil && v.Block.Reason == c.reason && slices.Equal(v.Block.Tried, action.Targets)
		if slices.Equal(v.Undo, action.Targets) != c.undone || blocked != c.blocked || v.CarriesLess != c.carriesLess {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestOnlyAHarmfulShrinkIsJudgedBeforeItHasSettled(t *testing.T) {
	for _, c := range []struct {
		before, after readings
		want          bool
	}{
		{overloaded, readings{4, 400, 400, 0.8}, false},
		{overloaded, readings{4, 400, 100, 1}, false},
		{oversized, readings{2, 300, 300, 0.8}, false},
		{oversized, readings{2, 300, 200, 1}, true},
	} {
		action := caseOf(c.before, c.after)
		action.Settled = action.Now.Add(time.Second)
		if v, reached := Evaluate(action); reached != c.want {
			t.Errorf("from %+v to %+v: reached is %t, with %+v", c.before, c.after, reached, v)
		}
	}
}

func TestWithoutSoundEvidenceAnActionIsLeftUnjudgedAfterAWhile(t *testing.T) {
	for name, spoil := range map[string]func(*Case){
		"no readings before": func(c *Case) { c.Before = nil },
		"no readings since":  func(c *Case) { c.Trend.Interrupt() },
		"other components":   func(c *Case) { c.Before.Rates = c.Before.Rates[:1] },
		"a shared outage":    func(c *Case) { c.SharedOutage = true },
	} {
		c := caseOf(oversized, readings{2, 300, 200, 1})
		spoil(&c)
		c.Now = c.Settled.Add(verdictTimeout)
		if v, reached := Evaluate(c); reached {
			t.Errorf("%s: got %+v too early", name, v)
		}
		c.Now = c.Now.Add(time.Second)
		if v, reached := Evaluate(c); !reached || v.Reason != plugins.Unjudged || v.Undo != nil || v.Block != nil {
			t.Errorf("%s: reached is %t, with %+v", name, reached, v)
		}
	}
}

func TestNoGainIsAskedOfGrowthAheadOfTheLoad(t *testing.T) {
	c := caseOf(readings{2, 200, 200, 0.5}, readings{4, 200, 200, 0.5})
	c.Kind = plugins.Anticipatory
	if v, reached := Evaluate(c); !reached || v.Reason != plugins.Kept || v.Undo != nil {
		t.Errorf("reached is %t, with %+v", reached, v)
	}
}
