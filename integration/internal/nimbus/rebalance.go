package nimbus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// Rebalance asks Nimbus to resize the named topology. Success means that Nimbus
// accepted the request, not that it was carried out: more executors than tasks, for
// one, are silently clamped.
//
// The request is sent at most once. After [ErrOutcomeUnknown] it may have been applied;
// after any other error it was not. lastWord, unless nil, is asked when nothing is left
// but to write it, and its error stops that.
func (c *Client) Rebalance(ctx context.Context, name string, r Rebalance, lastWord func(context.Context) error) error {
	resize, err := encodeRebalance(r)
	if err != nil {
		return fmt.Errorf("rebalance %s: %w", name, err)
	}
	ctx, cancel := c.bind(ctx)
	defer cancel()
	s, err := c.acquire(ctx, 0)
	if err != nil {
		return fmt.Errorf("rebalance %s: %w", name, err)
	}
	defer c.release(s)
	if err := c.rebalance(ctx, s, name, resize, lastWord); err != nil {
		return fmt.Errorf("rebalance %s: Nimbus at %s: %w", name, s.addr, err)
	}
	return nil
}

func (c *Client) rebalance(
	ctx context.Context,
	s *session,
	name string,
	resize *wire.Resize,
	lastWord func(context.Context) error,
) error {
	// Nimbus refuses these two states without saying why, and afterwards someone
	// else's rebalance could not be told from this one.
	switch status, err := c.status(ctx, s, name); {
	case err != nil:
		return err
	case status == Killed:
		return ErrNotAlive
	case status == Rebalancing:
		return errors.New("the topology is already rebalancing")
	}

	attempt, cancel := limit(ctx, c.timeout)
	defer cancel()
	s.lastWord = lastWord
	err := plain(s.api.Rebalance(attempt, name, resize))
	s.lastWord = nil
	if link, ok := errors.AsType[*linkError](err); ok && link.sent {
		return fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
	}
	if errors.Is(err, errUnexplained) {
		defer s.close()
		return c.explain(ctx, s, name)
	}
	return err
}

// explain looks for the reason of a failure that came without one.
func (c *Client) explain(ctx context.Context, s *session, name string) error {
	ctx, cancel := limit(ctx, c.timeout)
	defer cancel()
	switch status, err := c.status(ctx, s, name); {
	case errors.Is(err, ErrNotAlive), status == Killed:
		return ErrNotAlive
	case err != nil, status == Rebalancing:
		// Nimbus may have stored the request before it failed.
	default:
		if leader, err := s.askLeader(ctx); err == nil && leader != s.leader {
			return fmt.Errorf("it is no longer the leader; %s is", leader)
		}
		if s.presumed {
			c.firstSeed.Store(int32(slices.Index(c.seeds, s.addr) + 1))
			return fmt.Errorf("it refused and is probably not the leader; the leader %s cannot be reached from here",
				s.leader)
		}
	}
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown, errUnexplained)
}

func (c *Client) status(ctx context.Context, s *session, name string) (Status, error) {
	ctx, cancel := limit(ctx, c.timeout)
	defer cancel()
	cluster, err := s.api.GetClusterInfo(ctx)
	if err != nil {
		return "", plain(err)
	}
	for _, t := range cluster.Topologies {
		if t.Name == name {
			return Status(t.Status), nil
		}
	}
	return "", ErrNotAlive
}

func encodeRebalance(r Rebalance) (*wire.Resize, error) {
	if r.Wait < 0 || r.Wait > math.MaxInt32*time.Second {
		return nil, fmt.Errorf("a wait of %s is out of range", r.Wait)
	}
	// The wait is always sent: unset, it would be the topology's message timeout.
	resize := &wire.Resize{WaitSeconds: new(int32((r.Wait + time.Second - 1) / time.Second))}
	if r.Workers < 0 || r.Workers > math.MaxInt32 {
		return nil, fmt.Errorf("%d workers are out of range", r.Workers)
	}
	if r.Workers > 0 {
		resize.Workers = new(int32(r.Workers))
	}
	if len(r.Executors) > 0 {
		resize.Executors = make(map[string]int32, len(r.Executors))
	}
	for component, n := range r.Executors {
		if n < 1 || n > math.MaxInt32 {
			return nil, fmt.Errorf("%d executors of %s are out of range", n, component)
		}
		resize.Executors[component] = int32(n)
	}
	if len(r.Settings) == 0 {
		return resize, nil
	}
	text, err := json.Marshal(r.Settings)
	resize.Settings = new(string(text))
	return resize, err
}
