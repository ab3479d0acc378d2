package sidecar

import (
	"context"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// attach gives a running topology the probe, or takes it away.
func (s *Sidecar) attach(ctx context.Context, by caller, request api.Attach) (api.Scaled, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	}
	target := switched(engine.Probe, !request.Detach)
	v := s.reviewAttachment(t, target, request.Force, now)
	return offerForce(s.conclude(ctx, t, byHand(target).forced(request.Force), v, now, request.DryRun), by), nil
}

func (s *Sidecar) attachmentOf(t *subject) engine.Attachment {
	if attacher, ok := s.engine.(engine.Attacher); ok {
		return attacher.Attachment(t.ID)
	}
	return engine.Attachment{Obstacle: "on this engine, a running topology keeps the settings that it was submitted with"}
}

func (s *Sidecar) reviewAttachment(t *subject, target in.Target, force bool, now time.Time) guard.Verdict {
	present := s.attachmentOf(t)
	// The way back must not wait for workers that do not start.
	rescue := target.To == 0 && present.Attached && t.awaitsProbe() && t.pending().Targets[0].To == 1
	_, possible := s.engine.(engine.Attacher)
	switch {
	case t.Phase == in.Unreadable:
		return s.wrongPhase(t)
	case t.pending() != nil && !rescue && !force:
		return stillPending
	case present.Attached && target.To == 1:
		return guard.Verdict{Reason: plugins.Steady, Text: "It has the probe already."}
	case possible && !present.Attached && target.To == 0:
		return guard.Verdict{Reason: plugins.Steady, Text: "It has no probe."}
	case present.Obstacle != "":
		return guard.Verdict{Reason: plugins.NotPossible, Text: "It cannot be done: " + present.Obstacle + "."}
	case t.Phase == in.Inactive || t.Phase == in.Restarting && !rescue && !force:
		return s.wrongPhase(t)
	// Mode advise will do, as for an approval: nobody should have to let a policy act in order to get readings.
	case !t.managed:
		return guard.Verdict{Reason: plugins.AdviseOnly, Text: "No entry of the configuration matches it, so it is only watched. Give it one, and reload."}
	case !rescue && !force && slices.ContainsFunc(s.look.subjects, (*subject).awaitsProbe):
		return guard.Verdict{Reason: plugins.RestartsAtOnce, Text: "It waits its turn: the probe is changed in one topology at a time."}
	}
	return guard.ReviewAttachment(commandSituation(s, t, now), target, force)
}

func (t *subject) awaitsProbe() bool {
	a := t.pending()
	return a != nil && slices.ContainsFunc(a.Targets, targets.OfProbe)
}

// settleAttachment waits for every executor to start anew, which may be long after the engine has stored the settings.
func (s *Sidecar) settleAttachment(t *subject, a *journal.Action, overdue time.Duration) {
	now, attaching := s.look.now, a.Targets[0].To == 1
	stored := s.attachmentOf(t).Attached == attaching
	youngest, allNew := now.Sub(a.At), true
	for _, c := range t.Components {
		for _, e := range c.Executors {
			uptime, reports := e.Uptime.Get()
			youngest, allNew = min(youngest, uptime), allNew && reports && uptime < now.Sub(a.At)
		}
	}
	steady := t.Phase == in.Running || t.Phase == in.Inactive
	switch {
	case steady && stored && allNew:
		t.resized(now.Add(-youngest))
		finish(t.log, a, in.Done, "observed", fmt.Sprintf("Its workers have restarted %s the probe.", map[bool]string{true: "with", false: "without"}[attaching]))
	case t.Unscheduled && t.WorkerHeapMB > 0:
		t.fail(a, now, costlyRetryDelay, string(plugins.Unscheduled), "The scheduler found no place for it afresh. Make room in the cluster.")
	case steady && !stored && min(overdue, now.Sub(t.rebalancing)) > assignPatience:
		t.refund(a)
		t.fail(a, now, 0, "not_carried_out", "The engine did not store the new settings.")
	// An engine gives up waiting for probes on hosts without a sidecar at about reportPatience.
	case overdue > reportPatience+assignPatience:
		text := fmt.Sprintf("Not all executors restarted and reported within %s.", reportPatience)
		if attaching {
			text += ` If its workers do not start, use "weir detach".`
		}
		t.fail(a, now, costlyRetryDelay, "no_report", text)
	}
}
