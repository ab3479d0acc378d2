// Package standin is a Heron cluster that is not one: a Tracker, an API server and a scheduler
// over the simulator, on its virtual time. It has Heron's timers, and its ways of failing.
package standin

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
)

const (
	// Step is how far the clock moves at a time.
	Step = 10 * time.Second
	// restartPause is the least that Heron waits for a physical plan, and one more look.
	restartPause = 20 * time.Second
)

// Every topology has this cluster, role and environment.
const (
	Cluster = "local"
	Role    = "operator"
	Environ = "default"
)

// Options describe the cluster.
type Options struct {
	// Topologies are the simulator's. What one may have pending stands for its stream managers' buffers.
	Topologies []sim.Topology
	Faults     []sim.Fault
	Noise      float64
	// Start is where the clock begins.
	Start time.Time
	// Older makes it a Tracker of the first generation, with the envelope.
	Older bool
	// AllMetrics has the sinks forward more than they do as shipped.
	AllMetrics bool
	Kubernetes bool
	// Config is added to each topology's settings.
	Config map[string]any
}

// Heron is safe for concurrent use.
type Heron struct {
	Tracker, API, Scheduler *Service

	options Options
	mu      sync.Mutex
	sim     *sim.Engine
	now     time.Time
	jobs    []*job
	// changes are those that were carried out, as "VERB TOPOLOGY".
	changes         []string
	failsToActivate bool
	processes       int
}

// New starts the services on loopback. It must be closed.
func New(o Options) *Heron {
	h := &Heron{options: o, now: o.Start}
	h.sim = sim.New(
		sim.Cluster{
			Duration:     math.MaxInt64,
			Interval:     Step,
			Noise:        o.Noise,
			Faults:       o.Faults,
			RestartPause: restartPause,
		},
		o.Topologies,
		o.Start,
	)
	h.Advance(Step)
	h.Tracker = serve(h.trackerRoutes())
	h.API = serve(h.apiRoutes())
	h.Scheduler = serve(h.schedulerRoutes())
	return h
}

// Close ends the services, and the requests that hang.
func (h *Heron) Close() {
	for _, s := range []*Service{h.Tracker, h.API, h.Scheduler} {
		s.close()
	}
}

// Now returns the time on its clock.
func (h *Heron) Now() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.now
}

// Changes returns those that were carried out, each as "VERB TOPOLOGY".
func (h *Heron) Changes() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.changes)
}

// FailToActivate has the next update fail at its last step, which leaves the topology deactivated.
func (h *Heron) FailToActivate() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failsToActivate = true
}

// Redeploy gives a topology a new ID, as if it had been killed and submitted again.
func (h *Heron) Redeploy(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	j := h.job(name)
	j.id += "-again"
	j.startAll(h)
}

// Truth returns a topology as the simulator has it.
func (h *Heron) Truth(name string) instrumentation.Topology {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.job(name).Topology
}

func (h *Heron) job(name string) *job {
	if i := slices.IndexFunc(h.jobs, func(j *job) bool { return j.Name == name }); i >= 0 {
		return h.jobs[i]
	}
	return nil
}

// Advance moves the clock on, by whole steps.
func (h *Heron) Advance(by time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for ; by > 0; by -= Step {
		snapshot, _ := h.sim.Observe(context.Background())
		h.now = snapshot.TakenAt
		for i, t := range snapshot.Topologies {
			if i == len(h.jobs) {
				h.jobs = append(h.jobs, newJob(h, t, h.options.Topologies[i].MaxPending))
			}
			h.jobs[i].Topology = t
			h.jobs[i].step(h)
		}
	}
}
