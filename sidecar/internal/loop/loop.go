// Package loop runs the control core. It owns the goroutine and the clock, gives the core
// its inputs, and carries out the effects that the core asks for.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/history"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/telemetry"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
)

// Process is what the loops of one process share.
type Process struct {
	Builtins     []plugins.Policy
	Capabilities engine.Capabilities
	// Gauge, Prometheus and Approve may be nil.
	Gauge      engine.Gauge
	Prometheus engine.RangeReader
	Approve    func(context.Context, api.Intent) error

	Log      *slog.Logger
	Events   *events.Publisher
	Metrics  *telemetry.Metrics
	Policies *policyset.Manager
	Launch   policyset.Launcher
	// Now is this host's clock.
	Now func() time.Time
	// Stepped has a cycle run only when [Loop.Step] is called, and wait for every policy.
	Stepped bool

	// HostJournal has the pauses. It is nil until the sidecar runs.
	HostJournal atomic.Pointer[journal.Journal]
}

// Pauses returns what is paused. It never waits.
func (p *Process) Pauses() state.Pauses {
	if j := p.HostJournal.Load(); j != nil {
		return j.Pauses()
	}
	return state.Pauses{}
}

// Options are what sets one loop apart from another. A sidecar on its own needs only Engine and Config.
type Options struct {
	// Engine may be nil in node scope.
	Engine engine.Engine
	Config config.Config
	Scope  plugins.Scope
	// SharedTime, unless nil, turns a time of this host's into that of the cluster.
	SharedTime func(time.Time) time.Time
	// CheckLeadership, unless nil, runs just before each change leaves the process, as engines have no fencing token.
	// It also brings the pauses up to date.
	CheckLeadership func(context.Context) error
	// Warnings, unless nil, adds to those of the status. It may be called from any goroutine.
	Warnings func() []string
	// Published, unless nil, is called in the loop whenever the status has changed.
	Published func(Access)
	// ChartsSaved, unless nil, is called outside the loop each time that the charts' file has been written.
	ChartsSaved func(context.Context)
	// SharesMetrics, unless nil, reports whether another loop of this process sets the gauges at present.
	SharesMetrics func() bool
}

// Loop is one control loop. Open and Start come first, then Run or Drive, and last Close.
type Loop struct {
	process *Process
	options Options

	// These may be used from any goroutine.
	slot     atomic.Pointer[policyset.Slot]
	status   *statusBoard
	enforcer *Enforcer
	sender   *sender
	charts   timeline.Charts
	commands chan func(context.Context)
	ended    chan struct{}
	end      func()

	// The rest is the loop's own.
	core      *control.Core
	policies  *policyset.Set
	journal   *journal.Journal
	observer  *observer
	consulter *consulter
	recorder  *recorder
	keeper    *chartKeeper
	tuning    tune.Runs
	drainer   *drainer
	// driven is set if nothing happens between cycles, so that there is nobody to show anything to.
	driven bool
}

// New returns a loop that has started nothing, and has a journal in memory.
func New(process *Process, options Options) *Loop {
	l := &Loop{
		process: process, options: options, commands: make(chan func(context.Context)), ended: make(chan struct{}),
		status:   newStatusBoard(process),
		enforcer: &Enforcer{engine: options.Engine, local: options.Scope == plugins.NodeScope, pauses: process.Pauses},
		sender:   &sender{engine: options.Engine, pauses: process.Pauses, checkLeadership: options.CheckLeadership},
		policies: &policyset.Set{}, recorder: &recorder{},
	}
	l.end = sync.OnceFunc(func() { close(l.ended) })
	l.observer = &observer{process: process, options: &l.options, histories: history.NewSupplier(process.Prometheus)}
	l.keeper = &chartKeeper{loop: l}
	l.drainer = &drainer{loop: l, latest: map[string]*onceEnded{}}
	l.consulter = newConsulter(l.ended)
	l.use(journal.InMemory(), "")
	return l
}

func (l *Loop) use(j *journal.Journal, copies string) {
	p := l.process
	library := policyset.NewLibrary(policyset.Environment{
		Builtins: p.Builtins, Engine: p.Capabilities, Launch: p.Launch, Log: p.Log, Events: p.Events,
	}, copies)
	library.AddStates(j.PolicyStates)
	l.slot.Store(p.Policies.NewSlot(l.options.Scope, library, policyHost{l}))
	l.journal, l.observer.clockAhead = j, j.ClockAhead
	l.core = control.New(control.Settings{
		Engine: p.Capabilities, Scope: l.options.Scope, AskApproval: p.Approve != nil,
		SharedJournal: l.options.Scope == plugins.TopologyScope,
	}, j.Records)
}

