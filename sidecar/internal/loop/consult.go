package loop

import (
	"context"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
)

// showEarly returns how long the status waits for a slow policy, before it shows the others' decisions.
// Showing them takes a write and a status of its own, which a large cluster should not pay for in every cycle.
func showEarly(interval time.Duration) time.Duration { return interval / 10 }

// PolicyTimeout returns how long a cycle waits for a policy, so that the next is not late.
func PolicyTimeout(interval time.Duration) time.Duration { return interval * 4 / 5 }

// consulter asks policies, each in a goroutine of its own.
type consulter struct {
	// asked are those whose answers have yet to come, perhaps from an earlier cycle.
	asked   map[*policyset.Runner]bool
	answers chan answer
	calls   conc.WaitGroup
	ended   <-chan struct{}
}

type answer struct {
	from *policyset.Runner
	control.Answer
}

func newConsulter(ended <-chan struct{}) *consulter {
	return &consulter{asked: map[*policyset.Runner]bool{}, answers: make(chan answer), ended: ended}
}

func ask(ctx context.Context, r *policyset.Runner, q control.Query) answer {
	proposals, err := r.Propose(ctx, q.Snapshot)
	return answer{r, control.Answer{Program: q.Program, Proposals: proposals, Err: err}}
}

func (c *consulter) begin(ctx context.Context, r *policyset.Runner, q control.Query) {
	c.asked[r] = true
	c.calls.Go(func() {
		select {
		case c.answers <- ask(ctx, r, q):
		case <-c.ended:
		}
	})
}

func (c *consulter) forget(a answer) { delete(c.asked, a.from) }

// consult asks all policies at once, and has the core decide on their answers.
func (l *Loop) consult(ctx context.Context) {
	queries, onVirtualTime := l.core.Consult(), l.driven || l.process.Stepped
	var answers []control.Answer
	open := map[*policyset.Runner]bool{}
	for _, q := range queries {
		switch r := l.policies.Runner(q.Program); {
		case l.consulter.asked[r]:
			answers = append(answers, control.Answer{Program: q.Program, Err: control.ErrStillAsked})
		case onVirtualTime && len(queries) == 1:
			// A new goroutine would have to grow its stack for gRPC in every cycle.
			answers = append(answers, ask(ctx, r, q).Answer)
		default:
			l.consulter.begin(ctx, r, q)
			open[r] = true
		}
	}
	if !onVirtualTime {
		l.decide(ctx, answers...)
		l.decideAsAnswered(ctx, open)
		return
	}
	// All are decided together, since their order must not be left to chance.
	for range open {
		a := <-l.consulter.answers
		l.consulter.forget(a)
		answers = append(answers, a.Answer)
	}
	l.decide(ctx, answers...)
}

// decideAsAnswered lets no policy wait for another.
func (l *Loop) decideAsAnswered(ctx context.Context, open map[*policyset.Runner]bool) {
	interval := l.policies.Config.Interval
	early, late := time.After(showEarly(interval)), time.After(PolicyTimeout(interval))
	for len(open) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-early:
			l.carryOut(ctx, l.core.Checkpoint())
			l.publishTopologies()
		case <-late:
			var missing []control.Answer
			for r := range open {
				missing = append(missing, control.Answer{Program: r.Program, Err: control.ErrLate})
			}
			l.decide(ctx, missing...)
			return
		case a := <-l.consulter.answers:
			l.consulter.forget(a)
			if open[a.from] {
				delete(open, a.from)
				l.decide(ctx, a.Answer)
			}
		}
	}
}

func (l *Loop) decide(ctx context.Context, answers ...control.Answer) {
	if ctx.Err() == nil {
		l.carryOut(ctx, l.withPauses().Answered(answers...))
	}
}
