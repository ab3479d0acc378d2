// Package steward is an engine's side on one host. It hears the probes there, and keeps their
// workers to the priorities, caps, widths and intakes that are held for them.
package steward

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
	Socket func(context.Context) (path, trouble string)
	// MayRun keeps a stranger, whose process only looks like a topology's worker, from all that is held.
	MayRun func(collector.Neighbour) bool
	// NodeOf returns the ID of an executor's node, or why that is unknown.
	NodeOf func(worker collector.Neighbour, firstTask int) (string, error)
	// IsOf reports whether a process is of the worker that has this ID and task.
	IsOf func(process collector.Neighbour, worker string, task int) bool
	// Pooled is set if a worker is several processes.
	Pooled bool
}

// Steward is safe for concurrent use.
type Steward struct {
	Collector *collector.Collector

	engine Engine
	log    *slog.Logger
	caps   caps
	warden threads.Warden
	// held is by topology, and nil until it is known.
	held    atomic.Pointer[map[string]engine.Holding]
	trouble atomic.Pointer[string]
}

// New returns a steward that hears nothing until it is run. The log may be nil.
func New(e Engine, log *slog.Logger) *Steward {
	w := &Steward{engine: e, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	w.Collector = collector.New(collector.Options{Log: w.log, IsControl: e.IsControl, Identify: e.Identify, Steer: w.Steer})
	return w
}

// Run listens until ctx ends, and then lets go of all that it held.
func (w *Steward) Run(ctx context.Context) {
	// This must not wait for the engine, which may be down, to say where the probes report.
	w.releaseOrphans()
	var tasks conc.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { w.warden.Run(ctx) })
	tasks.Go(func() { w.caps.releaseSilent(ctx) })
	for ctx.Err() == nil {
		w.listen(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(listenRetry):
		}
	}
}

func (w *Steward) releaseOrphans() {
	removed, err := cgroups.ReleaseOrphans()
	if err != nil {
		w.log.Warn("not all caps and weights of an earlier sidecar were lifted", "cause", err)
	}
	if len(removed) > 0 {
		w.log.Info("lifted the caps and weights of an earlier sidecar", "groups", len(removed))
	}
}

func (w *Steward) listen(ctx context.Context) {
	path, trouble := w.engine.Socket(ctx)
	if path == "" {
		w.trouble.Store(&trouble)
		return
	}
	err := w.Collector.Serve(ctx, path, func() {
		w.trouble.Store(nil)
		w.caps.open()
		w.log.Info("listening for probes", "socket", path)
	})
	if err := w.caps.close(); err != nil {
		w.log.Warn("not all caps and weights were lifted", "cause", err)
	}
	if err != nil {
		w.trouble.Store(new(fmt.Sprintf("All readings are coarse, because probes cannot be heard at %s: %v.", path, err)))
	}
}

// Warnings says why probes cannot be heard, if they cannot.
func (w *Steward) Warnings() []string {
	if trouble := w.trouble.Load(); trouble != nil {
		return []string{*trouble}
	}
	if cause := w.Collector.Refusal(); cause != nil {
		return []string{fmt.Sprintf("A probe was turned away: %v.", cause)}
	}
	return nil
}

// Hold is that of [engine.Holder].
func (w *Steward) Hold(all []engine.Holding) { w.held.Store(new(byTopology(all))) }

// Cap is that of [engine.Capper].
func (w *Steward) Cap(all []engine.Holding) { w.caps.hold(all) }

// Holds reports whether anything is held for a topology.
func (w *Steward) Holds(topology string) bool {
	w.caps.mu.Lock()
	defer w.caps.mu.Unlock()
	_, capped := w.caps.held[topology]
	_, held := (*cmp.Or(w.held.Load(), new(map[string]engine.Holding)))[topology]
	return capped || held
}

func byTopology(all []engine.Holding) map[string]engine.Holding {
	held := make(map[string]engine.Holding, len(all))
	for _, h := range all {
		held[h.Topology] = h
	}
	return held
}

// StrangerNote says that a user's reports are ignored, and how to allow them. engineKey is such as "engine.storm".
func StrangerNote(user, engineKey string) string {
	return fmt.Sprintf("A process of user %s reports for it and is ignored: that is not its submitter, "+
		"nor in %s.worker_users. To let that user report for any topology, add under %[2]s worker_users: [%[1]q]",
		user, engineKey)
}

// Trusts reports whether a user may run any topology's workers.
func Trusts(owner collector.Owner, workerUsers []string) bool {
	return owner.Privileged || slices.Contains(workerUsers, owner.User)
}
