package auto

import (
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
)

// trialRoom is how much more the other stages must carry, for a bounded step to show whether it helps.
const trialRoom = 1.25

// bounder says between which sizes each stage may be planned.
type bounder struct {
	*observation
	capacity *capacity
}

// bound narrows the range of a stage that is sized.
func (b bounder) bound(i int, mayBeLimited bool) {
	stage, split := &b.flow.Stages[i], &b.flow.Stages[i].Split
	split.StopAtUsefulSize(b.capacity.started(i))
	if mayBeLimited && !b.flow.Components[i].Narrowable {
		split.StopAfterOneStep(stage.Present)
	}
	if split.Hot > 0 || split.Uneven() {
		// Beside a hot key each executor adds less, so the last ones are bought only for the present load.
		const margin = 1.04
		room := 1 / (stage.Work * split.Share(split.Max))
		split.Tolerance = max(split.Tolerance, min(max(room/margin, 1.1), dataflow.Worthwhile))
	}
	b.keepWhatIsInUse(i)
	b.respectBars(i)
}

// keepWhatIsInUse leaves a stage the executors for the work that it is seen to do, whatever its curve says.
func (b bounder) keepWhatIsInUse(i int) {
	stage, mean := &b.flow.Stages[i], b.flow.Mean.Stages[i]
	worksWithoutInput := mean.Input == 0 && mean.Work > 0.1 && b.flow.Components[i].Role != instrumentation.Spout
	switch {
	case worksWithoutInput, b.flow.WaitsInside(i) && len(b.capacity.stages[i].curve.Points) == 0:
		// Its work says nothing of what its input costs.
		b.keepAtLeast(i, stage.Present)
	case !b.flow.Behind() && b.flow.Activity[i].Busiest.Or(0) < busyEnough:
		b.keepAtLeast(i, min(int(math.Ceil(mean.Work/instrumentation.MaxBusy)), stage.Present))
	}
}

// respectBars keeps the plan from asking for what the guard has barred.
func (b bounder) respectBars(i int) {
	present := b.flow.Stages[i].Present
	for _, bar := range b.flow.Bars {
		for _, tried := range bar.Tried {
			switch {
			case tried.Knob != instrumentation.Executors || tried.Subject != b.flow.Components[i].Name:
			case tried.To < tried.From:
				b.keepAtLeast(i, min(int(bar.Least(tried, float64(present))), present))
			case !bar.LargerMayHelp:
				why := plugins.Finding{Reason: plugins.Reason(bar.Reason), Text: "that was tried. " + bar.Text}
				b.flow.Stages[i].Split.StopAt(max(int(tried.From), b.capacity.started(i)), why)
			}
		}
	}
}

// keepLatency holds a topology without a goal to shrinks that do not multiply its p99, which the guard would undo.
func (b bounder) keepLatency(usual *health.UsualLatency) {
	// An executor's p99 is about 1 + waitFactor × busy / (1 − busy) times its time for a tuple.
	const waitFactor, aim = 2.3, 0.85
	p99, measured := b.flow.Latency.Quantile(0.99).Get()
	if b.flow.HasGoal() || !measured || p99 == 0 {
		return
	}
	tolerable := health.TolerableP99(max(p99, usual.Observe(p99, b.flow.Behind(), b.now)))
	for i, stage := range b.flow.Stages {
		busy := stage.Work * stage.Split.Busiest(stage.Present)
		if !b.capacity.isSized(i) || b.flow.Components[i].Role == instrumentation.Spout || busy >= 1 {
			continue
		}
		waits := (1+waitFactor*busy/(1-busy))*aim*float64(tolerable)/float64(p99) - 1
		b.keepAtLeast(i, min(stage.Split.Fit(stage.Work*(waits+waitFactor)/waits), stage.Present))
	}
}

// waitForSources grows no other stage for input that a source may never serve, until more of its spouts have shown it.
func (b bounder) waitForSources(states []stageState) {
	c := b.capacity
	onTrial := func(s dataflow.Source) bool {
		return c.isSized(s.Stage) && states[s.Stage].mayBeLimited &&
			b.flow.Stages[s.Stage].Split.Max > c.started(s.Stage)
	}
	if !slices.ContainsFunc(b.flow.Sources, onTrial) {
		return
	}
	for i := range b.flow.Stages {
		if c.isSized(i) && !states[i].mayBeLimited && !b.flow.Components[i].Narrowable {
			size := c.fit(i, b.flow.Stages[i].Present, trialRoom*c.demand.emitted/c.demand.attempts)
			b.flow.Stages[i].Split.StopAt(size, plugins.Finding{
				Reason: plugins.Confirming, Text: "it grows once its source has been seen to serve more.",
			})
		}
	}
}

func (b bounder) keepAtLeast(i, size int) {
	split := &b.flow.Stages[i].Split
	split.Min = min(max(split.Min, size), split.Max)
}
