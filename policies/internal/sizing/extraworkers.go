package sizing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

const (
	// removalDelay is short, since an extra worker is back within seconds.
	removalDelay = time.Minute
	// usualCPUShare is how busy machines may be, unless the policy says otherwise.
	usualCPUShare = 0.85
	// keepMargin is the share of the cores that must stay spare, beyond the headroom, for a machine to be given up.
	keepMargin = 0.03
)

// extraWorkerSizer gives a topology the extra workers that its widths, its keys and its CPU take.
type extraWorkerSizer struct {
	// busy is the share of the machines' cores that may be used, and factor the multiple of the load to provide for.
	busy, factor float64
	// tooManySince is zero unless fewer would do, and most is the most that were needed since.
	tooManySince time.Time
	most         int
}

func (s *extraWorkerSizer) fit(t *instrumentation.Topology, c Cluster, now time.Time, p *plugins.Proposal) {
	if t.Elastic.Max == 0 || !t.HasSpreadStage() {
		return
	}
	needed, cause := workersForWidths(t, p.Targets)
	p.Targets = slices.DeleteFunc(p.Targets, func(target instrumentation.Target) bool {
		return target.Knob == instrumentation.Width && target.From == target.To
	})
	assigned, base := t.Elastic.Assigned, t.BaseWorkers()
	if !slices.Contains(t.Knobs, instrumentation.ExtraWorkers) || MissingReadings(t) != "" ||
		p.Reason == plugins.MemoryPressure || t.HeldBack() != "" {
		s.tooManySince = time.Time{}
		return
	}
	if forKeys, why := workersForKeys(t); forKeys > needed {
		needed, cause = forKeys, why
	}
	forCPU, toKeep, cores := s.workersForCPU(t, c)
	if forCPU > needed {
		needed, cause = forCPU, fmt.Sprintf("for %.1f cores of work", cores)
	}
	if least := t.Limits.Workers.Min - base; least > needed {
		needed, cause = least, "for limits.workers.min"
	}
	if needed > assigned {
		s.tooManySince = time.Time{}
		addWorkers(t, c, p, min(needed, t.Elastic.Max), cause)
		return
	}
	needed = min(max(needed, toKeep), max(t.Limits.Workers.Clamp(Unbounded)-base, 0))
	s.remove(t, now, p, needed)
}

// workersForWidths returns the extra workers that the spread stages' executors are in, and says which needs the most.
func workersForWidths(t *instrumentation.Topology, proposed []instrumentation.Target) (workers int, cause string) {
	for i := range t.Components {
		c := &t.Components[i]
		if !c.IsSpread() || c.Keys.Routed {
			continue
		}
		width := min(cmp.Or(int(t.Stands(instrumentation.Width, c.Name)), c.Active()), len(c.Executors))
		for _, target := range proposed {
			if target.Knob == instrumentation.Width && target.Subject == c.Name && target.To > 0 {
				width = int(target.To)
			}
		}
		own := (width - t.ExecutorsWith(c, 0) + c.PerExtraWorker - 1) / c.PerExtraWorker
		if own > workers {
			workers, cause = own, fmt.Sprintf("for %s of %s", prose.Plural(width, "executor"), c.Name)
		}
	}
	return workers, cause
}

// workersForCPU returns the extra workers that the demand's cores call for, and those that are worth keeping.
// The scheduler gives each a machine of its own while there are any.
func (s *extraWorkerSizer) workersForCPU(t *instrumentation.Topology, c Cluster) (needed, toKeep int, cores float64) {
	h := FindHosting(t, c, false)
	spreadsCPU := func(stage instrumentation.Component) bool { return stage.IsSpread() && busyCPU(&stage) > 0 }
	if h == nil || !slices.ContainsFunc(t.Components, spreadsCPU) {
		return 0, 0, 0
	}
	cores = h.CoresAt(t, cmp.Or(s.factor, demandFactor(t)))
	addMachineAt, removeMachineAt := usualCPUShare, usualCPUShare-0.1
	if s.busy > 0 {
		addMachineAt, removeMachineAt = s.busy, s.busy-keepMargin
	}
	baseMachines := map[int]bool{}
	for _, w := range t.Workers {
		if !w.Extra {
			baseMachines[c.machineOf[w.Node]] = true
		}
	}
	if added := h.Fit(cores/addMachineAt) - h.Present; added > 0 {
		needed = t.ExtraWorkersUp() + added
	}
	return needed, h.Fit(cores/removeMachineAt) - len(baseMachines), cores
}

