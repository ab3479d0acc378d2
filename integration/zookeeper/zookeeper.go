// Package zookeeper coordinates the sidecars of a cluster through ZooKeeper.
//
// All is under one root, whose value is the version of this layout. In "line", each sidecar has
// an ephemeral, sequential node with its description, and the lowest leads. "shared" is the value that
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
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/internal/secure"
	"github.com/weir-sidecar/weir/plugins/coordinator"
)

// joinTimeout is how long Join waits for a connection before it says why there is none.
const joinTimeout = 3 * time.Second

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
	// The first of these four that is set says who Weir is. It makes no node without an identity.
	Digest *Digest
	SASL   *credentials.SASL
	// SharedKey is the file of a private key that all sidecars have. See [DerivePassword].
	SharedKey string
	// OwnPasswordFile is for a sidecar on its own, and is made if it is missing. Beside another
	// identity, it only serves to take over the public nodes that were posted with it.
	OwnPasswordFile string
}

// Coordinator implements [coordinator.Coordinator].
type Coordinator struct {
	options Options
	login   *secure.Login
	// name starts that of this sidecar's node, so that it is found even if the reply to its creation was lost.
	name string

	// joined is the session of the latest Join.
	joined   atomic.Pointer[session]
	recovery recovery
	closing  sync.WaitGroup
	// owned holds the public nodes that this coordinator has written.
	owned sync.Map

	mu     sync.Mutex
	closed bool
	conn   *zk.Conn
	// generation counts the values of conn, and unlinkedAt is since when the present one has had no session.
	generation int
	unlinkedAt time.Time
	// link is the present connection to a server, if that has a session, and lastErr is why there is none.
	link    *link
	dialed  netip.Addr
	lastErr error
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
	return &Coordinator{
		options: options,
		login:   secure.NewLogin(options.SASL, saslServer),
		name:    rand.Text(),
		linked:  make(chan struct{}),
	}
}

// Close ends ZooKeeper's session, and with it this sidecar's place.
func (c *Coordinator) Close() error {
	c.mu.Lock()
	conn := c.conn
	c.closed = true
	c.mu.Unlock()
	if conn != nil {
		conn.Close()
	}
	c.closing.Wait()
	return nil
}

// Join takes part in the election.
func (c *Coordinator) Join(ctx context.Context, member func(from netip.Addr) []byte) (coordinator.Session, error) {
	if !c.options.hasSharedIdentity() {
		return nil, errNoIdentity
	}
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	// The last leader needs up to one session timeout to give up its connection.
	if err := s.joinElection(ctx, c.name, member(s.from), c.options.SessionTimeout+joinTimeout); err != nil {
		s.end(err)
		return nil, err
	}
	c.joined.Store(s)
	return s, nil
}

// open returns a session that has no place yet.
func (c *Coordinator) open(ctx context.Context) (*session, error) {
	conn, current, err := c.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach ZooKeeper at %s: %w", strings.Join(c.options.Servers, ", "), err)
	}
	s := &session{
		conn: conn, from: current.from, root: c.options.Root, recovery: &c.recovery, changed: make(chan struct{}, 1),
	}
	s.life, s.end = context.WithCancelCause(current)
	return s, nil
}

func (c *Coordinator) connect(ctx context.Context) (*zk.Conn, *link, error) {
	linked, err := c.ensureConn()
	if err != nil {
		return nil, nil, err
	}
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case <-linked:
	case <-time.After(joinTimeout):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil, nil, cmp.Or(c.lastErr, errors.New("no server answers"))
	}
	return c.conn, c.link, nil
}

// ensureConn returns a channel that is closed once there is a session. It replaces a client that
// has had none for a session timeout. The library always names the last transaction that it saw,
// and a server whose data was wiped or restored hangs up on a client that is ahead of it.
func (c *Coordinator) ensureConn() (<-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, zk.ErrClosing
	}
	if c.conn != nil && (c.link != nil || time.Since(c.unlinkedAt) <= c.options.SessionTimeout) {
		return c.linked, nil
	}
	if c.conn != nil {
		// Closing waits for the client's loop, which may be waiting for the lock.
		c.closing.Go(c.conn.Close)
	}
	c.generation++
	generation := c.generation
	conn, _, err := zk.Connect(c.options.Servers, c.options.SessionTimeout,
		zk.WithDialer(c.dial), zk.WithHostProvider(&hostProvider{}), zk.WithLogger(discardLogger{}),
		zk.WithMaxBufferSize(maxReply),
		zk.WithEventCallback(func(event zk.Event) { c.onEvent(generation, event) }))
	c.conn, c.unlinkedAt = conn, time.Now()
	return c.linked, err
}

var errDisconnected = errors.New("the connection to ZooKeeper was lost")

func (c *Coordinator) onEvent(generation int, event zk.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case event.Type != zk.EventSession || generation != c.generation:
	case event.State == zk.StateHasSession && c.link == nil:
		c.link, c.lastErr = &link{from: c.dialed}, nil
		c.link.Context, c.link.end = context.WithCancelCause(context.Background())
		close(c.linked)
	case event.State != zk.StateHasSession && c.link != nil:
		c.link.end(errDisconnected)
		c.link = nil
		c.linked = make(chan struct{})
		c.unlinkedAt = time.Now()
	}
}

// hostProvider looks a name up at each attempt. The library's own does so once, and gives up if that fails.
type hostProvider struct {
	mu          sync.Mutex
	servers     []string
	next, tried int
}

func (r *hostProvider) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *hostProvider) Len() int { return len(r.servers) }

func (r *hostProvider) Next() (server string, allFailed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	server = r.servers[r.next]
	allFailed = r.tried > 0 && r.tried%len(r.servers) == 0
	r.next, r.tried = (r.next+1)%len(r.servers), r.tried+1
	return server, allFailed
}

func (r *hostProvider) Connected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tried = 0
}

type discardLogger struct{}

func (discardLogger) Printf(string, ...any) {}
