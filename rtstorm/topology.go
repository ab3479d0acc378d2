package rtstorm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// maxStages bounds the work of placing one topology.
const maxStages = 256

// load is what a component is given at once in each period: one executor at the most, and all together.
type load struct {
	period        time.Duration
	tuples, total int
}

type conversion struct {
	topology *instrumentation.Topology
	loads    map[string]load
	// first is the place among the stages of each component's first executor.
	first  map[string]int
	stages []Stage
	// sources holds the timing of each stage that is a spout's.
	sources map[string]*instrumentation.Timing
}

// FromTopology returns the streams that a topology declares, with a stage for each executor of a
// component that has a cost. Stages that are connected form one stream, with the shortest deadline
// of its spouts. The ackers, at a cost for each message, come last, with the shortest deadline of all.
func FromTopology(t *instrumentation.Topology, ackCost time.Duration) ([]Stream, error) {
	c := conversion{
		topology: t,
		loads:    map[string]load{},
		first:    map[string]int{},
		sources:  map[string]*instrumentation.Timing{},
	}
	for i := range t.Components {
		if component := &t.Components[i]; component.Timing.IsRealtime() && component.Role != instrumentation.System {
			if err := c.add(component, nil); err != nil {
				return nil, err
			}
		}
	}
	if len(c.stages) == 0 {
		return nil, nil
	}
	streams := c.connected()
	if ackers := c.ackers(ackCost); len(ackers.Stages) > 0 {
		for _, s := range streams {
			if !s.Aperiodic {
				ackers.Deadline = min(cmp.Or(ackers.Deadline, s.Deadline), s.Deadline)
			}
		}
		streams = append(streams, ackers)
	}
	return streams, nil
}

func (c *conversion) inputs(name string) []instrumentation.Edge {
	return slices.DeleteFunc(slices.Clone(c.topology.Edges), func(e instrumentation.Edge) bool {
		source := c.topology.Component(e.From)
		return e.To != name || source == nil ||
			source.Role != instrumentation.Spout && source.Role != instrumentation.Bolt
	})
}

// add puts a component after its inputs. within names those that wait for it.
func (c *conversion) add(component *instrumentation.Component, within []string) error {
	name, timing := component.Name, component.Timing
	if _, done := c.first[name]; done {
		return nil
	} else if slices.Contains(within, name) {
		return fmt.Errorf("%s feeds itself, and a cycle has no response time", name)
	}
	var after []int
	var offered load
	for _, edge := range c.inputs(name) {
		source := c.topology.Component(edge.From)
		if !source.Timing.IsRealtime() {
			return fmt.Errorf("%s gets input from %s, which declares no cost or rate, so nothing bounds its wait",
				name, source.Name)
		} else if err := c.add(source, append(within, name)); err != nil {
			return err
		}
		// Any executor may get all of it.
		theirs, copies := c.loads[source.Name], 1
		if edge.Grouping == instrumentation.All {
			copies = tasksOf(component).total
		}
		offered = load{
			min(cmp.Or(offered.period, theirs.period), theirs.period),
			offered.tuples + theirs.total*min(copies, tasksOf(component).tuples), offered.total + theirs.total*copies,
		}
		for i := range source.Executors {
			after = append(after, c.first[source.Name]+i)
		}
	}
	// Each task keeps its own gap.
	own := tasksOf(component)
	own.period = timing.Gap()
	if own.period == 0 {
		own = offered
	} else if err := c.keepsUp(component); err != nil {
		return err
	}
	switch {
	case own.period == 0:
		return fmt.Errorf("%s declares no period", name)
	case len(c.stages)+len(component.Executors) > maxStages || own.total > maxStages*maxStages:
		return fmt.Errorf("it is over the limit of %d real-time executors, or of %d tuples at once",
			maxStages, maxStages*maxStages)
	}
	c.first[name], c.loads[name] = len(c.stages), own
	for _, e := range component.Executors {
		stage := Stage{
			Name: instrumentation.ExecutorName(name,
				e.FirstTask),
			After:    after,
			Cost:     timing.Cost * time.Duration(own.tuples),
			Period:   own.period,
			Blocking: timing.Blocking,
			Jitter:   timing.Jitter,
			Node:     timing.Node,
			Label:    timing.Label,
		}
		if timing.Priority > 0 {
			stage.Priority = instrumentation.Known(timing.Priority)
		}
		if component.Role == instrumentation.Spout {
			c.sources[stage.Name] = timing
		} else {
			stage.Deadline = timing.Deadline
		}
		c.stages = append(c.stages, stage)
	}
	return nil
}

