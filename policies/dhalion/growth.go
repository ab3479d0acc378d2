package dhalion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/prose"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

const (
	// rounding keeps an exact fit from costing an extra executor.
	rounding, minStep = 1 + 1e-9, 1 + 1e-6
	// Where a hot task keeps a stage from its demand, growth must gain the one factor, and stops within
	// the other of the best. The last few percent would cost an executor for each task.
	worthwhile, nearlyBest = 1.15, 1.05
)

// ScaleUp gives an under-provisioned stage more executors, and each of several. It also thins out
// the load of a slow instance, so list it after [RestartWorker].
func ScaleUp() Resolver {
	return scaler("scale_up", asDiagnosed, plugins.Underprovisioned, ManyBottlenecks, plugins.SlowInstance)
}

// ScaleSpouts gives a spout that reads too slowly more executors, up to its source's partitions.
func ScaleSpouts() Resolver {
	return scaler("scale_spouts", asDiagnosed, SlowSpout)
}

// SeparateTasks gives a skewed stage more executors if that relieves its busiest one, and
// otherwise reports the task at fault.
func SeparateTasks() Resolver {
	return scaler("separate_tasks", asDiagnosed, plugins.DataSkew)
}

// ScaleDownstream grows an under-provisioned stage, and by the same factor all the bolts after it.
func ScaleDownstream() Resolver {
	return scaler("scale_downstream", func(e *Evidence, d Diagnosis) []Diagnosis {
		all := slices.Clone(d.each())
		for _, part := range d.each() {
			stage := e.Stage(part.Component)
			// What follows gets only as much more as this stage can let through.
			size, _ := e.grow(stage, part)
			split := e.split(stage)
			factor := min(part.Factor, split.Share(len(stage.Instances))/split.Share(size))
			for _, after := range only(e.Downstream(stage),
				func(s *Stage) bool { return s.Role == instrumentation.Bolt && factor > 1 }) {
				if i := slices.IndexFunc(all, func(d Diagnosis) bool { return d.Component == after.Name }); i >= 0 {
					all[i].Factor = max(all[i].Factor, factor)
				} else {
					all = append(all, Diagnosis{Component: after.Name, Factor: factor})
				}
			}
		}
		return all
	}, plugins.Underprovisioned, ManyBottlenecks)
}

func asDiagnosed(_ *Evidence, d Diagnosis) []Diagnosis { return d.each() }

func (d Diagnosis) each() []Diagnosis {
	if len(d.Parts) > 0 {
		return d.Parts
	}
	return []Diagnosis{d}
}

// holds reports whether a diagnosis names stages and instances that exist. One from a custom diagnoser may not.
func (e *Evidence) holds(d Diagnosis) bool {
	return !slices.ContainsFunc(d.each(), func(part Diagnosis) bool {
		s := e.Stage(part.Component)
		return s == nil ||
			slices.ContainsFunc(part.Instances, func(i int) bool { return i < 0 || i >= len(s.Instances) })
	})
}

// scaler makes a resolver that grows the stages that it is given. If none can grow, it reports why the first cannot.
func scaler(name string, stages func(*Evidence, Diagnosis) []Diagnosis, treats ...plugins.Reason) Resolver {
	return Resolver{Name: name, Treats: treats,
		Knobs: []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers},
		Resolve: func(e *Evidence, d Diagnosis) (a Action) {
			if !e.holds(d) {
				return a
			}
			var obstacle Action
			for i, part := range stages(e, d) {
				s := e.Stage(part.Component)
				size, stopped := e.grow(s, part)
				if size > len(s.Instances) {
					a.Targets = append(a.Targets, resize(s, size))
				} else if i == 0 {
					obstacle = stopped
				}
			}
			if len(a.Targets) > 0 {
				a.Targets = append(a.Targets, e.repack(max(d.each()[0].Factor, 1), true)...)
			} else if obstacle.Reason == plugins.TaskCeiling {
				// It may be short of the cores for the executors that it has.
				a.Targets = e.repack(1, true)
			}
			if len(a.Targets) == 0 {
				return obstacle
			}
			a.Text = describe(a.Targets)
			return a
		}}
}

