package kafka

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// retryPastAfter is how long a past that could not be read is left.
	retryPastAfter = time.Hour
	// maxHistories keeps a large cluster's histories from all coming in one snapshot.
	maxHistories = 50
)

// past is what a spout was offered before it was watched.
type past struct {
	// rates are in records per second, for each step before end, the latest first.
	rates []float64
	end   time.Time
	err   error
}

// pastWatch follows the reading of one spout's past.
type pastWatch struct {
	past
	pending chan past
	// suppliedAt is when its topology last got it.
	suppliedAt time.Time
}

// followPast takes a spout's past once it is read, or begins to read it. One is read at a time, to spare the brokers.
func (g *Gauge) followPast(w *watch, l *link, q query, now time.Time) {
	p := &w.past
	select {
	case p.past = <-p.pending:
		p.pending = nil
	default:
	}
	_, isMeasured := w.ledger.offered.Get()
	isDue := p.end.IsZero() || p.err != nil && now.Sub(p.end) >= retryPastAfter
	if p.pending != nil || !isDue || !isMeasured || !g.readsPast.CompareAndSwap(false, true) {
		return
	}
	pending := make(chan past, 1)
	reader := pastReader{marks: w.latest.marks, end: w.latest.at.Truncate(pastStep), timeout: g.options.Timeout}
	p.pending = pending
	l.users.Add(1)
	g.work.Go(func() {
		defer l.users.Done()
		defer g.readsPast.Store(false)
		result := past{end: reader.end}
		if reader.brokers, result.err = l.connect(q.group); result.err == nil {
			result.rates, result.err = reader.read(g.life)
		}
		pending <- result
	})
}

// supplyHistories gives each topology its history when that is new, and again at each
// [instrumentation.HistoryInterval].
func (g *Gauge) supplyHistories(readers []engine.Reader, now time.Time) {
	room := maxHistories
	for i, r := range readers {
		if !r.WantsHistory || i > 0 && readers[i-1].Topology == r.Topology || room == 0 {
			continue
		}
		spouts := g.watchesWithAPast(r.Topology)
		if len(spouts) > 0 && now.Sub(spouts[0].past.suppliedAt).Abs() >= instrumentation.HistoryInterval {
			r.Topology.History, spouts[0].past.suppliedAt = historyOf(spouts), now
			room--
		}
	}
}

// watchesWithAPast returns one for each spout, or none unless the past of all is known.
func (g *Gauge) watchesWithAPast(t *instrumentation.Topology) (spouts []*watch) {
	for i := range t.Components {
		if c := &t.Components[i]; c.Role == instrumentation.Spout {
			w := g.watches[spoutID{t.ID, c.Name}]
			if w == nil || len(w.past.rates) == 0 {
				return nil
			}
			spouts = append(spouts, w)
		}
	}
	return spouts
}

// historyOf adds up the spouts' tuples over the time that the past of all covers.
func historyOf(spouts []*watch) instrumentation.History {
	end := slices.MinFunc(spouts, func(a, b *watch) int { return a.past.end.Compare(b.past.end) }).past.end
	var rates []float64
	for i, w := range spouts {
		own := w.past.rates[min(int(w.past.end.Sub(end)/pastStep), len(w.past.rates)):]
		if i == 0 {
			rates = make([]float64, len(own))
		}
		rates = rates[:min(len(rates), len(own))]
		for step := range rates {
			rates[step] += own[step] * w.yield.each()
		}
	}
	slices.Reverse(rates)
	return instrumentation.History{Start: end.Add(-time.Duration(len(rates)) * pastStep), Step: pastStep, Rates: rates}
}
