package zookeeper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/weir-sidecar/weir/plugins/coordinator"
)

const (
	layoutVersion = "1"
	// sequenceDigits is the length of the number that ZooKeeper adds to a node's name.
	sequenceDigits = 10
	// loginRequired is all that the library makes of that refusal.
	loginRequired = "unknown error: -124"
)

// client is the part of [zk.Conn] that a session uses.
type client interface {
	SessionID() int64
	AddAuth(scheme string, auth []byte) error
	Sync(path string) (string, error)
	Exists(path string) (bool, *zk.Stat, error)
	Get(path string) ([]byte, *zk.Stat, error)
	GetW(path string) ([]byte, *zk.Stat, <-chan zk.Event, error)
	Children(path string) ([]string, *zk.Stat, error)
	ChildrenW(path string) ([]string, *zk.Stat, <-chan zk.Event, error)
	GetACL(path string) ([]zk.ACL, *zk.Stat, error)
	SetACL(path string, acl []zk.ACL, version int32) (*zk.Stat, error)
	Create(path string, data []byte, flags int32, acl []zk.ACL) (string, error)
	Set(path string, data []byte, version int32) (*zk.Stat, error)
	Delete(path string, version int32) error
	Multi(operations ...any) ([]zk.MultiResponse, error)
}

// session is a membership of the election, for as long as one connection lasts.
type session struct {
	conn client
	from netip.Addr
	root string
	life context.Context
	end  context.CancelCauseFunc
	// node is this sidecar's. All that only a leader may do is done together with a check that it exists.
	node string
	// version is the node's since this session wrote it.
	// The next may keep the node, and this one's late writes then fail.
	version int32
	began   time.Time

	changed  chan struct{}
	watching sync.Map
	store    store
	recovery *recovery
	// leads is set once it has read the journal, which only the leader does.
	leads atomic.Bool
}

func (s *session) Over() <-chan struct{} { return s.life.Done() }
func (s *session) Began() time.Time      { return s.began }

func (s *session) election() string { return s.root + "/line" }
func (s *session) shared() string   { return s.root + "/shared" }
func (s *session) journal() string  { return s.root + "/journal" }

