package dhalion

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/policies/internal/sizing"
)

// Evidence is a running topology as it is now, with its readings averaged over a window.
type Evidence struct {
	*instrumentation.Topology
	// Stages are the components but for the engine's own, upstream first.
	Stages []*Stage
	Window time.Duration

	cluster sizing.Cluster
	widths  sizing.Widths
	now     time.Time
}

// Stage is one component.
type Stage struct {
	*instrumentation.Component
	// Instances are in the order of the component's executors.
	Instances []Instance
	// TaskRates are the input of each task, or nil if that is unknown.
	TaskRates []float64
	// Offered is the mean of a spout's.
	Offered instrumentation.Maybe[float64]
	// Peak is the highest mean rate of its instances in any window so far, this one included.
	Peak float64

	// loadAware is set if a load-aware shuffle feeds it, so that uneven rates and queues show no skew.
	loadAware bool
}

// Instance is the means of one executor's readings.
type Instance struct {
	// Rate is a bolt's input, or what a spout gets acked, or without acks emits.
	Rate, Failed                                    float64
	Useful, Idle, Blocked, AtPendingLimit, Blocking instrumentation.Maybe[float64]
	Queue                                           instrumentation.Maybe[float64]
	// QueueGrowth is the queue's least-squares slope, per second. It takes three readings.
	QueueGrowth instrumentation.Maybe[float64]
}

// Stage returns the stage of that name, or nil.
func (e *Evidence) Stage(name string) *Stage {
	if i := slices.IndexFunc(e.Stages, func(s *Stage) bool { return s.Name == name }); i >= 0 {
		return e.Stages[i]
	}
	return nil
}

// Downstream returns the stages that get any of a stage's tuples, at first hand or not.
func (e *Evidence) Downstream(s *Stage) []*Stage {
	return e.reach(s, func(edge instrumentation.Edge) (string, string) { return edge.From, edge.To })
}

// Upstream returns the stages whose tuples reach a stage.
func (e *Evidence) Upstream(s *Stage) []*Stage {
	return e.reach(s, func(edge instrumentation.Edge) (string, string) { return edge.To, edge.From })
}

func (e *Evidence) reach(start *Stage, ends func(instrumentation.Edge) (from, to string)) []*Stage {
	reached := map[string]bool{start.Name: true}
	for grew := true; grew; {
		grew = false
		for _, edge := range e.Edges {
			if from, to := ends(edge); reached[from] && !reached[to] {
				reached[to], grew = true, true
			}
		}
	}
	return only(e.Stages, func(s *Stage) bool { return s != start && reached[s.Name] })
}

func only(stages []*Stage, keep func(*Stage) bool) []*Stage {
	return slices.DeleteFunc(slices.Clone(stages), func(s *Stage) bool { return !keep(s) })
}

func (s *Stage) isSpout() bool { return s.Role == instrumentation.Spout }

func (s *Stage) takesInput() bool {
	return s.Role == instrumentation.Bolt || s.Role == instrumentation.Acker
}

// Rate returns the sum of its instances' rates.
func (s *Stage) Rate() float64 { return s.sum(func(i Instance) float64 { return i.Rate }) }

func (s *Stage) ratesPerTask() []float64 {
	rates := make([]float64, len(s.Instances))
	for i, instance := range s.Instances {
		rates[i] = instance.Rate / float64(max(1, s.Executors[i].LastTask-s.Executors[i].FirstTask+1))
	}
	return rates
}

func (s *Stage) sum(figure func(Instance) float64) (sum float64) {
	for _, instance := range s.Instances {
		sum += figure(instance)
	}
	return sum
}

func (s *Stage) mean(figure func(Instance) float64) float64 {
	return s.sum(figure) / float64(len(s.Instances))
}

// figures returns one figure of each instance, or nil if that of any is unknown.
func (s *Stage) figures(figure func(Instance) instrumentation.Maybe[float64]) []float64 {
	values := make([]float64, len(s.Instances))
	for i, instance := range s.Instances {
		var known bool
		values[i], known = figure(instance).Get()
		if !known {
			return nil
		}
	}
	return values
}

func (s *Stage) queues() []float64 {
	return s.figures(func(i Instance) instrumentation.Maybe[float64] { return i.Queue })
}

// useful is nil also where useful time means nothing.
func (s *Stage) useful() []float64 {
	if s.Unmeasurable != "" {
		return nil
	}
	return s.figures(func(i Instance) instrumentation.Maybe[float64] { return i.Useful })
}

func (s *Stage) saturatedInstances() []int {
	return where(s.useful(), func(useful float64) bool { return useful >= health.Saturated })
}

// where returns the indices of the values that meet a condition.
func where(values []float64, meets func(float64) bool) (indices []int) {
	for i, value := range values {
		if meets(value) {
			indices = append(indices, i)
		}
	}
	return indices
}

func (s *Stage) nameOf(instance int) string {
	e := s.Executors[instance]
	return fmt.Sprintf("the executor of task %d on %s", e.FirstTask, e.Worker)
}

func (e *Evidence) split(s *Stage) sizing.Split {
	return sizing.NewSplit(e.Topology, s.Component, s.TaskRates, e.Window)
}
