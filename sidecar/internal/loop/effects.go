package loop

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

const (
	approvalTimeout        = 5 * time.Second
	leadershipCheckTimeout = 2 * time.Second
)

// withPauses returns the core, told of the latest pauses.
func (l *Loop) withPauses() *control.Core {
	l.core.SetPauses(l.process.Pauses())
	return l.core
}

// carryOut does what the core asks for and reports each result, until the core asks for nothing more.
func (l *Loop) carryOut(ctx context.Context, ready control.Ready) *control.Reply {
	for {
		l.process.Events.Publish(ready.Events...)
		// With a journal that could not be read, an empty desired state would take away what that holds.
		if ready.Desired != nil && !l.journal.Unusable() {
			l.enforcer.setOwn(ready.Desired)
		}
		switch {
		case ready.Approve != nil:
			err := approve(ctx, l.process.Approve, ready.Approve)
			ready = l.withPauses().Approved(err)
		case ready.Persist != nil:
			err := l.persist(*ready.Persist)
			ready = l.withPauses().Persisted(err)
		case ready.Apply != nil:
			err := l.apply(ctx, ready.Apply)
			ready = l.withPauses().Applied(err)
		default:
			return ready.Reply
		}
	}
}

func approve(ctx context.Context, ask func(context.Context, api.Intent) error, intent *control.Intent) error {
	ctx, cancel := context.WithTimeout(ctx, approvalTimeout)
	defer cancel()
	t := intent.Topology
	asked := api.Intent{
		Topology:   t.Name,
		TopologyID: t.ID,
		By:         string(intent.By),
		Decision:   *status.Decision(&intent.Decision),
	}
	if t.Tenant != nil {
		asked.Tenant = t.Tenant.Name
	}
	return ask(ctx, asked)
}

// persist stores the policies' latest state too, so that after a crash a policy knows of a trial that it began.
func (l *Loop) persist(records state.Records) error {
	library := l.Policies().Library
	library.CollectStates(l.policies)
	return l.journal.Save(
		journal.Contents{Records: records, PolicyStates: library.States(), ClockAhead: l.observer.clockAhead},
	)
}

// sender hands changes to the engine, unless a pause or a new leader has come first.
type sender struct {
	engine          engine.Engine
	pauses          func() state.Pauses
	checkLeadership func(context.Context) error
	// sending is held from the last check of the pauses until the engine has answered.
	// A pause waits for it, so nothing that holds it may wait for the journal.
	sending sync.Mutex
}

func (s *sender) send(ctx context.Context, send *control.Send) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	change, err := s.checkedChange(ctx, send)
	if err != nil {
		return err
	}
	return s.engine.Apply(ctx, change)
}

// beginDrain returns no drain, and no error, for a change that is to be sent at once.
func (s *sender) beginDrain(ctx context.Context, send *control.Send) (engine.Drain, error) {
	drainer, canDrain := s.engine.(engine.Drainer)
	if !canDrain || !send.MayEndEarly {
		return nil, nil
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	change, err := s.checkedChange(ctx, send)
	if err != nil {
		return nil, err
	}
	return drainer.Drain(ctx, change)
}

// checkedChange returns the change for the engine, with the check for its last moment.
func (s *sender) checkedChange(ctx context.Context, send *control.Send) (engine.Change, error) {
	change := send.Change
	if ctx.Err() != nil {
		const text = "Nothing is changed, as this sidecar is stopping."
		return change, control.Withheld{Reason: plugins.NotLeader, Text: text}
	}
	change.Confirm = func(ctx context.Context) error { return s.confirm(ctx, send) }
	return change, s.checkPauses(send)
}

func (s *sender) checkPauses(send *control.Send) error {
	if !send.IgnoresPause && s.pauses().Covers(send.Name) {
		return control.Withheld{Reason: plugins.Paused, Text: "Weir has just been paused."}
	}
	return nil
}

// confirm runs just before the engine's write. A leader that is deposed between the two can still write.
func (s *sender) confirm(ctx context.Context, send *control.Send) error {
	if s.checkLeadership == nil {
		return s.checkPauses(send)
	}
	ctx, cancel := context.WithTimeout(ctx, leadershipCheckTimeout)
	defer cancel()
	// An answer may have waited while this process was stopped, so a late one does not count.
	began := time.Now()
	err := s.checkLeadership(ctx)
	if err == nil && time.Since(began) <= leadershipCheckTimeout {
		return s.checkPauses(send)
	}
	const text = "Nothing is changed, as this sidecar is not sure that it leads: %v."
	return control.Withheld{Reason: plugins.NotLeader, Text: fmt.Sprintf(text, cmp.Or(err, context.DeadlineExceeded))}
}

// wait returns once no change is being sent.
func (s *sender) wait() {
	s.sending.Lock()
	defer s.sending.Unlock()
}
