package instrumentation

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// SubjectKind is what a knob belongs to, and so what a target's Subject names.
type SubjectKind int

// A knob of a worker may also name a [StageName], and that of an executor names an [ExecutorName].
const (
	OfTopology SubjectKind = iota
	OfComponent
	OfWorker
	OfExecutor
	OfSetting
)

// Disruption is what a change of a knob does to a topology's workers.
type Disruption int

// These are in rising order.
const (
	RestartsNothing Disruption = iota
	// ChangesWorkers starts or stops workers beside those that run on, or moves keys among them.
	// One that stops is emptied first.
	ChangesWorkers
	RestartsWorker
	RestartsTopology
)

// Restarts reports whether a running worker is restarted, which costs budget and loses what it holds in memory.
func (d Disruption) Restarts() bool { return d >= RestartsWorker }

// Lifetime is how long a knob keeps the value that it was given.
type Lifetime int

const (
	// Once is for a value that the engine keeps by itself.
	Once Lifetime = iota
	// Held is for a value that the sidecar maintains until a target with a To of 0 withdraws it.
	Held
	// Leased is like Held, but the value also expires when its policy stops answering.
	Leased
)

// KnobSpec is one row of the table of knobs. The guard and the action lifecycle know a knob by it.
type KnobSpec struct {
	Subject    SubjectKind
	Disruption Disruption
	Lifetime   Lifetime
	// IsSize is set if a higher value is more capacity.
	IsSize bool
	// Restricts is set if a lower value holds the topology back, and 0 lifts the restriction.
	Restricts bool
	// Reversible is set if a rollback can return to a target's From.
	Reversible bool
	// Exclusive is set if a change that turns this knob may turn no other.
	Exclusive bool
	// Redeploys is set if the topology comes back under a new ID. Nothing may take the place of such a change.
	Redeploys bool
	// NodeLocal is set if it touches one host alone, so that each host may decide it.
	NodeLocal bool
	// OperatorOnly is set if no policy may turn it.
	OperatorOnly bool
	// Routine is set if it may move in every cycle, which would flood a log.
	Routine bool
	// Whole is set if it takes only whole numbers.
	Whole bool

	// Current returns the value that a target's From must have, and whether the subject has this knob.
	Current func(*Topology, Target) (value float64, exists bool)
	// Bounds, unless nil, returns the values that the knob can take on a subject that has it.
	Bounds func(*Topology, Target) Bounds
	// OtherWorkers is set if the knob counts workers, and returns those that it leaves out. Limits count them all.
	OtherWorkers func(*Topology) int
	// Resizes is set if the knob decides how many executors run, and returns that effect as targets of [Executors].
	Resizes func(*Topology, Target) []Target
	// Missing says in a clause why a target is not in force, or returns "".
	Missing func(*Topology, Target) string
	// Describe words a target so that it can follow "take".
	Describe func(Target) string
}

// Bounds is the range of a knob. Rule names its cause, so that it can follow "held by".
type Bounds struct {
	Min, Max float64
	Rule     string
}

// MaxSize is a size that nobody can have meant to exceed.
const MaxSize = 1_000_000

