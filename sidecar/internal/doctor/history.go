package doctor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/prometheus"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/history"
)

// maxHistoryWait bounds all queries together, as each may take the whole of its own timeout.
const maxHistoryWait = 2 * time.Minute

// examineHistories runs the query of each topology that has one. A failure only warns, as policies do without.
func examineHistories(ctx context.Context, c *config.Config, snapshot instrumentation.Snapshot) []engine.Check {
	var requests []history.Request
	for _, t := range snapshot.Topologies {
		if request, hasQuery := history.RequestFor(c, t.Name); hasQuery {
			requests = append(requests, request)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxHistoryWait, fmt.Errorf("the queries took over %s", maxHistoryWait))
	defer cancel()
	mapper := iter.Mapper[history.Request, engine.Check]{MaxGoroutines: history.QueriesAtOnce}
	return mapper.Map(requests, func(request *history.Request) engine.Check {
		check := engine.Check{Name: "history", Topology: request.Topology, Grade: engine.Passed}
		past, err := request.Read(ctx, prometheus.Read, snapshot.TakenAt)
		if err != nil {
			check.Grade, check.Text = engine.Warning, fmt.Sprintf("It cannot be read: %v.", err)
			check.Remedy = "Check prometheus, and history.query in its entry. Policies do without until then."
			return check
		}
		known := slices.DeleteFunc(past.Rates, math.IsNaN)
		const text = "Prometheus has %.1f days of its load since %s, from %.0f to %.0f tuples a second."
		days := float64(len(known)) * past.Step.Hours() / 24
		check.Text = fmt.Sprintf(text, days, past.Start.Format(time.DateOnly), slices.Min(known), slices.Max(known))
		return check
	})
}
