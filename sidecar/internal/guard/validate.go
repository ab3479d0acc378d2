package guard

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// maxStanding bounds what a policy can have the sidecar maintain for one topology.
	maxStanding = 1024
	// maxLiveValue is beyond any rate that can be meant.
	maxLiveValue = 1e12
	// maxCoreShare leaves the rest of a core to heartbeats.
	maxCoreShare = 0.9
)

// knobChecks are the rules of single knobs that the table of knobs cannot express. Most knobs need none.
var knobChecks = map[instrumentation.Knob]func(*review, instrumentation.Target) Verdict{
	instrumentation.Executors: checkComponent,
	instrumentation.Setting:   checkSetting,
	instrumentation.Restart:   checkRestart,
	instrumentation.Placement: checkNode,
	instrumentation.Priority:  checkGrant,
}

// validate refuses a request that is malformed, or that was computed from values which have changed since.
func validate(r *review, v Verdict) Verdict {
	rate, latency := r.Expect.Throughput.Or(0), r.Expect.Latency.Or(0)
	switch {
	case !slices.Contains([]plugins.Kind{plugins.Corrective, plugins.Anticipatory, plugins.Trial}, r.Kind):
		return Refuse(plugins.InvalidProposal, "%.40q is not a kind of proposal.", r.Kind)
	case rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) || latency < 0:
		return Refuse(plugins.InvalidProposal, "The expected effect is impossible: %v/s, within %s.", rate, latency)
	case hasTooManyStanding(r):
		return Refuse(plugins.InvalidProposal, "A topology may have %d standing targets.", maxStanding)
	}
	for i, t := range r.Targets {
		if _, twice := targets.Find(r.Targets[:i], t); twice {
			return Refuse(plugins.InvalidProposal, "There are two targets for %.200s.", t.Label())
		}
		if refusal := validateTarget(r, t); refusal.Refused() {
			return refusal
		}
	}
	return v
}

func hasTooManyStanding(r *review) bool {
	asked, standing := targets.Only(r.Targets, targets.Stands), r.Topology.Standing
	total := len(asked) + len(standing)
	return len(asked) > 0 && total > maxStanding &&
		(total > 2*maxStanding || len(targets.Merge(standing, asked)) > maxStanding)
}

func validateTarget(r *review, t instrumentation.Target) Verdict {
	spec := t.Knob.Spec()
	current, exists := r.Topology.Current(t)
	offered := slices.Contains(r.Topology.Knobs, t.Knob)
	if spec.OperatorOnly {
		offered = r.By == state.Operator
	}
	mixed := slices.ContainsFunc(r.Targets, func(other instrumentation.Target) bool { return other.Knob != t.Knob })
	switch {
	case r.By == state.Policy && !slices.Contains(r.Knobs, t.Knob):
		return Refuse(plugins.InvalidProposal, "The policy did not declare the knob %.40q.", t.Knob)
	case !targets.Withdraws(t) && (!exists || !offered):
		return Refuse(plugins.InvalidProposal, "The topology has no such knob as %.200s.", t.Label())
	case spec.Exclusive && mixed && r.disruption != instrumentation.RestartsNothing:
		return Refuse(plugins.InvalidProposal, "The knob %s goes with no other target that restarts anything.", t.Knob)
	case !isPossibleValue(t) && spec.Lifetime == instrumentation.Once:
		return Refuse(plugins.InvalidProposal, "%v is not a number of %.200s.", t.To, t.Label())
	case !isPossibleValue(t):
		return Refuse(plugins.InvalidProposal, "%v is no value for the %.200s.", t.To, t.Label())
	case t.From != current && spec.IsSize && spec.Lifetime == instrumentation.Once:
		return Refuse(plugins.Outdated, "It counts on %v %.200s, and there are %v.", t.From, t.Label(), current)
	case t.From != current:
		return Refuse(plugins.Outdated, "It counts on a %.200s of %v, and that is %v.", t.Label(), t.From, current)
	}
	if check := knobChecks[t.Knob]; check != nil && !targets.Withdraws(t) {
		return check(r, t)
	}
	return Verdict{}
}

// isPossibleValue is false of a value that is refused rather than clamped, such as NaN. checkSetting covers settings.
func isPossibleValue(t instrumentation.Target) bool {
	spec, highest := t.Knob.Spec(), float64(instrumentation.MaxSize)
	if spec.Lifetime == instrumentation.Leased {
		highest = maxLiveValue
	}
	return spec.Subject == instrumentation.OfSetting ||
		t.To >= 0 && t.To <= highest && (!spec.Whole || t.To == math.Trunc(t.To))
}

func checkComponent(r *review, t instrumentation.Target) Verdict {
	switch c := r.Topology.Component(t.Subject); {
	case c.Role == instrumentation.System:
		return Refuse(plugins.InvalidProposal, "%s is the engine's own, and is never resized.", t.Subject)
	case c.Unmeasurable != "" && r.By == state.Policy && r.Kind != plugins.Trial:
		return Refuse(plugins.Unmeasurable, "%s is left alone: %s.", t.Subject, c.Unmeasurable)
	}
	return Verdict{}
}

func checkSetting(r *review, t instrumentation.Target) Verdict {
	switch s := r.Topology.Setting(t.Subject); {
	case r.By == state.Policy && r.Kind != plugins.Trial:
		return Refuse(plugins.InvalidProposal, "A setting is only changed in a trial.")
	case !s.Takes(t.To):
		const text = "%v is no value for %s, which goes from %v to %v."
		return Refuse(plugins.InvalidProposal, text, t.To, s.Key, s.Min, s.Max)
	}
	return Verdict{}
}

func checkRestart(r *review, t instrumentation.Target) Verdict {
	if len(r.Targets) > 1 || t.To != 1 {
		return Refuse(plugins.InvalidProposal, "A worker's restart goes from 0 to 1, and with no other target.")
	}
	return Verdict{}
}

// maxNodeName is that of a host in DNS.
const maxNodeName = 255

func checkNode(_ *review, t instrumentation.Target) Verdict {
	if t.To != 1 || t.Node == "" || len(t.Node) > maxNodeName {
		return Refuse(plugins.InvalidProposal, "A placement goes to 1, and names a node.")
	}
	return Verdict{}
}

func checkGrant(r *review, t instrumentation.Target) Verdict {
	switch g := t.Grant; {
	case g.Core.Or(0) < 0 || len(t.Node) > maxNodeName:
		return Refuse(plugins.InvalidProposal, "%v on core %d is not a %.200s.", t.To, g.Core.Or(0), t.Label())
	case g.Cost <= 0 || g.Period <= 0 || g.Period > 10_000*time.Hour || g.Share() > maxCoreShare:
		const text = "A priority comes with a cost of at most %.0f%% of its period, not %s of %s."
		return Refuse(plugins.InvalidProposal, text, 100*maxCoreShare, g.Cost, g.Period)
	case r.Topology.Limits.Priority == 0:
		return Refuse(plugins.NotGranted, "The configuration grants it no real-time priority (limits.priority).")
	}
	return Verdict{}
}
