package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	actionsShown     = 20
	approvalPatience = 5 * time.Second
	confirmPatience  = 2 * time.Second
	// leastRevertDrain lets workers start that have only just been assigned. Storm's supervisor exits if it
	// loses one that it is still fetching, and cannot kill one that has yet to write its pid, which then keeps the port.
	leastRevertDrain = 30 * time.Second
	// crashLoopDrain is short, as workers that keep crashing finish nothing.
	crashLoopDrain = 5 * time.Second
	// longestText bounds what a policy can put into the journal.
	longestText = 2000
)

func lastAction(r *journal.Record) *journal.Action {
	if len(r.Actions) == 0 {
		return nil
	}
	return r.Actions[len(r.Actions)-1]
}

func (t *subject) latestActions() []*journal.Action {
	return t.record.Actions[max(0, len(t.record.Actions)-actionsShown):]
}

// pending returns the action whose effect has not been seen yet.
func (t *subject) pending() *journal.Action {
	if a := lastAction(t.record); a != nil && a.Result == in.Pending {
		return a
	}
	return nil
}

// act carries out what the guard passed. It returns that verdict, or why nothing was done after all.
func (s *Sidecar) act(ctx context.Context, t *subject, c change, v guard.Verdict, now time.Time) guard.Verdict {
	if refusal := s.approve(ctx, t, c, v, now); refusal.Reason != "" {
		return refusal
	}
	// Journal first: after a crash we must know that a restart may be under way.
	a, withdraw := s.intend(t, c, v, now)
	if c.Kind == plugins.Trial {
		noteTrial(&t.record.Deployment, a)
		// Its policy must know of it after a crash.
		s.library.Learn(s.lineup.Load())
	}
	if !s.save() {
		withdraw()
		return s.journalFailure()
	}
	err := s.send(ctx, t, a, c.Passes(plugins.Paused))
	// Before the next topology's turn, which may take a while.
	defer s.save()
	switch held, isWithheld := errors.AsType[withheld](err); {
	case isWithheld:
		withdraw()
		return guard.Verdict(held)
	case err == nil:
		a.Accepted, a.Outcome, a.OutcomeText = true, "accepted", "The engine accepted it."
	case errors.Is(err, engine.ErrOutcomeUnknown):
		// Sending it again could restart the topology twice. Looking settles it.
		a.Outcome, a.OutcomeText = "outcome_unknown", fmt.Sprintf("Watching for the effect: %v.", err)
	case errors.Is(err, engine.ErrGone) || errors.Is(err, engine.ErrOutdated):
		withdraw()
		return guard.Verdict{Reason: plugins.Outdated, Text: fmt.Sprintf("Nothing was changed: %v.", err)}
	default:
		t.refund(a)
		t.fail(a, now, retryDelay, "refused", fmt.Sprintf("The engine refused it: %v.", err))
		return guard.Verdict{Reason: plugins.ApplyFailed, Text: a.OutcomeText}
	}
	t.log.Info("Sent: "+targets.Describe(a.Targets)+".", "event", "action", "reason", a.Outcome, "action", a.Number)
	s.metrics.Count(actionsFamily, t.Name, string(a.By))
	s.look.count(t)
	t.Phase = in.Restarting
	clear(t.logged)
	return v
}

// send checks the pauses a last time. A pause waits for it, and so it must not wait for the journal.
func (s *Sidecar) send(ctx context.Context, t *subject, a *journal.Action, passesPause bool) error {
	s.acting.Lock()
	defer s.acting.Unlock()
	paused := func() bool { return !passesPause && s.pauses().Covers(t.Name) }
	if paused() {
		return justPaused
	}
	return s.engine.Apply(ctx, engine.Change{Topology: t.ID, Targets: a.Targets, Drain: a.Drain, Confirm: s.lastWord(paused)})
}

// withheld is why a change was not sent after all.
type withheld guard.Verdict

func (w withheld) Error() string { return w.Text }

var justPaused = withheld{Reason: plugins.Paused, Text: "Weir has just been paused."}