// addWorkers takes the place of any restart, which waits until these workers have shown what they do.
func addWorkers(t *instrumentation.Topology, c Cluster, p *plugins.Proposal, wanted int, cause string) {
	allowed, obstacle := allowedWorkers(t, c, wanted)
	if allowed > t.Elastic.Assigned {
		if slices.ContainsFunc(p.Targets, Restarts) {
			p.Targets = slices.DeleteFunc(p.Targets, Restarts)
			addSentence(p, "What takes a restart waits.")
		}
		addTarget(p, extraWorkers(t, allowed), plugins.Underprovisioned)
		addSentence(p, "Go from %d to %s %s.", t.Elastic.Assigned, prose.Plural(allowed, "extra worker"), cause)
	} else if obstacle != "" && len(p.Targets) == 0 {
		p.Reason, p.Expect = plugins.NoRoom, plugins.Effect{}
	}
	if obstacle != "" {
		addSentence(p, "It needs %s, but %s.", prose.Plural(wanted, "extra worker"), obstacle)
	}
}

// allowedWorkers returns as many of those wanted as the guard would pass. If that is fewer, a clause says why.
func allowedWorkers(t *instrumentation.Topology, c Cluster, wanted int) (allowed int, obstacle string) {
	allowed = wanted
	limit := func(most int, why string) {
		if most < allowed {
			allowed, obstacle = most, why
		}
	}
	assigned, base := t.Elastic.Assigned, t.BaseWorkers()
	limit(assigned+c.FreeSlots, "the cluster has no more free slots")
	limit(t.Limits.Workers.Clamp(Unbounded)-base, fmt.Sprintf("limits.workers.max is %d", t.Limits.Workers.Max))
	limit(cmp.Or(t.MaxWorkers, Unbounded)-base, "the engine limits a topology's workers")
	for _, bar := range t.Bars {
		limit(int(bar.Bound(extraWorkers(t, allowed))), "that was tried: "+strings.TrimSuffix(bar.Text, "."))
	}
	if why := t.UnsafeCrossing([]instrumentation.Target{extraWorkers(t, wanted)}); why != "" {
		limit(assigned, why)
	}
	return allowed, obstacle
}

func (s *extraWorkerSizer) remove(t *instrumentation.Topology, now time.Time, p *plugins.Proposal, needed int) {
	if needed >= t.Elastic.Assigned || slices.ContainsFunc(p.Targets, Restarts) || mayNeedMore(t, now) {
		s.tooManySince = time.Time{}
		return
	}
	if s.tooManySince.IsZero() {
		s.tooManySince, s.most = now, needed
	}
	s.most = max(s.most, needed)
	if now.Sub(s.tooManySince) < min(removalDelay, t.Limits.ShrinkDelay) {
		return
	}
	if s.most >= t.Elastic.Assigned {
		// Those have gone, and the wait for the rest begins.
		s.tooManySince, s.most = now, needed
		return
	}
	addTarget(p, extraWorkers(t, s.most), plugins.Overprovisioned)
	addSentence(p, "Go from %d to %s, as it has not needed more of late.",
		t.Elastic.Assigned, prose.Plural(s.most, "extra worker"))
}

// mayNeedMore is true while input waits, whatever the cause, and while workers are on their way.
func mayNeedMore(t *instrumentation.Topology, now time.Time) bool {
	sample, fault := health.Take(t, now)
	isPending := len(t.Outcomes) > 0 && t.Outcomes[len(t.Outcomes)-1].Result == instrumentation.Pending
	return fault != "" || sample.Behind || isPending && t.ExtraWorkersUp() < t.Elastic.Assigned
}

func extraWorkers(t *instrumentation.Topology, count int) instrumentation.Target {
	return instrumentation.Target{
		Knob: instrumentation.ExtraWorkers,
		From: float64(t.Elastic.Assigned),
		To:   float64(count),
	}
}

// addTarget drops a policy's words on why nothing changes, as they would no longer be true.
func addTarget(p *plugins.Proposal, target instrumentation.Target, reason plugins.Reason) {
	if len(p.Targets) == 0 {
		p.Text, p.Chain = "", nil
	}
	p.Targets, p.Reason = append(p.Targets, target), reason
}

func addSentence(p *plugins.Proposal, format string, args ...any) {
	p.Text = strings.TrimSpace(p.Text + " " + fmt.Sprintf(format, args...))
}
