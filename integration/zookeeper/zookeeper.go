// Package zookeeper coordinates the sidecars of a cluster through ZooKeeper.
//
// All is under one root, whose value is the version of this layout. In "line", each sidecar has
// an ephemeral, sequential node with its card, and the lowest leads. "shared" is the value that
// any may edit. "journal" is the leader's store.
package zookeeper

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/internal/secure"
	"github.com/weir-sidecar/weir/plugins/coordinator"
)

// joinPatience is how long Join waits for a connection before it says why there is none.
const joinPatience = 3 * time.Second

// Options say how to reach an ensemble, and as whom.
type Options struct {
	// Servers are each host:port.
	Servers []string
	// Root is an absolute path that is Weir's alone, and one cluster's.
	Root string
	// SessionTimeout is how long a silent sidecar keeps its place, within the bounds that
	// ZooKeeper sets. The default is 10s.
	SessionTimeout time.Duration
	TLS            *credentials.TLS
	// At most one of these says who Weir is. With neither, its nodes are open to all.
	SASL   *credentials.SASL
	Digest *Digest
}

// Digest is an identity in ZooKeeper's own scheme, which a server needs no setting for.
type Digest struct{ Username, PasswordFile, PasswordEnv string }

// Coordinator implements [coordinator.Coordinator].
type Coordinator struct {
	options Options
	login   *secure.Login
	// name starts that of this sidecar's node, so that it is found even if the reply to its creation was lost.
	name string

	mu   sync.Mutex
	conn *zk.Conn
	// link is the present connection to a server, if that has a session, and trouble is why there is none.
	link    *link
	dialed  netip.Addr
	trouble error
	linked  chan struct{}
}

// link is one connection to one server.
type link struct {
	from netip.Addr
	context.Context
	end context.CancelCauseFunc
}

// New returns a coordinator. It connects on first use, and must be closed.
func New(options Options) *Coordinator {
	options.SessionTimeout = cmp.Or(options.SessionTimeout, 10*time.Second)
	return &Coordinator{options: options, login: secure.NewLogin(options.SASL, saslServer), name: rand.Text(), linked: make(chan struct{})}
}

// Close ends ZooKeeper's session, and with it this sidecar's place.
func (c *Coordinator) Close() error {
	c.mu.Lock()
	conn := c.conn
	c.mu.Unlock()
	if conn != nil {
		conn.Close()
	}
	return nil
}

// Join takes a place in the line.
func (c *Coordinator) Join(ctx context.Context, card func(from netip.Addr) []byte) (coordinator.Session, error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.enter(ctx, c.name, card(s.from)); err != nil {
		s.end(err)
		return nil, err
	}
	return s, nil
}

// open returns a session that has no place yet.
func (c *Coordinator) open(ctx context.Context) (*session, error) {
	conn, current, err := c.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach ZooKeeper at %s: %w", strings.Join(c.options.Servers, ", "), err)
	}
	s := &session{conn: conn, from: current.from, root: c.options.Root, acl: zk.WorldACL(zk.PermAll), changed: make(chan struct{}, 1)}
	if c.options.SASL != nil || c.options.Digest != nil {
		s.acl = zk.AuthACL(zk.PermAll)
	}
	s.life, s.end = context.WithCancelCause(current)
	return s, nil
}

func (c *Coordinator) connect(ctx context.Context) (_ *zk.Conn, _ *link, err error) {
	c.mu.Lock()
	if c.conn == nil {
		c.conn, _, err = zk.Connect(c.options.Servers, c.options.SessionTimeout,
			zk.WithDialer(c.dial), zk.WithHostProvider(&rotation{}), zk.WithEventCallback(c.notice), zk.WithLogger(silence{}), zk.WithMaxBufferSize(largestReply))
	}
	linked := c.linked
	if c.mu.Unlock(); err != nil {
		return nil, nil, err
	}
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case <-linked:
	case <-time.After(joinPatience):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil, nil, cmp.Or(c.trouble, errors.New("no server answers"))
	}
	return c.conn, c.link, nil
}

var errDisconnected = errors.New("the connection to ZooKeeper was lost")

func (c *Coordinator) notice(event zk.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case event.Type != zk.EventSession:
	case event.State == zk.StateHasSession && c.link == nil:
		c.link, c.trouble = &link{from: c.dialed}, nil
		c.link.Context, c.link.end = context.WithCancelCause(context.Background())
		close(c.linked)
	case event.State != zk.StateHasSession && c.link != nil:
		c.link.end(errDisconnected)
		c.link, c.linked = nil, make(chan struct{})
	}
}

// rotation looks a name up at each attempt. The library's own does so once, and gives up if that fails.
type rotation struct {
	mu          sync.Mutex
	servers     []string
	next, tried int
}

func (r *rotation) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *rotation) Len() int { return len(r.servers) }

func (r *rotation) Next() (server string, allFailed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	server, allFailed = r.servers[r.next], r.tried > 0 && r.tried%len(r.servers) == 0
	r.next, r.tried = (r.next+1)%len(r.servers), r.tried+1
	return server, allFailed
}

func (r *rotation) Connected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tried = 0
}

type silence struct{}

func (silence) Printf(string, ...any) {}
