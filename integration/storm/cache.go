package storm

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	// maxFetchesPerCycle is how many topologies a cycle fetches from Nimbus, if the rest can wait.
	maxFetchesPerCycle = 20
	// probedLifetime is how long an assignment is believed while the probes confirm it.
	probedLifetime = 10 * time.Minute
	// reservedCallShare is the share of the rate that is kept for cycles and rebalances.
	reservedCallShare = 0.5
)

var errNotFetched = errors.New("it waits its turn to be read from Nimbus (engine.storm.calls_per_second)")

// topologyCache keeps what Nimbus said of each topology. Each question costs Nimbus a read of
// ZooKeeper for every worker, so a large cluster's are spread over time, and most are never
// asked: the probes and the cluster's list show when an answer no longer holds.
type topologyCache struct {
	engine *Engine
	// backlog is what the latest cycle left for run to fetch in the background.
	backlog chan []nimbus.Topology
	running atomic.Bool

	mu      sync.Mutex
	entries map[string]*cacheEntry
	// awaited has the topologies whose settings are about to change, which a short rebalance may do unseen.
	awaited map[string]override
}

type override struct {
	replaces int64
	until    time.Time
}

// cacheEntry is the result of one fetch. Once it is in the cache, only the loop may touch info and probed.
type cacheEntry struct {
	// listed is the topology's line in the cluster's list, just before.
	listed nimbus.Topology
	at     time.Time
	// After an error, info and spec are those of the answer before, if there was one.
	err          error
	info         nimbus.Info
	assignments  []assignment
	topologySpec *topologySpec
	crashes      []instrumentation.Crash
	// probed is set if all of its workers were heard in the latest cycle.
	probed bool
}

func newTopologyCache(e *Engine) *topologyCache {
	return &topologyCache{
		engine:  e,
		backlog: make(chan []nimbus.Topology, 1),
		entries: map[string]*cacheEntry{},
		awaited: map[string]override{},
	}
}

func (e *cacheEntry) gone() bool {
	return errors.Is(e.err, nimbus.ErrNotAlive) || e.info.Status == nimbus.Killed
}

// markProbed drops the statistics, which would pass for fresh once a probe falls silent.
func (e *cacheEntry) markProbed() {
	e.probed = true
	for i := range e.info.Executors {
		e.info.Executors[i].Stats = nil
	}
}

// urgency is how soon a topology must be fetched.
type urgency int

const (
	changed urgency = iota
	neverRead
	notReporting
	aged
	upToDate
)

func (e *cacheEntry) urgency(listed nimbus.Topology, now time.Time) urgency {
	switch {
	case e == nil || errors.Is(e.err, errNotFetched):
		return neverRead
	case e.listed.Status != listed.Status || e.listed.Executors != listed.Executors ||
		e.listed.Workers != listed.Workers:
		return changed
	case !e.probed:
		return notReporting
	case now.Sub(e.at) > probedLifetime:
		return aged
	}
	return upToDate
}

// byUrgency returns the places in a list whose entries are not up to date, the most urgent first.
func byUrgency(list []nimbus.Topology, entries []*cacheEntry, now time.Time) (order []int) {
	urgencies, never := make([]urgency, len(list)), &cacheEntry{}
	for i := range list {
		urgencies[i] = entries[i].urgency(list[i], now)
		if urgencies[i] < upToDate {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(urgencies[a], urgencies[b]),
			cmp.Or(entries[a], never).at.Compare(cmp.Or(entries[b], never).at))
	})
	return order
}

// lookUp returns an entry for each line of the cluster's list, and forgets all others.
// The caller must pass them to enqueue, once it has noted which the probes confirm.
func (c *topologyCache) lookUp(ctx context.Context, list []nimbus.Topology) []*cacheEntry {
	found, now := c.keepOnly(list), c.engine.now()
	if c.fetchesInCycle(list) {
		for i := range list {
			found[i] = c.fetch(ctx, list[i])
		}
		return found
	}
	for turn, i := range byUrgency(list, found, now) {
		if found[i].urgency(list[i], now) > neverRead {
			break
		}
		if turn < maxFetchesPerCycle/2 {
			found[i] = c.fetch(ctx, list[i])
		} else {
			found[i] = &cacheEntry{err: errNotFetched}
		}
	}
	return found
}

