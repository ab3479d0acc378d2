package sidecar

import (
	"context"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// showEarly is how long the status waits for a slow policy, before it shows the others' decisions.
const showEarly = 200 * time.Millisecond

// historyEvery is how soon a policy that has just come gets an entry's history, which is too long for every call.
const historyEvery = 10 * time.Minute

// mostShown bounds the targets that are kept only to be shown.
const mostShown = 32

// question is one call to a policy, about all of its topologies.
type question struct {
	view in.Snapshot
	// about is in the order of the view's topologies, and decides are those for which the answer counts.
	about   []matter
	decides []*subject
}

type matter struct {
	// into is where the topology's proposal goes.
	into     *plugins.Proposal
	ofTenant bool
}

type response struct {
	from      *roster.Runner
	proposals []plugins.Proposal
	err       error
}

// consult asks all policies at once, and decides. In real time no policy waits for another.
func (s *Sidecar) consult(ctx context.Context) {
	open := s.questions()
	for r, q := range open {
		switch {
		case s.asked[r]:
			q.holdAll(plugins.PolicySlow, "Policy "+r.Name+" has yet to answer an earlier call.")
			s.decideAll(ctx, q.complete())
			delete(open, r)
		case len(open) == 1 && !s.realTime:
			// A new goroutine would have to grow its stack for gRPC in every cycle.
			q.take(ask(ctx, r, q.view))
			delete(open, r)
		default:
			s.asked[r] = true
			s.calls.Go(func() {
				select {
				case s.answers <- ask(ctx, r, q.view):
				case <-s.ended:
				}
			})
		}
	}
	s.await(ctx, open)
	// On virtual time all are decided here, since their order must not be left to chance.
	s.decideAll(ctx, s.look.subjects)
}

func ask(ctx context.Context, r *roster.Runner, view in.Snapshot) (a response) {
	a.from = r
	a.proposals, a.err = r.Propose(ctx, view)
	return a
}

// patienceFor returns how long a cycle waits for a policy, so that the next is not late.
func patienceFor(interval time.Duration) time.Duration { return interval * 4 / 5 }

func (s *Sidecar) await(ctx context.Context, open map[*roster.Runner]*question) {
	var early, late <-chan time.Time
	if s.realTime {
		early, late = time.After(showEarly), time.After(patienceFor(s.config.Interval))
	}
	for len(open) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-early:
			s.publishLook()
		case <-late:
			for r, q := range open {
				q.holdAll(plugins.PolicySlow, "Policy "+r.Name+" did not answer within four fifths of the interval.")
			}
			return
		case a := <-s.answers:
			delete(s.asked, a.from)
			if q := open[a.from]; q != nil {
				delete(open, a.from)
				if q.take(a); s.realTime {
					s.decideAll(ctx, q.complete())
				}
			}
		}
	}
}

func (s *Sidecar) questions() map[*roster.Runner]*question {
	open := map[*roster.Runner]*question{}
	add := func(t *subject, seat *roster.Seat, knobs []in.Knob, into *plugins.Proposal) *question {
		q := open[seat.Runner]
		if q == nil {
			q = &question{view: in.Snapshot{TakenAt: s.look.now, Nodes: s.look.nodes, Local: s.scope == plugins.NodeScope}}
			open[seat.Runner] = q
		}
		view := t.forPolicy()
		view.Options, view.Knobs, view.Refusal = seat.Complete, knobs, t.refusals[seat.Name]
		if t.historySent.Equal(s.look.now) {
			view.History = t.entry.Past
		}
		q.view.Topologies, q.about = append(q.view.Topologies, view), append(q.about, matter{into, t.tenant != nil})
		return q
	}
	for _, t := range s.look.subjects {
		if t.hadReadings = t.Phase == in.Running; !t.managed {
			continue
		}
		if s.look.now.Sub(t.historySent).Abs() >= historyEvery {
			t.historySent = s.look.now
		}
		t.delegated, t.shadowed = make([]plugins.Proposal, len(t.cast.Also)), make([]plugins.Proposal, len(t.cast.Shadows))
		for _, v := range t.voices() {
			switch {
			case t.cast.Err != nil:
				*v.proposal = plugins.Hold(t.ID, plugins.PolicyFailed, "The policy that was chosen for it cannot be used: %v.", t.cast.Err)
			case !s.asks(v.Runner) && s.scope == plugins.NodeScope:
				*v.proposal = plugins.Hold(t.ID, plugins.NotLeader, "Policy %s decides on the leader.", v.Name)
			case !s.asks(v.Runner):
				*v.proposal = plugins.Hold(t.ID, plugins.DecidedOnHosts, "Policy %s decides on each host.", v.Name)
			default:
				q := add(t, v.Seat, s.knobsOf(t, v.Seat), v.proposal)
				q.decides, t.awaited = append(q.decides, t), t.awaited+1
			}
		}
		for i := range t.cast.Shadows {
			add(t, &t.cast.Shadows[i], s.knobsOf(t, &t.cast.Seat), &t.shadowed[i])
		}
	}
	return open
}

