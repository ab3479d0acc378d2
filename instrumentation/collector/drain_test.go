package collector

import (
	"bytes"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

func TestOnlyWorkersThatWouldObeyAreDrained(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	conn, r := connect(t, path, greeting), report(second)
	if heard := c.Take(send(t, c, conn, r))[0]; c.NewDrain([]*Worker{&heard}) != nil {
		t.Error("a probe that does not obey is drained")
	}
	r.Clock, r.MayDrain = 2*second, true
	heard := c.Take(send(t, c, conn, r))[0]
	gone := heard
	gone.Port = 6701
	if c.NewDrain([]*Worker{&heard, &gone}) != nil {
		t.Error("a worker that is not connected is drained")
	}

	d := c.NewDrain([]*Worker{&heard})
	d.Close()
	d.Open()
	var closing, opening probewire.Command
	must(t, readMessage(conn, &bytes.Buffer{}, maxCommand, &closing))
	must(t, readMessage(conn, &bytes.Buffer{}, maxCommand, &opening))
	if a, b := closing.Drain, opening.Drain; a.Id != b.Id || a.Serial == b.Serial || a.Open || !b.Open {
		t.Errorf("the probe got %v and %v", a, b)
	}
}

func TestWorkersAreQuietOnlyForTheTimeThatAllOfThemWere(t *testing.T) {
	const id, busy = 7, -1
	now := time.Now()
	// Each worker's report came so many milliseconds ago, and says that it had been quiet for so many.
	type said struct{ drain, age, quietFor int64 }
	for name, test := range map[string]struct {
		workers [2]said
		want    DrainState
	}{
		"together":           {[2]said{{id, 0, 300}, {id, 100, 500}}, DrainState{true, 200 * time.Millisecond, 0}},
		"one after another":  {[2]said{{id, 0, 100}, {id, 200, 500}}, DrainState{Closed: true}},
		"one is busy":        {[2]said{{id, 0, 300}, {id, 0, busy}}, DrainState{Closed: true}},
		"of an older drain":  {[2]said{{id, 0, 300}, {id - 1, 0, 300}}, DrainState{}},
		"one has gone quiet": {[2]said{{id, 0, 9000}, {id, 4000, 300}}, DrainState{}},
	} {
		d := &Drain{collector: newCollector().Collector, kind: spoutDrains, id: id}
		for _, w := range test.workers {
			f, r := &feed{}, report(second)
			r.Drain = &probewire.Drain{Id: w.drain}
			if w.quietFor != busy {
				r.Drain.QuietFor = new(w.quietFor * int64(time.Millisecond))
			}
			d.collector.record(f, r, now.Add(-time.Duration(w.age)*time.Millisecond))
			d.feeds = append(d.feeds, f)
		}
		if got := d.State(now); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestATicksTimeGoesByItsReport(t *testing.T) {
	d, f, r, now := &Drain{collector: newCollector().Collector}, &feed{}, report(second), time.Now()
	r.Executors = []*probewire.Executor{{FirstTask: 1}, {FirstTask: 2, SinceTick: new(int64(time.Second))}}
	d.collector.record(f, r, now)
	d.feeds = append(d.feeds, f)
	if ticks := d.LastTicks(); len(ticks) != 1 || !ticks[2].Equal(now.Add(-time.Second)) {
		t.Errorf("got %v", ticks)
	}
}
