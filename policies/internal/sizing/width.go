package sizing

import (
	"cmp"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Widths are the stages of a topology that a policy may resize without a restart.
type Widths struct {
	whole *instrumentation.Topology
}

// Narrowed returns a topology in which those stages have only their active executors, so that a
// policy sizes them like any other. Only they are Narrowable in it. Where the width is another
// policy's, the load is shown as it would be at full width.
func Narrowed(t *instrumentation.Topology) (*instrumentation.Topology, Widths) {
	isLive := func(c instrumentation.Component) bool { return c.Narrowable || c.Keys.Movable }
	if !slices.ContainsFunc(t.Components, isLive) {
		return t, Widths{t}
	}
	view := *t
	view.Components = slices.Clone(t.Components)
	if slices.Contains(t.Knobs, instrumentation.ExtraWorkers) && t.HasSpreadStage() {
		// [LiveSizer] chooses its workers, with no restart.
		isWorkers := func(k instrumentation.Knob) bool { return k == instrumentation.Workers }
		view.Knobs = slices.DeleteFunc(slices.Clone(t.Knobs), isWorkers)
	}
	for i := range view.Components {
		c := &view.Components[i]
		if !c.Narrowable {
			continue
		}
		c.Narrowable = slices.Contains(t.Knobs, instrumentation.Width) && !slices.Contains(t.Limits.Excluded, c.Name)
		switch all := c.Executors; {
		case slices.ContainsFunc(all, func(e instrumentation.Executor) bool { return e.Reading == nil }):
		case c.Narrowable:
			width := min(cmp.Or(int(t.Stands(instrumentation.Width, c.Name)), c.Active(), len(all)), len(all))
			all = activeFirst(all)
			c.Executors = shareOut(all[:width], all[width:], 1)
		case c.Active() < len(all):
			c.Executors = shareOut(all, all, 0)
		}
	}
	return &view, Widths{t}
}

// activeFirst is for a spread stage, whose active executors are not its first ones.
func activeFirst(all []instrumentation.Executor) []instrumentation.Executor {
	isParked := func(e instrumentation.Executor) bool { return e.Parked }
	isActive := func(e instrumentation.Executor) bool { return !e.Parked }
	if first := slices.IndexFunc(all, isParked); first < 0 || !slices.ContainsFunc(all[first:], isActive) {
		return all
	}
	return append(slices.DeleteFunc(slices.Clone(all), isParked), slices.DeleteFunc(slices.Clone(all), isActive)...)
}

// shareOut gives executors so many times their own work, and equal parts of that of others.
func shareOut(executors, others []instrumentation.Executor, own float64) []instrumentation.Executor {
	var part instrumentation.Reading
	for _, e := range others {
		part = blend(part, 1, e.Reading, 1/float64(len(executors)))
	}
	executors = slices.Clone(executors)
	for i := range executors {
		executors[i].Reading = new(blend(*executors[i].Reading, own, &part, 1))
		executors[i].Parked = false
	}
	return executors
}

func blend(a instrumentation.Reading, ofA float64, b *instrumentation.Reading, ofB float64) instrumentation.Reading {
	sum := func(x, y instrumentation.Maybe[float64]) instrumentation.Maybe[float64] {
		if _, known := x.Get(); !known && a.Origin != "" {
			return x
		}
		return instrumentation.Known(ofA*x.Or(0) + ofB*y.Or(0))
	}
	flows := func(x, y []instrumentation.Flow) []instrumentation.Flow {
		x = slices.Clone(x)
		for i := range x {
			x[i].Rate *= ofA
		}
		for _, f := range y {
			f.Rate *= ofB
			sameStream := func(had instrumentation.Flow) bool {
				return had.Component == f.Component && had.Stream == f.Stream
			}
			if i := slices.IndexFunc(x, sameStream); i >= 0 {
				x[i].Rate += f.Rate
			} else {
				x = append(x, f)
			}
		}
		return x
	}
	a.Useful = sum(a.Useful, b.Useful)
	a.Throttled = sum(a.Throttled, b.Throttled)
	a.Queue = sum(a.Queue, b.Queue)
	a.CPU = sum(a.CPU, b.CPU)
	a.PollingCPU = sum(a.PollingCPU, b.PollingCPU)
	a.In, a.Out, a.TaskIn = flows(a.In, b.In), flows(a.Out, b.Out), nil
	return a
}

// Whole returns the topology with all its executors.
func (w Widths) Whole() *instrumentation.Topology { return w.whole }

// Started returns the executors that a stage can have without a restart.
func (w Widths) Started(c *instrumentation.Component) int {
	if c.IsSpread() {
		return w.whole.ExecutorsWith(w.whole.Component(c.Name), w.whole.Elastic.Max)
	}
	return len(w.whole.Component(c.Name).Executors)
}

// StartedAfter is [Widths.Started], once some targets are in force.
func (w Widths) StartedAfter(c *instrumentation.Component, targets []instrumentation.Target) int {
	if c.IsSpread() {
		return w.Started(c)
	}
	return w.whole.Component(c.Name).ExecutorsAfter(targets)
}

// Translate turns the sizes of a narrowed view into widths, and into executors only beyond those started.
func (w Widths) Translate(
	view *instrumentation.Topology,
	sizes []instrumentation.Target,
) (list []instrumentation.Target) {
	for _, t := range sizes {
		c := view.Component(t.Subject)
		if t.Knob != instrumentation.Executors || c == nil || !c.Narrowable {
			list = append(list, t)
			continue
		}
		// A spread stage's width is repeated for as long as it calls for more workers.
		if stands := w.whole.Stands(instrumentation.Width, c.Name); stands != t.To || c.IsSpread() {
			list = append(list,
				instrumentation.Target{Knob: instrumentation.Width, Subject: c.Name, From: stands, To: t.To})
		}
		t.From = float64(w.Started(c))
		if t.To > t.From && !c.IsSpread() {
			list = append(list, t)
		}
	}
	return list
}

// Untranslate reverses [Widths.Translate]. A width beyond the executors stops at them.
func (w Widths) Untranslate(
	view *instrumentation.Topology,
	targets []instrumentation.Target,
) (sizes []instrumentation.Target) {
	for _, t := range targets {
		c := view.Component(t.Subject)
		if c == nil || !c.Narrowable {
			sizes = append(sizes, t)
			continue
		}
		size := min(int(t.To), w.StartedAfter(c, targets))
		resize := instrumentation.Target{
			Knob: instrumentation.Executors, Subject: c.Name, From: float64(len(c.Executors)), To: float64(size),
		}
		if resize.To != resize.From && !slices.Contains(sizes, resize) {
			sizes = append(sizes, resize)
		}
	}
	return sizes
}

// Restarts reports whether a target restarts anything.
func Restarts(t instrumentation.Target) bool {
	return t.Knob.Spec().Disruption.Restarts()
}