var knobTable = map[Knob]*KnobSpec{
	Executors: {
		Subject: OfComponent, Disruption: RestartsTopology, IsSize: true, Reversible: true, Whole: true,
		Current: currentExecutors, Bounds: boundedByTasks, Resizes: resizesItsSubject,
		Missing: missingSize(currentExecutors), Describe: describeSize,
	},
	Workers: {
		Subject: OfTopology, Disruption: RestartsTopology, IsSize: true, Reversible: true, Whole: true,
		Current: currentWorkers, Bounds: fixedBounds(1, MaxSize, "the need for one base worker"),
		OtherWorkers: func(t *Topology) int { return t.Elastic.Assigned },
		Missing:      missingSize(currentWorkers), Describe: describeSize,
	},
	ExtraWorkers: {
		Subject: OfTopology, Disruption: ChangesWorkers, IsSize: true, Reversible: true, Exclusive: true, Whole: true,
		Current: currentExtraWorkers, Bounds: boundedByElastic,
		OtherWorkers: (*Topology).BaseWorkers, Resizes: resizesSpreadStages,
		Missing: missingSize(currentExtraWorkers), Describe: describeExtraWorkers,
	},
	Keys: {
		Subject: OfComponent, Disruption: ChangesWorkers, Exclusive: true, Whole: true,
		Current: currentKeys, Bounds: boundedByNextMove, Missing: missingKeys, Describe: describeKeys,
	},
	Setting: {
		Subject: OfSetting, Disruption: RestartsTopology, Reversible: true,
		Current: currentSetting, Missing: missingSetting, Describe: describeSize,
	},
	Restart: {
		Subject: OfWorker, Disruption: RestartsWorker, Exclusive: true, NodeLocal: true, Whole: true,
		Current: currentRestart, Missing: neverMissing,
		Describe: func(t Target) string { return "worker " + t.Subject + " through a restart" },
	},
	Active: {
		Subject: OfTopology, Exclusive: true, OperatorOnly: true, Whole: true,
		Current: currentActive, Missing: missingActive,
		Describe: describeSwitch("its spouts back into service", "its spouts out of service"),
	},
	Probe: {
		Subject: OfTopology, Disruption: RestartsTopology, Exclusive: true, OperatorOnly: true, Whole: true,
		// Only the engine knows whether the probe is in a topology's settings.
		Current: func(_ *Topology, t Target) (float64, bool) { return t.From, true }, Missing: neverMissing,
		Describe: describeSwitch("the probe into its workers", "the probe out of its workers"),
	},
	Resubmit: {
		Subject: OfComponent, Disruption: RestartsTopology, Exclusive: true, OperatorOnly: true, Whole: true,
		Redeploys: true, Current: currentBeforeResubmit, Resizes: resizesByResubmit,
		Missing: neverMissing, Describe: describeResubmit,
	},
	Placement: {
		Subject: OfExecutor, Disruption: RestartsTopology, Lifetime: Held, Exclusive: true, Whole: true,
		// A placement may be repeated or replaced, whatever its From.
		Current:  func(t *Topology, target Target) (float64, bool) { return target.From, namesExecutor(t, target) },
		Missing:  missingPlacement,
		Describe: func(t Target) string { return t.Subject + " to " + cmp.Or(t.Node, "any host") },
	},
	Priority: {
		Subject: OfExecutor, Lifetime: Held, Whole: true,
		Current: standing(namesExecutor), Bounds: boundedByMaxPriority, Missing: missingPriority,
		Describe: func(t Target) string { return "the priority of " + describeSize(t) },
	},
	Width: {
		Subject: OfComponent, Lifetime: Leased, IsSize: true, Restricts: true, Whole: true,
		Current: standing(namesNarrowable), Bounds: boundedByTasks, Missing: missingWidth, Describe: describeLive,
	},
	Rate: {
		Subject: OfComponent, Lifetime: Leased, Restricts: true, Routine: true,
		// The least rate keeps a spout polling, and its readings meaningful.
		Current: standing(namesSpout), Bounds: fixedBounds(1, math.Inf(1), "the least rate"),
		Missing: missingRate, Describe: describeLive,
	},
	InFlight: {
		Subject: OfComponent, Lifetime: Leased, Restricts: true, Routine: true, Whole: true,
		Current: standing(namesSpout), Bounds: boundedByExecutors, Missing: missingInFlight, Describe: describeLive,
	},
	Cap: {
		Subject: OfWorker, Lifetime: Leased, Restricts: true, NodeLocal: true, Routine: true,
		Bounds:  fixedBounds(MinCap, math.Inf(1), "the floor that keeps heartbeats alive"),
		Current: standing(namesWorker), Missing: missingCap, Describe: describeLive,
	},
	Weight: {
		Subject: OfWorker, Lifetime: Leased, NodeLocal: true, Routine: true,
		Current: standing(namesWorkerOrStage), Bounds: fixedBounds(MinWeight, MaxWeight, "the range of weights"),
		Missing: missingWeight, Describe: describeLive,
	},
}

// unknownKnob is a knob that no topology has. A newer version of Weir may have stored an action with one.
var unknownKnob = &KnobSpec{
	Disruption: RestartsTopology,
	Current:    func(*Topology, Target) (float64, bool) { return 0, false },
	Missing:    missingUnknown,
	Describe:   describeSize,
}

// AllKnobs returns those in the table, by name.
func AllKnobs() []Knob { return slices.Sorted(maps.Keys(knobTable)) }

// Spec returns the knob's row of the table. The caller must not change it.
func (k Knob) Spec() *KnobSpec { return cmp.Or(knobTable[k], unknownKnob) }

// Current returns the value of a target's knob now, and whether its subject has that knob.
func (t *Topology) Current(target Target) (value float64, exists bool) {
	return target.Knob.Spec().Current(t, target)
}

// Resizes returns the changes of executors that some targets bring about.
func (t *Topology) Resizes(targets ...Target) (list []Target) {
	for _, target := range targets {
		if resizes := target.Knob.Spec().Resizes; resizes != nil {
			list = append(list, resizes(t, target)...)
		}
	}
	return list
}

// FirstMissing says in a clause why the first target that is not in force is not, or returns "".
func (t *Topology) FirstMissing(targets []Target) (_ Target, cause string) {
	for _, target := range targets {
		if cause := target.Knob.Spec().Missing(t, target); cause != "" {
			return target, cause
		}
	}
	return Target{}, ""
}

// SubjectOf returns the worker and the component that a target names. Either may be nil.
func (t *Topology) SubjectOf(target Target) (*Worker, *Component) {
	switch target.Knob.Spec().Subject {
	case OfComponent:
		return nil, t.Component(target.Subject)
	case OfWorker:
		worker, component := SplitStageName(target.Subject)
		i := slices.IndexFunc(t.Workers, func(w Worker) bool { return w.ID == worker })
		if i < 0 {
			return nil, nil
		}
		return &t.Workers[i], t.Component(component)
	default:
		return nil, nil
	}
}

// Label names a knob in a sentence.
func (k Knob) Label() string { return strings.ReplaceAll(string(k), "_", " ") }

// Label names a target's knob and subject in a sentence.
func (t Target) Label() string {
	if t.Subject == "" {
		return t.Knob.Label()
	}
	return fmt.Sprintf("%s of %s", t.Knob, t.Subject)
}
