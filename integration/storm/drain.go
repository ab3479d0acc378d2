package storm

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// Without the probe's view, a drain is blindDrainFactor times the latency, and at least minBlindDrain.
	blindDrainFactor = 5
	minBlindDrain    = 5 * time.Second

	// quietIfAcked covers a tuple on its way between two workers. quietIfUnacked is for a topology
	// whose spouts cannot tell what a bolt still holds on threads of its own.
	quietIfAcked, quietIfUnacked = 50 * time.Millisecond, 2 * time.Second

	// minOverrideDrain lets each probe see that a rebalance has new settings, which end its worker much later.
	minOverrideDrain = 2 * time.Second

	drainPoll, drainRenewal = 20 * time.Millisecond, time.Second
	// closingTime is what the probes may take to close the spouts. It is ample, as a missed tick costs a whole period.
	closingTime = 600 * time.Millisecond
	// closeTimeout is how long the probes may take to close the spouts.
	closeTimeout = 3 * time.Second
	// sendTimeout is how long the spouts stay closed after a drain, if the sidecar is too busy to send the change.
	sendTimeout = 10 * time.Second
)

// longestDrain returns how long the spouts may have to pause before a restart. A drain that the probes
// watch ends early. Any other goes by the latency, of which zero stands for unknown.
func (t *topology) longestDrain(latency time.Duration) time.Duration {
	if t.watchesDrain || !t.tracksTuples || latency == 0 {
		return t.messageTimeout
	}
	drain := max(minBlindDrain, blindDrainFactor*min(latency, t.messageTimeout)+t.longestTick(t.messageTimeout))
	return min(drain.Round(time.Second), t.messageTimeout)
}

func (v *view) Drain(ctx context.Context, change engine.Change) (engine.Drain, error) {
	if hasKnob(change, instrumentation.ExtraWorkers) {
		return v.emptyExtraWorkers(ctx, change)
	}
	t := v.topologies[change.Topology]
	// A change of the probe has a wait of its own, in which the supervisors fetch its classes.
	// A resubmit drains in the wait of its kill, once the topology has been copied.
	if t == nil || hasKnob(change, instrumentation.Probe) || hasKnob(change, instrumentation.Resubmit) ||
		hasKnob(change, instrumentation.Keys) {
		return nil, nil
	}
	reports := v.latestReports(t, change.Topology)
	if len(reports) == 0 {
		return nil, nil
	}
	current, err := v.readForChange(ctx, change)
	if err == nil && !hasKnob(change, instrumentation.Placement) {
		_, err = v.planResize(ctx, current, change)
	}
	if err != nil {
		return nil, err
	}
	var workers []*collector.Worker
	for _, a := range t.elastic.divide(assignmentsOf(current.info)).working(reports) {
		workers = append(workers, a.report(reports))
	}
	if len(workers) == 0 || slices.Contains(workers, nil) {
		return nil, nil
	}
	probes := v.engine.agent.Collector.NewDrain(workers)
	if probes == nil {
		return nil, nil
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return nil, err
		}
	}
	terms := drainTerms{limit: change.Drain, quiet: quietIfUnacked}
	terms.ticks = t.ticksOf(current.info, change.Drain)
	// Only a cycle that heard all probes has seen whether the spouts emit with message ids.
	if t.watchesDrain && t.tracksTuples {
		terms.quiet = quietIfAcked
	}
	if hasKnob(change, instrumentation.Setting) {
		terms.leftAtLeast = minOverrideDrain
	}
	untilQuiet := closingTime + 2*t.latency + terms.quiet
	terms.prepare = func(ctx context.Context) error {
		return terms.ticks.awaitBestStart(ctx, probes.LastTicks(), untilQuiet)
	}
	return startDrain(probes, terms), nil
}

// latestReports includes the workers that have begun to report since the last cycle.
func (v *view) latestReports(t *topology, id string) []*collector.Worker {
	reports := byTopology(v.engine.agent.Collector.Of(id).Take(v.engine.now()))[id]
	reports, _ = t.withoutUntrusted(reports, v.engine.workerUsers)
	return reports
}

// closableProbes can close their spouts, and say when nothing is in flight.
type closableProbes interface {
	Close()
	Open()
	State(now time.Time) collector.DrainState
}

// drainedProbes is a [collector.Drain].
type drainedProbes interface {
	closableProbes
	LastTicks() map[int]time.Time
}

type drainTerms struct {
	limit time.Duration
	// quiet is how long all workers must have had nothing to do. With ticks, that must be so again after those.
	quiet       time.Duration
	ticks       tickPeriods
	leftAtLeast time.Duration
	// prepare, unless nil, comes first. If it fails, nothing is closed.
	prepare func(context.Context) error
}

// drain implements [engine.Drain] through the probes.
type drain struct {
	drainTerms
	probes drainedProbes

	done     chan struct{}
	finish   func()
	stop     context.CancelFunc
	watching conc.WaitGroup
	// lost is set if the spouts did not close, or may have opened since.
	empty, lost atomic.Bool
}

func startDrain(probes drainedProbes, terms drainTerms) *drain {
	d := &drain{drainTerms: terms, probes: probes, done: make(chan struct{})}
	d.finish = sync.OnceFunc(func() { close(d.done) })
	ctx, stop := context.WithCancel(context.Background())
	d.stop = stop
	d.watching.Go(func() { d.watch(ctx) })
	return d
}

// watch renews the drain until it is ended or lost.
func (d *drain) watch(ctx context.Context) {
	defer d.finish()
	defer d.lost.Store(true)
	if d.prepare != nil && d.prepare(ctx) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, max(d.limit, closeTimeout)+sendTimeout)
	defer cancel()
	began, polls := time.Now(), time.Tick(drainPoll)
	var renewed, firstQuiet time.Time
	wasClosed := false
	for now := began; ctx.Err() == nil; now = time.Now() {
		if now.Sub(renewed) >= drainRenewal {
			d.probes.Close()
			renewed = now
		}
		state := d.probes.State(now)
		if !state.Closed && (wasClosed || now.Sub(began) > closeTimeout) {
			return
		}
		wasClosed = state.Closed
		quiet := state.QuietFor >= d.quiet
		if quiet && firstQuiet.IsZero() {
			// A bolt has had all of its input since it fell idle, though the acks came later.
			firstQuiet = now.Add(-state.IdleFor)
		}
		if quiet && (len(d.ticks) == 0 || d.ticks.haveAllPassed(d.probes.LastTicks(), firstQuiet, now, d.quiet)) {
			d.empty.Store(true)
		}
		if d.empty.Load() || state.Closed && now.Sub(began) >= d.limit {
			d.finish()
		}
		select {
		case <-ctx.Done():
		case <-polls:
		}
	}
}

func (d *drain) Done() <-chan struct{} { return d.done }

func (d *drain) Result() engine.DrainResult {
	if d.lost.Load() {
		return engine.DrainResult{Left: max(d.limit, d.leftAtLeast)}
	}
	return engine.DrainResult{Empty: d.empty.Load(), Left: d.leftAtLeast}
}

func (d *drain) End(sent bool) {
	d.stop()
	d.watching.Wait()
	if !sent {
		d.probes.Open()
	}
}
