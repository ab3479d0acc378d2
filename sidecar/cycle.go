package sidecar

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
)

// The reasons that the loop itself gives, besides the names of the phases.
const (
	reasonPolicyFailed plugins.Reason = "policy_failed"
	reasonApplyFailed  plugins.Reason = "apply_failed"
	reasonNoProposal   plugins.Reason = "no_proposal"
)

// subject is one topology on its way through a cycle.
type subject struct {
	*in.Topology
	*deployment
	history *history
	entry   config.Topology
	managed bool

	proposal plugins.Proposal
	decision *api.Decision
}

func (s *Sidecar) cycle(ctx context.Context) error {
	snapshot, err := s.engine.Observe(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.engineFailed(err)
		}
		return err
	}
	subjects := s.follow(snapshot)
	s.consult(ctx, snapshot, subjects)
	if err := ctx.Err(); err != nil {
		return err
	}
	topologies := make(map[string]api.Topology, len(subjects))
	for _, t := range subjects {
		if t.managed {
			s.decide(ctx, snapshot, t)
		}
		topologies[t.Name] = t.describe()
	}
	s.publish(api.Status{TakenAt: in.Known(snapshot.TakenAt), Topologies: topologies})
	return nil
}

// engineFailed keeps the last readings on show, marked by the error and their age.
func (s *Sidecar) engineFailed(err error) {
	// Nobody saw the load meanwhile, so the time does not count towards shrinking.
	for _, d := range s.deployments {
		d.wishes = guard.Wishes{}
	}
	status := s.Status()
	status.EngineError = err.Error()
	s.publish(status)
}

// publish logs only what changed: a quiet cycle logs nothing.
func (s *Sidecar) publish(status api.Status) {
	status.Warnings = []string{}
	if warner, ok := s.engine.(engine.Warner); ok {
		status.Warnings = append(status.Warnings, warner.Warnings()...)
	}
	before := s.status.Swap(&status)
	for _, warning := range status.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			s.log.Warn(warning)
		}
	}
	switch status.EngineError {
	case before.EngineError:
	case "":
		s.log.Info("the cluster answers again")
	default:
		s.log.Error("cannot read the cluster; will keep trying", "cause", status.EngineError)
	}
}

// follow matches the snapshot with what is remembered, and forgets what is gone.
func (s *Sidecar) follow(snapshot in.Snapshot) []*subject {
	now := snapshot.TakenAt
	subjects := make([]*subject, len(snapshot.Topologies))
	deployments := make(map[string]*deployment, len(subjects))
	for i := range snapshot.Topologies {
		t := &subject{Topology: &snapshot.Topologies[i]}
		if t.deployment = s.deployments[t.ID]; t.deployment == nil {
			t.deployment = &deployment{log: s.log.With("topology", t.Name)}
			t.log.Info("found", "id", t.ID)
		}
		if t.history = s.histories[t.Name]; t.history == nil {
			t.history = &history{}
		}
		t.history.seen = now
		subjects[i], deployments[t.ID], s.histories[t.Name] = t, t.deployment, t.history

		t.entry, t.managed = s.config.For(t.Name)
		t.settle(now)
		t.findPhase(now, s.config)
		t.addIntent(now, s.policies.options[t.entry.Match])
	}
	for id, d := range s.deployments {
		if deployments[id] == nil {
			d.gone()
		}
	}
	s.deployments = deployments
	maps.DeleteFunc(s.histories, func(_ string, h *history) bool { return now.Sub(h.seen) > budgetPeriod })
	return subjects
}

// consult asks each policy about all of its topologies at once.
func (s *Sidecar) consult(ctx context.Context, snapshot in.Snapshot, subjects []*subject) {
	byPolicy := map[string][]*subject{}
	for _, t := range subjects {
		if t.managed {
			byPolicy[t.entry.Policy] = append(byPolicy[t.entry.Policy], t)
		}
	}
	var calls conc.WaitGroup
	defer calls.Wait()
	for name, group := range byPolicy {
		calls.Go(func() {
			view := in.Snapshot{TakenAt: snapshot.TakenAt, Nodes: snapshot.Nodes}
			byID := make(map[string]*subject, len(group))
			for _, t := range group {
				view.Topologies, byID[t.ID] = append(view.Topologies, t.forPolicy()), t
			}
			proposals, err := s.policies.running[name].propose(ctx, view)
			for _, t := range group {
				t.proposal = plugins.Hold(t.ID, reasonNoProposal, "Policy %s proposed nothing.", name)
				if err != nil {
					t.proposal = plugins.Hold(t.ID, reasonPolicyFailed, "Nothing is changed: %v.", err)
				}
			}
			for _, p := range proposals {
				if t := byID[p.Topology]; t != nil {
					t.proposal = p
				}
			}
		})
	}
}

func (s *Sidecar) decide(ctx context.Context, snapshot in.Snapshot, t *subject) {
	now := snapshot.TakenAt
	if t.Phase != in.Running {
		t.proposal = plugins.Hold(t.ID, plugins.Reason(t.Phase), "%s", t.explainPhase(s.config))
	}
	verdict, wishes := guard.Review(guard.Case{
		Now: now, Topology: t.Topology, Nodes: snapshot.Nodes, Targets: t.proposal.Targets,
		PolicyKnobs: s.policies.running[t.entry.Policy].knobs, AllowLossyRestart: t.entry.AllowLossyRestart,
	}, t.wishes)
	t.wishes = wishes

	t.decision = &api.Decision{At: now, Reason: string(t.proposal.Reason), Text: t.proposal.Text, Targets: describeTargets(verdict.Targets)}
	switch {
	case verdict.Reason != "":
		t.overrule(verdict.Reason, verdict.Text)
	case len(verdict.Targets) == 0:
	case now.Before(t.retryAt):
		t.overrule(reasonApplyFailed, fmt.Sprintf("The last attempt failed, and the next is in %s: %s", t.retryAt.Sub(now).Round(time.Second), t.lastFailure))
	default:
		t.decision.Text = strings.TrimSpace(t.decision.Text + " " + verdict.Text)
		if !slices.Equal(verdict.Targets, t.proposal.Targets) && verdict.Text == "" {
			t.decision.Text += " The sizes are the largest asked for during limits.shrink_delay."
		}
		if t.entry.Mode == config.Apply {
			t.act(ctx, s.engine, verdict.Targets, now)
		}
	}
	t.logDecision()
}

// overrule puts the loop's reason for doing nothing before the policy's for acting.
func (t *subject) overrule(reason plugins.Reason, text string) {
	t.decision.Reason, t.decision.Targets = string(reason), []api.Target{}
	t.decision.Text = text + " The policy says: " + t.proposal.Text
}

func (t *subject) logDecision() {
	d := t.decision
	if last := t.logged; last == nil || last.Reason != d.Reason || !slices.Equal(last.Targets, d.Targets) {
		t.log.Info(d.Text, "reason", d.Reason, "mode", t.entry.Mode)
		t.logged = d
	}
}
