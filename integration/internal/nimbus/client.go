package nimbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
	"github.com/weir-sidecar/weir/integration/internal/secure"
)

const (
	defaultTimeout = 5 * time.Second
	defaultRate    = 50
	// minBurst lets a search for the leader and a rebalance through without a wait.
	minBurst = 20
	maxIdle  = 4
	// confirmationLifetime is how long reads go to a leader before it is asked again whether it is one.
	confirmationLifetime = time.Second
)

// Options say how to reach a cluster.
type Options struct {
	// Seeds are each host:port.
	Seeds []string
	// Timeout (5s unless positive) bounds each search for the leader and each request.
	// A Nimbus that is unreachable therefore fails a call within one timeout, or one and a
	// half if it was reachable before; a read that is retried takes at most five.
	Timeout time.Duration
	// Rate (50 unless positive) bounds the requests of every kind in a second. As many may go at once.
	Rate float64
	// At most one of these is set: Nimbus has no SASL on its port for TLS.
	TLS  *credentials.TLS
	SASL *credentials.SASL
}

// Client talks to the leading Nimbus. It is safe for concurrent use, and no call
// waits for another's reply. Replies may be up to 128 MiB.
type Client struct {
	seeds   []string
	timeout time.Duration
	limit   *rate.Limiter
	tls     *credentials.TLS
	login   *secure.Login
	// firstSeed is the seed preferred among several that may each be the leader.
	firstSeed atomic.Int32

	lifetime context.Context
	end      context.CancelFunc

	mu   sync.Mutex
	idle []*session
}

// New returns a client, which connects on first use.
func New(o Options) *Client {
	perSecond := cmp.Or(max(o.Rate, 0), defaultRate)
	c := &Client{
		seeds:   slices.Clone(o.Seeds),
		timeout: cmp.Or(max(o.Timeout, 0), defaultTimeout),
		tls:     o.TLS,
		login:   secure.NewLogin(o.SASL, saslServer),
		limit:   rate.NewLimiter(rate.Limit(perSecond), max(int(perSecond), minBurst)),
	}
	c.lifetime, c.end = context.WithCancel(context.Background())
	return c
}

// Spare returns how many requests could go now without a wait, as a share of the most that ever can.
func (c *Client) Spare() float64 { return c.limit.Tokens() / float64(c.limit.Burst()) }

// Close drops the connections, interrupts calls under way and fails later ones.
func (c *Client) Close() error {
	c.end()
	c.dropIdle()
	return nil
}

// Cluster lists the Nimbus daemons, supervisors and topologies.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	w, err := read(ctx, c, "list the cluster", func(ctx context.Context, api wire.Master) (*wire.Overview, error) {
		return api.GetClusterInfo(ctx)
	})
	if err != nil {
		return Cluster{}, err
	}
	return decodeCluster(w), nil
}

// Settings returns Nimbus's own settings as encoding/json decodes them, secrets included.
func (c *Client) Settings(ctx context.Context) (map[string]any, error) {
	return read(
		ctx,
		c,
		"read the cluster's settings",
		func(ctx context.Context, api wire.Master) (map[string]any, error) {
			text, err := api.GetNimbusConf(ctx)
			if err != nil {
				return nil, err
			}
			return decodeSettings(text)
		},
	)
}

// SettingsOf is Settings for one daemon, which need not lead.
func (c *Client) SettingsOf(ctx context.Context, n Nimbus) (map[string]any, error) {
	ctx, cancel := c.bind(ctx)
	defer cancel()
	ctx, done := limit(ctx, c.timeout)
	defer done()
	if c.tls != nil {
		n.Port = n.TLSPort
	}
	addr := net.JoinHostPort(oneLine(n.Host), strconv.Itoa(n.Port))
	var text string
	s, err := c.open(ctx, addr)
	if err == nil {
		defer s.close()
		text, err = s.api.GetNimbusConf(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("read the settings of Nimbus at %s: %w", addr, plain(err))
	}
	return decodeSettings(text)
}

// Info returns a topology's executors and their statistics, or [ErrNotAlive].
func (c *Client) Info(ctx context.Context, id string) (Info, error) {
	// Each component's errors would cost Nimbus further reads of ZooKeeper.
	const noErrors int32 = 1
	w, err := read(
		ctx,
		c,
		"read the executors of "+id,
		func(ctx context.Context, api wire.Master) (*wire.Running, error) {
			return api.GetTopologyInfoWithOpts(ctx, id, &wire.Detail{Errors: new(noErrors)})
		},
	)
	if err != nil {
		return Info{}, err
	}
	return decodeInfo(w), nil
}

// Definition returns a topology's graph, or [ErrNotAlive]. It can be large, so keep it.
func (c *Client) Definition(ctx context.Context, id string) (Definition, error) {
	return read(ctx, c, "read the definition of "+id, func(ctx context.Context, api wire.Master) (Definition, error) {
		w, err := api.GetTopology(ctx, id)
		if err != nil {
			return Definition{}, err
		}
		return DecodeDefinition(w)
	})
}

// TopologySettings returns a topology's settings, secrets included, or [ErrNotAlive].
func (c *Client) TopologySettings(ctx context.Context, id string) (map[string]any, error) {
	return read(ctx, c, "read the settings of "+id, func(ctx context.Context, api wire.Master) (map[string]any, error) {
		text, err := api.GetTopologyConf(ctx, id)
		if err != nil {
			return nil, err
		}
		return decodeSettings(text)
	})
}

// read runs a request that is safe to repeat, and repeats it once on a new connection.
func read[T any](
	ctx context.Context,
	c *Client,
	what string,
	request func(context.Context, wire.Master) (T, error),
) (T, error) {
	ctx, cancel := c.bind(ctx)
	defer cancel()
	var none T
	for retried := false; ; retried = true {
		s, err := c.acquire(ctx, confirmationLifetime)
		if err != nil {
			return none, err
		}
		attempt, done := limit(ctx, c.timeout)
		reply, err := request(attempt, s.api)
		done()
		err = plain(err)
		if errors.Is(err, errUnexplained) {
			s.close() // a Nimbus that is losing ZooKeeper, and its lead, fails this way
		}
		broken := s.broken
		c.release(s)
		if err == nil {
			return reply, nil
		}
		if !broken || retried || ctx.Err() != nil {
			return none, fmt.Errorf("%s: Nimbus at %s: %w", what, s.addr, err)
		}
	}
}

// acquire returns a session that has confirmed the leader within some time. That one small
// request notices an election, and keeps a rebalance off a dead connection, where its
// outcome would be unknown.
func (c *Client) acquire(ctx context.Context, within time.Duration) (*session, error) {
	if c.lifetime.Err() != nil {
		return nil, errClosed
	}
	if s := c.takeIdle(); s != nil && time.Since(s.confirmed) < within {
		return s, nil
	} else if s != nil {
		check, cancel := limit(ctx, c.timeout/2)
		defer cancel()
		if leader, err := s.askLeader(check); err == nil && leader == s.leader && !s.broken {
			return s, nil
		}
		s.close()
		c.dropIdle()
	}
	return c.discover(ctx)
}

func (c *Client) takeIdle() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		return nil
	}
	s := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return s
}

func (c *Client) release(s *session) {
	if s.broken {
		c.dropIdle() // they lead to the same daemon
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == maxIdle || c.lifetime.Err() != nil {
		s.close()
		return
	}
	c.idle = append(c.idle, s)
}

func (c *Client) dropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.idle {
		s.close()
	}
	c.idle = nil
}

// bind makes Close end the context.
func (c *Client) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.lifetime, func() { cancel(errClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func limit(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("no answer within %s", d))
}
