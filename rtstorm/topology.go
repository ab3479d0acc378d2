package rtstorm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// mostStages bounds the work of placing one topology.
const mostStages = 256

// load is what one executor of a component is given: so many tuples at once, in each period.
type load struct {
	period time.Duration
	tuples int
}

type conversion struct {
	topology *in.Topology
	loads    map[string]load
	// first is the place among the stages of each component's first executor.
	first  map[string]int
	stages []Stage
	// sources holds the timing of each stage that is a spout's.
	sources map[string]*in.Timing
}

// FromTopology returns the streams that a topology declares, with a stage for each executor of a
// component that has a cost. Stages that are connected form one stream, with the shortest deadline
// of its spouts. The ackers, at a cost for each message, come last as a stream without a deadline.
func FromTopology(t *in.Topology, ackCost time.Duration) ([]Stream, error) {
	c := conversion{topology: t, loads: map[string]load{}, first: map[string]int{}, sources: map[string]*in.Timing{}}
	for i := range t.Components {
		if component := &t.Components[i]; component.Timing.IsRealtime() && component.Role != in.System {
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
		streams = append(streams, ackers)
	}
	return streams, nil
}

func (c *conversion) inputs(name string) (from []*in.Component) {
	for _, e := range c.topology.Edges {
		if source := c.topology.Component(e.From); e.To == name && source != nil && (source.Role == in.Spout || source.Role == in.Bolt) {
			from = append(from, source)
		}
	}
	return from
}

// add puts a component after its inputs. within names those that wait for it.
func (c *conversion) add(component *in.Component, within []string) error {
	name, timing := component.Name, component.Timing
	if _, done := c.first[name]; done {
		return nil
	} else if slices.Contains(within, name) {
		return fmt.Errorf("%s feeds itself, and a cycle has no response time", name)
	}
	var after []int
	var offered load
	for _, source := range c.inputs(name) {
		if !source.Timing.IsRealtime() {
			return fmt.Errorf("%s gets input from %s, which declares no cost or rate, so nothing bounds its wait", name, source.Name)
		} else if err := c.add(source, append(within, name)); err != nil {
			return err
		}
		// Any executor may get all of it.
		theirs := c.loads[source.Name]
		offered = load{min(cmp.Or(offered.period, theirs.period), theirs.period), offered.tuples + theirs.tuples*len(source.Executors)}
		for i := range source.Executors {
			after = append(after, c.first[source.Name]+i)
		}
	}
	own := load{timing.Gap(), 1}
	if component.Role == in.Spout && timing.Release == in.Periodic {
		// Each task is released.
		for _, e := range component.Executors {
			own.tuples = max(own.tuples, e.LastTask-e.FirstTask+1)
		}
	} else if own.period == 0 {
		own = offered
	}
	switch {
	case own.period == 0:
		return fmt.Errorf("%s declares no period", name)
	case len(c.stages)+len(component.Executors) > mostStages || own.tuples > mostStages*mostStages:
		return fmt.Errorf("it is over the limit of %d real-time executors, or of %d tuples at once", mostStages, mostStages*mostStages)
	}
	c.first[name], c.loads[name] = len(c.stages), own
	for _, e := range component.Executors {
		stage := Stage{
			Name: in.ExecutorName(name, e.FirstTask), After: after, Cost: timing.Cost * time.Duration(own.tuples), Period: own.period,
			Blocking: timing.Blocking, Jitter: timing.Jitter, Node: timing.Node, Label: timing.Label,
		}
		if timing.Priority > 0 {
			stage.Priority = in.Known(timing.Priority)
		}
		if component.Role == in.Spout {
			c.sources[stage.Name] = timing
		} else {
			stage.Deadline = timing.Deadline
		}
		c.stages = append(c.stages, stage)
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
			name, _, _ := in.SplitExecutorName(stage.Name)
			streamOf[i], streams = len(streams), append(streams, Stream{Name: name})
		}
		s := &streams[streamOf[group[i]]]
		stage.After = slices.Clone(stage.After)
		for n, earlier := range stage.After {
			stage.After[n] = place[earlier]
		}
		if timing := c.sources[stage.Name]; timing != nil {
			s.Aperiodic = s.Aperiodic || timing.Release == in.Aperiodic
			if deadline := timing.EndToEnd(); deadline > 0 {
				s.Deadline = min(cmp.Or(s.Deadline, deadline), deadline)
			}
		}
		place[i], s.Stages = len(s.Stages), append(s.Stages, stage)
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
			messages += float64(l.tuples*len(component.Executors)) * float64((period+l.period-1)/l.period)
		}
	}
	for _, component := range c.topology.Components {
		for _, e := range component.Executors {
			if component.Role == in.Acker {
				ackers.Name = component.Name
				ackers.Stages = append(ackers.Stages, Stage{Name: in.ExecutorName(component.Name, e.FirstTask), Cost: Stretch(cost, messages/float64(len(component.Executors))), Period: period})
			}
		}
	}
	return ackers
}
