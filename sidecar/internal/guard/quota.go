package guard

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// coreTolerance keeps rounding from refusing an exact fit.
const coreTolerance = 1e-6

// Allowance is a tenant's quota, and how much of it all of its topologies use.
type Allowance struct {
	Tenant    string
	Quota     config.Quota
	Executors int
	Cores     float64
	// CoresEach is what one executor of each of this topology's components counts for.
	CoresEach map[string]float64
}

func (a *Allowance) describe() string {
	var parts []string
	if a.Quota.Executors > 0 {
		parts = append(parts, fmt.Sprintf("%d of its %d executors", a.Executors, a.Quota.Executors))
	}
	if a.Quota.Cores > 0 {
		parts = append(parts, fmt.Sprintf("%.1f of its %g cores", a.Cores, a.Quota.Cores))
	}
	return fmt.Sprintf("Tenant %s uses %s.", a.Tenant, strings.Join(parts, " and "))
}

// admits gives no credit for what shrinks in the same restart, since that may be reversed.
func (a *Allowance) admits(list []instrumentation.Target) bool {
	var executors, cores float64
	for _, t := range list {
		if addsExecutors(t) {
			executors, cores = executors+t.To-t.From, cores+(t.To-t.From)*a.CoresEach[t.Subject]
		}
	}
	return executors == 0 ||
		(a.Quota.Executors == 0 || a.Executors+int(executors) <= a.Quota.Executors) &&
			(a.Quota.Cores == 0 || a.Cores+cores <= a.Quota.Cores+coreTolerance)
}

// fitQuota spares an undo, for which the allowance has kept room.
func fitQuota(r *review, v Verdict) Verdict {
	a := r.Allowance()
	admits := func(list []instrumentation.Target) bool { return a.admits(r.Topology.Resizes(list...)) }
	if a == nil || r.By == state.Undo || r.By == state.Revert || admits(v.Targets) {
		return v
	}
	fitting, grows := cutGrowth(v.Targets, admits)
	if !grows {
		return Refuse(plugins.Quota, "The quota leaves no room to grow. %s", a.describe())
	}
	text := fmt.Sprintf("The quota allows only %s. %s", targets.Describe(fitting), a.describe())
	return Verdict{Targets: fitting, Text: sentences(v.Text, text)}
}

func addsExecutors(t instrumentation.Target) bool {
	return t.Knob.Spec().Resizes != nil && targets.Grows(t)
}

// cutGrowth cuts all growth by the least share that makes it admissible.
func cutGrowth(
	asked []instrumentation.Target,
	admits func([]instrumentation.Target) bool,
) (fitting []instrumentation.Target, grows bool) {
	const steps = 1 << 20
	cut := func(by int) []instrumentation.Target {
		list := slices.Clone(asked)
		for i, t := range list {
			if addsExecutors(t) {
				list[i].To = t.From + float64(int(t.To-t.From)*(steps-by)/steps)
			}
		}
		return targets.Only(list, func(t instrumentation.Target) bool { return t.To != t.From })
	}
	fitting = cut(sort.Search(steps, func(by int) bool { return admits(cut(by)) }))
	return fitting, slices.ContainsFunc(fitting, addsExecutors)
}
