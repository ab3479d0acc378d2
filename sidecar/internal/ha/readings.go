package ha

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
)

const (
	// firstReadingsTimeout is how long a new leader waits for the hosts' readings before it decides without some.
	firstReadingsTimeout = 1500 * time.Millisecond
	reconnectDelay       = 200 * time.Millisecond
)

// readings carries what each host measures to the leader.
type readings struct {
	cluster *Cluster
	// spread is nil for an engine that measures nothing on the hosts.
	spread engine.Spread
	// received holds when each host's readings last came, by its sidecar's ID.
	received sync.Map
	// A link that fails is opened again at once. These keep its errors from flooding the log.
	sendErrors, receiveErrors rate.Sometimes
}

func newReadings(c *Cluster) *readings {
	r := &readings{cluster: c}
	r.spread, _ = c.options.Engine.(engine.Spread)
	r.sendErrors.Interval, r.receiveErrors.Interval = time.Minute, time.Minute
	return r
}

func (r *readings) runForwarding(ctx context.Context) {
	c := r.cluster
	c.repeatWithLeader(ctx, func(ctx context.Context, leader *cluster.MemberInfo) time.Duration {
		if r.spread == nil || leader == nil || leader.ID == c.member.ID {
			return time.Hour
		}
		delay := time.Second
		link, err := c.member.Open(ctx, *leader, readingsPath+"?from="+url.QueryEscape(c.member.ID))
		if err == nil {
			delay = reconnectDelay
			err = r.spread.Forward(ctx, link, c.heartbeatInterval())
		}
		if err != nil && ctx.Err() == nil {
			r.sendErrors.Do(func() {
				log := c.options.Process.Log
				log.Warn("this host's readings do not reach the leader", "leader", leader.Name, "cause", err)
			})
		}
		return delay
	})
}

// receive accepts readings even if this sidecar does not lead: the sender may have seen the election first.
func (r *readings) receive(w http.ResponseWriter, request *http.Request) {
	if r.spread == nil {
		httpserver.Reply(w, nil, httpserver.BadRequest("this sidecar's engine takes no readings"))
		return
	}
	link, err := cluster.Accept(w)
	if err == nil {
		from := request.URL.Query().Get("from")
		defer r.received.Delete(from)
		err = r.spread.Receive(request.Context(), link, func() { r.received.Store(from, time.Now()) })
	}
	// A sidecar that stops, or follows another, closes its link.
	if err != nil && request.Context().Err() == nil && !errors.Is(err, io.EOF) {
		r.receiveErrors.Do(func() {
			log := r.cluster.options.Process.Log
			log.Warn("another host's readings are not received", "from", request.RemoteAddr, "cause", err)
		})
	}
}

func (r *readings) areFresh(info cluster.MemberInfo) bool {
	if r.spread == nil || info.ID == r.cluster.member.ID {
		return true
	}
	at, received := r.received.Load(info.ID)
	return received && time.Since(at.(time.Time)) < staleAfter
}

func (r *readings) awaitHosts(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstReadingsTimeout)
	defer cancel()
	isMissing := func(info cluster.MemberInfo) bool { return !r.areFresh(info) }
	tick := time.Tick(20 * time.Millisecond)
	for slices.ContainsFunc(r.cluster.member.Membership().Members, isMissing) {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
