package guard

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// holdExtraWorkers applies the limits that count all workers, and those on the stages that they hold.
func holdExtraWorkers(r *review, b *bounded) {
	if b.Knob != instrumentation.ExtraWorkers {
		return
	}
	t, base := r.Topology, r.Topology.BaseWorkers()
	allowed := instrumentation.Range(r.Entry.Limits.Workers).Clamp(base + int(b.To))
	b.holdTo(float64(min(max(allowed-base, 0), t.Elastic.Max)), plugins.AtLimit, "limits.workers")
	b.holdTo(min(b.To, b.From+float64(r.freeSlots())), plugins.AtLimit, "the free slots")
	if t.MaxWorkers > 0 {
		most := max(b.From, float64(t.MaxWorkers-base))
		b.holdTo(min(b.To, most), plugins.AtLimit, "the engine's limit on a topology's workers")
	}
	if a := r.Allowance(); a != nil && r.By != state.Undo {
		for b.To > b.From && !a.admits(addedExecutors(t, int(b.To-b.From))) {
			b.holdTo(b.To-1, plugins.Quota, "the quota of tenant "+a.Tenant)
		}
	}
	for _, name := range r.Entry.Limits.Exclude {
		if c := t.Component(name); c != nil && c.IsSpread() {
			b.holdTo(b.From, plugins.Excluded, "limits.exclude, which names "+name)
		}
	}
}

// addedExecutors returns the growth of the spread stages with so many more workers.
func addedExecutors(t *instrumentation.Topology, workers int) (list []instrumentation.Target) {
	for i := range t.Components {
		if c := &t.Components[i]; c.IsSpread() {
			list = append(list, instrumentation.Target{
				Knob: instrumentation.Executors, Subject: c.Name, To: float64(workers * c.PerExtraWorker),
			})
		}
	}
	return list
}

// ofExtraWorkers makes a rule bind changes of extra workers, and no other change that restarts nothing.
func ofExtraWorkers(check func(*review) string) func(*review) string {
	return func(r *review) string {
		if !targets.AreExtraWorkers(r.Targets) {
			return ""
		}
		return check(r)
	}
}

// checkExtraCrossing keeps tuples that may not serialize from reaching an extra worker.
func checkExtraCrossing(r *review, v Verdict) Verdict {
	if !targets.AreExtraWorkers(v.Targets) || !r.grows {
		return v
	}
	return preventCrashes(r, v)
}

// awaitsExtraWorkers keeps to one action at a time. The topology runs meanwhile, so its phase would not.
func awaitsExtraWorkers(r *review) string {
	a := r.Record.Pending()
	if a == nil || !targets.AreExtraWorkers(a.Targets) || slices.ContainsFunc(r.Targets, targets.Stands) &&
		r.disruption == instrumentation.RestartsNothing {
		return ""
	}
	return "Weir is taking " + targets.Describe(a.Targets) + ", and the job runs on meanwhile."
}

// awaitsVerdict keeps a change of extra workers from hiding what the last action did. More of them
// need not wait for the verdict on others, as one rollback takes back both.
func awaitsVerdict(r *review) string {
	a := r.Record.AwaitingVerdict()
	if a == nil || r.grows && (targets.AreExtraWorkers(a.Targets) || !slices.ContainsFunc(a.Targets, targets.Grows)) {
		return ""
	}
	return "The last resize has not been judged yet."
}
