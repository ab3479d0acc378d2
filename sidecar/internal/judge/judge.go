// Package judge decides afterwards whether an action did what it was for. It is
// pure: time arrives as data, and the caller carries out any undo.
package judge

import (
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
	"github.com/weir-sidecar/weir/sidecar/internal/vitals"
)

// The verdicts. One on useless growth is its cause instead.
const (
	Helped plugins.Reason = "helped"
	// Kept is for an action that did no harm, and was not meant to show a gain or cannot.
	Kept           plugins.Reason = "kept"
	Unjudged       plugins.Reason = "unjudged"
	ShrinkReversed plugins.Reason = "shrink_reversed"
)

const (
	// patience is how long after the settling time a verdict may still be reached.
	patience = 10 * time.Minute
	// A gain of realGain is beyond noise. Growth below measurable cannot be expected to show one.
	realGain   = 1.05
	measurable = 1.1
)

// Case is an action whose sizes are in force, and how the topology has done since.
type Case struct {
	Now      time.Time
	Topology *in.Topology
	Nodes    []in.Node
	Targets  []in.Target
	Kind     plugins.Kind
	// Expected is the throughput that the policy expected.
	Expected in.Maybe[float64]
	// Before is nil if there were no sound readings then.
	Before *vitals.Sample
	Trend  *vitals.Trend
	// Outage is set while the readings may say nothing of the sizes.
	Outage bool
	// Settled is when the settling time ends.
	Settled time.Time
}

// Verdict is what an action achieved. One with a Lesson is to be undone.
type Verdict struct {
	Reason plugins.Reason
	Text   string
	// Undo holds those of the action's targets that are to be turned back.
	Undo   []in.Target
	Lesson *Lesson
}

// Judge returns the verdict, once there is one.
func Judge(c Case) (v Verdict, reached bool) {
	run := c.Trend.Run(5)
	late := c.Now.Sub(c.Settled) > patience
	if len(run) < 2 || c.Outage || c.Before == nil || len(c.Before.Busiest) != len(run[0].Busiest) {
		return Verdict{Reason: Unjudged, Text: "There were no sound readings to judge it by."}, late || c.Before == nil
	}
	after := vitals.Typical(run)
	grown, shrunk := targets.Only(c.Targets, targets.Grows), targets.Only(c.Targets, targets.Shrinks)
	if harm := c.harm(run, after); harm != "" && c.shrinkIsToBlame(after, grown, shrunk) {
		text := "Shrinking broke the goal: " + harm + "."
		return Verdict{ShrinkReversed, text, shrunk, c.lesson(ShrinkReversed, text, shrunk, after)}, true
	}
	switch {
	case c.Now.Before(c.Settled):
		return Verdict{}, false
	case len(grown) > 0 && c.Kind == plugins.Corrective:
		return c.weighGrowth(after, grown), true
	case len(shrunk) == 0:
		return Verdict{Reason: Kept, Text: "It prepares for load to come, so no gain is asked of it."}, true
	default:
		// Latency shows only once the restart's own backlog is gone.
		return Verdict{Reason: Kept, Text: fmt.Sprintf("It still carries its load of %.0f/s.", after.Load)}, late || !after.Behind && len(run) >= 3
	}
}

// harm says how the goal is missed, unless a restart's own backlog explains that.
func (c Case) harm(run []vitals.Sample, after vitals.Sample) string {
	goal := c.Topology.Goal
	if !after.Behind {
		// The first of the run may hold the end of that backlog.
		if n := len(run); n >= 3 && run[n-1].TooSlow && run[n-2].TooSlow && !c.Before.TooSlow {
			return "tuples take longer than goal.latency allows"
		}
		return ""
	}
	needed := after.Load
	if !after.Gauged {
		needed = c.Before.Throughput / realGain
	}
	enough := goal.Throughput > 0 && after.Throughput >= goal.Throughput && goal.BacklogAge == 0 && len(goal.Latency) == 0
	if _, draining := after.DrainTime(); draining || enough || after.Throughput >= needed {
		return ""
	}
	return fmt.Sprintf("it gets through %.0f/s of %.0f/s", after.Throughput, max(after.Load, needed))
}

