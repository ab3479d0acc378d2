package heron

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// answerTimeout is how long the loop waits for an answer. An update takes at least 10 s.
	answerTimeout = time.Second
	// failureShown is how long a note tells of a call that failed late.
	failureShown = 15 * time.Minute
)

// calls holds each topology's last change, by its ID. It is safe for concurrent use.
type calls struct {
	mu      sync.Mutex
	last    map[string]*call
	waiting conc.WaitGroup
}

// call is a request that may outlast many cycles.
type call struct {
	cancel func()
	// err may be read once done is closed.
	done chan struct{}
	err  error
	sent time.Time
	// before are the containers that an update began with.
	// It is nil once the topology has run again, and for other changes.
	before []container
}

func (c *call) isOpen() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

func (c *calls) isOpen(topology string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last[topology] != nil && c.last[topology].isOpen() && c.last[topology].before != nil
}

// start must be called with the lock held.
func (c *calls) start(topology string, next *call, timeout time.Duration, send sender) {
	if earlier := c.last[topology]; earlier != nil {
		earlier.cancel()
	} else if c.last == nil {
		c.last = map[string]*call{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	next.cancel = cancel
	next.done = make(chan struct{})
	c.last[topology] = next
	c.waiting.Go(func() {
		defer close(next.done)
		defer cancel()
		next.err = send(ctx, timeout)
	})
}

func (c *calls) forget(topology string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.last[topology]; last != nil {
		last.cancel()
		delete(c.last, topology)
	}
}

// forgetEnded drops old calls. A topology's absence from one list would be no reason: the
// Tracker's is empty while it starts.
func (c *calls) forgetEnded(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.last, func(_ string, last *call) bool { return !last.isOpen() && now.Sub(last.sent) > time.Hour })
}

func (c *calls) cancelAll() {
	c.mu.Lock()
	for _, last := range c.last {
		last.cancel()
	}
	c.mu.Unlock()
	c.waiting.Wait()
}

// send makes the request in the background, and waits a moment for it.
func (e *Engine) send(ctx context.Context, l *layout, send sender, isUpdate bool) error {
	c := &call{sent: e.options.Now()}
	timeout := answerTimeout
	if isUpdate {
		c.before = l.containers
		timeout = e.options.updateAnswerTimeout
	}
	e.calls.mu.Lock()
	e.calls.start(l.id, c, e.options.UpdateTimeout+l.drain, send)
	e.calls.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(timeout):
	case <-c.done:
		if errors.Is(c.err, service.ErrUnanswered) {
			return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, c.err)
		} else if c.err != nil {
			e.calls.forget(l.id)
		}
		return c.err
	}
	return fmt.Errorf("%w, as Heron answers only when it is done", engine.ErrOutcomeUnknown)
}

// annotateWithCall has a topology count as restarting while the answer to its update is awaited.
func (e *Engine) annotateWithCall(t *instrumentation.Topology, l *layout, now time.Time) {
	e.calls.mu.Lock()
	defer e.calls.mu.Unlock()
	c := e.calls.last[t.ID]
	if c == nil {
		return
	}
	if !c.isOpen() {
		if c.err != nil && now.Sub(c.sent) < failureShown {
			note := fmt.Sprintf("The last change got no good answer, so its plans say how it ended: %v.", c.err)
			t.Notes = append(t.Notes, note)
		}
		return
	}
	// The Tracker is some seconds behind, and may not show yet what a call has begun.
	if l.phase() == instrumentation.Running && !slices.Equal(c.before, l.containers) {
		c.before = nil
	}
	if c.before != nil && t.Phase != instrumentation.Unreadable {
		t.Phase = instrumentation.Restarting
	}
}