// call stops waiting when ctx ends. The request itself ends with the connection at the latest.
func call[T any](ctx context.Context, s *session, what string, request func() (T, error)) (none T, _ error) {
	type reply struct {
		value T
		err   error
	}
	done := make(chan reply, 1)
	if s.life.Err() == nil {
		go func() {
			value, err := request()
			done <- reply{value, err}
		}()
	}
	var err error
	select {
	case r := <-done:
		err = r.err
		if err == nil {
			return r.value, nil
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-s.life.Done():
		err = context.Cause(s.life)
	}
	if errors.Is(err, zk.ErrNoAuth) {
		err = fmt.Errorf("%w: Weir's identity needs every permission on %s, or else to create it; "+
			"a new digest password is a new identity, "+
			"and so is a new cluster.tls.key that it is derived from", err, s.root)
	} else if err.Error() == loginRequired {
		err = errors.New("it demands a login; give Weir one under sasl")
	}
	return none, fmt.Errorf("%s in ZooKeeper: %w", what, err)
}

func do(ctx context.Context, s *session, what string, request func() error) error {
	_, err := call(ctx, s, what, func() (struct{}, error) { return struct{}{}, request() })
	return err
}

func (s *session) joinElection(ctx context.Context, name string, member []byte, leaderTimeout time.Duration) error {
	return do(ctx, s, "take a place under "+s.root, func() error {
		if err := s.awaitLastLeader(leaderTimeout); err != nil {
			return err
		}
		if err := s.createLayout(); err != nil {
			return err
		}
		nodes, _, err := s.conn.Children(s.election())
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(nodes, func(node string) bool { return strings.HasPrefix(node, name) }); i >= 0 {
			s.node = s.election() + "/" + nodes[i]
		} else {
			s.node, err = s.conn.Create(s.election()+"/"+name+"-", member, zk.FlagEphemeral|zk.FlagSequence,
				privateACL())
		}
		if err != nil {
			return err
		}
		// A write tells the server's time. One that is of an earlier session is about to go, with the place.
		written, err := s.conn.Set(s.node, member, -1)
		if err == nil && written.EphemeralOwner != s.conn.SessionID() {
			return cmp.Or(s.conn.Delete(s.node, -1), errors.New("the place was an earlier session's"))
		} else if err == nil {
			s.began, s.version = time.UnixMilli(written.Mtime), written.Version
		}
		return err
	})
}

// createLayout makes the nodes that are missing.
func (s *session) createLayout() error {
	if err := s.ensure(s.root, []byte(layoutVersion), privateACL()); err != nil {
		return err
	}
	// An administrator may have made the root, with nothing in it.
	version, _, err := s.conn.Get(s.root)
	if err == nil && len(version) == 0 {
		_, err = s.conn.Set(s.root, []byte(layoutVersion), -1)
	} else if err == nil {
		err = checkLayout(version)
	}
	for _, node := range []string{s.election(), s.shared(), s.journal()} {
		if err == nil {
			err = s.ensure(node, nil, privateACL())
		}
	}
	if err != nil {
		return err
	}
	return s.secureRoot()
}

func checkLayout(version []byte) error {
	if string(version) != layoutVersion {
		return fmt.Errorf(
			"it holds %.20q, and this Weir reads version %s of its layout; upgrade Weir, or choose another root",
			version,
			layoutVersion,
		)
	}
	return nil
}

func (s *session) ensure(node string, value []byte, acl []zk.ACL) error {
	// Asking first spares the permission to create beside it.
	exists, _, err := s.conn.Exists(node)
	if exists || err != nil {
		return err
	}
	if err := s.ensureParent(node); err != nil {
		return err
	}
	if _, err := s.conn.Create(node, value, 0, acl); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

func (s *session) ensureParent(node string) error {
	if parent := path.Dir(node); parent != "/" {
		return s.ensure(parent, nil, parentACL())
	}
	return nil
}

func (s *session) Look(ctx context.Context) (coordinator.View, <-chan struct{}, error) {
	view, err := call(ctx, s, "read the line", func() (view coordinator.View, err error) {
		nodes, err := watched(s, s.election(), s.conn.Children, s.conn.ChildrenW)
		if err != nil {
			return view, err
		} else if !slices.Contains(nodes, path.Base(s.node)) {
			return view, errMembershipLost
		}
		number := func(node string) string { return node[max(0, len(node)-sequenceDigits):] }
		slices.SortFunc(nodes, func(a, b string) int { return strings.Compare(number(a), number(b)) })
		if nodes[0] != path.Base(s.node) {
			s.recovery.forgetJournal()
		}
		for _, node := range nodes {
			if member, _, err := s.conn.Get(s.election() + "/" + node); err == nil {
				view.Cards = append(view.Cards, member)
			} else if !errors.Is(err, zk.ErrNoNode) {
				return view, err
			}
		}
		view.Shared, err = watched(s, s.shared(), s.conn.Get, s.conn.GetW)
		return view, err
	})
	return view, s.changed, err
}

var errMembershipLost = errors.New("this sidecar has lost its place")

// watched reads a node, and sets a watch on it unless one is waiting already.
func watched[T any](
	s *session,
	node string,
	read func(string) (T, *zk.Stat, error),
	watch func(string) (T, *zk.Stat, <-chan zk.Event, error),
) (T, error) {
	if _, waiting := s.watching.LoadOrStore(node, true); waiting {
		value, _, err := read(node)
		return value, err
	}
	value, _, event, err := watch(node)
	if err != nil {
		s.watching.Delete(node)
		return value, err
	}
	go func() {
		select {
		case <-s.life.Done():
			return
		case <-event:
		}
		s.watching.Delete(node)
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}()
	return value, nil
}

func (s *session) EditShared(ctx context.Context, edit func([]byte) ([]byte, error)) ([]byte, error) {
	return call(ctx, s, "change "+s.shared(), func() ([]byte, error) {
		for ctx.Err() == nil {
			// The server that is asked may be behind the ensemble.
			if _, err := s.conn.Sync(s.shared()); err != nil {
				return nil, err
			}
			was, stat, err := s.conn.Get(s.shared())
			if err != nil {
				return nil, err
			}
			value, err := edit(was)
			if err == nil && !bytes.Equal(value, was) {
				_, err = s.conn.Set(s.shared(), value, stat.Version)
			}
			if !errors.Is(err, zk.ErrBadVersion) {
				return value, err
			}
		}
		return nil, ctx.Err()
	})
}

func (s *session) Confirm(ctx context.Context) error {
	return do(ctx, s, "confirm the lead", func() error { return s.fenced() })
}

// fenced carries out operations, all or none, if this sidecar still has its place. The ensemble's
// own leader decides that, and nobody can come before a place that is kept.
func (s *session) fenced(operations ...any) error {
	results, err := s.conn.Multi(
		append([]any{&zk.CheckVersionRequest{Path: s.node, Version: s.version}}, operations...)...)
	if len(results) > 0 &&
		(errors.Is(results[0].Error, zk.ErrNoNode) || errors.Is(results[0].Error, zk.ErrBadVersion)) {
		s.end(errMembershipLost)
		return errMembershipLost
	}
	return err
}

func (s *session) unfenced(operations ...any) error {
	_, err := s.conn.Multi(operations...)
	return err
}

func (s *session) Leave(ctx context.Context) {
	_ = do(ctx, s, "leave", func() error { return s.conn.Delete(s.node, -1) })
	s.end(errors.New("this sidecar has left"))
}