// lastWord stands in for the fencing that engines lack. What is left is the time from its
// end until the change is written.
func (s *Sidecar) lastWord(paused func() bool) func(context.Context) error {
	if s.term == nil {
		return nil
	}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, confirmPatience)
		defer cancel()
		// An answer may have waited while this process was stopped, so a late one does not count.
		began := time.Now()
		err := s.peers.pauses.Share(ctx, s.term.session)
		if err == nil {
			err = s.term.session.Confirm(ctx)
		}
		switch {
		case err == nil && paused():
			return justPaused
		case err == nil && time.Since(began) <= confirmPatience:
			return nil
		}
		return withheld{Reason: plugins.NotLeader, Text: fmt.Sprintf("Nothing is changed, as this sidecar is not sure that it leads: %v.", cmp.Or(err, context.DeadlineExceeded))}
	}
}

func (s *Sidecar) approve(ctx context.Context, t *subject, c change, v guard.Verdict, now time.Time) (refusal guard.Verdict) {
	if s.options.Approve == nil {
		return refusal
	}
	ctx, cancel := context.WithTimeout(ctx, approvalPatience)
	defer cancel()
	intent := api.Intent{Topology: t.Name, TopologyID: t.ID, By: string(c.By), Decision: *c.decision(v, now)}
	if t.tenant != nil {
		intent.Tenant = t.tenant.Name
	}
	if err := s.options.Approve(ctx, intent); err != nil {
		refusal = guard.Verdict{Reason: plugins.NotApproved, Text: shorten(fmt.Sprintf("It was not approved: %v.", err))}
	}
	return refusal
}

func (s *Sidecar) journalFailure() guard.Verdict {
	return guard.Verdict{Reason: plugins.JournalFailed, Text: fmt.Sprintf("Nothing is changed: %v.", s.journalErr)}
}

func (c change) action(t *subject, v guard.Verdict, now time.Time) *journal.Action {
	return &journal.Action{
		Deployment: t.ID, At: now, By: c.By, Policy: c.policy, Kind: c.Kind, Targets: v.Targets,
		Reason: plugins.Reason(shorten(string(c.reason))), Text: shorten(c.decision(v, now).Text),
		ExpectedThroughput: c.Expect.Throughput, ExpectedLatency: c.Expect.Latency,
		Result: in.Pending, Outcome: "intended", OutcomeText: "It may have been sent; watching for the effect.",
	}
}

// intend notes an action and charges its budget. withdraw takes both back.
func (s *Sidecar) intend(t *subject, c change, v guard.Verdict, now time.Time) (_ *journal.Action, withdraw func()) {
	a := c.action(t, v, now)
	if sample, known := t.trend.Last(); known {
		a.Before = &sample
	}
	a.Drain, a.Chain = t.Restart.Drain, describeChain(c.chain)
	if _, ofOneWorker := targets.OneWorker(a.Targets); ofOneWorker || t.Unscheduled || slices.ContainsFunc(a.Targets, targets.OfActivity) {
		a.Drain = 0
	} else if t.Phase == in.CrashLoop {
		a.Drain = min(a.Drain, crashLoopDrain)
	} else if c.reason == plugins.Unscheduled {
		a.Drain = max(a.Drain, leastRevertDrain)
	}
	a.Drain = max(a.Drain, c.minDrain)
	if budget := t.budgetOf(a); budget != nil {
		*budget = append(*budget, now)
	}
	judged := t.awaitingVerdict()
	t.supersede()
	s.journal.Add(t.record, a)
	return a, func() {
		if judged != nil {
			judged.Verdict, judged.VerdictText = "", ""
		}
		t.refund(a)
		t.record.Actions = t.record.Actions[:len(t.record.Actions)-1]
	}
}

func shorten(text string) string { return clip(text, longestText) }

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

func (t *subject) budgetOf(a *journal.Action) *[]time.Time {
	switch {
	case a.By == guard.Revert || slices.ContainsFunc(a.Targets, targets.OfActivity):
		return nil
	case a.Kind == plugins.Trial:
		return &t.record.Trials
	default:
		return &t.record.Restarts
	}
}

func (t *subject) refund(a *journal.Action) {
	if budget := t.budgetOf(a); budget != nil {
		if i := slices.IndexFunc(*budget, a.At.Equal); i >= 0 {
			*budget = slices.Delete(*budget, i, i+1)
		}
	}
}
