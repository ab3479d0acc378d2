package control

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// profileLease is how long profiling goes on after it was last asked for.
const profileLease = 30 * time.Second

// Profile adds up what each tuple of a topology costs.
type Profile struct {
	until time.Time
	// Executors are by [instrumentation.ExecutorName].
	Executors map[string]ExecutorProfile
}

// ExecutorProfile is the costs of one executor's tuples over a span of time.
type ExecutorProfile struct {
	Costs instrumentation.Histogram
	Span  time.Duration
	// ended is its uptime at the end of the last reading, which the engine may repeat.
	ended time.Duration
}

// Profile has the probes time each tuple of a topology of the latest snapshot for a while longer.
// With afresh it forgets what was measured before.
func (c *Core) Profile(topology string, now time.Time, afresh bool) Ready {
	t := c.cluster.find(topology)
	isNew := afresh || t.Profile == nil
	if isNew {
		t.Profile = &Profile{Executors: map[string]ExecutorProfile{}}
	}
	t.Profile.until = now.Add(profileLease + c.cluster.config.Interval)
	if isNew {
		return c.Checkpoint()
	}
	return Ready{}
}

func (p *Profile) isActive(now time.Time) bool { return p != nil && now.Before(p.until) }

func (p *Profile) add(t *instrumentation.Topology, now time.Time) {
	if !p.isActive(now) || t.Phase != instrumentation.Running {
		return
	}
	for _, c := range t.Components {
		for _, e := range c.Executors {
			if e.Realtime == nil || !e.Realtime.Profiled || e.Reading == nil {
				continue
			}
			name, ended := instrumentation.ExecutorName(c.Name, e.FirstTask), e.Uptime.Or(0)-e.Reading.Age
			if before := p.Executors[name]; ended != before.ended {
				costs, span := before.Costs.Merge(e.Realtime.Costs), before.Span+e.Reading.Window
				p.Executors[name] = ExecutorProfile{Costs: costs, Span: span, ended: ended}
			}
		}
	}
}
