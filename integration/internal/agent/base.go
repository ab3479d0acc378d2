package agent

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// SilenceTimeout is how long a local view keeps a worker that has stopped reporting, since it may be restarting.
const SilenceTimeout = 10 * time.Minute

// NewView returns an engine that takes its probe readings from a reader, and shares no state with other views.
type NewView func(*collector.Reader) engine.Engine

// Base implements [engine.Spread], [engine.Holder], [engine.Capper] and [engine.Warner] on top of an agent.
// An engine embeds it, and overrides the methods to which it has something to add.
type Base struct {
	agent       *Agent
	clusterView NewView
	localView   NewView
}

// NewBase takes the constructors of the engine's two views: that of all hosts, and that of this host.
func NewBase(a *Agent, clusterView, localView NewView) Base {
	return Base{agent: a, clusterView: clusterView, localView: localView}
}

// Hold sets the desired priorities, widths and spout limits of this host's executors.
func (b Base) Hold(all []engine.Holding) { b.agent.Hold(all) }

// Cap sets the desired CPU caps and weights of this host's workers.
func (b Base) Cap(all []engine.Holding) { b.agent.Cap(all) }

// Warnings says why no probe reports are received, if none can be.
func (b Base) Warnings() []string { return b.agent.Warnings() }

// Wake implements [engine.Waker].
func (b Base) Wake() <-chan struct{} { return b.agent.Collector.Wake() }

// Forward sends this host's reports to the leader.
func (b Base) Forward(ctx context.Context, link net.Conn, every time.Duration) error {
	return b.agent.Collector.Forward(ctx, link, every)
}

// Receive takes another host's reports.
func (b Base) Receive(ctx context.Context, link net.Conn, heard func()) error {
	return b.agent.Collector.Receive(ctx, link, heard)
}

// Whole returns an engine of all hosts.
func (b Base) Whole() engine.Engine { return b.clusterView(b.agent.Collector.All()) }

// Local returns an engine of this host's workers.
func (b Base) Local() engine.Engine { return b.localView(b.agent.Collector.Local()) }

// KeepWorkers removes from a topology every worker whose ID is not in the set, and that worker's executors.
func KeepWorkers(t *instrumentation.Topology, ids map[string]bool) {
	t.Workers = slices.DeleteFunc(t.Workers, func(w instrumentation.Worker) bool { return !ids[w.ID] })
	for i := range t.Components {
		c := &t.Components[i]
		c.Executors = slices.DeleteFunc(c.Executors, func(e instrumentation.Executor) bool { return !ids[e.Worker] })
	}
}
