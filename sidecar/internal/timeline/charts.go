package timeline

import (
	"sync"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// Charts hold the recent past of each deployment. Their methods may be called from any goroutine.
// The zero value has no past.
type Charts struct {
	// mu is held for one line at a time while they are saved, so that a cycle never waits for the disk.
	mu sync.Mutex
	// lines are by the deployment's ID. The map is replaced, and never changed.
	lines map[string]*Line
	grown bool
}

// newLine keeps an hour at the default interval, and a day in steps, in about 20 KB.
func newLine() *Line { return &Line{Step: 10 * time.Minute, Steps: 144, Cycles: 360, Decisions: 30} }

func (c *Charts) lineOf(id string) *Line {
	if line := c.lines[id]; line != nil {
		return line
	}
	return newLine()
}

// Add takes a cycle, and forgets the deployments that are gone. An engine that is starting
// may show none at all, so a cycle without any forgets nothing.
func (c *Charts) Add(at time.Time, topologies map[string]api.Topology) {
	if len(topologies) == 0 {
		c.AddGap(at)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	next := make(map[string]*Line, len(topologies))
	for _, t := range topologies {
		next[t.ID] = c.lineOf(t.ID)
		next[t.ID].Add(at, &t)
	}
	c.lines, c.grown = next, true
}

// AddGap keeps the charts from drawing a line across a time in which the cluster was not read.
func (c *Charts) AddGap(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, line := range c.lines {
		// A stored one gets its gap when it goes on. Until a first snapshot, the engine's time is not known.
		if !line.interrupted {
			line.Add(at, &api.Topology{})
		}
	}
}

// Describe returns the past of a deployment, which is empty for a new one.
func (c *Charts) Describe(id string) api.Timeline {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lineOf(id).Describe()
}

// HaveGrown reports whether any cycle has been added. Until then there is nothing that the file lacks.
func (c *Charts) HaveGrown() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.grown
}