func (c Case) shrinkIsToBlame(after vitals.Sample, grown, shrunk []in.Target) bool {
	if len(shrunk) == 0 {
		return false
	}
	stage, saturated := c.paceSetter(after)
	if saturated && touches(shrunk, stage) {
		return true
	}
	// Fewer workers may be what saturates another stage.
	return len(grown) == 0 && (!saturated || slices.ContainsFunc(shrunk, targets.OfWorkers))
}

func (c Case) paceSetter(s vitals.Sample) (stage *in.Component, saturated bool) {
	most := slices.Max(s.Busiest)
	return &c.Topology.Components[slices.Index(s.Busiest, most)], most >= vitals.Saturated
}

func touches(list []in.Target, stage *in.Component) bool {
	return slices.ContainsFunc(list, func(t in.Target) bool { return t.Knob == in.Executors && t.Subject == stage.Name })
}

func (c Case) weighGrowth(after vitals.Sample, grown []in.Target) Verdict {
	before := *c.Before
	change := fmt.Sprintf("Throughput went from %.0f/s to %.0f/s", before.Throughput, after.Throughput)
	if expected, given := c.Expected.Get(); given {
		change += fmt.Sprintf(", with %.0f/s expected", expected)
	}
	var factor float64
	for _, t := range grown {
		factor = max(factor, t.To/t.From)
	}
	relieved, wasSaturated := c.relief(after, grown)
	switch {
	case before.Behind && !after.Behind:
		return Verdict{Reason: Helped, Text: change + ", and it keeps up."}
	case after.Throughput > before.Throughput*min(realGain, 1+(factor-1)/4):
		return Verdict{Reason: Helped, Text: change + "."}
	case relieved && !before.Behind:
		return Verdict{Reason: Helped, Text: "It has more headroom. " + change + "."}
	case factor < measurable || !before.Behind && (after.Behind || after.Throughput == 0 || slices.ContainsFunc(grown, targets.OfWorkers)):
		return Verdict{Reason: Kept, Text: change + ", from which nothing can be concluded."}
	}
	stage, saturated := c.paceSetter(after)
	if relieved && wasSaturated && saturated && !touches(grown, stage) && len(stage.Executors) != stage.Tasks {
		// Undoing this would leave no way past two bottlenecks of the same width.
		return Verdict{Reason: Kept, Text: fmt.Sprintf("%s. The bottleneck has moved to %s.", change, stage.Name)}
	}

	cause := c.findCause(after, grown)
	text := fmt.Sprintf("Growing bought nothing: %s. %s.", cause.text, change)
	lesson := c.lesson(cause.reason, text, grown, after)
	lesson.LargerMayHelp = cause.largerMayHelp
	return Verdict{cause.reason, text, c.Targets, lesson}
}

// relief reports whether a stage that grew now spends less of its busiest executor on
// each tuple, and whether such a stage had been saturated.
func (c Case) relief(after vitals.Sample, grown []in.Target) (relieved, wasSaturated bool) {
	for i := range c.Topology.Components {
		was, is := c.Before.Busiest[i], after.Busiest[i]
		// Where useful time is unknown, there is no evidence against it.
		if touches(grown, &c.Topology.Components[i]) && (was == 0 || is*c.Before.Throughput*realGain < was*after.Throughput) {
			relieved, wasSaturated = true, wasSaturated || was >= vitals.Saturated
		}
	}
	return relieved, wasSaturated
}

func (c Case) lesson(reason plugins.Reason, text string, tried []in.Target, after vitals.Sample) *Lesson {
	if !after.Gauged {
		after.Load = max(after.Load, c.Before.Load)
	}
	return &Lesson{
		At: c.Now, Reason: reason, Text: text, Fingerprint: c.Topology.Fingerprint, Tried: tried,
		Load: after.Load, Throughput: max(after.Throughput, c.Before.Throughput), Behind: after.Behind,
	}
}
