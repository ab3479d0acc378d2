// Package agent is the per-host half of an engine. It collects the local probes' reports, and holds their
// workers to the desired priorities, CPU limits, widths and spout limits.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/cgroups"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const listenRetry = time.Second

// Engine is what differs between engines. The functions are called from any goroutine.
type Engine struct {
	// These are as in [collector.Options].
	IsControl func(stream string) bool
	Identify  func(args []string) (collector.Slot, bool)
	// Socket returns where probes report, or else a sentence on why they are not heard. It must not
	// come from a topology, whose owner could then choose where the sidecar creates files.
	Socket func(context.Context) (path, problem string)
	// MayRun reports whether a process's user may run its topology. No control is applied otherwise.
	MayRun func(collector.LocalWorker) bool
	// NodeOf returns the ID of an executor's node, or why that is unknown.
	NodeOf func(worker collector.LocalWorker, firstTask int) (string, error)
	// IsOf reports whether a process is of the worker that has this ID and task.
	IsOf func(process collector.LocalWorker, worker string, task int) bool
	// Pooled is set if a worker is several processes.
	Pooled bool
}

// Agent is safe for concurrent use.
type Agent struct {
	Collector *collector.Collector

	engine        Engine
	log           *slog.Logger
	cpuLimits     cpuLimits
	threadManager threads.Manager
	// desired holds the controls by topology. It is nil until the first Hold.
	desired atomic.Pointer[map[string]engine.Holding]
	problem atomic.Pointer[string]
}

// New returns an agent that collects nothing until it is run. The log may be nil.
func New(e Engine, log *slog.Logger) *Agent {
	a := &Agent{engine: e, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	a.Collector = collector.New(collector.Options{
		Log: a.log, IsControl: e.IsControl, Identify: e.Identify, Steer: a.Steer,
	})
	return a
}

// Run listens until ctx ends, and then lets go of all that it held.
func (a *Agent) Run(ctx context.Context) {
	// This must not wait for the engine, which may be down, to say where the probes report.
	a.releaseOrphans()
	var tasks conc.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { a.threadManager.Run(ctx) })
	tasks.Go(func() { a.cpuLimits.releaseSilent(ctx) })
	for ctx.Err() == nil {
		a.listen(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(listenRetry):
		}
	}
}

func (a *Agent) releaseOrphans() {
	removed, err := cgroups.ReleaseOrphans()
	if err != nil {
		a.log.Warn("not all caps and weights of an earlier sidecar were lifted", "cause", err)
	}
	if len(removed) > 0 {
		a.log.Info("lifted the caps and weights of an earlier sidecar", "groups", len(removed))
	}
}

func (a *Agent) listen(ctx context.Context) {
	path, problem := a.engine.Socket(ctx)
	if path == "" {
		a.problem.Store(&problem)
		return
	}
	err := a.Collector.Serve(ctx, path, func() {
		a.problem.Store(nil)
		a.cpuLimits.open()
		a.log.Info("listening for probes", "socket", path)
	})
	if err := a.cpuLimits.close(); err != nil {
		a.log.Warn("not all caps and weights were lifted", "cause", err)
	}
	if err != nil {
		a.problem.Store(
			new(fmt.Sprintf("All readings are coarse, because probes cannot be heard at %s: %v.", path, err)),
		)
	}
}

// Warnings says why probes cannot be heard, if they cannot.
func (a *Agent) Warnings() []string {
	if problem := a.problem.Load(); problem != nil {
		return []string{*problem}
	}
	if cause := a.Collector.Refusal(); cause != nil {
		return []string{fmt.Sprintf("A probe was turned away: %v.", cause)}
	}
	return nil
}

// Hold is that of [engine.Holder].
func (a *Agent) Hold(all []engine.Holding) { a.desired.Store(new(byTopology(all))) }

// Cap is that of [engine.Capper].
func (a *Agent) Cap(all []engine.Holding) { a.cpuLimits.setDesired(all) }

// Holds reports whether a topology has any desired control.
func (a *Agent) Holds(topology string) bool {
	a.cpuLimits.mu.Lock()
	defer a.cpuLimits.mu.Unlock()
	_, limitedWorker := a.cpuLimits.desired[topology]
	_, desired := (*cmp.Or(a.desired.Load(), new(map[string]engine.Holding)))[topology]
	return limitedWorker || desired
}

func byTopology(all []engine.Holding) map[string]engine.Holding {
	desired := make(map[string]engine.Holding, len(all))
	for _, h := range all {
		desired[h.Topology] = h
	}
	return desired
}

// UntrustedUserNote says that a user's reports are ignored, and how to allow them. engineKey is such as "engine.storm".
func UntrustedUserNote(user, engineKey string) string {
	return fmt.Sprintf("A process of user %s reports for it and is ignored: that is not its submitter, "+
		"nor in %s.worker_users. To let that user report for any topology, add under %[2]s worker_users: [%[1]q]",
		user, engineKey)
}

// Trusts reports whether a user may run any topology's workers.
func Trusts(owner collector.Owner, workerUsers []string) bool {
	return owner.Privileged || slices.Contains(workerUsers, owner.User)
}
