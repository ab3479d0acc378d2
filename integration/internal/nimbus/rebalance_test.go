package nimbus_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func TestRebalance(t *testing.T) {
	s := start(t)
	c := connect(t, patient, s.Addr())
	executors := map[string]int{"count": 5, "__acker": 2}
	must(
		t,
		c.Rebalance(
			t.Context(),
			name,
			nimbus.Rebalance{Wait: 1500 * time.Millisecond, Workers: 3, Executors: executors},
			nil,
		),
	)
	s.DropConnections() // a stale connection must not make the outcome unknown
	must(t, c.Rebalance(t.Context(), name, nimbus.Rebalance{}, nil))
	same(t, "rebalances", s.Rebalances(), []nimbustest.Rebalance{
		{Name: name, Rebalance: nimbus.Rebalance{Wait: 2 * time.Second, Workers: 3, Executors: executors}},
		{Name: name},
	})
}

func TestFailedRebalanceIsNeverRepeated(t *testing.T) {
	t.Parallel()
	for label, test := range map[string]struct {
		fault         nimbustest.Fault
		status        nimbus.Status
		request       nimbus.Rebalance
		cause         string
		unknown       bool
		sent, applied int
	}{
		"reply lost": {
			fault: nimbustest.LoseReply, cause: "closed the connection", unknown: true, sent: 1, applied: 1,
		},
		"request lost": {fault: nimbustest.LoseRequest, cause: "closed the connection", unknown: true, sent: 1},
		"no answer":    {fault: nimbustest.Hang, cause: "no answer within", unknown: true, sent: 1},
		"untyped":      {fault: nimbustest.Untyped, cause: "nimbus.log", unknown: true, sent: 1},
		"denied":       {fault: nimbustest.Deny, cause: "rebalance is not authorized", sent: 1},
		"invalid": {
			request: nimbus.Rebalance{Executors: map[string]int{"co\nunt": 1}},
			cause:   "words has no component co unt",
			sent:    1,
		},
		"rebalancing": {status: nimbus.Rebalancing, cause: "already rebalancing"},
		"killed":      {status: nimbus.Killed, cause: nimbus.ErrNotAlive.Error()},
		"no executors": {
			request: nimbus.Rebalance{Executors: map[string]int{"count": 0}}, cause: "0 executors of count",
		},
		"bad workers": {request: nimbus.Rebalance{Workers: -1}, cause: "-1 workers"},
		"bad wait":    {request: nimbus.Rebalance{Wait: -time.Second}, cause: "-1s"},
	} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			s.FailNext(nimbustest.MethodRebalance, test.fault)
			s.Update(func(state *nimbustest.State) { state.Topologies[0].Info.Status = test.status })
			err := connect(t, 2*brief, s.Addr()).Rebalance(t.Context(), name, test.request, nil)
			wantError(t, err, name, test.cause)
			same(t, "outcome unknown", errors.Is(err, nimbus.ErrOutcomeUnknown), test.unknown)
			same(t, "sent", s.Calls(nimbustest.MethodRebalance), test.sent)
			same(t, "applied", len(s.Rebalances()), test.applied)
		})
	}
}

func TestCancelledRebalanceIsUnknownOnlyOnceSent(t *testing.T) {
	for method, unknown := range map[nimbustest.Method]bool{
		nimbustest.MethodLeader: false, nimbustest.MethodCluster: false, nimbustest.MethodRebalance: true,
	} {
		s := start(t)
		s.FailNext(method, nimbustest.Hang)
		c := connect(t, patient, s.Addr())
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- c.Rebalance(ctx, name, nimbus.Rebalance{}, nil) }()
		awaitCall(t, s, method)
		cancel()
		if err := <-result; !errors.Is(err, context.Canceled) || errors.Is(err, nimbus.ErrOutcomeUnknown) != unknown {
			t.Errorf("cancelled in %s: got %v, want unknown = %v", method, err, unknown)
		}
	}
}
