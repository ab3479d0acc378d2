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
	id       int64
	quietFor instrumentation.Maybe[int64]
}

func drainOf(d *probewire.Drain) drainTotals {
	if d == nil {
		return drainTotals{}
	}
	return drainTotals{id: d.Id, quietFor: optional[int64](d.QuietFor)}
}

// Drain closes the spouts of some workers, or some extra workers as a whole, and sees when they have
// nothing left to do. Its methods may be called from any goroutine.
type Drain struct {
	collector *Collector
	id        int64
	feeds     []*feed
	// retires is set if it closes extra workers.
	retires bool
}

// DrainState is what the workers' latest reports say, taken together.
type DrainState struct {
	// Closed is set if all of their spouts are.
	Closed bool
	// QuietFor is the latest span in which none of them had a tuple in flight, or zero.
	QuietFor time.Duration
}

// NewDrain returns a drain of workers that were read, or nil unless all are connected and would obey. It sends nothing.
func (c *Collector) NewDrain(workers []*Worker) *Drain { return c.newDrain(workers, false) }

// NewRetirement is NewDrain for extra workers that are to be removed.
func (c *Collector) NewRetirement(workers []*Worker) *Drain { return c.newDrain(workers, true) }

func (c *Collector) newDrain(workers []*Worker, retires bool) *Drain {
	d := &Drain{collector: c, id: time.Now().UnixNano(), retires: retires}
	obeys := func(t *totals) bool { return retires && t.mayRetire || !retires && t.mayDrain }
	for _, w := range workers {
		feeds := c.feedsOf(*w, obeys)
		if len(feeds) == 0 {
			return nil
		}
		d.feeds = append(d.feeds, feeds...)
	}
	return d
}

// Close closes the spouts, or keeps them so, for the next 5 s.
func (d *Drain) Close() { d.send(false) }

// Open opens them again, and ends the drain.
func (d *Drain) Open() { d.send(true) }

// send ignores failures, which show in the state.
func (d *Drain) send(open bool) {
	request := &probewire.DrainRequest{Id: d.id, Serial: time.Now().UnixNano(), Open: open}
	message := &probewire.Command{Drain: request}
	if d.retires {
		message = &probewire.Command{Retire: request}
	}
	command, _ := proto.Marshal(message)
	for _, f := range d.feeds {
		_ = f.command(command)
	}
}

// State looks at the latest reports.
func (d *Drain) State(now time.Time) DrainState {
	c := d.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	var starts, ends []time.Time
	for _, f := range d.feeds {
		_, connected := c.feeds[f]
		reported := f.latest.drain
		if d.retires {
			reported = f.latest.retirement
		}
		if !connected || reported.id != d.id || now.Sub(f.latest.at) > drainStaleAfter {
			return DrainState{}
		}
		if quietFor, quiet := reported.quietFor.Get(); quiet {
			starts = append(starts, f.latest.at.Add(-time.Duration(quietFor)))
			ends = append(ends, f.latest.at)
		}
	}
	if len(starts) == 0 || len(starts) < len(d.feeds) {
		return DrainState{Closed: true}
	}
	// One worker may be quiet only because its next tuple is still in another.
	overlap := slices.MinFunc(ends, time.Time.Compare).Sub(slices.MaxFunc(starts, time.Time.Compare))
	return DrainState{Closed: true, QuietFor: max(0, overlap)}
}
