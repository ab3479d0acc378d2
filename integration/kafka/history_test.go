package kafka

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const day = 24 * time.Hour

// fill gives a topic two partitions, each with 5 records a second for so long, of which the older are deleted.
func (w *world) fill(topic string, age, retention time.Duration) {
	now, others := w.now, w.written
	until := func(at time.Time) int64 { return 5 * int64(max(age-now.Sub(at), 0).Seconds()) }
	for number := range int32(2) {
		m := w.log(topic, number)
		m.start, m.end, m.committed = until(now.Add(-retention)), until(now), until(now)
	}
	w.written = func(p partition, at time.Time) (int64, error) {
		if p.topic != topic {
			return others(p, at)
		}
		return until(at), nil
	}
}

// look measures a topology with a spout for each topic, where "" is one that does not read Kafka. It then waits
// for any past that is being read.
func (w *world) look(after time.Duration, topics ...string) (t instrumentation.Topology) {
	w.now = w.now.Add(after)
	t.Components = make([]instrumentation.Component, len(topics))
	var readers []engine.Reader
	for i, topic := range topics {
		t.Components[i] = instrumentation.Component{Name: "from-" + topic, Role: instrumentation.Spout}
		if s := w.Subscription; topic != "" {
			s.Topics = []string{topic}
			readers = append(readers,
				engine.Reader{Topology: &t, Spout: &t.Components[i], Subscription: s, WantsHistory: true})
		}
	}
	w.gauge.Measure(w.t.Context(), readers)
	w.gauge.work.Wait()
	return t
}

func (w *world) awaitHistory(topics ...string) (t instrumentation.Topology) {
	for range 10 {
		if t = w.look(time.Second, topics...); len(t.History.Rates) > 0 {
			break
		}
	}
	return t
}

func TestThePastReachesAsFarAsTheRecordsThatAreKept(t *testing.T) {
	for name, c := range map[string]struct{ age, retention, want time.Duration }{
		"retention":      {30 * day, 7 * day, 7 * day},
		"a young topic":  {2 * day, 7 * day, 2 * day},
		"a long past":    {90 * day, 60 * day, 28 * day},
		"half an hour":   {30 * time.Minute, 7 * day, 0},
		"an empty topic": {0, 7 * day, 0},
	} {
		w := newWorld(t, Options{})
		w.fill("t", c.age, c.retention)
		// One partition has long been out of use, and another has only a few late records.
		*w.log("t", 2), *w.log("t", 3) = marks{start: 1e9, end: 1e9}, marks{start: 1e9, end: 1e9 + 3}
		h := w.awaitHistory("t").History
		length := time.Duration(len(h.Rates)) * h.Step
		if length > c.want || length < c.want-2*pastStep ||
			slices.ContainsFunc(h.Rates, func(rate float64) bool { return rate != 10 }) ||
			length > 0 && !h.Start.Add(length).Equal(w.now.Truncate(pastStep)) {
			t.Errorf("%s: got %s from %s, with %v", name, length, h.Start, slices.Compact(h.Rates))
		}
	}
}

func TestAHistoryIsOfAllSpoutsOrNone(t *testing.T) {
	w := newWorld(t, Options{})
	w.fill("a", 30*day, 7*day)
	w.fill("b", 30*day, day)
	if h := w.awaitHistory("a", "").History; len(h.Rates) > 0 {
		t.Errorf("beside a spout that does not read Kafka, it has %d steps", len(h.Rates))
	}
	if h := w.awaitHistory("a", "b").History; len(h.Rates) != 143 || slices.Min(h.Rates) != 20 {
		t.Fatalf("got %d steps: %v", len(h.Rates), slices.Compact(h.Rates))
	}
	soon, later := w.look(time.Minute, "a", "b"), w.look(instrumentation.HistoryInterval, "a", "b")
	if len(soon.History.Rates) > 0 || len(later.History.Rates) == 0 {
		t.Errorf("it comes again with %d and %d steps", len(soon.History.Rates), len(later.History.Rates))
	}
}

func TestOldTimestampsOnNewRecordsGiveNoHistory(t *testing.T) {
	w := newWorld(t, Options{})
	w.log("t", 0).end = 1e6
	w.written = func(partition, time.Time) (int64, error) { return 1e6, nil }
	if h := w.awaitHistory("t").History; len(h.Rates) > 0 {
		t.Errorf("got %d steps", len(h.Rates))
	}
}

func TestAPastThatCannotBeReadIsNotedAndTriedAgain(t *testing.T) {
	w := newWorld(t, Options{})
	w.fill("t", 30*day, day)
	written := w.written
	w.written = func(partition, time.Time) (int64, error) { return 0, errors.New("the disk is busy") }
	const note = "The past load of from-t cannot be read from Kafka: the disk is busy."
	if notes := w.awaitHistory("t").Notes; !strings.Contains(strings.Join(notes, " "), note) {
		t.Errorf("the notes are %q", notes)
	}
	w.written = written
	w.look(retryPastAfter, "t")
	if got := w.awaitHistory("t"); len(got.History.Rates) == 0 {
		t.Errorf("it has no history, and the notes are %q", got.Notes)
	}
}
