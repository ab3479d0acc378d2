package kafka

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestAnOpenTransactionIsBacklogOnlyToASpoutThatMayReadIt(t *testing.T) {
	for readCommitted, backlog := range map[bool]float64{true: 0, false: 12_000} {
		w := newWorld(t, Options{})
		w.ReadCommitted = readCommitted
		w.Positions = []engine.Position{{Topic: "t", Next: 500}}
		p := w.log("t", 0)
		p.end = 500
		r := w.measure()
		for range 12 {
			p.open += 1000
			r = w.measure()
		}
		r.want(t, 100, backlog)
		if aged := r.BacklogAge.Or(0) > time.Minute; aged == readCommitted {
			t.Errorf("with read_committed %t: %+v", readCommitted, r)
		}
		// The commit makes all of it readable, which is no burst of input.
		p.end, p.open = p.end+p.open+1000, 0
		w.measure().want(t, 100, 13_000)
	}
}

func probed(r instrumentation.Reading) []instrumentation.Executor {
	r.Origin, r.Window = instrumentation.Exact, 10*time.Second
	return []instrumentation.Executor{{Reading: &r}}
}

func TestMarkersAtTheEndHaveNoAgeUnlessTheSpoutIsBlocked(t *testing.T) {
	w := newWorld(t, Options{})
	w.Positions = []engine.Position{{Topic: "t", Next: 500}}
	p := w.log("t", 0)
	p.end = 500
	w.measure()
	p.end += 2
	var r reading
	for range 20 {
		r = w.measure()
	}
	if r.BacklogAge != instrumentation.Known(time.Duration(0)) {
		t.Errorf("two markers: %+v", r)
	}
	w.spout.Executors = probed(instrumentation.Reading{Blocked: instrumentation.Known(1.0)})
	r = w.measure()
	if r.BacklogAge.Or(0) < 200*time.Second {
		t.Errorf("two offsets before a blocked spout: %+v", r)
	}
	p.end += 1000
	r = w.measure()
	if r.BacklogAge != instrumentation.Known(10*time.Second) {
		t.Errorf("new records after old markers: %+v", r)
	}
}

func TestAProbedSpoutWithoutPositionsSaysThatItsBacklogIsNotExact(t *testing.T) {
	w := newWorld(t, Options{})
	w.log("t", 0).committed = 0
	w.spout.Executors = probed(instrumentation.Reading{Out: []instrumentation.Flow{{Stream: "default", Rate: 5}}})
	w.measure()
	w.measure().want(t, 0, 0, "storm-kafka-client 2.6 or later")
	w.Positions = []engine.Position{{Topic: "t"}}
	w.measure().want(t, 0, 0)
}
