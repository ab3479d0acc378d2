package agent

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Steer answers each report of a worker on this host with the controls that are desired for it.
func (a *Agent) Steer(worker collector.LocalWorker) *collector.Steering {
	holding, known := a.desiredFor(worker)
	s := &collector.Steering{Silent: !known}
	// First, as the kernel may refuse a priority inside a cgroup.
	limits, wanted := a.cpuLimits.limitsOf(worker, a.engine)
	realtime := slices.ContainsFunc(worker.Threads, func(thread collector.Thread) bool {
		target, _ := priorityOf(holding, thread.FirstTask)
		return target.To > 0
	})
	if wanted && !realtime && a.engine.MayRun(worker) {
		s.Allotment, s.Throttled = a.cpuLimits.apply(worker, &limits)
	} else {
		s.Allotment, s.Throttled = a.cpuLimits.apply(worker, nil)
		if wanted && realtime {
			s.Allotment.Cause = "it has real-time threads, which are left alone"
		}
	}
	if known {
		a.applyPriorities(s, worker, holding)
		addFlowLimits(s, worker, holding)
	}
	return s
}

// addFlowLimits adds the widths, which every sender must know, and the intakes of the worker's own spouts.
func addFlowLimits(s *collector.Steering, worker collector.LocalWorker, h engine.Holding) {
	for _, t := range h.Targets {
		tasks := h.Tasks[t.Subject]
		executors := len(tasks) - 1
		switch {
		case executors < 1:
		case t.Knob == instrumentation.Width:
			s.ActiveTasks = append(s.ActiveTasks, collector.ActiveTasks{
				FirstTask: tasks[0],
				LastTask:  tasks[executors] - 1,
				Active:    tasks[:min(int(t.To), executors)],
				Width:     int(t.To),
			})
		case t.Knob == instrumentation.Rate || t.Knob == instrumentation.InFlight:
			for _, thread := range worker.Threads {
				if place := slices.Index(tasks[:executors], thread.FirstTask); place >= 0 {
					addIntake(s, thread.FirstTask, t, place, executors)
				}
			}
		}
	}
}

func addIntake(s *collector.Steering, firstTask int, t instrumentation.Target, place, executors int) {
	if s.Intakes == nil {
		s.Intakes = map[int]instrumentation.Intake{}
	}
	intake := s.Intakes[firstTask]
	if t.Knob == instrumentation.Rate {
		intake.Rate = t.To / float64(executors)
	} else {
		intake.InFlight = max(1, (int(t.To)+place)/executors)
	}
	s.Intakes[firstTask] = intake
}
