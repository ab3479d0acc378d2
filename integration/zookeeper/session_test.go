package zookeeper

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	testRoot      = "/clusters/weir"
	leaderTimeout = 10 * time.Second
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.300v, want %.300v", what, got, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// testSidecar is what a coordinator keeps from one session to the next.
type testSidecar struct {
	name     string
	id       int64
	recovery recovery
}

func newSidecars() (first, second *testSidecar) {
	// The names sort the other way round, so that only the order of joining can explain who leads.
	return &testSidecar{name: "z", id: 1}, &testSidecar{name: "a", id: 2}
}

func (c *testSidecar) tryJoin(t *testing.T, server *fakeServer) (*session, error) {
	s := &session{
		conn:     fakeClient{server, c.id},
		root:     testRoot,
		recovery: &c.recovery,
		changed:  make(chan struct{}, 1),
	}
	s.life, s.end = context.WithCancelCause(t.Context())
	return s, s.joinElection(t.Context(), c.name, []byte(c.name), leaderTimeout)
}

func (c *testSidecar) join(t *testing.T, server *fakeServer) *session {
	t.Helper()
	s, err := c.tryJoin(t, server)
	must(t, err)
	return s
}

func load(t *testing.T, s *session) map[string][]byte {
	t.Helper()
	values, err := s.Load(t.Context())
	must(t, err)
	return values
}

func (c *testSidecar) lead(t *testing.T, server *fakeServer) *session {
	t.Helper()
	s := c.join(t, server)
	load(t, s)
	return s
}

func members(t *testing.T, s *session) string {
	t.Helper()
	view, _, err := s.Look(t.Context())
	must(t, err)
	return string(bytes.Join(view.Cards, []byte(" ")))
}

func entry(key, value string) map[string][]byte { return map[string][]byte{key: []byte(value)} }

func storedParts(t *testing.T, s *session) int {
	t.Helper()
	names, _, err := s.conn.Children(s.journal())
	must(t, err)
	return len(names)
}

// incompressible returns a value that takes at least so many parts.
func incompressible(parts int) []byte {
	value := make([]byte, (parts-1)*maxPart+1)
	_, _ = rand.Read(value)
	return value
}

func TestTheFirstToJoinLeadsUntilItLeaves(t *testing.T) {
	server := newFakeServer()
	first, second := newSidecars()
	leader, follower := first.join(t, server), second.join(t, server)
	same(t, "members", members(t, follower), "z a")
	leader.Leave(t.Context())
	<-follower.changed
	same(t, "members after the leader left", members(t, follower), "a")
}

func TestAReconnectKeepsThePlaceAndFencesTheOldConnection(t *testing.T) {
	server := newFakeServer()
	first, second := newSidecars()
	old := first.lead(t, server)
	second.join(t, server)
	renewed := first.join(t, server)
	same(t, "members", members(t, renewed), "z a")
	wantError(t, old.Write(t.Context(), entry("late", "1")), errMembershipLost)
	same(t, "journal", len(load(t, renewed)), 0)
}

func TestTheNodeOfAnExpiredSessionIsNotReused(t *testing.T) {
	server := newFakeServer()
	first, second := newSidecars()
	first.join(t, server)
	second.join(t, server)
	first.id = 3
	if _, err := first.tryJoin(t, server); err == nil {
		t.Error("it kept a node that is about to vanish")
	}
	same(t, "members", members(t, first.join(t, server)), "a z")
}

func TestADeposedLeaderCanWriteNothing(t *testing.T) {
	server := newFakeServer()
	first, second := newSidecars()
	for name, write := range map[string]func(*session) error{
		"confirm": func(s *session) error { return s.Confirm(t.Context()) },
		"journal": func(s *session) error { return s.Write(t.Context(), entry("key", "1")) },
		"post":    func(s *session) error { return coordinatorOf(s).Post(t.Context(), "/public", []byte("1")) },
	} {
		s := first.lead(t, server)
		must(t, s.conn.Delete(s.node, -1))
		wantError(t, write(s), errMembershipLost)
		same(t, name+" ends the session", s.life.Err() != nil, true)
	}
	next := second.join(t, server)
	same(t, "journal", len(load(t, next)), 0)
	posted, _, _ := next.conn.Exists("/public")
	same(t, "posted", posted, false)
}

func TestTheNextLeaderReadsTheJournalThroughCompactions(t *testing.T) {
	server := newFakeServer()
	first, second := newSidecars()
	s, want := first.lead(t, server), map[string][]byte{"large": incompressible(2)}
	must(t, s.Write(t.Context(), maps.Clone(want)))
	for i := range maxEntries + 10 {
		key, value := fmt.Sprint("key", i%7), fmt.Sprint(i)
		must(t, s.Write(t.Context(), entry(key, value)))
		want[key] = []byte(value)
	}
	must(t, s.Write(t.Context(), map[string][]byte{"key0": nil}))
	delete(want, "key0")
	// The compacted entry has two parts, and eleven writes followed it.
	same(t, "parts", storedParts(t, s), 13)
	s.Leave(t.Context())
	same(t, "journal", load(t, second.join(t, server)), want)
}

