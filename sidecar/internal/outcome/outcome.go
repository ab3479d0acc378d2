// Package outcome decides afterwards whether an action did what it was for. It is
// pure: time arrives as data, and the caller carries out any undo.
package outcome

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// verdictTimeout is how long after the settling time a verdict may still be reached.
	verdictTimeout = 10 * time.Minute
	// A change by realGain is beyond noise. Growth below measurable cannot be expected to show one.
	realGain   = 1.05
	measurable = 1.1
)

// Case is an action whose sizes are in force, and how the topology has done since.
type Case struct {
	Now      time.Time
	Topology *instrumentation.Topology
	Nodes    []instrumentation.Node
	Targets  []instrumentation.Target
	Kind     plugins.Kind
	// Expected is the throughput that the policy expected.
	Expected instrumentation.Maybe[float64]
	// Before is nil if there were no sound readings then.
	Before *health.Sample
	Trend  *health.Trend
	// SharedOutage is set while many topologies suffer, so that nothing is to be blamed on this one's sizes.
	SharedOutage bool
	// Resized is when its executors started, and Settled when the settling time ends.
	Resized, Settled time.Time
}

// Verdict is what an action achieved. One with a Block is not to be repeated.
type Verdict struct {
	Reason plugins.Reason
	Text   string
	// Undo holds those of the action's targets that are to be turned back.
	Undo  []instrumentation.Target
	Block *state.BlockedAction
	// CarriesLess is set if the topology gets through clearly less than before.
	CarriesLess bool
}

// Evaluate returns the verdict, once there is one.
func Evaluate(c Case) (v Verdict, reached bool) {
	run := c.Trend.Run(5)
	grown, shrunk := targets.Only(c.Targets, targets.Grows), targets.Only(c.Targets, targets.Shrinks)
	late := c.Now.Sub(c.Settled) > verdictTimeout
	unjudged := Verdict{Reason: plugins.Unjudged, Text: "There were no sound readings to judge it by."}
	if len(run) < 2 || c.SharedOutage || c.Before == nil || len(c.Before.Rates) != len(run[0].Rates) {
		return unjudged, late
	}
	after := health.Typical(run)
	if c.Trend.Doubt() != "" && !after.Behind && after.Throughput < state.MuchSlower*c.Before.Throughput {
		// With its source down, any size keeps up.
		return unjudged, late
	}
	if harm := c.harm(run, after); harm != "" && c.shrinkIsToBlame(after, grown, shrunk) {
		return c.reversal(harm, run), true
	}
	if slowdown, found := c.Slowdown(); found {
		return slowdown, true
	}
	catchingUp := after.Behind && after.Gauged && after.Throughput > after.Load
	switch {
	case c.Trend.Outage() != "":
		return unjudged, late
	case c.Now.Before(c.Settled):
		return Verdict{}, false
	case targets.Disruption(c.Targets) == instrumentation.RestartsWorker:
		return c.judgeRestart(after, c.Targets[0].Subject), true
	case len(shrunk) > 0 && (!after.Behind && len(run) < 3 || catchingUp && len(grown) > 0 && !c.Before.Behind):
		// Latency shows only once the restart's own backlog is gone.
		return unjudged, late
	case len(grown) > 0 && c.Kind == plugins.Corrective:
		v = c.judgeGrowth(after, grown)
		return v, len(v.Undo) == 0 || !c.isGettingFaster(run)
	case len(shrunk) == 0:
		return Verdict{Reason: plugins.Kept, Text: "It prepares for load to come, so no gain is asked of it."}, true
	default:
		text := fmt.Sprintf("It still carries its load of %.0f/s.", after.Load)
		return Verdict{Reason: plugins.Kept, Text: text}, late || !after.Behind
	}
}

