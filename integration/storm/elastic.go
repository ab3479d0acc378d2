package storm

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// elasticSpec is how a topology's tasks are divided among its extra workers. The first tasks of a
// spread stage are for the base workers, and the rest are in equal runs, one for each extra worker.
type elasticSpec struct {
	// maxWorkers is zero for a topology that can have none.
	maxWorkers int
	stages     map[string]spreadStage
}

type spreadStage struct {
	baseTasks, perWorker int
	// isKeyed is set for a stage that has executors in extra workers only if it is stateless.
	isKeyed bool
}

// keyedStages returns their names, in order.
func (e elasticSpec) keyedStages() (names []string) {
	for name, stage := range e.stages {
		if stage.isKeyed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// keyedStagesIn returns the keyed stage of each of a worker's executors that has one.
func (e elasticSpec) keyedStagesIn(a assignment) (names []string) {
	for _, x := range a.executors {
		if e.stages[x.Component].isKeyed {
			names = append(names, x.Component)
		}
	}
	return names
}

// readElastic reads what the installer has stored, and marks the spread stages.
func readElastic(components []instrumentation.Component, conf settings) (e elasticSpec) {
	stages, _ := conf["weir.elastic.stages"].(map[string]any)
	keyed, _ := conf["weir.elastic.keyed"].(map[string]any)
	workers := conf.number(extraWorkersKey)
	for i := range components {
		c := &components[i]
		each := max(settings(stages).number(c.Name), settings(keyed).number(c.Name))
		if each < 1 || workers < 1 || c.Tasks <= each*workers {
			continue
		}
		if e.stages == nil {
			e = elasticSpec{maxWorkers: workers, stages: map[string]spreadStage{}}
		}
		e.stages[c.Name] = spreadStage{
			baseTasks: c.Tasks - each*workers,
			perWorker: each,
			isKeyed:   keyed[c.Name] != nil,
		}
	}
	return e
}

// elasticLayout is a topology's workers, divided into base and extra ones.
type elasticLayout struct {
	base []assignment
	// extra is by the worker's number, from 1.
	extra map[int]assignment
	// assigned is the highest of those numbers.
	assigned int
	// isElastic is false if the topology can have no extra workers as it is placed.
	isElastic bool
}

// divide takes all workers for base workers if another scheduler has mixed their executors.
func (e elasticSpec) divide(all []assignment) elasticLayout {
	if e.maxWorkers == 0 {
		return elasticLayout{base: all}
	}
	firstTasks := map[string]int{}
	for _, a := range all {
		for _, x := range a.executors {
			if first, seen := firstTasks[x.Component]; !seen || x.FirstTask < first {
				firstTasks[x.Component] = x.FirstTask
			}
		}
	}
	numberOf := func(x *nimbus.Executor) int {
		stage, spread := e.stages[x.Component]
		beyondBase := x.FirstTask - firstTasks[x.Component] - stage.baseTasks
		if !spread || beyondBase < 0 {
			return 0
		}
		return beyondBase/stage.perWorker + 1
	}
	layout := elasticLayout{extra: map[int]assignment{}, isElastic: true}
	for _, a := range all {
		number := numberOf(a.executors[0])
		switch {
		case slices.ContainsFunc(a.executors, func(x *nimbus.Executor) bool { return numberOf(x) != number }):
			return elasticLayout{base: all}
		case number == 0:
			layout.base = append(layout.base, a)
		default:
			layout.extra[number], layout.assigned = a, max(layout.assigned, number)
		}
	}
	return layout
}

// senders counts the base workers that are heard, and those of them that send tuples to an extra worker.
func (l elasticLayout) senders(number int, reports []*collector.Worker) (heard, sending int) {
	for _, a := range l.base {
		if r := a.report(reports); r != nil {
			heard++
			if slices.Contains(r.ExtraWorkers, int32(number)) {
				sending++
			}
		}
	}
	return heard, sending
}

// working returns the base workers, and then the extra ones that get tuples. If no base worker
// is heard to say which those are, it goes by Nimbus's heartbeats.
func (l elasticLayout) working(reports []*collector.Worker) []assignment {
	workers := slices.Clip(l.base)
	for number := 1; number <= l.assigned; number++ {
		a, assigned := l.extra[number]
		heard, sending := l.senders(number, reports)
		if assigned && sending == heard && (heard > 0 || a.executors[0].Uptime > 0) {
			workers = append(workers, a)
		}
	}
	return workers
}

// isPlaced reports whether the base workers hold all the tasks that are theirs.
func (t *topology) isPlaced(l elasticLayout) bool {
	tasks := make(map[string]int, len(t.components))
	for _, a := range l.base {
		for _, x := range a.executors {
			tasks[x.Component] += x.LastTask - x.FirstTask + 1
		}
	}
	return !slices.ContainsFunc(t.components, func(c instrumentation.Component) bool {
		if stage, spread := t.elastic.stages[c.Name]; spread && l.isElastic {
			return tasks[c.Name] < stage.baseTasks
		}
		return tasks[c.Name] != c.Tasks
	})
}

// describeElastic marks the spread stages and the extra workers, which are listed last.
func (t *topology) describeElastic(out *instrumentation.Topology, l elasticLayout, cluster clusterSettings) {
	switch {
	case t.elastic.maxWorkers == 0:
		return
	case !l.isElastic:
		out.Notes = append(out.Notes,
			"It gets no extra workers until Weir's scheduler places it, in a rebalance and without pins.")
		return
	}
	out.Elastic = instrumentation.Elastic{Max: t.elastic.maxWorkers, Assigned: l.assigned}
	for i := range out.Components {
		c := &out.Components[i]
		stage := t.elastic.stages[c.Name]
		if stage.isKeyed {
			// Tasks without a place get no keys, and do not count.
			c.Tasks = placedTasks(c)
			c.Keys = instrumentation.KeyBalance{Routed: true, Movable: slices.Contains(t.stateless, c.Name)}
		}
		// A keyed stage may have been listed when its extra workers were added.
		if !stage.isKeyed || c.Keys.Movable || c.Tasks > stage.baseTasks {
			c.PerExtraWorker = stage.perWorker
		}
	}
	for i := len(l.base); i < len(out.Workers); i++ {
		out.Workers[i].Extra = true
	}
	if cluster.pins {
		out.Knobs = append(out.Knobs, instrumentation.ExtraWorkers)
	}
}

func placedTasks(c *instrumentation.Component) (tasks int) {
	for _, e := range c.Executors {
		tasks += e.LastTask - e.FirstTask + 1
	}
	return tasks
}