// Open has the loop go on from a journal, which it then owns, and use the state directory.
func (l *Loop) Open(ctx context.Context, j *journal.Journal) {
	c := &l.options.Config
	l.use(j, filepath.Join(c.StateDir, "policies"))
	if l.options.Scope != plugins.NodeScope {
		l.recorder.open(c)
		l.keeper.load()
	}
	// This shows at once whether the journal can be written.
	l.carryOut(ctx, l.core.Checkpoint())
	l.publish(l.Status())
}

// Start starts the policies.
func (l *Loop) Start(ctx context.Context) error {
	activate := func(first *policyset.Set) map[string]bool {
		l.configure(ctx, first)
		l.publish(l.Status())
		return Access{l, ctx}.DigestsInUse()
	}
	return l.process.Policies.Start(ctx, l.Policies(), l.options.Config, l.core.Records(), activate)
}

// Run decides at each interval, and carries out commands in between, until ctx ends.
func (l *Loop) Run(ctx context.Context) {
	var saving conc.WaitGroup
	defer saving.Wait()
	saving.Go(func() { l.keeper.run(ctx) })
	// A swap may be waiting for the loop, and another goroutine for that swap.
	defer l.end()
	interval := l.policies.Config.Interval
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	ticks := ticker.C
	if l.process.Stepped {
		ticks = nil
	} else {
		// The status and the log carry a cycle's error.
		_ = l.cycle(ctx)
	}
	early := newEarlyCycles(l.options.Engine, interval)
	for {
		select {
		case <-ctx.Done():
			return
		case late := <-l.consulter.answers:
			l.consulter.forget(late)
		case command := <-l.commands:
			command(ctx)
		case <-ticks:
			l.serveWaiting(ctx)
			_ = l.cycle(ctx)
			early.lastCycle = time.Now()
		case <-early.wake:
			if !l.process.Stepped && early.allow(time.Now()) {
				_ = l.cycle(ctx)
				ticker.Reset(interval)
			}
		}
		if configured := l.policies.Config.Interval; configured != interval {
			interval = configured
			ticker.Reset(interval)
			early = newEarlyCycles(l.options.Engine, interval)
		}
	}
}

// serveWaiting lets commands go before a cycle. While the engine hangs, the next tick is always due.
func (l *Loop) serveWaiting(ctx context.Context) {
	// A flood of them must not keep the cycle out.
	const most = 32
	for range most {
		select {
		case command := <-l.commands:
			command(ctx)
		default:
			return
		}
	}
}

// Drive runs cycles one straight after another, until one fails or more returns false.
func (l *Loop) Drive(ctx context.Context, more func(api.Status) bool) error {
	l.driven = true
	for {
		if err := l.cycle(ctx); err != nil || !more(l.Status()) {
			return err
		}
	}
}

// Step has a running loop do a cycle now.
func (l *Loop) Step(ctx context.Context) error {
	return l.Do(ctx, func(a Access) error { return l.cycle(a.ctx) })
}

// Do has the loop do some work between two cycles. Once begun, that no longer depends on the caller.
func (l *Loop) Do(ctx context.Context, work func(Access) error) error {
	done := make(chan error, 1)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-l.ended:
		return policyset.ErrStopped
	case l.commands <- func(ctx context.Context) { done <- work(Access{l, ctx}) }:
		return <-done
	}
}

// Close keeps what the policies have learned, and ends all that was started.
func (l *Loop) Close() {
	l.end()
	l.drainer.running.Wait()
	l.process.Policies.Stop(l.Policies())
	l.consulter.calls.Wait()
	l.observer.histories.Close()
	l.process.Metrics.Close()
	// The status has said so, if the journal cannot be written.
	_ = l.persist(l.core.Records())
	if err := errors.Join(l.journal.Close(), l.recorder.close()); err != nil {
		l.process.Log.Warn("the state directory was not closed cleanly", "cause", err)
	}
}

// These may be called from any goroutine.

// Status returns the state after the latest cycle. The caller must not change it.
func (l *Loop) Status() api.Status { return l.status.latest() }

// Policies returns the slot of its policies.
func (l *Loop) Policies() *policyset.Slot { return l.slot.Load() }

// Config returns the configuration that is in force. The caller must not change it.
func (l *Loop) Config() *config.Config { return &l.Policies().Current().Config }

// Enforcer returns what keeps the engine told of the desired state.
func (l *Loop) Enforcer() *Enforcer { return l.enforcer }

// ShowPauses puts the latest pauses into the status, and lifts the live knobs that they cover.
func (l *Loop) ShowPauses() {
	l.status.showPauses()
	l.enforcer.Refresh()
}

// EnforcePauses is ShowPauses, and returns once no change is on its way that they would have stopped.
func (l *Loop) EnforcePauses() {
	l.ShowPauses()
	l.sender.wait()
}
