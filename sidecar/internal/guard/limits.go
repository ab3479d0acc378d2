package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// otherLoad is the factor by which the load must rise to end hands_off early.
const otherLoad = 1.25

// bound applies the limits to one target, from the weakest to the strongest. A withdrawal always passes.
func bound(r *review, t instrumentation.Target, earlier []instrumentation.Target) *bounded {
	b := &bounded{Target: t, earlier: earlier}
	if targets.Withdraws(t) || t.Knob.Spec().Subject == instrumentation.OfSetting {
		return b
	}
	holdToStep(r, b)
	holdToBlocks(r, b)
	holdToEntry(r, b)
	holdToKnobBounds(r, b)
	holdToFreeSlots(r, b)
	holdToPartitions(r, b)
	holdSingleComponents(r, b)
	holdToEngineLimits(r, b)
	holdAdopted(r, b)
	holdOnFaultyReadings(r, b)
	holdExcluded(r, b)
	return b
}

// effectiveFrom returns the value that a knob has in effect. For a restriction that is not set, that is no limit.
func effectiveFrom(r *review, t instrumentation.Target) float64 {
	spec := t.Knob.Spec()
	if t.From != 0 || !spec.Restricts {
		return t.From
	}
	if _, c := r.Topology.SubjectOf(t); spec.IsSize && c != nil {
		return float64(len(c.Executors))
	}
	return math.Inf(1)
}

func holdToStep(r *review, b *bounded) {
	spec := b.Knob.Spec()
	if spec.IsSize && spec.Disruption.Restarts() && r.By != state.Undo && !r.Force &&
		!r.amidTrials() {
		b.holdTo(withinStep(r, b.Target), plugins.AtLimit, "limits.step")
	}
}

// withinStep always allows the least change that has an effect, or a stage could be stuck for good.
func withinStep(r *review, t instrumentation.Target) float64 {
	step := r.Entry.Limits.Step
	if step.Shrink > 0 && t.To < t.From/step.Shrink {
		return max(t.To, min(t.From-1, math.Ceil(t.From/step.Shrink)))
	}
	largest := max(t.From+1, t.From*step.Grow)
	if step.Grow == 0 || t.To <= largest {
		return t.To
	}
	size := int(largest)
	if _, c := r.Topology.SubjectOf(t); c != nil && c.Tasks > 0 {
		// The fewest executors with as many tasks each, and at least one task less than now.
		now := targets.TasksOfBusiest(c.Tasks, max(int(t.From), 1))
		each := min(targets.TasksOfBusiest(c.Tasks, size), now-1)
		size = targets.TasksOfBusiest(c.Tasks, max(each, 1))
	}
	return min(t.To, float64(size))
}

// holdToBlocks leaves a held target alone. Holding it back to its From would withdraw it.
func holdToBlocks(r *review, b *bounded) {
	if targets.IsHeld(b.Target) {
		return
	}
	for _, block := range r.applicableBlocks() {
		t := b.Target
		t.From = effectiveFrom(r, t)
		b.holdTo(block.Bound(t), block.Reason, "an earlier attempt")
	}
}

func holdToEntry(r *review, b *bounded) {
	switch spec := b.Knob.Spec(); {
	case targets.IsWorkers(b.Target):
		others := spec.OtherWorkers(r.Topology)
		allowed := instrumentation.Range(r.Entry.Limits.Workers).Clamp(others + int(b.To))
		b.holdTo(float64(max(allowed-others, 0)), plugins.AtLimit, "limits.workers")
	case spec.IsSize:
		allowed := instrumentation.Range(r.Entry.Limits.Executors).Clamp(int(b.To))
		b.holdTo(float64(allowed), plugins.AtLimit, "limits.executors")
	}
}

func holdToKnobBounds(r *review, b *bounded) {
	if boundsOf := b.Knob.Spec().Bounds; boundsOf != nil {
		bounds := boundsOf(r.Topology, b.Target)
		b.holdTo(min(max(b.To, bounds.Min), bounds.Max), plugins.AtLimit, bounds.Rule)
	}
}

func holdToFreeSlots(r *review, b *bounded) {
	if !targets.IsWorkers(b.Target) {
		return
	}
	if bringsExecutors := b.Knob.Spec().Resizes != nil; bringsExecutors {
		b.holdTo(min(b.To, b.From+float64(r.freeSlots())), plugins.AtLimit, "the free slots")
		return
	}
	free, executors := r.freeSlots(), 0
	for i := range r.Topology.Components {
		executors += r.Topology.Components[i].ExecutorsAfter(b.earlier)
	}
	if r.Topology.OnDemand {
		free = executors
	}
	possible := max(1, min(r.Topology.BaseWorkers()+free, executors))
	b.holdTo(min(b.To, float64(possible)), plugins.AtLimit, "the free slots and executors")
}