func resize(s *Stage, size int) instrumentation.Target {
	return instrumentation.Target{
		Knob: instrumentation.Executors, Subject: s.Name, From: float64(len(s.Instances)), To: float64(size),
	}
}

func describe(targets []instrumentation.Target) string {
	parts := make([]string, len(targets))
	for i, t := range targets {
		parts[i] = fmt.Sprintf("%s from %.0f to %s", t.Subject, t.From, prose.Plural(int(t.To), "executor"))
		if t.Knob == instrumentation.Workers {
			parts[i] = fmt.Sprintf("workers from %.0f to %.0f", t.From, t.To)
		}
	}
	return "Resize " + strings.Join(parts, ", ") + "."
}

// grow returns the fewest executors whose busiest has a factor less of the load, or that come as
// close as any. Where the load divides evenly, that is the authors' ceil(n × factor).
func (e *Evidence) grow(s *Stage, d Diagnosis) (size int, obstacle Action) {
	present, split := len(s.Instances), e.split(s)
	_, most := sizing.Bounds(e.Topology, s.Component)
	most = split.BestSize(present, most)
	now, best := split.Share(present), split.Share(max(most, present))
	wanted := now / max(d.Factor, minStep)
	switch {
	case split.Hot > 0:
		wanted = max(wanted, worthwhile*best)
	case wanted >= best || s.isSpout() || !split.Uneven():
	case now < worthwhile*best:
		wanted = now
	default:
		wanted = nearlyBest * best
	}
	size = present
	for size < most && split.Share(size) > max(wanted, best)*rounding {
		size++
	}
	if s.Unmeasurable != "" {
		return present, Action{
			Reason: plugins.Unmeasurable, Text: fmt.Sprintf("%s is left alone: %s.", s.Name, s.Unmeasurable),
		}
	}
	return size, e.ceiling(s, d, split, most)
}

// ceiling says what keeps a stage from growing.
func (e *Evidence) ceiling(s *Stage, d Diagnosis, split sizing.Split, most int) Action {
	stop := func(reason plugins.Reason, format string, args ...any) Action {
		return Action{Reason: reason, Text: s.Name + " cannot grow: " + fmt.Sprintf(format, args...) + "."}
	}
	switch present := len(s.Instances); {
	case slices.Contains(e.Limits.Excluded, s.Name):
		return stop(plugins.ExecutorLimit, "%s", sizing.WhyExcluded(e.Component(s.Name)))
	case d.Cause == plugins.DataSkew && s.Tasks > 0 && most < s.Tasks && present >= most:
		return stop(plugins.DataSkew, "limits.executors.max is %d", most)
	case d.Cause == plugins.DataSkew:
		return Action{Text: "More executors would not relieve it, since a task cannot be divided."}
	case split.Confined(max(s.Tasks, 1)) && (present >= most || split.Confined(present)):
		a := stop(plugins.TaskCeiling, "%s", sizing.KeptLocal(s.Name))
		a.Text += " " + sizing.LocalityAdvice
		return a
	case present < most && !s.isSpout() && (split.Uneven() || split.Hot > 0):
		return stop(plugins.DataSkew, "%s, and a task cannot be divided", s.hottest(nil))
	case present < most && s.isSpout() && most == s.Source.Partitions.Or(0):
		return stop(plugins.TaskCeiling,
			"only the first of its %d tasks get a partition, and they would share an executor; resubmit it with %d",
			s.Tasks, most)
	case most == s.Source.Partitions.Or(0):
		return stop(plugins.ExternalLimit, "its source has only %s", prose.Plural(most, "partition"))
	case most < s.Tasks || s.Tasks == 0:
		return stop(plugins.ExecutorLimit, "limits.executors.max is %d", most)
	case e.StateByTask:
		return stop(plugins.TaskCeiling,
			"it has only %s, and resubmitting with more would orphan the topology's stored state",
			prose.Plural(s.Tasks, "task"))
	default:
		return stop(plugins.TaskCeiling, "it has only %s; resubmit it with more", prose.Plural(s.Tasks, "task"))
	}
}
