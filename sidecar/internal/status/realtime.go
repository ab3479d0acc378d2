package status

import (
	"cmp"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// realtime returns nil for a topology that has nothing to do with real time.
func realtime(t *control.Topology) *api.Realtime {
	var out api.Realtime
	var deadline time.Duration
	prioritized := targets.Has(t.Standing, instrumentation.Priority)
	for _, c := range t.Components {
		if c.Role == instrumentation.Spout && c.Timing.IsRealtime() {
			deadline = max(deadline, c.Timing.EndToEnd())
		}
		for _, e := range c.Executors {
			if !c.Timing.IsRealtime() && !prioritized && e.Realtime == nil {
				continue
			}
			name := instrumentation.ExecutorName(c.Name, e.FirstTask)
			priority := instrumentation.Target{Knob: instrumentation.Priority, Subject: name}
			grant, granted := targets.Find(t.Standing, priority)
			r := cmp.Or(e.Realtime, &instrumentation.Realtime{})
			if !granted && !c.Timing.IsRealtime() && !r.Woken {
				continue
			}
			thread := describeThread(name, e.Worker, r.InForce)
			thread.Granted, thread.Woken = int(grant.To), r.Woken
			thread.Overruns, thread.Early, thread.Misses = r.Overruns, r.Early, r.Misses
			out.Threads = append(out.Threads, thread)
			out.Misses += r.Misses
			if c.Role == instrumentation.Spout {
				out.Releases += r.Releases
			}
		}
	}
	if out.Threads == nil {
		return nil
	}
	for _, w := range t.Workers {
		if w.Helpers != (instrumentation.Scheduling{}) && len(t.Workers) > 1 {
			thread := describeThread("network", w.ID, w.Helpers)
			thread.Woken = true
			out.Threads = append(out.Threads, thread)
		}
	}
	out.Bound = inUnits(t.ResponseBound, time.Millisecond)
	out.Longest = inUnits(t.Latency.Quantile(1), time.Millisecond)
	out.Deadline = knownIf(float64(deadline)/float64(time.Millisecond), deadline > 0)
	return new(out)
}

func describeThread(name, worker string, s instrumentation.Scheduling) api.Thread {
	return api.Thread{Name: name, Worker: worker, Class: s.Class, Priority: s.Priority, CPU: s.CPU, Cause: s.Cause}
}
