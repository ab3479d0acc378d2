package storm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
)

const (
	// idleIfUnacked is how long all bolts must have had nothing to do, where acks do not show that they are done.
	idleIfUnacked = 500 * time.Millisecond
	// minBarrier is how long a barrier may last in a topology whose queues are empty.
	minBarrier = 3 * time.Second
	// switchTimeout is how long the probes may take to confirm new tables.
	switchTimeout = 3 * time.Second
)

// barrierProbes is a [collector.Barrier].
type barrierProbes interface {
	closableProbes
	Switch(tables []collector.KeyTable) error
	Switched() bool
}

// barrier closes the spouts, waits until no tuple is in flight, and switches the tables of key groups.
type barrier struct {
	probes barrierProbes
	limit  time.Duration
	// It is reached once nothing has been in flight for quiet, or no bolt has had work for idle.
	quiet, idle time.Duration
}

// pass returns with the spouts open. The tables stay as they were if the barrier is not reached.
func (b barrier) pass(ctx context.Context, tables []collector.KeyTable) error {
	defer b.probes.Open()
	closeSpouts := func() error {
		b.probes.Close()
		return nil
	}
	if err := b.await(ctx, b.limit, closeSpouts, func() bool { return true }); err != nil {
		return err
	}
	// This is not cancelled: spouts that opened now could emit before every worker has switched.
	switchTables := func() error { return b.probes.Switch(tables) }
	if err := b.await(context.WithoutCancel(ctx), switchTimeout, switchTables, b.probes.Switched); err != nil {
		return fmt.Errorf("after the switch, %w", err)
	}
	return nil
}

// await renews the barrier until it is reached and a condition holds.
func (b barrier) await(ctx context.Context, limit time.Duration, renew func() error, holds func() bool) error {
	began, polls := time.Now(), time.Tick(drainPoll)
	var renewed time.Time
	wasClosed := false
	for now := began; ; now = time.Now() {
		if now.Sub(renewed) >= drainRenewal {
			if err := renew(); err != nil {
				return err
			}
			renewed = now
		}
		// The condition comes first, so that the state is of those reports or of later ones.
		held := holds()
		state := b.probes.State(now)
		switch {
		case !state.Closed && (wasClosed || now.Sub(began) >= closeTimeout):
			return errors.New("not all probes kept their spouts closed")
		case held && (state.QuietFor >= b.quiet || state.IdleFor >= b.idle):
			return nil
		case now.Sub(began) >= limit:
			return fmt.Errorf("the workers were not at rest within %s", limit.Round(time.Second))
		}
		wasClosed = state.Closed
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-polls:
		}
	}
}
