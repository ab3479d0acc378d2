package control

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Topology is all that the core knows of one topology, as of the latest snapshot.
type Topology struct {
	// Topology is what the engine said, with what the sidecar adds for the policies.
	*instrumentation.Topology
	*Memory
	Record *state.Record

	// Entry and Policies count only if it is Managed. Tenant may be nil.
	Managed  bool
	Entry    config.Topology
	Policies Assignment
	Tenant   *config.Tenant

	// Proposal is its policy's answer, and Delegated are those of the policies under "also".
	Proposal  plugins.Proposal
	Delegated []plugins.Proposal
	shadowed  []plugins.Proposal

	cluster *cluster
	// engineRestart is the cost of a restart before the entry is laid over it.
	engineRestart instrumentation.RestartCost
	// hadReadings is set if the policies were shown any, and awaited is how many of them have yet to answer.
	hadReadings, decided bool
	awaited              int
	// staged are the changes of live knobs that wait for a write.
	staged []instrumentation.Target
}

// Memory is what is remembered of a deployment between cycles, and is not worth storing.
type Memory struct {
	// Decision and Also are the latest decisions, and Details what its policy gave with them.
	Decision *Decision
	Also     []DelegatedDecision
	Details  json.RawMessage
	Shadows  []Shadow
	// ResponseBound is the latency that the owner of its priorities expects.
	ResponseBound instrumentation.Maybe[time.Duration]
	Trend         health.Trend
	// CrashLoop describes, in a clause, the crash loop that it is in.
	CrashLoop   string
	ClassRecord ClassRecord
	Profile     *Profile

	// The next four are by the policy's name.

	// refusals are why its latest targets were not carried out.
	refusals map[string]instrumentation.Refusal
	// announced is its last decision that differed from the one before.
	announced map[string]*Decision
	// delegatedWindows are the shrink windows of the policies under "also". After a restart they begin anew.
	delegatedWindows map[string]state.ShrinkWindow
	// leaseRenewed is when it last answered with sound readings before it.
	leaseRenewed map[string]time.Time

	crowding crowding
	// resumableWindow is the shrink window from before this sidecar started.
	resumableWindow state.ShrinkWindow
	// coresEach is what one executor of each component counts for against a quota.
	coresEach map[string]float64
	// lastDesired is what the engine was last told to maintain.
	lastDesired engine.Holding

	// found is when this sidecar first saw it, and watchedSince when its unbroken run of snapshots began.
	found, watchedSince time.Time
	// disturbed is when it was last seen not running, and rebalancing when the engine last said that it was.
	disturbed, rebalancing time.Time
	// displaced is when it lost its place, or zero while it has one.
	displaced time.Time
	// historySent is when its policies last got the entry's history.
	historySent time.Time
}

// DelegatedDecision is the decision of a policy under "also".
type DelegatedDecision struct {
	Policy   string
	Knobs    []instrumentation.Knob
	Decision *Decision
}

func newMemory(now time.Time, stored *state.Deployment) *Memory {
	return &Memory{
		found: now, resumableWindow: stored.ShrinkWindow,
		refusals: map[string]instrumentation.Refusal{}, announced: map[string]*Decision{},
		delegatedWindows: map[string]state.ShrinkWindow{}, leaseRenewed: map[string]time.Time{},
	}
}

func (t *Topology) announce(e Event) {
	e.Topology = t.Name
	t.cluster.events = append(t.cluster.events, e)
}

func (t *Topology) isPaused() bool { return t.cluster.pauses.Covers(t.Name) }

func (t *Topology) situation() guard.Situation {
	c := t.cluster
	return guard.Situation{
		Now: c.now, Topology: t.Topology, Nodes: c.observation.Nodes, Engine: c.Engine, Cluster: c.activity,
		Entry: &t.Entry, Unmanaged: !t.Managed, WarmUp: c.config.WarmUp, CrashLoop: t.CrashLoop,
		Record: t.Record, Trend: &t.Trend, Paused: t.isPaused(), Local: c.isLocal(),
		Allowance: func() *guard.Allowance { return allowanceOf(t) },
	}
}

