package sidecar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
)

const (
	budgetPeriod = 24 * time.Hour
	actionsKept  = 20
	// After the drain, an engine has so long to show the new sizes, and their executors to report.
	assignPatience = 30 * time.Second
	reportPatience = 5 * time.Minute
	retryDelay     = time.Minute
)

// history is what was done to the topologies of one name.
type history struct {
	seen     time.Time
	actions  []*action
	restarts []time.Time
}

func (h *history) restartsBefore(now time.Time) int {
	h.restarts = slices.DeleteFunc(h.restarts, func(at time.Time) bool { return now.Sub(at) >= budgetPeriod })
	return len(h.restarts)
}

// action is a decision that was sent to the engine.
type action struct {
	in.Outcome
	decision api.Decision
	drain    time.Duration
}

func (t *subject) act(ctx context.Context, e engine.Engine, targets []in.Target, now time.Time) {
	a := &action{
		Outcome:  in.Outcome{At: now, Targets: targets, Result: in.Pending, Reason: "accepted", Text: "The engine accepted it."},
		decision: *t.decision, drain: t.Restart.Drain,
	}
	err := e.Apply(ctx, engine.Change{Topology: t.ID, Targets: targets, Drain: a.drain})
	if errors.Is(err, engine.ErrGone) || errors.Is(err, engine.ErrOutdated) {
		t.overrule(guard.Outdated, fmt.Sprintf("Nothing was changed: %v.", err))
		return
	}
	t.pending, t.logged = a, nil
	t.history.actions = append(t.history.actions[max(0, len(t.history.actions)-actionsKept+1):], a)
	switch {
	case errors.Is(err, engine.ErrOutcomeUnknown):
		// Sending it again could restart the topology twice. Looking settles it.
		a.Reason, a.Text = "outcome_unknown", fmt.Sprintf("Watching for the effect: %v.", err)
	case err != nil:
		t.fail(now, "refused", fmt.Sprintf("The engine refused it: %v.", err))
		t.overrule(reasonApplyFailed, a.Text)
		return
	}
	t.history.restarts = append(t.history.restarts, now)
}

// settle ends the pending action once its effect is seen, or clearly will not be.
func (t *subject) settle(now time.Time) {
	a := t.pending
	if a == nil {
		return
	}
	overdue := now.Sub(a.At) - a.drain
	missed, inForce := t.firstMiss(a.Targets)
	youngest, allReport := t.youngestExecutor()
	steady := t.Phase == in.Running || t.Phase == in.Inactive
	switch {
	case steady && inForce && allReport:
		pause := max(0, now.Add(-youngest).Sub(a.At))
		a.Pause = in.Known(pause)
		t.finish(in.Done, "observed", fmt.Sprintf("All executors report, after a pause of %.1fs.", pause.Seconds()))
	case steady && !inForce && overdue > assignPatience:
		t.fail(now, "not_carried_out", "The engine did not carry it out: "+missed+".")
	case overdue > reportPatience:
		t.fail(now, "no_report", fmt.Sprintf("Not all executors reported within %s.", reportPatience))
	}
}

func (t *subject) firstMiss(targets []in.Target) (description string, inForce bool) {
	for _, target := range targets {
		if present, _ := guard.Present(t.Topology, target); float64(present) != target.To {
			return fmt.Sprintf("there are %d %s, not %v", present, guard.Label(target), target.To), false
		}
	}
	return "", true
}

func (t *subject) youngestExecutor() (youngest time.Duration, allReport bool) {
	for _, c := range t.Components {
		for _, e := range c.Executors {
			uptime, reports := e.Uptime.Get()
			if !reports {
				return 0, false
			}
			if !allReport || uptime < youngest {
				youngest, allReport = uptime, true
			}
		}
	}
	return youngest, allReport
}

func (d *deployment) fail(now time.Time, reason, text string) {
	d.retryAt, d.lastFailure = now.Add(retryDelay), text
	d.finish(in.Failed, reason, text)
}

func (d *deployment) finish(result in.Result, reason, text string) {
	a := d.pending
	d.pending = nil
	a.Result, a.Reason, a.Text = result, reason, text
	if result == in.Done {
		d.log.Info("resized. "+text, "reason", reason)
	} else {
		d.log.Warn("not resized. "+text, "reason", reason)
	}
}
