package steward

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Steer answers each report of a worker on this host with what is held for it.
func (w *Steward) Steer(worker collector.Neighbour) *collector.Steering {
	holding, known := w.holdingOf(worker)
	s := &collector.Steering{Silent: !known}
	// First, as the kernel may refuse a priority inside a cgroup.
	want, wanted := w.caps.wantOf(worker, w.engine)
	realtime := slices.ContainsFunc(worker.Threads, func(thread collector.Thread) bool {
		target, _ := grantOf(holding, thread.FirstTask)
		return target.To > 0
	})
	if wanted && !realtime && w.engine.MayRun(worker) {
		s.Allotment, s.Throttled = w.caps.apply(worker, &want)
	} else if s.Allotment, s.Throttled = w.caps.apply(worker, nil); wanted && realtime {
		s.Allotment.Cause = "it has real-time threads, which are left alone"
	}
	if known {
		w.grant(s, worker, holding)
		restrict(s, worker, holding)
	}
	return s
}

// restrict adds the widths, which every sender must know, and the intakes of the worker's own spouts.
func restrict(s *collector.Steering, worker collector.Neighbour, h engine.Holding) {
	for _, t := range h.Targets {
		tasks := h.Tasks[t.Subject]
		executors := len(tasks) - 1
		switch {
		case executors < 1:
		case t.Knob == in.Width:
			s.Lanes = append(s.Lanes, collector.Lanes{FirstTask: tasks[0], LastTask: tasks[executors] - 1, Active: tasks[:min(int(t.To), executors)]})
		case t.Knob == in.Rate || t.Knob == in.InFlight:
			for _, thread := range worker.Threads {
				if place := slices.Index(tasks[:executors], thread.FirstTask); place >= 0 {
					limit(s, thread.FirstTask, t, place, executors)
				}
			}
		}
	}
}

func limit(s *collector.Steering, firstTask int, t in.Target, place, executors int) {
	if s.Intakes == nil {
		s.Intakes = map[int]in.Intake{}
	}
	intake := s.Intakes[firstTask]
	if t.Knob == in.Rate {
		intake.Rate = t.To / float64(executors)
	} else {
		intake.InFlight = max(1, (int(t.To)+place)/executors)
	}
	s.Intakes[firstTask] = intake
}
