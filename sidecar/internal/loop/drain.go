package loop

import (
	"context"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
)

// pauseCheckInterval is how soon a pause opens the spouts of a topology that is being drained.
const pauseCheckInterval = 50 * time.Millisecond

// drainer waits for drains outside the loop, which goes on meanwhile, and then sends each one's change.
type drainer struct {
	loop    *Loop
	running conc.WaitGroup
	// latest is the drain under way for each topology. Only the loop's goroutine uses it.
	latest map[string]*onceEnded
}

// onceEnded is a drain whose first end counts. A later one could undo the drain that has replaced it.
type onceEnded struct {
	engine.Drain
	ended sync.Once
}

func (d *onceEnded) End(sent bool) { d.ended.Do(func() { d.Drain.End(sent) }) }

// apply sends a change, or begins the drain before it.
func (l *Loop) apply(ctx context.Context, send *control.Send) error {
	if replaced := l.drainer.latest[send.Topology]; replaced != nil {
		replaced.End(false)
	}
	begun, err := l.sender.beginDrain(ctx, send)
	switch {
	case err != nil:
		return err
	case begun == nil:
		return l.sender.send(ctx, send)
	}
	drain := &onceEnded{Drain: begun}
	l.drainer.latest[send.Topology] = drain
	l.drainer.running.Go(func() { l.drainer.sendAfter(ctx, send, drain) })
	return control.ErrDraining
}

func (d *drainer) sendAfter(ctx context.Context, send *control.Send, drain *onceEnded) {
	l, sent := d.loop, false
	defer func() { drain.End(sent) }()
	if !d.await(ctx, send, drain) {
		// The spouts must not wait for the loop, which may be busy.
		drain.End(false)
	}
	// If the loop has ended, whoever reads the journal next goes on with the action.
	_ = l.Do(ctx, func(a Access) error {
		if d.latest[send.Topology] == drain {
			delete(d.latest, send.Topology)
		}
		end := control.DrainEnd{Send: send, Result: drain.Result(), Now: a.Now()}
		sent = l.carryOut(a.ctx, l.withPauses().Drained(end)).Sent
		l.publishTopologies()
		return nil
	})
}

// await returns false if a pause or the loop's end comes first.
func (d *drainer) await(ctx context.Context, send *control.Send, drain engine.Drain) bool {
	for checks := time.Tick(pauseCheckInterval); d.loop.sender.checkPauses(send) == nil; {
		select {
		case <-drain.Done():
			return true
		case <-ctx.Done():
			return false
		case <-d.loop.ended:
			return false
		case <-checks:
		}
	}
	return false
}
