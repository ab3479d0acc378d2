package loop

import (
	"context"
	"time"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// pauseCheckInterval is how soon a pause opens the spouts of a topology that is being drained.
const pauseCheckInterval = 50 * time.Millisecond

// apply sends a change, or begins the drain before it. The loop goes on while that lasts.
func (l *Loop) apply(ctx context.Context, send *control.Send) error {
	drain, err := l.sender.beginDrain(ctx, send)
	switch {
	case err != nil:
		return err
	case drain == nil:
		return l.sender.send(ctx, send)
	}
	l.drains.Go(func() { l.sendAfterDrain(ctx, send, drain) })
	return control.ErrDraining
}

func (l *Loop) sendAfterDrain(ctx context.Context, send *control.Send, drain engine.Drain) {
	sent := false
	defer func() { drain.End(sent) }()
	if !l.awaitDrain(ctx, send, drain) {
		// The spouts must not wait for the loop, which may be busy.
		drain.End(false)
	}
	// If the loop has ended, whoever reads the journal next goes on with the action.
	_ = l.Do(ctx, func(a Access) error {
		end := control.DrainEnd{Send: send, Result: drain.Result(), Now: a.Now()}
		sent = l.carryOut(a.ctx, l.withPauses().Drained(end)).Sent
		l.publishTopologies()
		return nil
	})
}

// awaitDrain returns false if a pause or the loop's end comes first.
func (l *Loop) awaitDrain(ctx context.Context, send *control.Send, drain engine.Drain) bool {
	for checks := time.Tick(pauseCheckInterval); l.sender.checkPauses(send) == nil; {
		select {
		case <-drain.Done():
			return true
		case <-ctx.Done():
			return false
		case <-l.ended:
			return false
		case <-checks:
		}
	}
	return false
}
