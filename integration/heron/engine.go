// Package heron is the engine for Apache Heron. It reads the Tracker and the probes, and
// changes topologies through the API server and the scheduler.
package heron

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/agent"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Options say how to reach a cluster. Only Tracker is required.
type Options struct {
	// Tracker and API are URLs. Without API, nothing can be changed through it.
	Tracker, API string
	TLS          *credentials.TLS
	// Cluster may be empty if the Tracker knows only one.
	Cluster string
	// Kubernetes says whether that is the scheduler. While it is unknown, a container is only
	// restarted under a scheduler that runs as a service, which that one never does.
	Kubernetes *bool
	// Timeout bounds each request to the Tracker. The default is 5s.
	Timeout time.Duration
	// UpdateTimeout is how long the answer to a change is waited for, in the background. The default is 3m.
	UpdateTimeout time.Duration
	// CallsPerSecond bounds the requests to the Tracker. The default is 50.
	CallsPerSecond float64
	// ProbeSocket is where probes report. Without it none is heard.
	ProbeSocket string
	// WorkerUsers may run any topology's instances. Root, this process's user and a topology's
	// submitter always may. What anyone else's process reports is ignored.
	WorkerUsers []string
	// SchedulerHosts are those whose schedulers may be sent a placement, with * for any text. Nil allows all.
	SchedulerHosts []string
	// Log defaults to no logging, and Now to the machine's clock.
	Log *slog.Logger
	Now func() time.Time

	// updateAnswerTimeout is how long Apply waits for the answer to an update. Tests shorten it.
	updateAnswerTimeout time.Duration
}

// Engine implements the sidecar's engine contract, [engine.Spread], [engine.Holder], [engine.Capper] and
// [engine.Examiner]. Unless Run is called it hears no probe, and each Observe asks about every topology.
type Engine struct {
	agent.Base

	options Options
	tracker *service.Tracker
	// api is nil if there is none.
	api     *service.API
	agent   *agent.Agent
	calls   calls
	own     *view
	running atomic.Bool
	// owners holds an owner by the topology's ID.
	owners sync.Map
	// clusterWarning holds a sentence if the cluster's name may be misspelt.
	clusterWarning atomic.Value
}

// The sidecar looks for these at run time, so a missing method would otherwise go unnoticed.
var (
	_ interface {
		engine.Spread
		engine.Holder
		engine.Capper
		engine.Warner
	} = (*Engine)(nil)
	_ interface {
		engine.Holder
		engine.Capper
	} = (*localView)(nil)
)

// New returns an engine. It connects on first use, and must be closed.
func New(o Options) *Engine {
	o.Timeout = cmp.Or(o.Timeout, 5*time.Second)
	o.UpdateTimeout = cmp.Or(o.UpdateTimeout, 3*time.Minute)
	o.updateAnswerTimeout = cmp.Or(o.updateAnswerTimeout, answerTimeout)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	e := &Engine{options: o, tracker: service.NewTracker(o.Tracker, o.TLS, o.Timeout, cmp.Or(o.CallsPerSecond, 50))}
	if o.API != "" {
		e.api = service.NewAPI(o.API, o.TLS)
	}
	e.agent = agent.New(agent.Engine{
		IsControl: isControl, Identify: identify, MayRun: e.mayRun, NodeOf: e.nodeOf, IsOf: isOf, Pooled: true,
		Socket: func(context.Context) (path, problem string) { return o.ProbeSocket, "" },
	}, o.Log)
	e.Base = agent.NewBase(e.agent, e.newClusterView, e.newLocalView)
	e.own = e.newView(e.agent.Collector.All())
	return e
}

// Close stops waiting for the changes that are under way, which Heron goes on with.
func (e *Engine) Close() error {
	e.calls.cancelAll()
	e.tracker.Close()
	return nil
}

// Run listens for probes until ctx ends.
func (e *Engine) Run(ctx context.Context) error {
	e.running.Store(true)
	if e.options.ProbeSocket != "" {
		e.agent.Run(ctx)
	}
	<-ctx.Done()
	return nil
}

// Capabilities declares the knobs.
func (e *Engine) Capabilities() engine.Capabilities { return Capabilities(e.options) }

// Observe describes every topology.
func (e *Engine) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	return e.own.Observe(ctx)
}

// Apply starts a change. Heron answers only when it is done, so unless that is at once the
// error is [engine.ErrOutcomeUnknown], and the plans show how it ends.
func (e *Engine) Apply(ctx context.Context, change engine.Change) error {
	return e.own.Apply(ctx, change)
}

// Warnings says why probes cannot be heard, or no topology is found.
func (e *Engine) Warnings() []string {
	if clusterWarning, _ := e.clusterWarning.Load().(string); clusterWarning != "" {
		return append(e.agent.Warnings(), clusterWarning)
	}
	return e.agent.Warnings()
}
