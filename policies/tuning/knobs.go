package tuning

import (
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const pendingKey = "topology.max.spout.pending"

func sameKnob(t in.Target) func(in.Target) bool {
	return func(other in.Target) bool { return other.Knob == t.Knob && other.Subject == t.Subject }
}

// knobs translates between a trial's values and a topology's knobs.
type knobs struct {
	topology *in.Topology
	// originals holds, as each To, what the knobs were before any trial turned them.
	originals []in.Target
	// resubmitted is set if the caller submits the topology afresh for each trial.
	resubmitted bool
}

func (k knobs) offers(knob in.Knob) bool { return slices.Contains(k.topology.Knobs, knob) }

func (k knobs) spouts() (list []*in.Component) {
	for i := range k.topology.Components {
		if k.topology.Components[i].Role == in.Spout {
			list = append(list, &k.topology.Components[i])
		}
	}
	return list
}

func (k knobs) byWidth(component *in.Component) bool {
	return component != nil && component.Narrowable && k.offers(in.Width) && !k.resubmitted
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

func (k knobs) present(knob in.Target) (value float64, known bool) {
	switch component, setting := k.topology.Component(knob.Subject), k.topology.Setting(knob.Subject); {
	case knob.Knob == in.Workers:
		return float64(len(k.topology.Workers)), true
	case knob.Knob == in.Executors && component != nil:
		return float64(len(component.Executors)), true
	case knob.Knob == in.Setting && setting != nil:
		return setting.Value, true
	case knob.Subject == pendingKey && len(k.spouts()) > 0:
		return float64(k.spouts()[0].MaxPending / tasksOf(k.spouts()[0])), true
	}
	return 0, false
}

// tasksOf counts one for each executor where there is no ceiling.
func tasksOf(component *in.Component) int { return max(component.Tasks, len(component.Executors), 1) }

// own returns what a knob was before any trial.
func (k knobs) own(knob in.Target) (value float64, known bool) {
	if i := slices.IndexFunc(k.originals, sameKnob(knob)); i >= 0 {
		return k.originals[i].To, true
	}
	return k.present(knob)
}

func (k knobs) ownValues(space []Dimension) Values {
	values := Values{}
	for _, d := range space {
		if value, known := k.own(knobOf(d)); known && d.Words == nil {
			values[d.Name] = value
		}
	}
	return values
}

// targetsFor returns what must change for some values to be in force, with all else as it was at first.
// Live knobs are used where they can be, unless the values are to outlast the sidecar and a restart can make them.
func (k knobs) targetsFor(space []Dimension, values Values, durable bool) (restart, live []in.Target) {
	wanted, held := slices.Clone(k.originals), map[in.Target]float64{}
	for _, d := range space {
		value, set := values[d.Name]
		switch component, knob := k.topology.Component(d.Subject), knobOf(d); {
		case !set:
		case d.Role == Bolt && k.byWidth(component) && int(value) <= len(component.Executors):
			if int(value) < len(component.Executors) {
				held[in.Target{Knob: in.Width, Subject: d.Subject}] = value
			}
		case d.Role == Pending && k.offers(in.InFlight) && (!durable || k.topology.Setting(pendingKey) == nil):
			for _, spout := range k.spouts() {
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
		t.From, _ = k.present(t)
		if t.From != t.To {
			restart = append(restart, t)
		}
	}
	return restart, k.liveTargets(held)
}

// liveTargets asks for what is not in force, even if it stands, so that the guard says why.
func (k knobs) liveTargets(held map[in.Target]float64) (list []in.Target) {
	for i := range k.topology.Components {
		component := &k.topology.Components[i]
		t := in.Target{Knob: in.InFlight, Subject: component.Name}
		inForce := component.Intake.InFlight
		if component.Role != in.Spout {
			t.Knob, inForce = in.Width, component.Active()
			if inForce == len(component.Executors) {
				inForce = 0
			}
		}
		t.From, t.To = k.topology.Stands(t.Knob, t.Subject), held[t]
		if k.offers(t.Knob) && (t.From != t.To || float64(inForce) != t.To) {
			list = append(list, t)
		}
	}
	return list
}
