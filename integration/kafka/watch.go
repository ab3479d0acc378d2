package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// lossShown is how long the operator is told of records that were deleted unread.
const lossShown = time.Hour

var errLate = errors.New("the brokers have not answered in time")

// watch follows one spout.
type watch struct {
	subject string
	// pending is the poll that is under way, if one is.
	pending chan answer
	found   found
	ledger  ledger
	yield   yield
	// latest is the last poll that succeeded.
	latest observation
	past   pastWatch
	// fresh is set if a poll has succeeded since the last report, and failure is how the latest failed.
	fresh   bool
	failure error
	// recovering is set from a fault until there are readings again.
	recovering bool
	lost       int64
	lostAt     time.Time
}

type answer struct {
	observation observation
	found       found
	err         error
}

// collect takes an answer that has come meanwhile.
func (w *watch) collect() {
	select {
	case a := <-w.pending:
		w.take(a)
	default:
	}
}

func (w *watch) await(ctx context.Context) {
	select {
	case a := <-w.pending:
		w.take(a)
	case <-ctx.Done():
		w.collect()
	}
}

func (w *watch) take(a answer) {
	w.pending = nil
	w.found = a.found
	w.failure = a.err
	w.fresh = a.err == nil
	if w.fresh {
		w.ledger.add(a.observation)
		w.latest = a.observation
	} else {
		w.ledger.interrupt()
	}
}

// isUnblocked reports whether nothing is known to keep a spout from reading.
func isUnblocked(r engine.Reader) bool {
	const negligible = 0.1
	a := r.Spout.Activity()
	held := a.Blocked.Or(0) + a.Throttled.Or(0)
	stopped := slices.Contains(
		[]instrumentation.Phase{instrumentation.Inactive, instrumentation.Restarting, instrumentation.CrashLoop},
		r.Topology.Phase,
	)
	return !stopped && a.Failed == 0 && held < negligible
}

func (w *watch) report(r engine.Reader, now time.Time) {
	note := func(format string, args ...any) {
		r.Topology.Notes = append(r.Topology.Notes, fmt.Sprintf(format, args...))
	}
	source, name, l := &r.Spout.Source, r.Spout.Name, &w.ledger
	if len(l.logs) > 0 {
		source.Partitions = instrumentation.Known(len(l.logs))
	}
	_, hasOwnGauge := source.Offered.Get()
	if !w.fresh {
		note("Kafka cannot be read for %s: %v.", name, cmp.Or(w.failure, errLate))
		// Brokers that were never in reach are up as long as the spout reads from them.
		outOfReach := len(l.logs) == 0 && r.Spout.Activity().Out > 0
		if outOfReach {
			note("If its brokers need TLS or another address, add them to kafka.clusters.")
		} else if !hasOwnGauge {
			source.Fault, w.recovering = "Kafka cannot be read", true
		}
		return
	}
	w.fresh = false
	if w.past.err != nil {
		note("The past load of %s cannot be read from Kafka: %v.", name, w.past.err)
	}
	if len(l.absent) > 0 {
		note("%s names topics that do not exist: %.200s.", name, strings.Join(l.absent, ", "))
	}
	offered, known := l.offered.Get()
	w.recovering = w.recovering && !known
	if w.recovering && !hasOwnGauge {
		source.Fault = "Kafka has only just answered again"
	}
	if !known || hasOwnGauge {
		return
	}

	u := l.unread(r.Positions, isUnblocked(r), now)
	w.yield.observe(r, now, u.lost == 0 && u.probed)
	each := w.yield.each()
	source.Offered = instrumentation.Known(offered * each)
	switch {
	case u.unplaced == 0 && u.atLeast && !health.IsBacklogged(u.records, offered):
		note("The backlog of %s is unknown until it is seen to commit, and at most a commit period's input.", name)
	case u.unplaced == 0:
		source.Backlog = instrumentation.Known(u.records * each)
		if !u.undated {
			source.BacklogAge = instrumentation.Known(u.age)
		}
		a := r.Spout.Activity()
		if u.byCommit && health.IsBacklogged(u.records, offered) {
			source.BacklogAtMost = instrumentation.Known(u.atMost * each)
		}
		if a.Origin == instrumentation.Exact && a.Coverage == 1 && a.Out > 0 && len(r.Positions) == 0 {
			note("The backlog of %s comes from its commits, and so is not exact: the probe gets offsets "+
				"only from an at-least-once KafkaSpout of storm-kafka-client 2.6 or later.", name)
		}
	case l.commitErr != nil:
		note("The backlog of %s is unknown: %v.", name, l.commitErr)
	case r.Group == "":
		note("The backlog of %s is unknown: give its group under sources in its entry.", name)
	default:
		note("The backlog of %s is unknown: its group %.200q has no commit on %d of %d partitions.",
			name, r.Group, u.unplaced, len(l.logs))
	}
	if u.lost > 0 {
		w.lost, w.lostAt = u.lost, now
	}
	if w.lost > 0 && now.Sub(w.lostAt) < lossShown {
		note("Kafka's retention has overtaken %s: at least %d records were deleted unread.", name, w.lost)
	}
}
