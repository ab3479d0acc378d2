package instrumentation

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// These are the functions that the table of knobs refers to.

func currentExecutors(t *Topology, target Target) (float64, bool) {
	if c := t.Component(target.Subject); c != nil {
		return float64(len(c.Executors)), !c.IsSpread()
	}
	return 0, false
}

func resizesItsSubject(_ *Topology, target Target) []Target { return []Target{target} }

func currentWorkers(t *Topology, target Target) (float64, bool) {
	return float64(t.BaseWorkers()), target.Subject == ""
}

func currentSetting(t *Topology, target Target) (float64, bool) {
	if s := t.Setting(target.Subject); s != nil {
		return s.Value, true
	}
	return 0, false
}

func currentRestart(t *Topology, target Target) (float64, bool) {
	return 0, slices.ContainsFunc(t.Workers, func(w Worker) bool { return w.ID == target.Subject && w.Restartable })
}

func currentActive(t *Topology, _ Target) (float64, bool) {
	if t.Phase == Inactive {
		return 0, true
	}
	return 1, true
}

// standing is the Current of a knob whose value is what the sidecar holds.
func standing(exists func(*Topology, Target) bool) func(*Topology, Target) (float64, bool) {
	return func(t *Topology, target Target) (float64, bool) {
		return t.Stands(target.Knob, target.Subject), exists(t, target)
	}
}

func namesExecutor(t *Topology, target Target) bool {
	component, _, named := SplitExecutorName(target.Subject)
	return named && t.Component(component) != nil
}

func namesNarrowable(t *Topology, target Target) bool {
	c := t.Component(target.Subject)
	return c != nil && c.Narrowable
}

func namesSpout(t *Topology, target Target) bool {
	c := t.Component(target.Subject)
	return c != nil && c.Role == Spout
}

func namesWorker(t *Topology, target Target) bool {
	return slices.ContainsFunc(t.Workers, func(w Worker) bool { return w.ID == target.Subject })
}

func namesWorkerOrStage(t *Topology, target Target) bool {
	worker, component := SplitStageName(target.Subject)
	return namesWorker(t, Target{Subject: worker}) && (worker == target.Subject || t.Component(component) != nil)
}

func fixedBounds(lowest, highest float64, rule string) func(*Topology, Target) Bounds {
	return func(*Topology, Target) Bounds { return Bounds{lowest, highest, rule} }
}

func boundedByTasks(t *Topology, target Target) Bounds {
	c := t.Component(target.Subject)
	if size := float64(len(c.Executors)); c.Keys.Routed {
		return Bounds{size, size, "its key groups, which need an executor for each task"}
	}
	return Bounds{1, float64(cmp.Or(c.Tasks, MaxSize)), "its tasks"}
}

func boundedByExecutors(t *Topology, target Target) Bounds {
	return Bounds{float64(len(t.Component(target.Subject).Executors)), MaxSize, "its executors, and a million"}
}

func boundedByMaxPriority(t *Topology, _ Target) Bounds {
	return Bounds{0, float64(t.Limits.Priority), "limits.priority"}
}

func neverMissing(*Topology, Target) string { return "" }

func missingUnknown(_ *Topology, target Target) string {
	return fmt.Sprintf("this version of Weir does not know the knob %.40q", target.Knob)
}

func missingSize(current func(*Topology, Target) (float64, bool)) func(*Topology, Target) string {
	return func(t *Topology, target Target) string {
		if size, _ := current(t, target); size != target.To {
			return fmt.Sprintf("there are %v %s, not %v", size, target.Label(), target.To)
		}
		return ""
	}
}

func missingSetting(t *Topology, target Target) string {
	if value, _ := currentSetting(t, target); value != target.To {
		return fmt.Sprintf("%s is %v, not %v", target.Subject, value, target.To)
	}
	return ""
}

func missingActive(t *Topology, target Target) string {
	if value, _ := currentActive(t, target); value != target.To {
		return fmt.Sprintf("the topology is %s", t.Phase)
	}
	return ""
}

func missingPlacement(t *Topology, target Target) string {
	if target.To > 0 && t.WorkerOf(target.Subject).Node != target.Node {
		return fmt.Sprintf("%s is not on %s", target.Subject, target.Node)
	}
	return ""
}

const notHeard = "its host's sidecar does not hear it"

func missingPriority(t *Topology, target Target) string {
	var got Scheduling
	if e := t.Executor(target.Subject); e != nil && e.Realtime != nil {
		got = e.Realtime.InForce
	}
	granted := got.Class == FIFO && float64(got.Priority) == target.To || got.Class == Deadline && target.Grant.Reserved
	withdrawn := target.To == 0 && got.Class != FIFO && got.Class != Deadline
	if granted || withdrawn {
		return ""
	}
	return cmp.Or(got.Cause, notHeard)
}

// missingInProbe is the Missing of a knob that the probe applies to a component.
func missingInProbe(inForce bool) string {
	if inForce {
		return ""
	}
	return notHeard + ", or its worker's log says why"
}

func missingWidth(t *Topology, target Target) string {
	c := t.Component(target.Subject)
	if c == nil || !c.Narrowable {
		return ""
	}
	return missingInProbe(c.Active() == min(cmp.Or(int(target.To), len(c.Executors)), len(c.Executors)))
}

func missingRate(t *Topology, target Target) string {
	c := t.Component(target.Subject)
	return missingInProbe(c == nil || isNear(c.Intake.Rate, target.To))
}

func missingInFlight(t *Topology, target Target) string {
	c := t.Component(target.Subject)
	return missingInProbe(c == nil || isNear(float64(c.Intake.InFlight), target.To))
}

func missingCap(t *Topology, target Target) string {
	return missingInKernel(t, target, func(a Allotment) bool { return isNear(a.Cap, target.To) })
}

func missingWeight(t *Topology, target Target) string {
	return missingInKernel(t, target, func(a Allotment) bool {
		if _, stage := SplitStageName(target.Subject); stage != "" {
			// Within a cap the stages' weights hold, even if the worker's own does not.
			return a.Cause == "" || a.Cap > 0
		}
		return isNear(a.Weight, target.To)
	})
}

// missingInKernel is the Missing of a knob that a cgroup applies to a worker.
func missingInKernel(t *Topology, target Target, inForce func(Allotment) bool) string {
	worker, _ := SplitStageName(target.Subject)
	i := slices.IndexFunc(t.Workers, func(w Worker) bool { return w.ID == worker })
	if i < 0 || inForce(t.Workers[i].Allotment) {
		return ""
	}
	return cmp.Or(t.Workers[i].Allotment.Cause, notHeard)
}

func isNear(got, wanted float64) bool { return math.Abs(got-wanted) <= 0.02*wanted }

func describeSize(t Target) string {
	return fmt.Sprintf("%s from %v to %v", cmp.Or(t.Subject, string(t.Knob)), t.From, t.To)
}

func describeSwitch(on, off string) func(Target) string {
	return func(t Target) string {
		if t.To == 1 {
			return on
		}
		return off
	}
}

func describeLive(t Target) string {
	return fmt.Sprintf("the %s from %s to %s", t.Label(), FormatLive(t.From), FormatLive(t.To))
}

// FormatLive words the value of a knob that the sidecar holds.
func FormatLive(value float64) string {
	if value == 0 {
		return "none"
	}
	return strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64)
}
