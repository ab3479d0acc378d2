// Package auto is the policy that takes a goal and meets it at the least cost. It has three parts:
//
//   - The demand: the load and the backlog now (demand, loadEstimator), and to come (package cycles, seed).
//   - The capacity: what a tuple costs at each size (learner, curve), how busy a stage may be (headroom), how far
//     it may grow (bounder), and what the machines carry (machines).
//   - The plan: sizes for a day, with a price on each restart (planner, pricer). The decider carries out its first
//     step, unless a cheaper knob or a remedy will do.
package auto

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/auto/internal/schedule"
	"github.com/weir-sidecar/weir/policies/internal/dataflow"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// The reasons that only this policy gives.
const (
	reasonRiseAhead    plugins.Reason = "rise_ahead"
	reasonLatencyFloor plugins.Reason = "latency_floor"
	reasonCrowded      plugins.Reason = "crowded"
)

const (
	// A call makes at most routinePlans that could wait, and maxPlans in all, so that it answers in time
	// for any number of topologies.
	routinePlans, maxPlans = 40, 200
	// forgetAfter is how long what was learned of a name outlives its topology.
	forgetAfter = 30 * day

	day, week = 24 * time.Hour, 7 * 24 * time.Hour
)

// New returns the policy.
func New() plugins.Policy { return &policy{learned: map[string]*learned{}} }

type policy struct {
	// learned is by name, and jobs by ID.
	learned map[string]*learned
	jobs    map[string]*job
	solver  schedule.Solver
	plans   int
	export  export
}

// job is what is kept of one deployment. It is soon learned again, so it is not handed on.
type job struct {
	*learned
	observer dataflow.Observer
	live     sizing.LiveSizer
	load     loadEstimator
	seed     seed
	costs    costState
	cpu      cpuState
	wait     waitModel
	latency  health.UsualLatency
	plan     plan
	// Each is zero while its condition does not hold.
	overloadedSince, tooLargeSince, faultSince, failingSince time.Time
	failedAt                                                 time.Time
	backoff                                                  backoff
	seen                                                     time.Time
	// cappedUntil ends its cap for a neighbour's sake. neighbourCappedAt is when one was last capped for its sake.
	cappedUntil, neighbourCappedAt time.Time
}

func (*policy) Describe() plugins.Description {
	return plugins.Description{
		Name: "auto", Version: "1",
		Summary: "Meets the goal at the least cost, by a forecast and a price on each restart.",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors, instrumentation.Workers, instrumentation.Restart, instrumentation.Width,
			instrumentation.ExtraWorkers, instrumentation.Keys, instrumentation.Cap,
		},
	}
}

func (p *policy) Propose(_ context.Context, snapshot instrumentation.Snapshot) ([]plugins.Proposal, error) {
	now, cluster := snapshot.TakenAt, sizing.NewCluster(snapshot.Nodes)
	jobs := make(map[string]*job, len(snapshot.Topologies))
	proposals := make([]plugins.Proposal, len(snapshot.Topologies))
	deciders := make([]*decider, len(proposals))
	p.plans = 0
	for i := range snapshot.Topologies {
		t := new(snapshot.Topologies[i])
		j := cmp.Or(p.jobs[t.ID], &job{})
		jobs[t.ID], j.learned = j, p.learnedFor(t, now)
		j.seed.offer(t.History)
		j.countUsage(t, now)
		if t.Class.Delay > 0 {
			t.Goal.Latency = append(slices.Clip(t.Goal.Latency),
				instrumentation.LatencyBound{Quantile: t.Class.Share, Bound: t.Class.Delay})
		}
		deciders[i], proposals[i] = j.assess(t, snapshot.Nodes, cluster, now)
		if deciders[i] != nil {
			proposals[i] = deciders[i].decide(p)
		}
		j.live.Complete(t, cluster, now, &proposals[i])
		j.liftCaps(t, now, &proposals[i])
		proposals[i].Text = strings.TrimSpace(proposals[i].Text + " " + j.seed.mismatch)
		proposals[i].Details = j.plan.details
		p.export.stale, j.changed = p.export.stale || j.changed, false
	}
	shareCores(snapshot.Nodes, deciders, proposals)
	p.jobs = jobs
	if now.Sub(p.export.at).Abs() >= cycles.Step {
		p.export.at, p.export.stale = now, true
		maps.DeleteFunc(p.learned, func(_ string, l *learned) bool { return now.Sub(l.Seen) > forgetAfter })
	}
	return proposals, nil
}

// learnedFor keeps the load's history through a change of code, and forgets what the stages carried.
// A fingerprint does not cover the bodies of methods, so any submit counts as such a change.
func (p *policy) learnedFor(t *instrumentation.Topology, now time.Time) *learned {
	l := p.learned[t.Name]
	if l == nil {
		l = &learned{Fingerprint: t.Fingerprint}
		p.learned[t.Name] = l
	}
	l.Seen, l.Deployment = now, cmp.Or(l.Deployment, t.ID)
	if t.Phase == instrumentation.Running && (t.ID != l.Deployment || t.Fingerprint != l.Fingerprint) ||
		l.Curves == nil {
		l.Deployment = t.ID
		l.Fingerprint = t.Fingerprint
		l.Curves = map[string]*curve{}
	}
	return l
}

// mayPlan counts a plan against the call's allowance.
func (p *policy) mayPlan(urgent bool) bool {
	if p.plans >= maxPlans || !urgent && p.plans >= routinePlans {
		return false
	}
	p.plans++
	return true
}

// lasted returns for how long a condition has held, or a negative time if it does not. It keeps since up to date.
func lasted(since *time.Time, holds bool, now time.Time) time.Duration {
	if !holds {
		*since = time.Time{}
		return -1
	}
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since)
}
