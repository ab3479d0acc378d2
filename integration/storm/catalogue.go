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

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

const (
	// askedInCycle is how many topologies a cycle asks Nimbus about, if the rest can wait.
	askedInCycle = 20
	// probedLifetime is how long an assignment is believed while the probes bear it out.
	probedLifetime = 10 * time.Minute
	// spareCalls is the share of the rate that is kept for cycles and rebalances.
	spareCalls = 0.5
)

var errUnasked = errors.New("it waits its turn to be read from Nimbus (engine.storm.calls_per_second)")

// catalogue keeps what Nimbus said of each topology. Each question costs Nimbus a read of
// ZooKeeper for every worker, so a large cluster's are spread over time, and most are never
// asked: the probes and the cluster's list show when an answer no longer holds.
type catalogue struct {
	engine *Engine
	// backlog is what the latest cycle left for work to ask, if that runs.
	backlog chan []nimbus.Topology
	working atomic.Bool

	mu      sync.Mutex
	entries map[string]*entry
	// awaited has the topologies whose settings are about to change, which a short rebalance may do unseen.
	awaited map[string]override
}

type override struct {
	replaces int64
	until    time.Time
}

// entry is one answer. Once it is in the catalogue, only the loop may touch info and probed.
type entry struct {
	// listed is the topology's line in the cluster's list, just before.
	listed nimbus.Topology
	at     time.Time
	// After an error, info and blueprint are those of the answer before, if there was one.
	err         error
	info        nimbus.Info
	assignments []assignment
	blueprint   *blueprint
	crashes     []in.Crash
	// probed is set if all of its workers were heard in the latest cycle.
	probed bool
}

func newCatalogue(e *Engine) *catalogue {
	return &catalogue{engine: e, backlog: make(chan []nimbus.Topology, 1), entries: map[string]*entry{}, awaited: map[string]override{}}
}

func (e *entry) gone() bool {
	return errors.Is(e.err, nimbus.ErrNotAlive) || e.info.Status == nimbus.Killed
}

// leaveToProbes drops the statistics, which would pass for fresh once a probe falls silent.
func (e *entry) leaveToProbes() {
	e.probed = true
	for i := range e.info.Executors {
		e.info.Executors[i].Stats = nil
	}
}

// need is how urgently a topology must be asked about.
type need int

const (
	changed need = iota
	neverRead
	unheard
	aged
	upToDate
)

func (e *entry) need(listed nimbus.Topology, now time.Time) need {
	switch {
	case e == nil || errors.Is(e.err, errUnasked):
		return neverRead
	case e.listed.Status != listed.Status || e.listed.Executors != listed.Executors || e.listed.Workers != listed.Workers:
		return changed
	case !e.probed:
		return unheard
	case now.Sub(e.at) > probedLifetime:
		return aged
	}
	return upToDate
}

// byNeed returns the places in a list whose entries are not up to date, the most urgent first.
func byNeed(list []nimbus.Topology, entries []*entry, now time.Time) (order []int) {
	needs, never := make([]need, len(list)), &entry{}
	for i := range list {
		if needs[i] = entries[i].need(list[i], now); needs[i] < upToDate {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(needs[a], needs[b]), cmp.Or(entries[a], never).at.Compare(cmp.Or(entries[b], never).at))
	})
	return order
}

// lookUp returns an entry for each line of the cluster's list, and forgets all others.
// The caller must pass them to postpone, once it has noted which the probes bear out.
func (c *catalogue) lookUp(ctx context.Context, list []nimbus.Topology) []*entry {
	found, now := c.keepOnly(list), c.engine.now()
	if c.asksInCycle(list) {
		for i := range list {
			found[i] = c.ask(ctx, list[i])
		}
		return found
	}
	for turn, i := range byNeed(list, found, now) {
		if found[i].need(list[i], now) > neverRead {
			break
		}
		if turn < askedInCycle/2 {
			found[i] = c.ask(ctx, list[i])
		} else {
			found[i] = &entry{err: errUnasked}
		}
	}
	return found
}

func (c *catalogue) asksInCycle(list []nimbus.Topology) bool {
	return len(list) <= askedInCycle || !c.working.Load()
}

func (c *catalogue) keepOnly(list []nimbus.Topology) []*entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, listed := make([]*entry, len(list)), make(map[string]bool, len(list))
	for i, t := range list {
		found[i], listed[t.ID] = c.entries[t.ID], true
	}
	maps.DeleteFunc(c.entries, func(id string, _ *entry) bool { return !listed[id] })
	maps.DeleteFunc(c.awaited, func(id string, o override) bool {
		e := c.entries[id]
		over := e == nil || e.blueprint == nil || e.blueprint.revision != o.replaces || c.engine.now().After(o.until)
		if !over {
			e.listed = nimbus.Topology{Executors: -1}
		}
		return over
	})
	return found
}

// postpone leaves to work what the entries, some of which may be nil, do not settle.
func (c *catalogue) postpone(list []nimbus.Topology, entries []*entry, now time.Time) {
	var due []nimbus.Topology
	for _, i := range byNeed(list, entries, now) {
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

// doubt has a topology asked about first in the next cycle.
func (c *catalogue) doubt(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[id]; e != nil {
		e.listed = nimbus.Topology{Executors: -1}
	}
}

// await has a topology's settings read in each cycle, until they are no longer of this revision.
func (c *catalogue) await(id string, revision int64, drain time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaited[id] = override{revision, c.engine.now().Add(drain + time.Minute)}
}

func (c *catalogue) work(ctx context.Context) {
	c.working.Store(true)
	defer c.working.Store(false)
	for list := []nimbus.Topology(nil); ; {
		var turn <-chan time.Time
		hasRoom := c.engine.nimbus.Spare() > spareCalls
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
				c.ask(ctx, list[0])
				list = list[1:]
			}
		}
	}
}

func (c *catalogue) ask(ctx context.Context, listed nimbus.Topology) *entry {
	c.mu.Lock()
	before := c.entries[listed.ID]
	_, awaited := c.awaited[listed.ID]
	c.mu.Unlock()
	e, began := &entry{listed: listed}, c.engine.now()
	e.info, e.err = c.engine.nimbus.Info(ctx, listed.ID)
	e.crashes = readCrashes(ctx, c.engine.nimbus, e.info)
	// A rebalance can also override settings, and it always changes the status for a while.
	if before != nil && before.blueprint != nil && before.info.Status == e.info.Status && !awaited {
		e.blueprint = before.blueprint
	} else if e.err == nil {
		e.blueprint, e.err = c.readBlueprint(ctx, listed.ID)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.at = began; e.err != nil && before != nil {
		// The loop may be writing to those executors, so they are passed on unread.
		e.info, e.assignments, e.blueprint = before.info, before.assignments, before.blueprint
	} else {
		e.assignments = assignmentsOf(e.info)
	}
	// The loop and the work beside it may ask at once, and the later question counts.
	if latest := c.entries[listed.ID]; latest == nil || !latest.at.After(began) {
		c.entries[listed.ID] = e
	}
	return e
}

func (c *catalogue) readBlueprint(ctx context.Context, id string) (*blueprint, error) {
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
	return new(readBlueprint(definition, settings, cluster)), nil
}
