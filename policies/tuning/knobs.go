package tuning

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const pendingKey = "topology.max.spout.pending"

func sameKnob(t in.Target) func(in.Target) bool {
	return func(other in.Target) bool { return other.Knob == t.Knob && other.Subject == t.Subject }
}

func (c *cycle) offers(knob in.Knob) bool { return slices.Contains(c.Knobs, knob) }

func (c *cycle) spouts() (list []*in.Component) {
	for i := range c.Components {
		if c.Components[i].Role == in.Spout {
			list = append(list, &c.Components[i])
		}
	}
	return list
}

func (c *cycle) byWidth(component *in.Component) bool {
	return component != nil && component.Narrowable && c.offers(in.Width) && !c.resubmitted()
}

// knobOf returns the knob that sets a dimension by a restart.
func knobOf(d Dimension) in.Target {
	switch {
	case d.Role == Workers:
		return in.Target{Knob: in.Workers}
	case d.Role.ofExecutors():
		return in.Target{Knob: in.Executors, Subject: d.Subject}
	}
	return in.Target{Knob: in.Setting, Subject: d.Subject}
}

func (c *cycle) present(knob in.Target) (value float64, known bool) {
	switch component, setting := c.Component(knob.Subject), c.Setting(knob.Subject); {
	case knob.Knob == in.Workers:
		return float64(len(c.Workers)), true
	case knob.Knob == in.Executors && component != nil:
		return float64(len(component.Executors)), true
	case knob.Knob == in.Setting && setting != nil:
		return setting.Value, true
	case knob.Subject == pendingKey && len(c.spouts()) > 0:
		return float64(c.spouts()[0].MaxPending / tasksOf(c.spouts()[0])), true
	}
	return 0, false
}

// tasksOf counts one for each executor where there is no ceiling.
func tasksOf(c *in.Component) int { return max(c.Tasks, len(c.Executors), 1) }

// own returns what a knob was before any trial.
func (c *cycle) own(knob in.Target) (value float64, known bool) {
	if i := slices.IndexFunc(c.Home, sameKnob(knob)); i >= 0 {
		return c.Home[i].To, true
	}
	return c.present(knob)
}

func (c *cycle) ownValues(space []Dimension) Values {
	values := Values{}
	for _, d := range space {
		if value, known := c.own(knobOf(d)); known && d.Words == nil {
			values[d.Name] = value
		}
	}
	return values
}

// targetsFor returns what must change for some values to be in force, with all else as it was at first.
// Live knobs are used where they can be, unless the values are to outlast the sidecar and a restart can make them.
func (c *cycle) targetsFor(values Values, durable bool) (restart, live []in.Target) {
	wanted, held := slices.Clone(c.Home), map[in.Target]float64{}
	var space []Dimension
	if values != nil {
		space = c.run.Space
	}
	for _, d := range space {
		value, set := values[d.Name]
		switch component, knob := c.Component(d.Subject), knobOf(d); {
		case !set:
		case d.Role == Bolt && c.byWidth(component) && int(value) <= len(component.Executors):
			if int(value) < len(component.Executors) {
				held[in.Target{Knob: in.Width, Subject: d.Subject}] = value
			}
		case d.Role == Pending && c.offers(in.InFlight) && (!durable || c.Setting(pendingKey) == nil):
			for _, spout := range c.spouts() {
				// The engine's limit is for each task.
				if inFlight := value * float64(tasksOf(spout)); inFlight != float64(spout.MaxPending) {
					held[in.Target{Knob: in.InFlight, Subject: spout.Name}] = inFlight
				}
			}
		default:
			knob.To = value
			wanted = append(slices.DeleteFunc(wanted, sameKnob(knob)), knob)
		}
	}
	for _, t := range wanted {
		t.From, _ = c.present(t)
		if t.From != t.To {
			restart = append(restart, t)
		}
	}
	return restart, c.liveTargets(held)
}

// liveTargets asks for what is not in force, even if it stands, so that the guard says why.
func (c *cycle) liveTargets(held map[in.Target]float64) (list []in.Target) {
	for i := range c.Components {
		component := &c.Components[i]
		t := in.Target{Knob: in.InFlight, Subject: component.Name}
		inForce := component.Intake.InFlight
		if component.Role != in.Spout {
			t.Knob, inForce = in.Width, component.Active()
			if inForce == len(component.Executors) {
				inForce = 0
			}
		}
		t.From, t.To = c.Stands(t.Knob, t.Subject), held[t]
		if c.offers(t.Knob) && (t.From != t.To || float64(inForce) != t.To) {
			list = append(list, t)
		}
	}
	return list
}