// tasksOf returns a load of one tuple for each task.
func tasksOf(component *instrumentation.Component) (l load) {
	for _, e := range component.Executors {
		tasks := e.LastTask - e.FirstTask + 1
		l.tuples, l.total = max(l.tuples, tasks), l.total+tasks
	}
	return l
}

// keepsUp compares a bolt's least gap with what spouts send it. A bolt before it may be a filter.
func (c *conversion) keepsUp(bolt *instrumentation.Component) error {
	share, unceasing := 0.0, true
	for _, edge := range c.inputs(bolt.Name) {
		if source, theirs := c.topology.Component(edge.From), c.loads[edge.From]; source.Role == instrumentation.Spout {
			takers := len(bolt.Executors)
			if edge.Grouping == instrumentation.All || edge.Grouping == instrumentation.Global {
				takers = 1
			}
			share += float64(bolt.Timing.Gap()) * float64(theirs.total) / float64(theirs.period) / float64(takers)
			unceasing = unceasing && source.Timing.Release == instrumentation.Periodic
		}
	}
	if share > 1+1e-9 || unceasing && share > 1-1e-9 {
		return fmt.Errorf(
			"with a least gap of %s, %s could never catch up with its spouts after a late tuple; "+
				"give it a shorter gap, or none",
			bolt.Timing.Gap(),
			bolt.Name,
		)
	}
	return nil
}

// connected divides the stages into streams, each named after its first component.
func (c *conversion) connected() (streams []Stream) {
	group := make([]int, len(c.stages))
	for i, stage := range c.stages {
		group[i] = i
		for _, earlier := range stage.After {
			keep, drop := min(group[i], group[earlier]), max(group[i], group[earlier])
			for j := range group[:i+1] {
				if group[j] == drop {
					group[j] = keep
				}
			}
		}
	}
	streamOf, place := map[int]int{}, make([]int, len(c.stages))
	for i, stage := range c.stages {
		if group[i] == i {
			name, _, _ := instrumentation.SplitExecutorName(stage.Name)
			streamOf[i] = len(streams)
			streams = append(streams, Stream{Name: name})
		}
		s := &streams[streamOf[group[i]]]
		stage.After = slices.Clone(stage.After)
		for n, earlier := range stage.After {
			stage.After[n] = place[earlier]
		}
		if timing := c.sources[stage.Name]; timing != nil {
			s.Aperiodic = s.Aperiodic || timing.Release == instrumentation.Aperiodic
			if deadline := timing.EndToEnd(); deadline > 0 {
				s.Deadline = min(cmp.Or(s.Deadline, deadline), deadline)
			}
		}
		place[i] = len(s.Stages)
		s.Stages = append(s.Stages, stage)
	}
	return streams
}

// ackers get a message for each tuple that any stage handles, and share them at random.
func (c *conversion) ackers(cost time.Duration) (ackers Stream) {
	var period time.Duration
	var messages float64
	for _, l := range c.loads {
		period = max(period, l.period)
	}
	for _, component := range c.topology.Components {
		if l, declared := c.loads[component.Name]; declared {
			messages += float64(l.total) * float64((period+l.period-1)/l.period)
		}
	}
	for _, component := range c.topology.Components {
		for _, e := range component.Executors {
			if component.Role == instrumentation.Acker {
				ackers.Name, ackers.Acks = component.Name, true
				ackers.Stages = append(ackers.Stages, Stage{
					Name:   instrumentation.ExecutorName(component.Name, e.FirstTask),
					Cost:   Stretch(cost, messages/float64(len(component.Executors))),
					Period: period,
				})
			}
		}
	}
	return ackers
}
