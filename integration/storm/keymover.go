package storm

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/sourcegraph/conc"
)

const (
	// Each move pauses the spouts, so no policy may have the next one sooner than this.
	moveCooldown = 20 * time.Second
	// The wait after a move that failed doubles between these.
	minMoveBackoff, maxMoveBackoff = time.Minute, 30 * time.Minute
)

// keyMover runs moves of keys beside the loop, one at a time for each topology. It is safe for concurrent use.
type keyMover struct {
	now     func() time.Time
	running conc.WaitGroup

	mu sync.Mutex
	// latest is by the topology's ID.
	latest map[string]*moveRun
}

type moveRun struct {
	cancel context.CancelFunc
	done   chan struct{}
	// The rest is set once done is closed.
	err     error
	backoff time.Duration
	readyAt time.Time
}

// start ends any move of the topology that is under way, and then runs another.
func (m *keyMover) start(ctx context.Context, topology string, move func(context.Context) error) *moveRun {
	ctx, cancel := context.WithCancel(ctx)
	run := &moveRun{cancel: cancel, done: make(chan struct{})}
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.latest[topology]
	m.latest[topology] = run
	m.running.Go(func() {
		defer close(run.done)
		defer cancel()
		var backoff time.Duration
		if before != nil {
			before.cancel()
			<-before.done
			backoff = before.backoff
		}
		run.err = move(ctx)
		if run.failed() {
			run.backoff = min(max(2*backoff, minMoveBackoff), maxMoveBackoff)
		}
		run.readyAt = m.now().Add(max(run.backoff, moveCooldown))
	})
	return run
}

func (r *moveRun) failed() bool { return r.err != nil && !errors.Is(r.err, context.Canceled) }

// wait returns how the move ended.
func (r *moveRun) wait() error {
	<-r.done
	return r.err
}

// status reports whether a policy may have keys moved now, and why the last move failed, if it did.
func (m *keyMover) status(topology string) (isReady bool, fault string) {
	m.mu.Lock()
	run := m.latest[topology]
	m.mu.Unlock()
	if run == nil {
		return true, ""
	}
	select {
	case <-run.done:
	default:
		return false, ""
	}
	if run.failed() {
		fault = run.err.Error()
	}
	return !m.now().Before(run.readyAt), fault
}

// cancel ends any move of a topology that is under way.
func (m *keyMover) cancel(topology string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if run := m.latest[topology]; run != nil {
		run.cancel()
	}
}

// keepOnly ends and forgets the moves of all other topologies.
func (m *keyMover) keepOnly(topologies map[string]*topology) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.latest, func(id string, run *moveRun) bool {
		_, exists := topologies[id]
		if !exists {
			run.cancel()
		}
		return !exists
	})
}

// stop ends all moves, and waits for them.
func (m *keyMover) stop() {
	m.keepOnly(nil)
	m.running.Wait()
}
