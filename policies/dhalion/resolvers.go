package dhalion

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const optionShrink = "scale_down_percent"

// busiestAfterShrink leaves room to work off the restart, and without a goal for noise above that.
func (e *Evidence) busiestAfterShrink() float64 {
	if e.HasGoal() {
		return instrumentation.MaxBusy
	}
	return headroomAim
}

// ScaleDown shrinks an over-provisioned stage: by the diagnosis's factor, or without one by a small
// step. It stops short of a size at which useful time says that the stage would not keep up.
func ScaleDown() Resolver {
	option := number(optionShrink, 5, 0, "The step down when queues are small. It is at least one executor.")
	option.Max = instrumentation.Known(100.0)
	return Resolver{
		Name: "scale_down", Options: []plugins.Option{option}, Treats: []plugins.Reason{plugins.Overprovisioned},
		Knobs: []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers},
		Resolve: func(e *Evidence, d Diagnosis) Action {
			s := e.Stage(d.Component)
			if s == nil {
				return Action{}
			}
			present, split := len(s.Instances), e.split(s)
			least, _ := sizing.Bounds(e.Topology, s.Component)
			stepped := min(present-1, int(math.Ceil(float64(present)*(100-e.Options.Number(optionShrink))/100)))
			allowed := split.Share(max(stepped, 1))
			if d.Factor > 0 {
				allowed = 1 / (d.Factor * float64(present))
			}
			allowed = min(allowed, e.busiestAfterShrink()/s.work(split.Share(present)))
			for size := least; size < present && s.Unmeasurable == ""; size++ {
				if split.Share(size) <= allowed*rounding {
					targets := append([]instrumentation.Target{resize(s, size)}, e.repack(1, false)...)
					return Action{Targets: targets, Text: describe(targets)}
				}
			}
			return Action{}
		},
	}
}

// work returns the executors' worth of useful time that the stage would take if all were as slow as
// the busiest, which has a share of the load.
func (s *Stage) work(share float64) float64 {
	// A rise in load shows in the latest reading long before the mean follows.
	const noise = 1.15
	latest := s.Activity().Useful.Or(0) * float64(len(s.Instances)) / noise
	return max(latest, slices.Max(append(s.useful(), 0))/share)
}

// RestartWorker restarts the worker of the slowest instance for which that may yet help.
func RestartWorker() Resolver {
	return Resolver{
		Name: "restart_worker", Treats: []plugins.Reason{plugins.SlowInstance},
		Knobs: []instrumentation.Knob{instrumentation.Restart},
		Resolve: func(e *Evidence, d Diagnosis) Action {
			if len(d.Instances) == 0 || len(d.Parts) > 0 || !e.holds(d) {
				return Action{}
			}
			executors := e.Stage(d.Component).Executors
			for _, i := range d.Instances {
				if a := e.restart(executors[i].Worker); len(a.Targets) > 0 {
					if _, listed := e.blacklisted("", a); !listed {
						return a
					}
				}
			}
			return e.restart(executors[d.Instances[0]].Worker)
		},
	}
}

func (e *Evidence) restart(worker string) Action {
	if !sizing.CanRestart(e.Topology, worker) {
		return Action{Text: fmt.Sprintf("Worker %s cannot be restarted from here, which takes the probe.", worker)}
	}
	return Action{
		Targets: []instrumentation.Target{{Knob: instrumentation.Restart, Subject: worker, To: 1}},
		Text:    fmt.Sprintf("Restart worker %s.", worker),
	}
}