func TestAnInterruptedWriteLeavesNoTrace(t *testing.T) {
	server := newFakeServer()
	first, second := newSidecars()
	s := first.lead(t, server)
	must(t, s.Write(t.Context(), entry("kept", "1")))
	server.beforeMulti = func(operations []any) error {
		if _, setsHead := operations[len(operations)-1].(*zk.SetDataRequest); setsHead {
			return zk.ErrConnectionClosed
		}
		return nil
	}
	wantError(t, s.Write(t.Context(), map[string][]byte{"lost": incompressible(2)}), zk.ErrConnectionClosed)
	same(t, "whether the session has ended", s.life.Err() != nil, true)
	same(t, "parts after the failure", storedParts(t, s), 2)

	must(t, s.conn.Delete(s.node, -1))
	next := second.join(t, server)
	same(t, "journal", load(t, next), entry("kept", "1"))
	same(t, "parts after the next load", storedParts(t, next), 1)
}

func TestTheLastLeaderRestoresAJournalThatZooKeeperLost(t *testing.T) {
	server, wiped := newFakeServer(), newFakeServer()
	first, second := newSidecars()
	must(t, first.lead(t, server).Write(t.Context(), entry("key", "1")))
	members(t, second.join(t, server))

	_, err := second.tryJoin(t, wiped)
	wantError(t, err, errAwaitingLeader)
	first.lead(t, wiped).Leave(t.Context())
	same(t, "journal", load(t, second.join(t, wiped)), entry("key", "1"))
}

func TestAFollowerWaitsOnlySoLongForTheLastLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wiped := newFakeServer()
		_, follower := newSidecars()
		follower.recovery.forgetJournal()
		for range 2 {
			_, err := follower.tryJoin(t, wiped)
			wantError(t, err, errAwaitingLeader)
			time.Sleep(leaderTimeout / 2)
		}
		follower.join(t, wiped)
	})
}

func TestAnEditOfTheSharedValueIsRepeatedAfterAConflict(t *testing.T) {
	first, _ := newSidecars()
	s := first.join(t, newFakeServer())
	got, err := s.EditShared(t.Context(), func(was []byte) ([]byte, error) {
		if len(was) == 0 {
			_, err := s.conn.Set(s.shared(), []byte("theirs"), -1)
			return []byte("ours alone"), err
		}
		return slices.Concat(was, []byte(" and ours")), nil
	})
	must(t, err)
	stored, _, _ := s.conn.Get(s.shared())
	same(t, "returned", string(got), "theirs and ours")
	same(t, "stored", string(stored), "theirs and ours")
}

func TestJoiningClosesNodesThatWereOpenToAnyone(t *testing.T) {
	server := newFakeServer()
	anonymous := fakeClient{server, 9}
	for _, node := range []string{
		"", "/weir", "/weir/line", "/weir/line/old-0000000000", "/weir/journal", "/weir/journal/part",
	} {
		_, err := anonymous.Create("/clusters"+node, nil, 0, zk.WorldACL(zk.PermAll))
		must(t, err)
	}
	first, _ := newSidecars()
	same(t, "members", members(t, first.join(t, server)), "z")
	for node, n := range server.nodes {
		if strings.HasPrefix(node, testRoot) {
			same(t, node, n.acl, privateACL())
		}
	}
	same(t, "a parent that Weir did not make", server.nodes["/clusters"].acl, zk.WorldACL(zk.PermAll))
}

func coordinatorOf(s *session) *Coordinator {
	c := New(Options{Digest: &Digest{Username: DefaultUser}})
	c.joined.Store(s)
	return c
}

func TestOnlyTheLeaderPostsAndOnlyWhatHasChanged(t *testing.T) {
	const node = "/storm/placement"
	server := newFakeServer()
	first, second := newSidecars()
	leader := coordinatorOf(first.lead(t, server))
	follower := coordinatorOf(second.join(t, server))
	for _, value := range []string{"1", "1", "2"} {
		must(t, leader.Post(t.Context(), node, []byte(value)))
	}
	if err := follower.Post(t.Context(), node, []byte("3")); err == nil {
		t.Error("a follower has posted")
	}
	if err := leader.Post(t.Context(), node, make([]byte, maxPublicNodeSize+1)); err == nil {
		t.Error("a value over the limit was posted")
	}
	got := server.nodes[node]
	same(t, "value", string(got.data), "2")
	same(t, "writes after the creation", got.stat.Version, 1)
	same(t, "ACL", got.acl, publicACL())
}

func TestServersAreTriedInTurn(t *testing.T) {
	var hosts hostProvider
	must(t, hosts.Init([]string{"a", "b"}))
	next := func() string { return fmt.Sprint(hosts.Next()) }
	same(t, "attempts", []string{next(), next(), next()}, []string{"afalse", "bfalse", "atrue"})
	hosts.Connected()
	same(t, "after a connection", []string{next(), next()}, []string{"bfalse", "afalse"})
}