// reversal is the verdict on an action whose shrinking did some harm, which a clause names.
func (c Case) reversal(harm string, run []health.Sample) Verdict {
	shrunk, text := targets.Only(c.Targets, targets.Shrinks), "Shrinking broke the goal: "+harm+"."
	block := &state.BlockedAction{
		At:          c.Now,
		Reason:      plugins.ShrinkReversed,
		Text:        text,
		Fingerprint: c.Topology.Fingerprint,
		Tried:       shrunk,
		// No worker crashed, so a size in between is safe to try.
		LargerMayHelp: true,
	}
	if now, known := c.Trend.Recent(); known && now.Gauged {
		block.Load = now.Load
	} else {
		block.Load = max(now.Load, c.Before.Load)
	}
	return Verdict{
		Reason:      plugins.ShrinkReversed,
		Text:        text,
		Undo:        shrunk,
		Block:       block,
		CarriesLess: CarriesLess(*c.Before, run) != "",
	}
}

// harm says how the goal is missed, unless a restart's own backlog explains that.
func (c Case) harm(run []health.Sample, after health.Sample) string {
	goal, n := c.Topology.Goal, len(run)
	if failsMore(*c.Before, run) {
		return fmt.Sprintf("%.0f%% of its tuples fail", 100*min(run[n-1].Failing, run[n-2].Failing))
	}
	if !after.Behind {
		// The first of the run may hold the end of that backlog.
		if n >= 3 && run[n-1].TooSlow && run[n-2].TooSlow && !c.Before.TooSlow {
			return "tuples take longer than goal.latency allows"
		}
		if n >= 3 && goal.IsZero() {
			return multipliesLatency(*c.Before, run)
		}
		return ""
	}
	if c.isWarmingUp(run) {
		return ""
	}
	needed := after.Load
	if !after.Gauged {
		needed = c.Before.Throughput / realGain
	}
	enough := goal.Throughput > 0 && after.Throughput >= goal.Throughput && goal.BacklogAge == 0 &&
		len(goal.Latency) == 0
	recovery, draining := after.RecoversIn(goal)
	if recovery > verdictTimeout && (goal.BacklogAge > 0 || len(goal.Latency) > 0) {
		return fmt.Sprintf("its backlog would keep it from the goal for another %s", recovery.Round(time.Minute))
	}
	if draining || enough || after.Throughput >= needed {
		return ""
	}
	return fmt.Sprintf("it gets through %.0f/s of %.0f/s", after.Throughput, max(after.Load, needed))
}

// isGettingFaster reports whether workers that have just started still get through more with each reading.
func (c Case) isGettingFaster(run []health.Sample) bool {
	const longest, faster = 3 * time.Minute, 1.02
	return c.Now.Sub(c.Resized) < longest && run[len(run)-1].Throughput > faster*run[0].Throughput
}

// isWarmingUp reports whether they do, and the goal leaves time to wait for them.
func (c Case) isWarmingUp(run []health.Sample) bool {
	allowed := c.Topology.Goal.BacklogAge
	return c.isGettingFaster(run) && (allowed == 0 || run[len(run)-1].Wait < allowed)
}

func (c Case) shrinkIsToBlame(after health.Sample, grown, shrunk []instrumentation.Target) bool {
	if len(shrunk) == 0 {
		return false
	}
	stage, saturated := after.Bottleneck(c.Topology)
	if saturated && c.touches(shrunk, stage) {
		return true
	}
	// Beside growth, a shrink answers only for harm that is new. Fewer workers may be what saturates another stage.
	isNew := len(grown) == 0 || !c.Before.Behind || !after.Behind
	return isNew && (!saturated || slices.ContainsFunc(shrunk, targets.IsWorkers))
}

// touches reports whether some targets change the executors of a stage.
func (c Case) touches(list []instrumentation.Target, stage *instrumentation.Component) bool {
	isOfStage := func(t instrumentation.Target) bool { return t.Subject == stage.Name }
	return slices.ContainsFunc(c.Topology.Resizes(list...), isOfStage)
}
