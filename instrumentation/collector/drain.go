package collector

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// drainStaleAfter is well within the 5 s after which a probe that hears nothing opens its spouts.
const drainStaleAfter = 3 * time.Second

// drainTotals is what a report says of a drain. The zero value is none.
type drainTotals struct {
	id                int64
	quietFor, idleFor instrumentation.Maybe[int64]
}

func drainOf(d *probewire.Drain) drainTotals {
	if d == nil {
		return drainTotals{}
	}
	return drainTotals{id: d.Id, quietFor: optional[int64](d.QuietFor), idleFor: optional[int64](d.IdleFor)}
}

// drainKind is how the protocol spells one kind of drain. A probe keeps the kinds apart.
type drainKind struct {
	obeys    func(*totals) bool
	command  func(*probewire.DrainRequest) *probewire.Command
	reported func(*totals) drainTotals
}

var (
	spoutDrains = drainKind{
		obeys:    func(t *totals) bool { return t.mayDrain },
		command:  func(r *probewire.DrainRequest) *probewire.Command { return &probewire.Command{Drain: r} },
		reported: func(t *totals) drainTotals { return t.drain },
	}
	retirements = drainKind{
		obeys:    func(t *totals) bool { return t.mayRetire },
		command:  func(r *probewire.DrainRequest) *probewire.Command { return &probewire.Command{Retire: r} },
		reported: func(t *totals) drainTotals { return t.retirement },
	}
	barriers = drainKind{
		obeys:    func(t *totals) bool { return t.mayDrain && t.keys != nil },
		command:  func(r *probewire.DrainRequest) *probewire.Command { return &probewire.Command{Barrier: r} },
		reported: func(t *totals) drainTotals { return t.barrier },
	}
)

// Drain closes the spouts of some workers, or some extra workers as a whole, and sees when they have
// nothing left to do. Its methods may be called from any goroutine.
type Drain struct {
	collector *Collector
	kind      drainKind
	id        int64
	feeds     []*feed
}

// DrainState is what the workers' latest reports say, taken together.
type DrainState struct {
	// Closed is set if all of their spouts are.
	Closed bool
	// QuietFor is the latest span in which none of them had a tuple in flight, or zero.
	QuietFor time.Duration
	// IdleFor is the latest span in which none had anything to do, though tuples may have awaited their acks.
	IdleFor time.Duration
}

// NewDrain returns a drain of workers that were read, or nil unless all are connected and would obey. It sends nothing.
func (c *Collector) NewDrain(workers []*Worker) *Drain { return c.newDrain(workers, spoutDrains) }

// NewRetirement is NewDrain for extra workers that are to be removed.
func (c *Collector) NewRetirement(workers []*Worker) *Drain { return c.newDrain(workers, retirements) }

func (c *Collector) newDrain(workers []*Worker, kind drainKind) *Drain {
	d := &Drain{collector: c, kind: kind, id: time.Now().UnixNano()}
	for _, w := range workers {
		feeds := c.feedsOf(*w, kind.obeys)
		if len(feeds) == 0 {
			return nil
		}
		d.feeds = append(d.feeds, feeds...)
	}
	return d
}

// Close closes the spouts, or keeps them so, for the next 5 s.
func (d *Drain) Close() { d.send(d.newRequest(false)) }

// Open opens them again, and ends the drain.
func (d *Drain) Open() { d.send(d.newRequest(true)) }

func (d *Drain) newRequest(open bool) *probewire.DrainRequest {
	return &probewire.DrainRequest{Id: d.id, Serial: time.Now().UnixNano(), Open: open}
}

// send ignores failures, which show in the state.
func (d *Drain) send(request *probewire.DrainRequest) {
	command, _ := proto.Marshal(d.kind.command(request))
	for _, f := range d.feeds {
		_ = f.command(command)
	}
}

// State looks at the latest reports.
func (d *Drain) State(now time.Time) DrainState {
	c := d.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range d.feeds {
		_, connected := c.feeds[f]
		if !connected || d.kind.reported(f.latest.totals).id != d.id || now.Sub(f.latest.at) > drainStaleAfter {
			return DrainState{}
		}
	}
	return DrainState{
		Closed:   true,
		QuietFor: d.overlap(func(t drainTotals) instrumentation.Maybe[int64] { return t.quietFor }),
		IdleFor:  d.overlap(func(t drainTotals) instrumentation.Maybe[int64] { return t.idleFor }),
	}
}

// LastTicks returns when each executor that has had a tick finished its latest, by first task.
func (d *Drain) LastTicks() map[int]time.Time {
	d.collector.mu.Lock()
	defer d.collector.mu.Unlock()
	ticks := map[int]time.Time{}
	for _, f := range d.feeds {
		for i := range f.latest.executors {
			e := &f.latest.executors[i]
			if since, ticked := e.sinceTick.Get(); ticked {
				ticks[e.firstTask] = f.latest.at.Add(-time.Duration(since))
			}
		}
	}
	return ticks
}

// overlap returns the time that the workers' spans have in common. One worker may be quiet only
// because its next tuple is still in another.
func (d *Drain) overlap(spanOf func(drainTotals) instrumentation.Maybe[int64]) time.Duration {
	var starts, ends []time.Time
	for _, f := range d.feeds {
		if span, known := spanOf(d.kind.reported(f.latest.totals)).Get(); known {
			starts = append(starts, f.latest.at.Add(-time.Duration(span)))
			ends = append(ends, f.latest.at)
		}
	}
	if len(starts) == 0 || len(starts) < len(d.feeds) {
		return 0
	}
	return max(0, slices.MinFunc(ends, time.Time.Compare).Sub(slices.MaxFunc(starts, time.Time.Compare)))
}
