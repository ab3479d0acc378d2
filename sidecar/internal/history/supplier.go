package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	// A history is read again each day, for a policy that is swapped in later.
	refreshInterval = 24 * time.Hour
	// The wait after a failure doubles from the one to the other.
	firstRetry, longestRetry = 10 * time.Second, 10 * time.Minute
	// QueriesAtOnce spares Prometheus when many topologies are due.
	QueriesAtOnce = 2
	// maxPerSnapshot keeps a large cluster's histories from all coming in one call to a policy.
	maxPerSnapshot = 50
)

// Supplier reads histories in the background, and adds them to snapshots. One goroutine at a time may use it.
type Supplier struct {
	read     engine.RangeReader
	byName   map[string]*source
	queries  conc.WaitGroup
	slots    chan struct{}
	warnings atomic.Pointer[[]string]
}

// source is one topology's request, and what has come of it.
type source struct {
	request Request
	// answer is nil unless a query is under way, which cancel ends.
	answer chan answer
	cancel context.CancelFunc
	// past is from the last query that succeeded, and err from the last of all.
	past       instrumentation.History
	err        error
	retryDelay time.Duration

	nextQuery, supplied time.Time
}

type answer struct {
	past instrumentation.History
	err  error
}

// NewSupplier returns one that has started nothing. With a nil reader each query fails.
func NewSupplier(read engine.RangeReader) *Supplier {
	if read == nil {
		read = func(context.Context, engine.RangeQuery) ([]float64, error) {
			return nil, errors.New("this program was built without Options.Prometheus")
		}
	}
	s := &Supplier{read: read, slots: make(chan struct{}, QueriesAtOnce)}
	s.warnings.Store(new([]string))
	return s
}

// Supply begins the queries that are due, and gives a topology its history when that is new, and again at each
// [instrumentation.HistoryInterval]. It never waits.
func (s *Supplier) Supply(c *config.Config, snapshot instrumentation.Snapshot) {
	now, current, room := snapshot.TakenAt, map[string]*source{}, maxPerSnapshot
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		request, hasQuery := RequestFor(c, t.Name)
		if !hasQuery || current[t.Name] != nil {
			continue
		}
		src := s.byName[t.Name]
		if src == nil || !reflect.DeepEqual(src.request, request) {
			src = &source{request: request}
		}
		current[t.Name] = src
		src.collect(now)
		if src.answer == nil && !now.Before(src.nextQuery) {
			s.begin(src, now)
		}
		if room > 0 && len(src.past.Rates) > 0 && now.Sub(src.supplied).Abs() >= instrumentation.HistoryInterval {
			t.History, src.supplied = src.past, now
			room--
		}
	}
	s.replace(current)
}

func (s *Supplier) begin(src *source, now time.Time) {
	ctx, cancel := context.WithCancel(context.Background())
	request, answered := src.request, make(chan answer, 1)
	src.answer, src.cancel = answered, cancel
	s.queries.Go(func() {
		defer cancel()
		select {
		case <-ctx.Done():
		case s.slots <- struct{}{}:
			past, err := request.Read(ctx, s.read, now)
			<-s.slots
			answered <- answer{past, err}
		}
	})
}

// collect takes the answer, if it has come.
func (src *source) collect(now time.Time) {
	select {
	case a := <-src.answer:
		src.answer, src.err = nil, a.err
		if a.err != nil {
			src.retryDelay = min(max(2*src.retryDelay, firstRetry), longestRetry)
			src.nextQuery = now.Add(src.retryDelay)
			return
		}
		src.past, src.supplied = a.past, time.Time{}
		src.retryDelay, src.nextQuery = 0, now.Add(refreshInterval)
	default:
	}
}

// replace ends the queries of the sources that are no longer current.
func (s *Supplier) replace(current map[string]*source) {
	for name, src := range s.byName {
		if current[name] != src {
			src.cancel()
		}
	}
	s.byName = current
	s.warnings.Store(new(describeFailures(current)))
}

// describeFailures has one warning for each cause, however many topologies share it.
func describeFailures(sources map[string]*source) (warnings []string) {
	const maxNames = 3
	byCause := map[string][]string{}
	for name, src := range sources {
		if src.err != nil {
			byCause[src.err.Error()] = append(byCause[src.err.Error()], name)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		names := byCause[cause]
		slices.Sort(names)
		list := strings.Join(names[:min(len(names), maxNames)], ", ")
		if len(names) > maxNames {
			list += " and others"
		}
		const text = "The history of %s is not read, and Weir keeps trying: %s."
		warnings = append(warnings, fmt.Sprintf(text, list, cause))
	}
	return warnings
}

// Warnings says which histories could not be read. It may be called from any goroutine.
func (s *Supplier) Warnings() []string { return *s.warnings.Load() }

// Close ends all queries, and waits for them.
func (s *Supplier) Close() {
	s.replace(nil)
	s.queries.Wait()
}
