package tuning

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

const pendingKey = "topology.max.spout.pending"

func sameKnob(t instrumentation.Target) func(instrumentation.Target) bool {
	return func(other instrumentation.Target) bool { return other.Knob == t.Knob && other.Subject == t.Subject }
}

// knobs translates between a trial's values and a topology's knobs.
type knobs struct {
	topology *instrumentation.Topology
	// originals holds, as each To, what the knobs were before any trial turned them.
	originals []instrumentation.Target
	// resubmitted is set if the caller submits the topology afresh for each trial.
	resubmitted bool
}

func (k knobs) offers(knob instrumentation.Knob) bool { return slices.Contains(k.topology.Knobs, knob) }

func (k knobs) spouts() (list []*instrumentation.Component) {
	for i := range k.topology.Components {
		if k.topology.Components[i].Role == instrumentation.Spout {
			list = append(list, &k.topology.Components[i])
		}
	}
	return list
}

func (k knobs) byWidth(component *instrumentation.Component) bool {
	return component != nil && component.Narrowable && k.offers(instrumentation.Width) && !k.resubmitted
}

// knobOf returns the knob that sets a dimension by a restart.
func knobOf(d Dimension) instrumentation.Target {
	switch {
	case d.Role == Workers:
		return instrumentation.Target{Knob: instrumentation.Workers}
	case d.Role.ofExecutors():
		return instrumentation.Target{Knob: instrumentation.Executors, Subject: d.Subject}
	}
	return instrumentation.Target{Knob: instrumentation.Setting, Subject: d.Subject}
}

func (k knobs) present(knob instrumentation.Target) (value float64, known bool) {
	switch component, setting := k.topology.Component(knob.Subject), k.topology.Setting(knob.Subject); {
	case knob.Knob == instrumentation.Workers:
		return float64(len(k.topology.Workers)), true
	case knob.Knob == instrumentation.Executors && component != nil:
		return float64(len(component.Executors)), true
	case knob.Knob == instrumentation.Setting && setting != nil:
		return setting.Value, true
	case knob.Subject == pendingKey && len(k.spouts()) > 0:
		return float64(k.spouts()[0].MaxPending / tasksOf(k.spouts()[0])), true
	}
	return 0, false
}

// tasksOf counts one for each executor where there is no ceiling.
func tasksOf(component *instrumentation.Component) int {
	return max(component.Tasks, len(component.Executors), 1)
}

// own returns what a knob was before any trial.
func (k knobs) own(knob instrumentation.Target) (value float64, known bool) {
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

// inForce returns what a dimension is at present, live knobs included.
func (k knobs) inForce(d Dimension) (value float64, known bool) {
	component, spouts := k.topology.Component(d.Subject), k.spouts()
	switch {
	case d.Words != nil:
		return 0, false
	case d.Role.ofExecutors() && component != nil:
		return float64(component.Active()), true
	case d.Role == Pending && len(spouts) > 0 && spouts[0].Intake.InFlight > 0:
		return float64(spouts[0].Intake.InFlight / tasksOf(spouts[0])), true
	}
	return k.present(knobOf(d))
}

// InForce returns the values that a topology has in the run's space, without those that its snapshot does not tell.
func (r *Run) InForce(t *instrumentation.Topology) Values {
	values := Values{}
	for _, d := range r.Space {
		if value, known := (knobs{topology: t}).inForce(d); known {
			values[d.Name] = value
		}
	}
	return values
}

// targetsFor returns what must change for some values to be in force, with all else as it was at first.
// Live knobs are used where they can be, unless the values are to outlast the sidecar and a restart can make them.
func (k knobs) targetsFor(space []Dimension, values Values, durable bool) (restart, live []instrumentation.Target) {
	wanted, held := slices.Clone(k.originals), map[instrumentation.Target]float64{}
	for _, d := range space {
		value, set := values[d.Name]
		switch component, knob := k.topology.Component(d.Subject), knobOf(d); {
		case !set:
		case d.Role == Bolt && k.byWidth(component) && int(value) <= len(component.Executors):
			if int(value) < len(component.Executors) {
				held[instrumentation.Target{Knob: instrumentation.Width, Subject: d.Subject}] = value
			}
		case d.Role == Pending && k.offers(instrumentation.InFlight) &&
			(!durable || k.topology.Setting(pendingKey) == nil):
			for _, spout := range k.spouts() {
				// The engine's limit is for each task.
				if inFlight := value * float64(tasksOf(spout)); inFlight != float64(spout.MaxPending) {
					held[instrumentation.Target{Knob: instrumentation.InFlight, Subject: spout.Name}] = inFlight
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
func (k knobs) liveTargets(held map[instrumentation.Target]float64) (list []instrumentation.Target) {
	for i := range k.topology.Components {
		component := &k.topology.Components[i]
		t := instrumentation.Target{Knob: instrumentation.InFlight, Subject: component.Name}
		inForce := component.Intake.InFlight
		if component.Role != instrumentation.Spout {
			t.Knob, inForce = instrumentation.Width, component.Active()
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
