package sidecar

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// After the drain, an engine has so long to show the new sizes, and their executors to report.
	assignPatience = 30 * time.Second
	reportPatience = 5 * time.Minute
	// The wait after a failure doubles with each. One that cost a restart starts higher.
	retryDelay, costlyRetryDelay, longestRetryDelay = time.Minute, 10 * time.Minute, 6 * time.Hour
)

// settle ends the pending action once its effect is seen, or clearly will not be.
// It makes no difference whether this process sent it.
func (s *Sidecar) settle(t *subject) {
	a, now, stored := t.pending(), s.look.now, &t.record.Deployment
	if a == nil {
		return
	}
	// Time in which nobody could look does not count against it.
	overdue := min(now.Sub(a.At)-a.Drain, now.Sub(t.watchedSince))
	if loop := t.trend.Crashes.Loop(now); loop != "" && !slices.ContainsFunc(a.Targets, targets.OfActivity) {
		t.fail(a, now, 0, string(in.CrashLoop), "It did not come up: "+loop+".")
		stored.Sizes = journal.Sizes{}
		return
	}
	if worker, ofOneWorker := targets.OneWorker(a.Targets); ofOneWorker {
		t.settleRestart(a, worker, now, overdue)
		return
	} else if slices.ContainsFunc(a.Targets, targets.OfActivity) {
		t.settleSwitch(a, now, overdue)
		return
	} else if t.awaitsProbe() {
		s.settleAttachment(t, a, overdue)
		return
	}
	missed, inForce := t.firstMiss(a.Targets)
	youngest, allReport := health.Youngest(t.Topology)
	steady := t.Phase == in.Running || t.Phase == in.Inactive
	untouched := allReport && youngest > now.Sub(a.At)
	switch {
	case steady && inForce && allReport:
		t.resized(now.Add(-youngest))
		pause := max(0, stored.Resized.Sub(a.At))
		a.Pause = in.Known(pause)
		finish(t.log, a, in.Done, "observed", fmt.Sprintf("All executors report, after a pause of %.1fs.", pause.Seconds()))
		switch {
		case slices.ContainsFunc(a.Targets, targets.OfPlacement):
			stored.Standing = targets.WithPlacement(stored.Standing, a.Targets)
			leaveUnjudged(a, "A move is not judged.")
		case a.By == guard.Operator:
			t.deferTo(a.Targets)
		default:
			stored.Owed = nil
		}
	case t.Unscheduled && t.WorkerHeapMB > 0 && a.By != guard.Revert:
		t.revert(a, now, "The scheduler found no place for it at that size.")
	case steady && !inForce && min(overdue, now.Sub(t.rebalancing)) > assignPatience:
		if untouched && !a.Accepted {
			t.refund(a)
			t.fail(a, now, 0, "not_received", "The engine never got it: "+missed+".")
			return
		}
		t.fail(a, now, costlyRetryDelay, "not_carried_out", "The engine did not carry it out: "+missed+".")
		t.acceptPart(a)
	case overdue > reportPatience:
		t.fail(a, now, costlyRetryDelay, "no_report", fmt.Sprintf("Not all executors reported within %s.", reportPatience))
		stored.Sizes = journal.Sizes{}
		if inForce {
			rollBackFailedStart(t, now)
		}
	}
}

// settleRestart goes by the uptime of the worker's executors. Nimbus repeats the last heartbeat
// of one that has ended, so it takes long to be sure that it never did.
func (t *subject) settleRestart(a *journal.Action, worker string, now time.Time, overdue time.Duration) {
	youngest, allReport := health.Youngest(t.Topology)
	survives := false
	for _, c := range t.Components {
		for _, e := range c.Executors {
			survives = survives || e.Worker == worker && e.Uptime.Or(0) > now.Sub(a.At)
		}
	}
	switch {
	case allReport && !survives && t.Phase != in.Restarting:
		// The sizes are left for adopt to compare, as someone may have changed them meanwhile.
		sizes, started := t.record.Deployment.Sizes, now.Add(-min(youngest, now.Sub(a.At)))
		t.resized(started)
		t.record.Deployment.Sizes, a.Pause = sizes, in.Known(started.Sub(a.At))
		finish(t.log, a, in.Done, "observed", fmt.Sprintf("The worker is back, after %.1fs.", started.Sub(a.At).Seconds()))
	case overdue <= reportPatience:
	case survives:
		t.fail(a, now, costlyRetryDelay, "not_carried_out", "The worker did not end.")
	default:
		t.fail(a, now, costlyRetryDelay, "no_report", fmt.Sprintf("Not all executors reported within %s.", reportPatience))
	}
}

func (t *subject) firstMiss(list []in.Target) (description string, inForce bool) {
	for _, target := range list {
		switch present, _ := targets.Present(t.Topology, target); {
		case present == target.To:
		case targets.OfPlacement(target):
			return fmt.Sprintf("%s is not on %s", target.Subject, target.Node), false
		case targets.OfActivity(target):
			return fmt.Sprintf("the topology is %s", t.Phase), false
		case target.Knob == in.Setting:
			return fmt.Sprintf("%s is %v, not %v", target.Subject, present, target.To), false
		default:
			return fmt.Sprintf("there are %v %s, not %v", present, targets.Label(target), target.To), false
		}
	}
	return "", true
}

func (t *subject) fail(a *journal.Action, now time.Time, firstDelay time.Duration, reason, text string) {
	stored := &t.record.Deployment
	if stored.Failures > 0 {
		firstDelay = max(firstDelay, retryDelay/2)
	}
	stored.RetryAt = now.Add(min(firstDelay<<min(stored.Failures, 16), longestRetryDelay))
	stored.Failures++
	finish(t.log, a, in.Failed, reason, text)
}

func finish(log *slog.Logger, a *journal.Action, result in.Result, reason, text string) {
	a.Result, a.Outcome, a.OutcomeText = result, reason, shorten(text)
	if result == in.Done {
		log.Info("done. "+text, "event", "action", "reason", reason, "action", a.Number)
	} else {
		log.Warn("not done. "+text, "event", "action", "reason", reason, "action", a.Number)
	}
}
