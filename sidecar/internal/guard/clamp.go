package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/judge"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// otherLoad is the factor by which the load must move to end hands_off early.
const otherLoad = 1.25

// Adoption is the latest change of one knob that no policy asked for. The journal stores it.
type Adoption struct {
	At     time.Time `json:"at"`
	Target in.Target `json:"target"`
	// Load is what it was before, or 0 if that is unknown.
	Load float64 `json:"load"`
}

// bounded is a target on its way through the limits.
type bounded struct {
	in.Target
	// The last rule that moved it.
	reason plugins.Reason
	remark string
}

func (b *bounded) holdTo(size float64, reason plugins.Reason, rule string) {
	if size != b.To {
		b.To, b.reason = size, reason
		b.remark = fmt.Sprintf("The %s are held to %v by %s.", targets.Label(b.Target), size, rule)
		if b.Knob == in.Restart {
			b.remark = fmt.Sprintf("Worker %s is not restarted, because of %s.", b.Subject, rule)
		}
	}
}

// clamp brings the targets within every limit, and drops those that then change nothing.
func (r *review) clamp() Verdict {
	var v, refusal Verdict
	var growthBarred bool
	// Workers come last, as they are bounded by the executors.
	ordered := append(targets.Only(r.Targets, func(t in.Target) bool { return !targets.OfWorkers(t) }), targets.Only(r.Targets, targets.OfWorkers)...)
	for _, asked := range ordered {
		b := r.bound(asked, v.Targets)
		if b.To != b.From {
			v.Targets = append(v.Targets, b.Target)
		} else if refusal.Reason == "" || refusal.Reason == plugins.AtLimit {
			refusal.Reason = b.reason
		}
		if b.remark != "" {
			v.Text = sentences(v.Text, b.remark)
		}
		growthBarred = growthBarred || targets.Grows(asked) && b.To == b.From && b.reason != plugins.AtLimit && b.reason != plugins.Excluded
	}
	// What only came along with barred growth is not worth a restart.
	if len(v.Targets) == 0 || growthBarred && !slices.ContainsFunc(v.Targets, targets.Grows) {
		refusal.Reason, refusal.Text = cmp.Or(refusal.Reason, plugins.AtLimit), cmp.Or(v.Text, "Nothing would change.")
		v = refusal
	}
	for _, lesson := range r.Lessons {
		// Even a trial does not go back to what was rolled back.
		if r.By == Policy && len(v.Targets) > 0 && lesson.Reason == plugins.RolledBack && (lesson.Exact || r.Kind == plugins.Trial) &&
			lesson.Repeats(r.Topology, v.Targets) {
			return refuse(lesson.Reason, "%s %s", lesson.Text, lesson.Until())
		}
	}
	return r.addLessons(v)
}

// addLessons tells the story behind any lesson that moved a target.
func (r *review) addLessons(v Verdict) Verdict {
	for _, lesson := range r.bindingLessons() {
		if slices.ContainsFunc(r.Targets, func(t in.Target) bool { return lesson.Bound(t) != t.To }) {
			v.Text = sentences(v.Text, lesson.Text+" "+lesson.Until())
		}
	}
	return v
}

