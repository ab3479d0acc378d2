// Package sharing holds what the policies that divide machines among classes have in common.
package sharing

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

// classOf ranks a topology without a class like the lowest of the usual ones.
func classOf(t *instrumentation.Topology) instrumentation.Class {
	return cmp.Or(t.Class, instrumentation.Class{Weight: 1, Floor: 0.05})
}

// Machine is some cores, and the workers of a snapshot that share them.
type Machine struct {
	Name string
	// Cores is zero if that is unknown.
	Cores float64
	Idle  instrumentation.Maybe[float64]
	// Classes are from the highest.
	Classes []Class
}

// Class is the workers of one class on a machine.
type Class struct {
	instrumentation.Class
	Workers []WorkerRef
}

// WorkerRef is a worker, by its topology's place in the snapshot and its own in that.
type WorkerRef struct{ Topology, Worker int }

// Machines leaves out the topologies that are only advised, unless all are: they would not give way.
func Machines(s instrumentation.Snapshot, measured func(topology int) bool) []Machine {
	var machines []Machine
	byName := map[string]int{}
	byNode := make(map[string]int, len(s.Nodes))
	for _, n := range s.Nodes {
		name := n.Pool()
		if _, seen := byName[name]; !seen {
			byName[name] = len(machines)
			machines = append(machines, Machine{Name: name})
		}
		m := &machines[byName[name]]
		byNode[n.ID] = byName[name]
		m.Cores = max(m.Cores, n.Cores.Or(0))
		m.Idle = cmp.Or(m.Idle, n.IdleCPU)
	}
	anyApplied := slices.ContainsFunc(s.Topologies,
		func(t instrumentation.Topology) bool { return !t.Limits.AdviseOnly })
	for i := range s.Topologies {
		t := &s.Topologies[i]
		for w := range t.Workers {
			if m, listed := byNode[t.Workers[w].Node]; listed && measured(i) && (!t.Limits.AdviseOnly || !anyApplied) {
				machines[m].add(classOf(t), WorkerRef{i, w})
			}
		}
	}
	for i := range machines {
		slices.SortFunc(machines[i].Classes,
			func(a, b Class) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name)) })
	}
	return slices.DeleteFunc(machines, func(m Machine) bool { return len(m.Classes) == 0 })
}

func (m *Machine) add(class instrumentation.Class, s WorkerRef) {
	i := slices.IndexFunc(m.Classes, func(c Class) bool { return c.Name == class.Name })
	if i < 0 {
		i = len(m.Classes)
		m.Classes = append(m.Classes, Class{Class: class})
	}
	m.Classes[i].Workers = append(m.Classes[i].Workers, s)
}

// Fill cuts each want to an equal part of what the more modest ones leave of an amount, and returns what is left over.
func Fill(wants []float64, amount float64) float64 {
	level := math.Inf(1)
	for served, want := range slices.Sorted(slices.Values(wants)) {
		if part := amount / float64(len(wants)-served); want > part {
			level, amount = part, 0
			break
		}
		amount -= want
	}
	for i := range wants {
		wants[i] = min(wants[i], level)
	}
	return amount
}

// Desired are the values that a policy wants to stand.
type Desired []instrumentation.Target

// Add keeps what stands if that is within a share of the value, so that noise changes nothing.
func (w *Desired) Add(
	t *instrumentation.Topology,
	knob instrumentation.Knob,
	subject string,
	value, tolerance float64,
) {
	if !slices.Contains(t.Knobs, knob) {
		return
	}
	stands := t.Stands(knob, subject)
	value = math.Round(value*1000) / 1000
	if math.Abs(stands-value) <= tolerance*value {
		value = stands
	}
	*w = append(*w, instrumentation.Target{Knob: knob, Subject: subject, From: stands, To: value})
}

// Changes returns the targets that are new, and withdraws all else that stands of some knobs.
func (w Desired) Changes(t *instrumentation.Topology, knobs []instrumentation.Knob) (changes []instrumentation.Target) {
	for _, target := range w {
		if target.To != target.From {
			changes = append(changes, target)
		}
	}
	for _, held := range t.Standing {
		wanted := slices.ContainsFunc(w,
			func(target instrumentation.Target) bool {
				return target.Knob == held.Knob && target.Subject == held.Subject
			})
		if !wanted && slices.Contains(knobs, held.Knob) && slices.Contains(t.Knobs, held.Knob) {
			changes = append(changes, instrumentation.Target{Knob: held.Knob, Subject: held.Subject, From: held.To})
		}
	}
	return changes
}

// Unmeasured says why the CPU that a topology takes is unknown, or returns "". One host's
// part of it may have no executor of some stages.
func Unmeasured(t *instrumentation.Topology) string {
	if t.Phase != instrumentation.Running || len(t.Workers) == 0 {
		return "The topology is not running."
	}
	for i := range t.Components {
		c := &t.Components[i]
		if c.Role != instrumentation.System &&
			slices.ContainsFunc(c.Executors, func(e instrumentation.Executor) bool {
				return e.Reading == nil || e.Reading.Origin != instrumentation.Exact
			}) {
			return "Not all executors of " + c.Name + " have the probe's readings."
		}
	}
	return ""
}
