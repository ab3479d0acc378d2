package sidecar

import (
	"context"
	"slices"
	"time"

	"github.com/sourcegraph/conc"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

// The reasons that the loop itself gives, besides the names of the phases.
const (
	reasonPolicyFailed  plugins.Reason = "policy_failed"
	reasonApplyFailed   plugins.Reason = "apply_failed"
	reasonNoProposal    plugins.Reason = "no_proposal"
	reasonJournalFailed plugins.Reason = "journal_failed"
	reasonUnscheduled   plugins.Reason = "unscheduled"
	reasonManual        plugins.Reason = "manual"
	reasonAdviseOnly    plugins.Reason = "advise_only"
	reasonAdopted       plugins.Reason = "adopted"
)

// look is the cluster as one cycle saw it. Commands work on the latest.
type look struct {
	// now is the snapshot's time, and began is when that was on this machine's clock.
	now, began time.Time
	nodes      []in.Node
	subjects   []*subject
	cluster    guard.Cluster
}

// subject is one topology on its way through a cycle.
type subject struct {
	*in.Topology
	*deployment
	record  *journal.Record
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
	s.follow(snapshot)
	s.consult(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	s.decideAll(ctx)
	s.journal.Prune(s.look.now)
	s.save()
	s.publishLook()
	return nil
}

// save reports whether the journal is on the disk. While it is not, nothing is changed.
func (s *Sidecar) save() bool {
	s.journalErr = s.journal.Save()
	return s.journalErr == nil
}

// engineFailed keeps the last readings on show, marked by the error and their age.
func (s *Sidecar) engineFailed(err error) {
	for _, t := range s.look.subjects {
		// Nobody saw the load meanwhile, so the time does not count towards shrinking.
		t.record.Deployment.Wishes, t.watchedSince = guard.Wishes{}, time.Time{}
		t.trend.Interrupt()
	}
	status := *s.status.Load()
	status.EngineError = err.Error()
	s.publish(status)
}

func (s *Sidecar) publishLook() {
	topologies := make(map[string]api.Topology, len(s.look.subjects))
	for _, t := range s.look.subjects {
		topologies[t.Name] = t.describe()
	}
	s.publish(api.Status{TakenAt: in.Known(s.look.now), Topologies: topologies})
}

// publish logs only what changed: a quiet cycle logs nothing.
func (s *Sidecar) publish(status api.Status) {
	status.Warnings, status.JournalError = []string{}, ""
	if warner, ok := s.engine.(engine.Warner); ok {
		status.Warnings = append(status.Warnings, warner.Warnings()...)
	}
	if s.journalErr != nil {
		status.JournalError = s.journalErr.Error()
	}
	s.publishing.Lock()
	status.Paused = describePauses(s.journal.Pauses())
	before := s.status.Swap(&status)
	s.publishing.Unlock()
	for _, warning := range status.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			s.log.Warn(warning)
		}
	}
	s.logChange(before.EngineError, status.EngineError, "cannot read the cluster; will keep trying", "the cluster answers again")
	s.logChange(before.JournalError, status.JournalError, "nothing will be changed", "the journal can be written again")
}

func (s *Sidecar) logChange(before, cause, failing, mended string) {
	switch cause {
	case before:
	case "":
		s.log.Info(mended)
	default:
		s.log.Error(failing, "cause", cause)
	}
}

// consult asks each policy about all of its topologies at once.
func (s *Sidecar) consult(ctx context.Context) {
	byPolicy := map[string][]*subject{}
	for _, t := range s.look.subjects {
		if t.managed {
			byPolicy[t.entry.Policy] = append(byPolicy[t.entry.Policy], t)
		}
	}
	var calls conc.WaitGroup
	defer calls.Wait()
	for name, group := range byPolicy {
		if len(byPolicy) == 1 {
			// A new goroutine would have to grow its stack for gRPC in every cycle.
			s.ask(ctx, name, group)
		} else {
			calls.Go(func() { s.ask(ctx, name, group) })
		}
	}
}

func (s *Sidecar) ask(ctx context.Context, name string, group []*subject) {
	view := in.Snapshot{TakenAt: s.look.now, Nodes: s.look.nodes}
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
}
