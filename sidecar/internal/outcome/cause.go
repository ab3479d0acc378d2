package outcome

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

type cause struct {
	reason        plugins.Reason
	text          string
	largerMayHelp bool
}

// findCause says why growth bought nothing, from the stage that sets the pace.
func (c Case) findCause(after health.Sample, grown []instrumentation.Target) cause {
	stage, saturated := after.Bottleneck(c.Topology)
	paces := health.PacesOf(stage)
	busiest := stage.Executors[paces.Busiest()]
	activity, size := stage.Activity(), len(stage.Executors)
	own, hottest := inputs(busiest)
	name := stage.Name
	// Such a shuffle feeds each executor through one task, and prefers the senders' own workers.
	loadAware := c.Topology.FedByLoadAwareShuffle(stage)

	switch capped := busiest.Reading.Throttled.Or(0); {
	case c.Topology.MemoryPressure() != "":
		return cause{reason: plugins.MemoryPressure, text: c.Topology.MemoryPressure()}
	case capped > instrumentation.MuchThrottled:
		return cause{
			reason: plugins.Throttled,
			text:   fmt.Sprintf("a CPU cap holds %s back %.0f%% of the time", name, 100*capped),
		}
	case nodeWithoutCore(c.Topology, c.Nodes, busiest) != "":
		return cause{
			reason: plugins.Throttled, text: fmt.Sprintf("%s waits for a core on a machine that has none idle", name),
			// Still more workers may take enough off that machine.
			largerMayHelp: slices.ContainsFunc(grown, targets.IsWorkers),
		}
	case !saturated:
		return cause{
			reason: plugins.ExternalLimit,
			text:   "no stage is saturated, so the source or the limit on pending tuples sets the pace",
		}
	case loadAware && hasIdleWorker(stage, busiest):
		text := "the shuffle into " + name + " keeps tuples in its senders' workers, so executors elsewhere are idle"
		return cause{plugins.UnevenLoad, text, true}
	case !loadAware && hottest > 1.5*activity.In/float64(max(stage.Tasks, size)) && hottest > own/2:
		return cause{
			reason: plugins.DataSkew,
			text:   fmt.Sprintf("one task gets %.0f%% of the input of %s", 100*hottest/activity.In, name),
		}
	case !loadAware && c.touches(grown, stage) && sameLoadOfTasks(stage, grown):
		return cause{
			plugins.TaskCeiling,
			fmt.Sprintf("%s has %d tasks, and its busiest executor has as many of them as before", name, stage.Tasks),
			true,
		}
	case !c.touches(grown, stage) && size == stage.Tasks:
		return cause{
			reason: plugins.TaskCeiling,
			text:   fmt.Sprintf("%s sets the pace, and has an executor for each of its %d tasks", name, size),
		}
	case !c.touches(grown, stage) && !slices.ContainsFunc(grown, targets.IsWorkers):
		return cause{reason: plugins.WrongStage, text: fmt.Sprintf("%s sets the pace, and did not grow", name)}
	case paces.Slowness(paces.Busiest()) > health.SlowFactor:
		return cause{
			reason: plugins.SlowInstance,
			text: fmt.Sprintf("the executor of task %d of %s is much slower than the others", busiest.FirstTask,
				name),
		}
	default:
		return cause{
			reason: plugins.ExternalLimit,
			text: fmt.Sprintf("%s is as busy as before, so it waits on something outside that serves about %.0f/s",
				name, activity.In),
		}
	}
}

// inputs returns an executor's rate of input, and that of its hottest task.
func inputs(e instrumentation.Executor) (all, hottest float64) {
	for _, flow := range e.Reading.In {
		all += flow.Rate
	}
	if len(e.Reading.TaskIn) > 0 {
		return all, slices.Max(e.Reading.TaskIn)
	}
	return all, all / float64(e.LastTask-e.FirstTask+1)
}

// hasIdleWorker reports whether some worker's executors of a stage all get far less than the busiest does.
func hasIdleWorker(stage *instrumentation.Component, busiest instrumentation.Executor) bool {
	highest, _ := inputs(busiest)
	fed := map[string]bool{}
	for _, e := range stage.Executors {
		own, _ := inputs(e)
		fed[e.Worker] = fed[e.Worker] || own >= highest/2
	}
	return slices.Contains(slices.Collect(maps.Values(fed)), false)
}

func sameLoadOfTasks(stage *instrumentation.Component, grown []instrumentation.Target) bool {
	return slices.ContainsFunc(grown, func(t instrumentation.Target) bool {
		return t.Subject == stage.Name && stage.Tasks > 0 &&
			targets.TasksOfBusiest(stage.Tasks, int(t.From)) == targets.TasksOfBusiest(stage.Tasks, int(t.To))
	})
}