func (c *topologyCache) fetchesInCycle(list []nimbus.Topology) bool {
	return len(list) <= maxFetchesPerCycle || !c.running.Load()
}

func (c *topologyCache) keepOnly(list []nimbus.Topology) []*cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := make([]*cacheEntry, len(list))
	listed := make(map[string]bool, len(list))
	for i, t := range list {
		found[i], listed[t.ID] = c.entries[t.ID], true
	}
	maps.DeleteFunc(c.entries, func(id string, _ *cacheEntry) bool { return !listed[id] })
	maps.DeleteFunc(c.awaited, func(id string, o override) bool {
		e := c.entries[id]
		over := e == nil || e.topologySpec == nil || e.topologySpec.revision != o.replaces ||
			c.engine.now().After(o.until)
		if !over {
			e.listed = nimbus.Topology{Executors: -1}
		}
		return over
	})
	return found
}

// enqueue hands run the topologies whose entries are missing or outdated.
func (c *topologyCache) enqueue(list []nimbus.Topology, entries []*cacheEntry, now time.Time) {
	var due []nimbus.Topology
	for _, i := range byUrgency(list, entries, now) {
		// What was asked in this very cycle can wait for the next.
		if e := entries[i]; e == nil || now.Sub(e.at) > time.Second {
			due = append(due, list[i])
		}
	}
	select {
	case <-c.backlog:
	default:
	}
	c.backlog <- due
}

// invalidate has a topology fetched first in the next cycle.
func (c *topologyCache) invalidate(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[id]; e != nil {
		e.listed = nimbus.Topology{Executors: -1}
	}
}

// awaitRevision has a topology's settings read in each cycle, until they are no longer of this revision.
func (c *topologyCache) awaitRevision(id string, revision int64, drain time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaited[id] = override{revision, c.engine.now().Add(drain + time.Minute)}
}

func (c *topologyCache) run(ctx context.Context) {
	c.running.Store(true)
	defer c.running.Store(false)
	for list := []nimbus.Topology(nil); ; {
		var turn <-chan time.Time
		hasRoom := c.engine.nimbus.Spare() > reservedCallShare
		if len(list) > 0 && hasRoom {
			turn = time.After(0)
		} else if len(list) > 0 {
			turn = time.After(20 * time.Millisecond)
		}
		select {
		case <-ctx.Done():
			return
		case list = <-c.backlog:
		case <-turn:
			if hasRoom {
				c.fetch(ctx, list[0])
				list = list[1:]
			}
		}
	}
}

func (c *topologyCache) fetch(ctx context.Context, listed nimbus.Topology) *cacheEntry {
	c.mu.Lock()
	before := c.entries[listed.ID]
	_, awaited := c.awaited[listed.ID]
	c.mu.Unlock()
	e, began := &cacheEntry{listed: listed}, c.engine.now()
	e.info, e.err = c.engine.nimbus.Info(ctx, listed.ID)
	e.crashes = readCrashes(ctx, c.engine.nimbus, e.info)
	// A rebalance can also override settings, and it always changes the status for a while.
	if before != nil && before.topologySpec != nil && before.info.Status == e.info.Status && !awaited {
		e.topologySpec = before.topologySpec
	} else if e.err == nil {
		e.topologySpec, e.err = c.readSpec(ctx, listed.ID)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e.at = began
	if e.err != nil && before != nil {
		// The loop may be writing to those executors, so they are passed on unread.
		e.info = before.info
		e.assignments = before.assignments
		e.topologySpec = before.topologySpec
	} else {
		e.assignments = assignmentsOf(e.info)
	}
	// The loop and run may fetch at the same time. The fetch that began later wins.
	if latest := c.entries[listed.ID]; latest == nil || !latest.at.After(began) {
		c.entries[listed.ID] = e
	}
	return e
}

func (c *topologyCache) readSpec(ctx context.Context, id string) (*topologySpec, error) {
	cluster, err := c.engine.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	definition, err := c.engine.nimbus.Definition(ctx, id)
	if err != nil {
		return nil, err
	}
	settings, err := c.engine.nimbus.TopologySettings(ctx, id)
	if err != nil {
		return nil, err
	}
	return new(readSpec(definition, settings, cluster)), nil
}