// bound applies the limits from the weakest to the strongest.
func (r *review) bound(t in.Target, earlier []in.Target) bounded {
	b, limits := bounded{Target: t}, &r.Entry.Limits
	component := r.Topology.Component(t.Subject)
	if t.Knob == in.Setting {
		return b
	} else if r.By != Undo && !r.Force && !r.amidTrials() {
		b.holdTo(r.stepped(t, component), plugins.AtLimit, "limits.step")
	}
	for _, lesson := range r.bindingLessons() {
		b.holdTo(lesson.Bound(b.Target), lesson.Reason, "an earlier attempt")
	}
	switch t.Knob {
	case in.Workers:
		b.holdTo(float64(in.Range(limits.Workers).Clamp(int(b.To))), plugins.AtLimit, "limits.workers")
		b.holdTo(min(b.To, float64(r.mostWorkers(earlier))), plugins.AtLimit, "the free slots and executors")
	case in.Executors:
		b.holdTo(float64(in.Range(limits.Executors).Clamp(int(b.To))), plugins.AtLimit, "limits.executors")
		b.holdTo(float64(in.Range{Max: component.Tasks}.Clamp(int(b.To))), plugins.AtLimit, "its tasks")
		if partitions, known := component.Source.Partitions.Get(); known && r.By != Undo && !r.Reset {
			b.holdTo(min(b.To, max(float64(partitions), b.From)), plugins.AtLimit, "its source's partitions")
		} else if component.Source.Fault != "" && r.By == Policy {
			b.holdTo(min(b.To, b.From), plugins.NoData, "its source's partitions, which are unknown")
		}
		if r.By == Policy && optin.IsFixed(component, r.Entry) {
			b.holdTo(b.From, plugins.Excluded, "its absence from resizable, as "+component.Single)
		}
	}
	r.holdToEngineLimits(&b, earlier)
	if left := r.handsOff(b.Target); left > 0 {
		b.holdTo(b.From, plugins.HandsOff, fmt.Sprintf("limits.hands_off for another %s, as someone chose that", left.Round(time.Second)))
	}
	if fault := r.Trend.Doubt(); fault != "" && targets.Shrinks(b.Target) && r.By != Operator && !r.amidTrials() {
		b.holdTo(b.From, plugins.NoData, "a faulty reading: "+fault)
	}
	if t.Knob == in.Executors && slices.Contains(limits.Exclude, t.Subject) {
		b.holdTo(b.From, plugins.Excluded, "limits.exclude")
	}
	return b
}

// stepped always allows the least change that has an effect, or a stage could be stuck for good.
func (r *review) stepped(t in.Target, component *in.Component) float64 {
	step := r.Entry.Limits.Step
	if step.Shrink > 0 && t.To < t.From/step.Shrink {
		return max(t.To, min(t.From-1, math.Ceil(t.From/step.Shrink)))
	}
	if step.Grow == 0 || t.To <= max(t.From+1, t.From*step.Grow) {
		return t.To
	}
	size := int(max(t.From+1, t.From*step.Grow))
	if t.Knob == in.Executors && component.Tasks > 0 {
		// The fewest executors with as many tasks each, and at least one task less than now.
		each := min(targets.MostTasks(component.Tasks, size), targets.MostTasks(component.Tasks, max(int(t.From), 1))-1)
		size = targets.MostTasks(component.Tasks, max(each, 1))
	}
	return min(t.To, float64(size))
}

func (r *review) mostWorkers(resized []in.Target) int {
	free, executors := -r.Cluster.SlotsPromised, 0
	for _, node := range r.Nodes {
		free += node.FreeSlots
	}
	for i := range r.Topology.Components {
		executors += targets.SizeAfter(resized, &r.Topology.Components[i])
	}
	if r.Topology.OnDemand {
		free = executors
	}
	return max(1, min(len(r.Topology.Workers)+max(free, 0), executors))
}

// handsOff returns how long a target must wait for turning back what someone else did.
func (r *review) handsOff(t in.Target) time.Duration {
	i := slices.IndexFunc(r.Adopted, func(a Adoption) bool { return a.Target.Knob == t.Knob && a.Target.Subject == t.Subject })
	if r.By != Policy || i < 0 || targets.Grows(r.Adopted[i].Target) == targets.Grows(t) {
		return 0
	}
	s, known := r.Trend.Recent()
	if then := r.Adopted[i].Load; known && then > 0 && targets.Grows(t) && s.Load > otherLoad*then && (s.Gauged || !s.Behind) {
		return 0
	}
	return r.Adopted[i].At.Add(r.Entry.Limits.HandsOff).Sub(r.Now)
}

func (r *review) bindingLessons() []judge.Lesson {
	if r.By != Policy || r.Kind == plugins.Trial {
		return nil
	}
	s, known := r.Trend.Recent()
	return slices.DeleteFunc(slices.Clone(r.Lessons), func(l judge.Lesson) bool { return !l.Binds(r.Now, s, known) })
}
