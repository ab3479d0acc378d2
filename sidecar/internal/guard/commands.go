package guard

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// OnlyWatched is the verdict on a command for a topology that has no entry.
var OnlyWatched = Refuse(
	plugins.AdviseOnly,
	"No entry of the configuration matches it, so it is only watched. Give it one, and reload.",
)

// admitCommand refuses an operator's change that the engine would not take now.
// It asks for no readings, so that a person can always repair a topology.
func admitCommand(r *review, v Verdict) Verdict {
	if r.By != state.Operator {
		return v
	}
	phase, pending := r.Topology.Phase, r.Record.Pending()
	touchesWorkers := r.disruption != instrumentation.RestartsNothing
	switch {
	case phase == instrumentation.Unreadable:
		return r.WrongPhase()
	case r.Unmanaged && !r.Reset:
		return OnlyWatched
	case phase == instrumentation.Inactive && touchesWorkers:
		return r.WrongPhase()
	case pending != nil && targets.Redeploy(pending.Targets):
		return Refuse(plugins.Reason(instrumentation.Restarting), "It is being submitted again.")
	case r.Replaces && r.drainLeft() > 0:
		const text = "The engine drains it for another %s, and until then takes no other change."
		return Refuse(plugins.Reason(instrumentation.Restarting), text, r.drainLeft().Round(time.Second))
	case !r.Replaces && pending != nil && (touchesWorkers || phase != instrumentation.Restarting):
		return Refuse(plugins.Settling, "The effect of the last action has not been seen yet.")
	case !r.Replaces && phase == instrumentation.Restarting:
		return r.WrongPhase()
	case len(v.Targets) == 0:
		return Refuse(plugins.Steady, "It is so already.")
	}
	return v
}

func (s *Situation) drainLeft() time.Duration {
	if a := s.Record.InEngine(); a != nil {
		return a.At.Add(a.Drain).Sub(s.Now)
	}
	return 0
}

// StartupLeft returns how long the workers of the pending action may still be starting. After that it counts as stuck.
func (s *Situation) StartupLeft() time.Duration {
	if a := s.Record.InEngine(); a == nil || !targets.StartWorkers(a.Targets) || s.Topology.Unscheduled ||
		s.Topology.Phase == instrumentation.CrashLoop {
		return 0
	}
	return max(0, s.drainLeft()+s.Engine.Timeouts.WorkerStart)
}

func stillStarting(r *review) string {
	if left := r.StartupLeft(); left > 0 {
		return fmt.Sprintf("The last change has another %s to come up.", left.Round(time.Second))
	}
	return ""
}

// requireModeApply must be the last rule, as its refusal says that all others have passed.
func requireModeApply(r *review, v Verdict) Verdict {
	if r.By != state.Operator || r.InAnyMode || r.Entry.Mode == config.Apply {
		return v
	}
	return Refuse(plugins.AdviseOnly, "The guard would pass it, but its mode is advise, in which Weir changes nothing.")
}

// WrongPhase is the verdict on a change that the topology's phase does not allow. Its reason is that phase.
func (s *Situation) WrongPhase() Verdict {
	return Verdict{Reason: plugins.Reason(s.Topology.Phase), Text: s.describePhase()}
}

func (s *Situation) describePhase() string {
	switch t := s.Topology; {
	case t.Phase == instrumentation.Inactive:
		return "The topology is deactivated, and is left as it is."
	case t.Phase == instrumentation.Restarting && t.Unscheduled:
		return "The scheduler has found no place for some of its executors."
	case t.Phase == instrumentation.Restarting:
		return "The topology is restarting; waiting for every executor to report."
	case t.Phase == instrumentation.CrashLoop:
		return "The topology is in a crash loop: " + s.CrashLoop + "."
	case t.Phase == instrumentation.WarmingUp:
		return fmt.Sprintf("Waiting for readings that start %s after the executors did (warm_up).", s.WarmUp)
	default:
		return "The topology cannot be read: " + strings.Join(t.Notes, " ")
	}
}
