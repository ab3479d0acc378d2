package plugins

import (
	"context"
	"errors"
	"sync"
	"testing"

	"google.golang.org/grpc"
)

func TestCallsTakeTurnsAndAbandonedOnesAreSkipped(t *testing.T) {
	intercept, ours := oneAtATime(), &grpc.UnaryServerInfo{Server: &server{}}
	// The race detector fails the test if two calls touch this at once.
	calls := 0
	count := grpc.UnaryHandler(func(context.Context, any) (any, error) { calls++; return calls, nil })
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { _, _ = intercept(t.Context(), nil, ours, count) })
	}
	callers.Wait()

	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := intercept(abandoned, nil, ours, count); !errors.Is(err, context.Canceled) || calls != 20 {
		t.Errorf("got %v after %d calls, want 20", err, calls)
	}
}

func TestABusyPolicyDoesNotHoldUpGoPluginsOwnCalls(t *testing.T) {
	intercept := oneAtATime()
	reply, err := intercept(t.Context(), nil, &grpc.UnaryServerInfo{Server: &server{}},
		func(ctx context.Context, _ any) (any, error) {
			return intercept(ctx, nil, &grpc.UnaryServerInfo{},
				func(context.Context, any) (any, error) { return "shut down", nil })
		})
	if reply != "shut down" || err != nil {
		t.Errorf("got %v, %v", reply, err)
	}
}