// complete returns the topologies for which this was the last answer to wait for.
func (q *question) complete() []*subject {
	return slices.DeleteFunc(q.decides, func(t *subject) bool {
		t.awaited--
		return t.awaited > 0
	})
}

func (q *question) holdAll(reason plugins.Reason, text string) {
	for i, t := range q.view.Topologies {
		*q.about[i].into = plugins.Proposal{Topology: t.ID, Reason: reason, Text: text}
	}
}

func (q *question) take(a response) {
	if a.err != nil {
		q.holdAll(plugins.PolicyFailed, "Nothing is changed: "+a.err.Error()+".")
		for _, m := range q.about {
			// The error may be about anyone's topology.
			if m.ofTenant {
				m.into.Text = "Nothing is changed: policy " + a.from.Name + " failed. The operator's list of policies says why."
			}
		}
		return
	}
	q.holdAll(plugins.NoProposal, "Policy "+a.from.Name+" proposed nothing.")
	place := make(map[string]*plugins.Proposal, len(q.about))
	for _, m := range q.about {
		place[m.into.Topology] = m.into
	}
	for _, p := range a.proposals {
		if into := place[p.Topology]; into != nil {
			p.Reason, p.Text, p.Outlook = plugins.Reason(shorten(string(p.Reason))), shorten(p.Text), shorten(p.Outlook)
			*into = p
		}
	}
}

// compareShadows sets each shadow's proposal beside the policy's, both before the guard.
func (t *subject) compareShadows(now time.Time) {
	before := t.shadows
	t.shadows = make([]api.Shadow, len(t.cast.Shadows))
	for i, seat := range t.cast.Shadows {
		shadow := &t.shadows[i]
		if was := slices.IndexFunc(before, func(s api.Shadow) bool { return s.Policy == seat.Name }); was >= 0 {
			*shadow = before[was]
		}
		shadow.Policy, shadow.Agrees = seat.Name, in.Maybe[bool]{}
		if shadow.Decision = (api.Decision{At: now, Reason: string(t.Phase), Targets: []api.Target{}}); !t.hadReadings {
			continue
		}
		p := t.shadowed[i]
		// A shadow passes no guard, and JSON has no NaN.
		shown := targets.Only(p.Targets[:min(len(p.Targets), max(len(t.Components)+1, mostShown))], func(t in.Target) bool { return math.Abs(t.To)+math.Abs(t.From) < math.Inf(1) })
		shadow.Reason, shadow.Text, shadow.Targets = string(p.Reason), p.Text, describeTargets(shown)
		if unanswered := []plugins.Reason{plugins.PolicyFailed, plugins.PolicySlow}; slices.Contains(unanswered, p.Reason) || slices.Contains(unanswered, t.proposal.Reason) {
			continue
		}
		agrees := targets.Same(p.Targets, t.proposal.Targets)
		if shadow.Agrees, shadow.Compared = in.Known(agrees), shadow.Compared+1; !agrees {
			shadow.Disagreed++
		}
	}
}
