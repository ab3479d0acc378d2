package agent

import (
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/scheduler/threads"
)

const notWoken = "its probe has not confirmed that it waits without polling"

// helperGrant is what a process's transfer and network threads may take together.
var helperGrant = instrumentation.Grant{Cost: 3 * time.Millisecond, Period: 10 * time.Millisecond}

func (a *Agent) desiredFor(worker collector.LocalWorker) (_ engine.Holding, known bool) {
	all := a.desired.Load()
	if all == nil {
		return engine.Holding{}, false
	}
	if holding, desired := (*all)[worker.Topology]; desired && a.engine.MayRun(worker) {
		return holding, true
	}
	return engine.Holding{}, true
}

func (a *Agent) applyPriorities(s *collector.Steering, worker collector.LocalWorker, holding engine.Holding) {
	s.Profile = holding.Profile
	process := threads.Process{PID: worker.PID, Folder: worker.Folder}
	helpers := threads.Request{
		Name:    fmt.Sprint(worker.Topology, ":", worker.Port),
		Threads: worker.Helpers,
		Grant:   helperGrant,
	}
	touched := false
	if a.engine.Pooled {
		helpers.Name = fmt.Sprint(helpers.Name, ":", worker.PID)
	}
	for _, thread := range worker.Threads {
		target, timing := priorityOf(holding, thread.FirstTask)
		refusal := a.checkHost(worker, thread.FirstTask, target)
		if refusal != "" {
			target, timing = instrumentation.Target{}, nil
		}
		if target.To == 0 && !thread.Granted && refusal == "" {
			continue
		} else if !touched {
			touched = true
			s.Grants = map[int]collector.Grant{}
			s.InForce = map[int]instrumentation.Scheduling{}
		}
		request := threads.Request{
			Name:    instrumentation.ExecutorName(worker.Topology, thread.FirstTask),
			Threads: []int{thread.ID},
			Grant:   target.Grant,
		}
		// With a priority, a thread that polls would shut its peers out.
		confirmed := thread.Woken && thread.Granted
		if confirmed {
			request.Priority = int(target.To)
		}
		inForce := a.threadManager.Apply(process, request)
		if !confirmed && target.To > 0 {
			inForce.Cause = notWoken
		} else if refusal != "" {
			inForce.Cause = refusal
		}
		// The probe goes back to polling only once the priority is seen to be gone.
		if target.To > 0 || inForce.Class == instrumentation.FIFO || inForce.Class == instrumentation.Deadline {
			s.Grants[thread.FirstTask] = collector.Grant{Share: target.Grant.Share(), Timing: timing}
		}
		s.InForce[thread.FirstTask] = inForce
		helpers.Priority = max(helpers.Priority, request.Priority)
	}
	if touched {
		s.Helpers = a.threadManager.Apply(process, helpers)
		a.threadManager.UnpinChildren(process)
	}
}

// checkHost says why a priority must not be granted here, or returns "". An unknown host is never the right one.
func (a *Agent) checkHost(worker collector.LocalWorker, firstTask int, target instrumentation.Target) string {
	if target.Node == "" {
		return ""
	}
	node, err := a.engine.NodeOf(worker, firstTask)
	if err != nil {
		return fmt.Sprintf("it was admitted on %s, and its host is unknown: %v", target.Node, err)
	}
	if node != target.Node {
		return fmt.Sprintf("it was admitted on %s, and runs on %s", target.Node, node)
	}
	return ""
}

func priorityOf(h engine.Holding, firstTask int) (instrumentation.Target, *instrumentation.Timing) {
	for _, t := range h.Targets {
		component, task, _ := instrumentation.SplitExecutorName(t.Subject)
		if t.Knob == instrumentation.Priority && task == firstTask {
			if timing, declared := h.Timing[component]; declared {
				// The analysis may count on a longer gap than is declared.
				if gap := timing.Gap(); gap > 0 && gap < t.Grant.Period && timing.Release != instrumentation.Periodic {
					timing.Release, timing.Period = instrumentation.Sporadic, t.Grant.Period
				}
				return t, &timing
			}
			return t, nil
		}
	}
	return instrumentation.Target{}, nil
}