// Obstacles returns each rule that would stand in the way of some change by a policy.
func (t *Topology) Obstacles(now time.Time) (found []guard.Verdict) {
	if !t.Managed || t.Entry.Mode != config.Apply {
		const text = `Nothing is changed until an entry of the configuration gives it "mode: apply".`
		found = append(found, guard.Verdict{Reason: plugins.AdviseOnly, Text: text})
	}
	if t.cluster.journalErr != nil {
		found = append(found, t.cluster.journalFailure())
	}
	if !t.Managed {
		return found
	}
	situation := t.situation()
	situation.Now = now
	return append(found, guard.Obstacles(situation)...)
}

func (t *Topology) attachment() engine.Attachment {
	if attachments := t.cluster.observation.Attachments; attachments != nil {
		return attachments.Attachment(t.ID)
	}
	return engine.Attachment{
		Obstacle: "on this engine, a running topology keeps the settings that it was submitted with",
	}
}

// desired returns the targets to maintain, with those that wait for a write and a move that is under way.
func (t *Topology) desired() []instrumentation.Target {
	desired := t.Record.Deployment.Desired
	if len(t.staged) > 0 {
		desired = targets.Merge(desired, t.staged)
	}
	if a := t.Record.Pending(); a != nil && slices.ContainsFunc(a.Targets, targets.Stands) {
		return targets.Replace(desired, a.Targets)
	}
	return desired
}

func (t *Topology) sizes() state.Sizes {
	sizes := state.Sizes{Executors: make(map[string]int, len(t.Components)), Workers: t.BaseWorkers()}
	for i := range t.Components {
		if c := &t.Components[i]; c.Role != instrumentation.System && !c.IsSpread() {
			sizes.Executors[c.Name] = len(c.Executors)
		}
	}
	return sizes
}

// targetsFor returns the targets that lead from the present sizes to others.
func (t *Topology) targetsFor(sizes state.Sizes) []instrumentation.Target {
	var list []instrumentation.Target
	for i := range t.Components {
		name := t.Components[i].Name
		if size := sizes.Executors[name]; size > 0 {
			target := instrumentation.Target{Knob: instrumentation.Executors, Subject: name, To: float64(size)}
			list = append(list, target)
		}
	}
	if sizes.Workers > 0 {
		list = append(list, instrumentation.Target{Knob: instrumentation.Workers, To: float64(sizes.Workers)})
	}
	return t.fromCurrent(list)
}

// fromCurrent gives targets the present values as their From, and leaves out those that would change nothing.
func (t *Topology) fromCurrent(wanted []instrumentation.Target) (list []instrumentation.Target) {
	for _, target := range wanted {
		var exists bool
		target.From, exists = t.Current(target)
		if exists && target.From != target.To && slices.Contains(t.Knobs, target.Knob) {
			list = append(list, target)
		}
	}
	return list
}

// Restoration returns the way back to the last good size of an earlier deployment.
func (t *Topology) Restoration() []instrumentation.Target {
	if t.Phase != instrumentation.Running && t.Phase != instrumentation.WarmingUp {
		return nil
	}
	return t.targetsFor(t.Record.Deployment.Restorable)
}

func (t *Topology) closeShrinkWindows() {
	t.Record.Deployment.ShrinkWindow = state.ShrinkWindow{}
	clear(t.delegatedWindows)
}

// interrupt is for a gap in the snapshots. Nobody saw the load meanwhile, so the time does not count towards shrinking.
func (t *Topology) interrupt() {
	t.closeShrinkWindows()
	t.watchedSince = time.Time{}
	t.Trend.Crashes.Interrupt()
	t.Trend.Interrupt()
}
