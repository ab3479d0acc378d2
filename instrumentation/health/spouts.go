package health

import "github.com/weir-sidecar/weir/instrumentation"

// CountSourceWaits completes a topology's readings, once its backlogs are known. A spout that had input all
// along did not wait for any to arrive: its source is slow, so its waiting is useful time.
func CountSourceWaits(t *instrumentation.Topology) {
	for i := range t.Components {
		c := &t.Components[i]
		if c.Role != instrumentation.Spout || !hadInputThroughout(c) {
			continue
		}
		for x, e := range c.Executors {
			if e.Reading != nil && e.Reading.SourceWait.Or(0) > 0 {
				c.Executors[x].Reading = withWaitAsUseful(*e.Reading)
			}
		}
	}
}

func hadInputThroughout(spout *instrumentation.Component) bool {
	a := spout.Activity()
	backlog, counted := spout.Source.Backlog.Get()
	if !counted {
		return IsHeldBack(a)
	}
	read := max(a.Out-a.Failed, 0)
	offered := spout.Source.Offered.Or(read)
	atStart := backlog - (offered-read)*a.Window.Seconds()
	return IsBacklogged(min(atStart, backlog), offered)
}

func withWaitAsUseful(r instrumentation.Reading) *instrumentation.Reading {
	wait := r.SourceWait.Or(0)
	r.Useful = instrumentation.Known(r.Useful.Or(0) + wait)
	r.Idle = instrumentation.Known(max(0, r.Idle.Or(0)-wait))
	r.SourceWait = instrumentation.Known(0.0)
	return &r
}

// MayHaveUnseenBacklog reports whether a spout emits clearly more than arrives, where neither
// its source nor a probe would show that input waits.
func MayHaveUnseenBacklog(c *instrumentation.Component) bool {
	const clearlyMore = 1.5
	offered, gauged := c.Source.Offered.Get()
	if _, counted := c.Source.Backlog.Get(); !gauged || counted {
		return false
	}
	a := c.Activity()
	_, seen := a.Blocked.Get()
	return !seen && a.Out-a.Failed > clearlyMore*offered+1
}