func (s *Situation) freeSlots() int {
	free := -s.Cluster.SlotsPromised
	for _, node := range s.Nodes {
		free += node.FreeSlots
	}
	return max(free, 0)
}

func holdToPartitions(r *review, b *bounded) {
	if b.Knob != instrumentation.Executors {
		return
	}
	source := r.Topology.Component(b.Subject).Source
	if partitions, known := source.Partitions.Get(); known && r.By != state.Undo && !r.Reset {
		b.holdTo(min(b.To, max(float64(partitions), b.From)), plugins.AtLimit, "its source's partitions")
	} else if source.Fault != "" && r.By == state.Policy {
		b.holdTo(min(b.To, b.From), plugins.NoData, "its source's partitions, which are unknown")
	}
}

func holdSingleComponents(r *review, b *bounded) {
	if b.Knob != instrumentation.Executors || r.By != state.Policy {
		return
	}
	if c := r.Topology.Component(b.Subject); optin.IsFixed(c, r.Entry) {
		b.holdTo(b.From, plugins.Excluded, "its absence from resizable, as "+c.Single)
	}
}

func holdAdopted(r *review, b *bounded) {
	if left := handsOffLeft(r, b.Target); left > 0 {
		rule := fmt.Sprintf("limits.hands_off for another %s, as someone chose that", left.Round(time.Second))
		b.holdTo(b.From, plugins.HandsOff, rule)
	}
}

// handsOffLeft returns how long a target must wait before it may turn back what someone else did.
func handsOffLeft(r *review, t instrumentation.Target) time.Duration {
	adopted := r.Record.Deployment.Adopted
	i := slices.IndexFunc(adopted, func(a state.Adoption) bool { return targets.SameKnob(a.Target, t) })
	if r.By != state.Policy || i < 0 || targets.Grows(adopted[i].Target) == targets.Grows(t) {
		return 0
	}
	s, known := r.Trend.Recent()
	loadRose := known && adopted[i].Load > 0 && s.Load > otherLoad*adopted[i].Load && (s.Gauged || !s.Behind)
	if loadRose && targets.Grows(t) {
		return 0
	}
	return adopted[i].At.Add(r.Entry.Limits.HandsOff).Sub(r.Now)
}

// holdOnFaultyReadings shrinks and restricts nothing while the load may be higher than it seems.
func holdOnFaultyReadings(r *review, b *bounded) {
	var fault string
	switch restricts := b.Knob.Spec().Restricts; {
	case restricts && b.To < effectiveFrom(r, b.Target):
		fault = doubtForRestriction(r)
	case !restricts && targets.Shrinks(b.Target) && r.By != state.Operator && !r.amidTrials():
		fault = r.Trend.Doubt()
	}
	if fault != "" {
		b.holdTo(b.From, plugins.NoData, "a faulty reading: "+fault)
	}
}

func doubtForRestriction(r *review) string {
	switch {
	case r.Topology.Phase != instrumentation.Running:
		return "the topology is not running"
	case r.Local:
		// One host's part of a topology always lacks the readings of the rest.
		return ""
	}
	return r.Trend.Doubt()
}

func holdExcluded(r *review, b *bounded) {
	spec, excluded := b.Knob.Spec(), r.Entry.Limits.Exclude
	if spec.IsSize && spec.Restricts && slices.Contains(excluded, b.Subject) {
		b.holdTo(0, plugins.Excluded, "limits.exclude")
	}
	for _, resize := range r.Topology.Resizes(b.Target) {
		switch {
		case !slices.Contains(excluded, resize.Subject):
		case resize.Subject == b.Subject:
			b.holdTo(b.From, plugins.Excluded, "limits.exclude")
		default:
			b.holdTo(b.From, plugins.Excluded, "limits.exclude, which names "+resize.Subject)
		}
	}
}

// maxWorkers is the entry's limit, or else the one that the sidecar has put in its place. Zero is for none.
func (s *Situation) maxWorkers() int {
	return cmp.Or(s.Entry.Limits.Workers.Max, s.Topology.Limits.Workers.Max)
}
