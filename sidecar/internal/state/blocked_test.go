package state

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
)

var (
	uselessGrowth = BlockedAction{At: epoch, Tried: targetList{resize("work", 2, 4)}, Load: 100, Throughput: 100}
	harmfulShrink = BlockedAction{At: epoch, Tried: targetList{resize("work", 4, 2)}, Load: 100}
	crashedShrink = BlockedAction{At: epoch, Tried: harmfulShrink.Tried, Crashed: true}
	foundNoPlace  = BlockedAction{At: epoch, Tried: uselessGrowth.Tried, LastsADay: true}
	rolledBack    = BlockedAction{
		At:         epoch,
		Tried:      uselessGrowth.Tried,
		Reason:     plugins.RolledBack,
		Load:       100,
		Throughput: 100,
	}
	uselessWidth = BlockedAction{
		At:         epoch,
		Tried:      targetList{{Knob: instrumentation.Width, Subject: "work", From: 2, To: 4}},
		Load:       100,
		Throughput: 100,
	}
	uselessReboot = BlockedAction{At: epoch, Tried: targetList{{Knob: instrumentation.Restart, Subject: "w", To: 1}}}
)

// steadyAt returns a topology that has kept up with a load for three readings.
func steadyAt(load float64, now time.Time) (*instrumentation.Topology, *health.Trend) {
	reading := &instrumentation.Reading{Out: []instrumentation.Flow{{Rate: load}}}
	job := &instrumentation.Topology{Phase: instrumentation.Running, Components: []instrumentation.Component{{
		Name: "source", Role: instrumentation.Spout, Executors: []instrumentation.Executor{{Reading: reading}},
	}}}
	trend := &health.Trend{}
	for ago := range time.Duration(3) {
		trend.Observe(job, now.Add((ago-2)*time.Second))
	}
	return job, trend
}

func TestWhatEndsABlock(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		block   BlockedAction
		after   time.Duration
		load    float64
		newCode bool
		want    bool
	}{
		"growth, at the same load":           {block: uselessGrowth, after: day, load: 109},
		"growth, after a day":                {block: uselessGrowth, after: day + time.Second, load: 100, want: true},
		"a rollback, within a week":          {block: rolledBack, after: 7 * day, load: 100},
		"a rollback, after a week":           {block: rolledBack, after: 7*day + time.Second, load: 100, want: true},
		"a width, within half an hour":       {block: uselessWidth, after: 30 * time.Minute, load: 100},
		"a width, after half an hour":        {block: uselessWidth, after: 31 * time.Minute, load: 100, want: true},
		"growth, with more throughput":       {block: uselessGrowth, after: time.Hour, load: 111, want: true},
		"growth, while the undo catches up":  {block: uselessGrowth, after: 9 * time.Minute, load: 200},
		"a shrink, with more load":           {block: harmfulShrink, after: day, load: 200},
		"a crash, after a year":              {block: crashedShrink, after: 365 * day, load: 200},
		"a crash, with new code":             {block: crashedShrink, newCode: true, want: true},
		"no place, within a day":             {block: foundNoPlace, after: day, load: 200},
		"no place, after a day":              {block: foundNoPlace, after: day + time.Second, want: true},
		"a worker's restart, with more load": {block: uselessReboot, after: day, load: 200},
		"a worker's restart, after a day":    {block: uselessReboot, after: day + time.Second, want: true},
	} {
		now := epoch.Add(c.after)
		job, trend := steadyAt(c.load, now)
		if c.newCode {
			job.Fingerprint = "new"
		}
		if got := c.block.Expired(now, job, trend); got != c.want {
			t.Errorf("%s: expired is %t", name, got)
		}
	}
}

func TestWhenABlockApplies(t *testing.T) {
	overloaded := health.Sample{Behind: true, Gauged: true, Backlog: 1000, Growth: 5}
	draining := health.Sample{Behind: true, Gauged: true, Backlog: 1000, Growth: -5}
	for name, c := range map[string]struct {
		block  BlockedAction
		sample health.Sample
		want   bool
	}{
		"a shrink, at about that load": {harmfulShrink, health.Sample{Load: 85}, true},
		"a shrink, at less load":       {harmfulShrink, health.Sample{Load: 84}, false},
		"a shrink, while behind":       {harmfulShrink, overloaded, true},
		"a crash, at no load":          {crashedShrink, health.Sample{}, true},
		"growth, while it keeps up":    {uselessGrowth, health.Sample{Load: 100}, true},
		"growth, in a new overload":    {uselessGrowth, overloaded, false},
		"growth, while it drains":      {uselessGrowth, draining, true},
		"no place, in an overload":     {foundNoPlace, overloaded, true},
	} {
		if got := c.block.Applies(epoch.Add(time.Hour), c.sample, true); got != c.want {
			t.Errorf("%s: applies is %t", name, got)
		}
		if !c.block.Applies(epoch.Add(time.Hour), health.Sample{}, false) {
			t.Errorf("%s: it does not apply without readings", name)
		}
	}
}

func TestHowFarABlockLetsATargetGo(t *testing.T) {
	largerMayHelp, exact := uselessGrowth, uselessGrowth
	largerMayHelp.LargerMayHelp, exact.Exact = true, true
	for name, c := range map[string]struct {
		block BlockedAction
		asked instrumentation.Target
		want  float64
	}{
		"the same growth":        {uselessGrowth, resize("work", 2, 4), 2},
		"more growth":            {uselessGrowth, resize("work", 2, 8), 2},
		"growth from below":      {uselessGrowth, resize("work", 1, 4), 2},
		"the other direction":    {uselessGrowth, resize("work", 2, 1), 1},
		"another stage":          {uselessGrowth, resize("store", 2, 4), 4},
		"more, which may help":   {largerMayHelp, resize("work", 2, 5), 5},
		"part of an exact block": {exact, resize("work", 2, 4), 4},
		"a shrink from above":    {harmfulShrink, resize("work", 6, 2), 4},
	} {
		if got := c.block.Bound(c.asked); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
