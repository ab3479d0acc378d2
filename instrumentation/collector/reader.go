package collector

import (
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	// staleAfter is how long a silent worker's last report is believed. Probes
	// report every second.
	staleAfter = 5 * time.Second
	// minWindow keeps two reports that came together from making a reading.
	minWindow = 500 * time.Millisecond
)

// Reader takes readings that span the time since its previous ones. It is for one goroutine.
type Reader struct {
	collector *Collector
	reads     func(*feed) bool
	spans     map[*feed]span
	machines  map[string]*probewire.Machine
}

// span is from one report to a later one.
type span struct{ from, to received }

// All returns a reader of every host's workers. Its first readings cover the last few seconds.
func (c *Collector) All() *Reader {
	return &Reader{collector: c, reads: func(*feed) bool { return true }}
}

// Local is like All, for this host's workers alone.
func (c *Collector) Local() *Reader {
	return &Reader{collector: c, reads: func(f *feed) bool { return f.via == nil }}
}

// Of is like All, for one topology's workers alone.
func (c *Collector) Of(topology string) *Reader {
	return &Reader{collector: c, reads: func(f *feed) bool { return f.latest.Topology == topology }}
}

// Take returns what each worker did since the previous call. A worker with
// nothing new repeats its readings, older; one that has gone silent is left out.
func (r *Reader) Take(now time.Time) []Worker {
	c, before := r.collector, r.spans
	c.mu.Lock()
	r.spans = make(map[*feed]span, len(c.feeds))
	workers, spans := make([]Worker, 0, len(c.feeds)), make([]span, 0, len(c.feeds))
	for f := range c.feeds {
		if !r.reads(f) {
			continue
		}
		s, known := before[f]
		if !known {
			s.to = f.baseline
		}
		if f.latest.clock-s.to.clock >= int64(minWindow) {
			s = span{s.to, f.latest}
		}
		r.spans[f] = s
		if now.Sub(f.latest.at) <= staleAfter {
			workers = append(workers, Worker{Machine: f.via.machineID(), Owner: f.owner})
			spans = append(spans, s)
		}
	}
	c.mu.Unlock()
	iter.ForEachIdx(spans, func(i int, s *span) {
		measure(&workers[i], s.from.totals, s.to.totals, max(0, now.Sub(s.to.at)))
	})
	return workers
}
