package nimbus_test

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

func member(addr string, leader bool) nimbus.Nimbus {
	a := netip.MustParseAddrPort(addr)
	return nimbus.Nimbus{Host: a.Addr().String(), Port: int(a.Port()), Leader: leader}
}

func advertise(s *nimbustest.Server, settings map[string]any, members ...nimbus.Nimbus) {
	s.Update(func(state *nimbustest.State) { state.Nimbuses, state.Settings = members, settings })
}

func identity(n nimbus.Nimbus) map[string]any {
	return map[string]any{"storm.local.hostname": n.Host, "nimbus.thrift.port": n.Port}
}

func TestBadSeedsDelayNothing(t *testing.T) {
	leader, standby := start(t), start(t)
	standby.SetLeader(leader)
	c := connect(t, patient, serve(t, drain), closedPort(t), standby.Addr())
	must(t, c.Rebalance(t.Context(), name, nimbus.Rebalance{}, nil))
	same(t, "rebalances on the leader", len(leader.Rebalances()), 1)
}

func TestLeaderChange(t *testing.T) {
	a, b := start(t), start(t)
	b.SetLeader(a)
	c := connect(t, patient, a.Addr(), b.Addr())
	read := func() {
		t.Helper()
		_, err := c.Info(t.Context(), id)
		must(t, err)
	}
	read()
	b.SetLeader(b)
	a.SetLeader(b)
	// A read may go to the former leader for a moment, and a write never does.
	must(t, c.Rebalance(t.Context(), name, nimbus.Rebalance{}, nil))
	read()
	a.SetLeader(a)
	b.Close()
	read()
	same(t, "reads", []int{a.Calls(nimbustest.MethodInfo), b.Calls(nimbustest.MethodInfo)}, []int{2, 1})
	same(t, "rebalances", []int{a.Calls(nimbustest.MethodRebalance), len(b.Rebalances())}, []int{0, 1})
}

func TestNoLeaderYet(t *testing.T) {
	s := start(t)
	advertise(s, nil, member(s.Addr(), false))
	c := connect(t, patient, s.Addr())
	_, err := c.Cluster(t.Context())
	wantError(t, err, s.Addr(), "no leader")
	s.SetLeader(s)
	_, err = c.Cluster(t.Context())
	must(t, err)
}

func TestLeaderBehindATunnel(t *testing.T) {
	t.Parallel()
	standby := member(closedPort(t), false)
	for label, setUp := range map[string]func(*testing.T, *nimbustest.Server){
		"alone": func(t *testing.T, s *nimbustest.Server) { advertise(s, nil, member(closedPort(t), true)) },
		"its address is another cluster's here": func(t *testing.T, s *nimbustest.Server) {
			advertise(s, nil, member(start(t).Addr(), true))
		},
		"known by its settings": func(t *testing.T, s *nimbustest.Server) {
			self := member(start(t).Addr(), true)
			advertise(s, identity(self), self, standby)
		},
		"anonymous, address refused": func(t *testing.T, s *nimbustest.Server) {
			advertise(s, nil, member(closedPort(t), true), standby)
		},
		"anonymous, address silent": func(t *testing.T, s *nimbustest.Server) {
			advertise(s, nil, member(serve(t, drain), true), standby)
		},
	} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			setUp(t, s)
			must(t, connect(t, 4*brief, s.Addr()).Rebalance(t.Context(), name, nimbus.Rebalance{}, nil))
			same(t, "rebalances on the seed", len(s.Rebalances()), 1)
		})
	}
}

func TestStandbyOfAnUnreachableLeaderIsNotUsed(t *testing.T) {
	s, leader := start(t), serve(t, func(net.Conn) {})
	self := member(s.Addr(), false)
	advertise(s, identity(self), self, member(leader, true))
	_, err := connect(t, patient, s.Addr()).Cluster(t.Context())
	wantError(t, err, s.Addr(), "its leader "+leader)
}

func TestRefusalMovesOnToTheNextTunnel(t *testing.T) {
	standby, leader := start(t), start(t)
	hiddenStandby := member(closedPort(t), false)
	hiddenLeader := member(closedPort(t), true)
	advertise(standby, nil, hiddenStandby, hiddenLeader)
	advertise(leader, nil, hiddenLeader, hiddenStandby)
	c := connect(t, patient, standby.Addr(), leader.Addr())

	err := c.Rebalance(t.Context(), name, nimbus.Rebalance{}, nil)
	wantError(t, err, standby.Addr(), "not the leader")
	same(t, "outcome unknown", errors.Is(err, nimbus.ErrOutcomeUnknown), false)
	same(t, "rebalances after the refusal", len(leader.Rebalances()), 0)
	must(t, c.Rebalance(t.Context(), name, nimbus.Rebalance{}, nil))
	same(t, "rebalances", len(leader.Rebalances()), 1)
}

func TestStorm1IsRefused(t *testing.T) {
	s := start(t)
	s.Update(func(state *nimbustest.State) { state.Nimbuses[0].Version = "1.2.4" })
	_, err := connect(t, patient, s.Addr()).Cluster(t.Context())
	wantError(t, err, "it runs Storm 1.2.4", "needs Storm 2")
}
