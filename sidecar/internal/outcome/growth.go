package outcome

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// evidence is what growth did. It goes by the stages that were saturated where there
// are any, since a small branch's gain is lost in the total beside a large one.
type evidence struct {
	// gained is set if a rate rose by enough for the growth, and crept if it rose at all.
	gained, crept bool
	// factor is the largest growth that the rates were held against.
	factor float64
	// relieved is set if a stage that grew now spends less of its busiest executor on a tuple,
	// and unblocked if such a stage had been saturated.
	relieved, unblocked bool
}

func (e *evidence) weigh(before, after, factor float64) {
	e.factor = max(e.factor, factor)
	e.gained = e.gained || after > before*min(measurable, health.MinGain(factor))
	e.crept = e.crept || after > before*(1+realGain)/2
}

func (c Case) gather(after health.Sample, grown []instrumentation.Target) (e evidence) {
	before := c.Before
	for i, stage := range c.Topology.Components {
		t, grew := targets.Find(grown, instrumentation.Target{Knob: instrumentation.Executors, Subject: stage.Name})
		if !grew {
			continue
		}
		saturated := before.Busiest[i] >= health.Saturated
		if saturated {
			e.weigh(before.Rates[i], after.Rates[i], t.To/t.From)
		}
		// Where a bolt's useful time is unknown, there is no evidence against it.
		if was := before.Busiest[i]; was == 0 && stage.Role != instrumentation.Spout ||
			after.Busiest[i]*before.Rates[i]*realGain < was*after.Rates[i] {
			e.relieved, e.unblocked = true, e.unblocked || saturated
		}
	}
	noneWasSaturated := e.factor == 0
	for _, t := range grown {
		if targets.IsWorkers(t) {
			others := float64(t.Knob.Spec().OtherWorkers(c.Topology))
			t.From, t.To = others+t.From, others+t.To
		}
		if noneWasSaturated || targets.IsWorkers(t) {
			e.weigh(before.Throughput, after.Throughput, t.To/t.From)
		}
	}
	return e
}

func (c Case) judgeGrowth(after health.Sample, grown []instrumentation.Target) Verdict {
	before, e := c.Before, c.gather(after, grown)
	change := fmt.Sprintf("Throughput went from %.0f/s to %.0f/s", before.Throughput, after.Throughput)
	if expected, given := c.Expected.Get(); given {
		change += fmt.Sprintf(", with %.0f/s expected", expected)
	}
	_, drained := before.DrainTime()
	_, drains := after.DrainTime()
	// What it carried while it worked off the last of a backlog is more than it can show now.
	hadJustCaughtUp := before.Throughput > before.Load*realGain
	inconclusive := !before.Behind &&
		(hadJustCaughtUp || after.Behind || after.Throughput == 0 || slices.ContainsFunc(grown, targets.IsWorkers))
	switch {
	case before.Behind && !after.Behind:
		return Verdict{Reason: plugins.Helped, Text: change + ", and it keeps up."}
	case e.gained || e.crept && drains && !drained:
		return Verdict{Reason: plugins.Helped, Text: change + "."}
	case e.relieved && !before.Behind:
		return Verdict{Reason: plugins.Helped, Text: "It has more headroom. " + change + "."}
	case e.factor < measurable || inconclusive:
		return Verdict{Reason: plugins.Kept, Text: change + ", from which nothing can be concluded."}
	}
	stage, saturated := after.Bottleneck(c.Topology)
	if e.unblocked && saturated && !c.touches(grown, stage) && len(stage.Executors) != stage.Tasks {
		// Undoing this would leave no way past two bottlenecks of the same width.
		return Verdict{
			Reason: plugins.Kept,
			Text:   fmt.Sprintf("%s. The bottleneck has moved to %s.", change, stage.Name),
		}
	}

	cause := c.findCause(after, grown)
	block := &state.BlockedAction{
		At:            c.Now,
		Reason:        cause.reason,
		Text:          fmt.Sprintf("Growing bought nothing: %s. %s.", cause.text, change),
		Fingerprint:   c.Topology.Fingerprint,
		Tried:         grown,
		LargerMayHelp: cause.largerMayHelp,
		Load:          max(after.Load, before.Load),
		Behind:        after.Behind,
	}
	if saturated {
		block.Stage = stage.Name
	}
	block.Throughput = max(block.RateIn(c.Topology, after), block.RateIn(c.Topology, *before))
	return Verdict{Reason: cause.reason, Text: block.Text, Undo: c.Targets, Block: block}
}
