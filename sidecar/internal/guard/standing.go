package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// mostStanding bounds what a policy can have held for one topology.
	mostStanding = 1024
	// mostOfACore leaves the rest to heartbeats.
	mostOfACore    = 0.9
	longestRemarks = 1000
)

// ReviewLive judges standing targets that restart nothing. Only a pause holds them back.
func ReviewLive(s Situation, request Request) Verdict {
	r := review{Situation: s, Request: request}
	if refusal := r.validateStanding(); refusal.Reason != "" {
		return refusal
	} else if text := r.paused(); text != "" {
		return Verdict{Reason: plugins.Paused, Text: text}
	}
	var v Verdict
	var refusal plugins.Reason
	for _, t := range r.Targets {
		b := bounded{Target: t}
		switch ceiling := float64(r.Topology.Limits.Priority); {
		case targets.Lapses(t):
			b = r.boundLive(t)
		case t.Knob != in.Priority || t.To <= ceiling:
		case ceiling == 0:
			return refuse(plugins.NotGranted, "The configuration grants it no real-time priority (limits.priority).")
		default:
			b.To, b.remark = ceiling, fmt.Sprintf("Priorities are held to %v by limits.priority.", ceiling)
		}
		if b.remark != "" && len(v.Text) < longestRemarks && !strings.Contains(v.Text, b.remark) {
			v.Text = sentences(v.Text, b.remark)
		}
		if targets.Lapses(t) && b.To == b.From {
			refusal = cmp.Or(refusal, b.reason)
		} else {
			v.Targets = append(v.Targets, b.Target)
		}
	}
	if len(v.Targets) == 0 {
		v.Reason = refusal
	}
	return v
}

// reviewMove judges a placement that restarts workers. It is all or nothing, and changes no size.
func (r *review) reviewMove() Verdict {
	if refusal := r.validateStanding(); refusal.Reason != "" {
		return refusal
	} else if slices.ContainsFunc(r.Targets, func(t in.Target) bool { return !targets.OfPlacement(t) }) {
		return refuse(plugins.InvalidProposal, "A placement goes with no other restart.")
	}
	whole := targets.Only(targets.Merge(r.Topology.Standing, r.Targets), targets.OfPlacement)
	hosts := map[string]bool{}
	for _, t := range whole {
		i := slices.IndexFunc(r.Nodes, func(n in.Node) bool { return n.ID == t.Node })
		switch hosts[t.Node] = true; {
		case r.Topology.Executor(t.Subject) == nil || i < 0:
			return refuse(plugins.Outdated, "It counts on the executor %.200s and the host %.200s, and one is not there.", t.Subject, t.Node)
		case r.Nodes[i].FreeSlots == 0 && !slices.ContainsFunc(r.Topology.Workers, func(w in.Worker) bool { return w.Node == t.Node }):
			return refuse(plugins.NoRoom, "%s has no free slot.", t.Node)
		}
	}
	if most := r.Entry.Limits.Workers.Max; most > 0 && len(hosts) > most {
		return refuse(plugins.AtLimit, "It takes %d workers, and limits.workers allows %d.", len(hosts), most)
	}
	resize := []in.Target{{Knob: in.Workers, From: float64(len(r.Topology.Workers)), To: float64(len(hosts))}}
	for _, rule := range []survival{heaps, crossings} {
		if risk := rule.risk(r.Topology, resize); risk != "" {
			return refuse(rule.reason, "The move could crash its workers: %s.", risk)
		}
	}
	// A move is never undone, so it is spared what keeps room for that.
	r.grows = true
	if refusal := r.hold(); refusal.Reason != "" {
		return refusal
	}
	return Verdict{Targets: whole}
}

func (r *review) validateStanding() Verdict {
	if len(r.Targets)+len(r.Topology.Standing) > 2*mostStanding || len(targets.Merge(r.Topology.Standing, r.Targets)) > mostStanding {
		return refuse(plugins.InvalidProposal, "A topology may have %d standing targets.", mostStanding)
	}
	for i, t := range r.Targets {
		component, _, named := in.SplitExecutorName(t.Subject)
		_, twice := targets.Find(r.Targets[:i], t)
		stands, _ := targets.Find(r.Topology.Standing, t)
		switch label, g := targets.Label(t), t.Grant; {
		case !slices.Contains(r.Knobs, t.Knob):
			return refuse(plugins.InvalidProposal, "The policy did not declare the knob %.40q.", t.Knob)
		case twice:
			return refuse(plugins.InvalidProposal, "There are two targets for %.200s.", label)
		case t.Knob != in.Placement && t.From != stands.To:
			return refuse(plugins.Outdated, "It counts on a %.200s of %v, and that is %v.", label, t.From, stands.To)
		case t.To == 0:
		case targets.Lapses(t):
			if refusal := r.validateLive(t); refusal.Reason != "" {
				return refusal
			}
		case !slices.Contains(r.Topology.Knobs, t.Knob) || !named || r.Topology.Component(component) == nil || len(t.Node) > 255:
			return refuse(plugins.InvalidProposal, "The topology has no such knob as %.200s.", label)
		case t.Knob == in.Placement && (t.To != 1 || t.Node == ""):
			return refuse(plugins.InvalidProposal, "A placement goes to 1, and names a node.")
		case t.Knob != in.Priority:
		case t.To != math.Trunc(t.To) || t.To < 0 || t.To > absurd || g.Core.Or(0) < 0:
			return refuse(plugins.InvalidProposal, "%v on core %d is not a %s.", t.To, g.Core.Or(0), label)
		case g.Cost <= 0 || g.Period <= 0 || g.Period > 10_000*time.Hour || g.Share() > mostOfACore:
			return refuse(plugins.InvalidProposal, "A priority comes with a cost of at most %.0f%% of its period, not %s of %s.", 100*mostOfACore, g.Cost, g.Period)
		}
	}
	return Verdict{}
}
