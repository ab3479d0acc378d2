// Package kafka asks the brokers what spouts are offered, and how much of it they have not
// read. It only reads metadata and offsets: it never joins a group, commits, or fetches a
// record. It is the one package that needs cgo, and without that it measures nothing.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/plugins/engine"
)

// Options say which brokers may be asked, and how.
type Options struct {
	Clusters []Cluster
	// OnlyConfigured keeps the gauge from brokers that none but a topology's owner has named.
	OnlyConfigured bool
	// Timeout bounds one poll at a spout's offsets, which may outlast a cycle. The default is 5s.
	Timeout time.Duration
}

// Gauge implements the sidecar's gauge contract.
type Gauge struct {
	options Options
	dial    func(settings) (brokers, error)
	now     func() time.Time

	links   map[string]*link
	watches map[spoutID]*watch
	// readsPast is set while some spout's past is being read.
	readsPast atomic.Bool
	// life ends with Close, and bounds the work.
	life context.Context
	end  context.CancelFunc
	work conc.WaitGroup
}

type spoutID struct{ topology, spout string }

// New returns a gauge. It connects on first use, and must be closed.
func New(options Options) *Gauge {
	if options.Timeout <= 0 {
		options.Timeout = 5 * time.Second
	}
	g := &Gauge{options: options, dial: dial, now: time.Now, links: map[string]*link{}}
	g.life, g.end = context.WithCancel(context.Background())
	return g
}

// Close ends all that the gauge started.
func (g *Gauge) Close() error {
	g.end()
	g.dropLinks(nil)
	g.work.Wait()
	return nil
}

// Measure looks at all readers' offsets at once. An answer that comes too late counts in the next call.
func (g *Gauge) Measure(ctx context.Context, readers []engine.Reader) {
	now := g.now()
	watches, inUse := make(map[spoutID]*watch, len(readers)), map[*link]bool{}
	for _, r := range readers {
		q, l, err := g.prepare(r)
		if err != nil {
			r.Topology.Notes = append(r.Topology.Notes,
				fmt.Sprintf("Kafka is not asked about %s: %v.", r.Spout.Name, err))
			continue
		}
		id := spoutID{r.Topology.ID, r.Spout.Name}
		w := g.watches[id]
		if w == nil || w.subject != q.subject {
			w = &watch{subject: q.subject}
		}
		watches[id], inUse[l] = w, true
		w.collect()
		if w.pending == nil {
			g.begin(w, l, q)
		}
		if r.WantsHistory {
			g.followPast(w, l, q, now)
		}
	}
	g.watches = watches
	g.dropLinks(inUse)
	for _, r := range readers {
		if w := watches[spoutID{r.Topology.ID, r.Spout.Name}]; w != nil {
			w.await(ctx)
			w.report(r, now)
		}
	}
	g.supplyHistories(readers, now)
}

func (g *Gauge) prepare(r engine.Reader) (query, *link, error) {
	route, err := g.options.routeFor(r.Subscription)
	if err != nil {
		return query{}, nil, err
	}
	q, err := newQuery(r, route)
	if err != nil {
		return q, nil, err
	}
	l, err := g.linkFor(route)
	return q, l, err
}

func (g *Gauge) begin(w *watch, l *link, q query) {
	pending, found := make(chan answer, 1), w.found
	w.pending = pending
	l.users.Add(1)
	g.work.Go(func() {
		defer l.users.Done()
		ctx, cancel := context.WithTimeout(g.life, g.options.Timeout)
		defer cancel()
		a := answer{found: found}
		client, err := l.connect(q.group)
		if err == nil {
			a.observation, err = q.ask(ctx, client, &a.found, g.now)
		}
		a.err = err
		if err != nil && client != nil {
			a.err = explain(err, client.recentError(), g.options.Timeout)
		}
		pending <- a
	})
}

// explain prefers what went wrong with the connection to the timeout that followed from it.
func explain(err, recentError error, timeout time.Duration) error {
	switch {
	case !errors.Is(err, context.DeadlineExceeded):
		return err
	case recentError != nil:
		return recentError
	default:
		return fmt.Errorf("no answer within %s", timeout)
	}
}

// dropLinks closes connections aside from the loop, as that waits for their requests.
func (g *Gauge) dropLinks(keep map[*link]bool) {
	maps.DeleteFunc(g.links, func(_ string, l *link) bool {
		if !keep[l] {
			g.work.Go(l.close)
		}
		return !keep[l]
	})
}
