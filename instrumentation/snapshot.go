// Package instrumentation defines the Snapshot: everything that a policy knows
// of a cluster at one moment, whichever engine runs there.
//
// Rates are per second, CPU is in cores, and whatever can be missing is a
// [Maybe] or a nil pointer. Structs gain fields over time, so build them with
// field names.
package instrumentation

import "time"

// Snapshot is one look at a cluster.
type Snapshot struct {
	// TakenAt is the only clock that a policy needs. It may be virtual.
	TakenAt    time.Time
	Topologies []Topology
	Nodes      []Node
	// Local is set in a call of node scope. The topologies then have only one host's workers and executors.
	Local bool
}

// Node is a host on which the engine places workers.
type Node struct {
	ID   string
	Host string
	// Machine is the same for nodes that share their cores.
	Machine string
	// Cores is what the node's workers may use. In a container with a CPU limit it is less
	// than MachineCores, which all nodes of the machine share.
	Cores        Maybe[float64]
	MachineCores Maybe[float64] `json:",omitzero"`
	Slots        int
	FreeSlots    int
	// WorkerCPU is what the node's measured workers use, of all topologies.
	WorkerCPU Maybe[float64]
	// IdleCPU is what no process at all uses on the machine. For a [Node.Limited] one, it is at
	// most what its workers leave of its own Cores.
	IdleCPU Maybe[float64]
	Labels  map[string]string
	// Unreserved is what the scheduler has not promised to any executor. It is nil
	// if the scheduler keeps no such account, or places nothing here.
	Unreserved *Resources
}

// Resources are what a scheduler sets aside, whether or not it is used.
type Resources struct {
	Cores    float64
	MemoryMB float64
}

// Phase says whether a topology's readings mean anything.
type Phase string

// Only a Running topology has readings and can be changed.
const (
	Running    Phase = "running"
	Inactive   Phase = "inactive"
	Restarting Phase = "restarting"
	WarmingUp  Phase = "warming_up"
	// CrashLoop is set by the sidecar while workers keep crashing.
	CrashLoop Phase = "crash_loop"
	// Unreadable is a topology that exists, but that the engine failed to describe.
	Unreadable Phase = "unreadable"
)

// Topology is one streaming job.
type Topology struct {
	// ID changes with each deployment; Name stays. An unreadable one whose ID is not known has its name for it.
	ID   string
	Name string
	// Fingerprint changes when the graph or a component's definition does.
	Fingerprint string
	Phase       Phase
	Components  []Component
	Edges       []Edge
	Workers     []Worker
	// Latency is from a spout's emit to its ack, over the spouts' reading
	// windows. It is empty without ackers or a probe.
	Latency Histogram
	// Knobs are the kinds of change that this topology offers.
	Knobs   []Knob
	Restart RestartCost
	// StateByTask is set if stored state is keyed by task number, so that
	// resubmitting with any other task count would orphan it.
	StateByTask bool
	// WorkerHeapMB, unless zero, means that the scheduler places executors by what
	// they reserve, and puts no more heap than this into one worker.
	WorkerHeapMB float64
	// Unscheduled is set while the scheduler has found no place for some executors.
	Unscheduled bool
	// OnDemand is set if the engine finds machines as the topology grows, so that neither
	// the free slots nor the cores of the nodes bound it.
	OnDemand bool `json:",omitzero"`
	// PerWorker, unless zero, means that each further executor is a new task, and that the engine
	// starts a worker for every so many.
	PerWorker float64 `json:",omitzero"`
	// Submitted is the size with which it began, or zero if that is unknown. The sidecar fills it in.
	Submitted Size `json:",omitzero"`
	// MaxWorkers and MaxExecutors are the engine's own limits for the whole topology. Zero is for none.
	// Only the executors of spouts and bolts count.
	MaxWorkers   int `json:",omitzero"`
	MaxExecutors int `json:",omitzero"`
	// Elastic is zero unless the topology may have extra workers.
	Elastic Elastic `json:",omitzero"`
	// Crashes are the latest deaths of its workers that the engine has recorded, oldest first.
	// The sidecar also finds crashes by the executors' uptimes.
	Crashes []Crash `json:",omitempty"`
	// Notes are what the engine wants the operator to know of this topology.
	Notes []string
	// Settings are for the knob [Setting]. Only a policy that declares it is shown them.
	Settings []Tunable `json:",omitempty"`

	// The sidecar fills in the rest; engines leave it empty.

	Goal    Goal
	Class   Class
	Limits  Limits
	Options Options
	// Outcomes are how the last few actions on this deployment ended, oldest first.
	Outcomes []Outcome
	// Bars are the changes that did not help, and that the guard will not pass for now.
	Bars []Bar
	// Standing are the targets that the sidecar holds until they are withdrawn.
	Standing []Target `json:",omitempty"`
	// Refusal is why this policy's targets of the cycle before were not carried out, if they were not.
	Refusal Refusal `json:",omitzero"`
	// History is the past load that the operator has supplied. It comes in a few calls an hour.
	History History `json:",omitzero"`
}

// Crash is the death of a worker that nobody asked for.
type Crash struct {
	At     time.Time
	Worker string
	// Cause is one line, such as an exception's class and message.
	Cause string
}

// Component returns the component of that name, or nil.
func (t *Topology) Component(name string) *Component {
	for i := range t.Components {
		if t.Components[i].Name == name {
			return &t.Components[i]
		}
	}
	return nil
}

// ReservesResources reports whether the scheduler places executors by what they reserve. A
// restart may then find no place for them, or take that of another topology.
func (t *Topology) ReservesResources() bool { return t.WorkerHeapMB > 0 }

// YoungestUptime returns the least uptime of the executors, if all of them report.
func (t *Topology) YoungestUptime() (uptime time.Duration, allReport bool) {
	for i := range t.Components {
		for _, e := range t.Components[i].Executors {
			own, reports := e.Uptime.Get()
			if !reports {
				return 0, false
			}
			if !allReport || own < uptime {
				uptime, allReport = own, true
			}
		}
	}
	return uptime, allReport
}

// Role is the part that a component plays.
type Role string

// System components are the engine's own, and are never resized.
const (
	Spout  Role = "spout"
	Bolt   Role = "bolt"
	Acker  Role = "acker"
	System Role = "system"
)

// Component is one stage of a topology.
type Component struct {
	Name string
	Role Role
	// Tasks is the most executors that the stage can have; work moves between
	// executors in whole tasks. Zero means no ceiling and an even split.
	Tasks     int
	Executors []Executor
	// Unmeasurable, if not empty, says why the stage's useful time is
	// meaningless. Its tuple counts still hold.
	Unmeasurable string
	// Stateful, if not empty, says why the stage may keep state that a restart would lose, in
	// a clause such as "it is fed by a fields grouping". The operator may know better.
	Stateful string `json:",omitzero"`
	// Single, if not empty, says why further instances could change the topology's results. It is
	// for engines on which each further executor is a new instance.
	Single string `json:",omitzero"`
	// Source is what waits outside a spout.
	Source Source
	// Reserves is what the scheduler sets aside for each executor, and HeapMB the
	// part of that memory which is heap.
	Reserves Resources
	HeapMB   float64
	// Timing is nil unless the component or the operator declares any.
	Timing *Timing `json:",omitempty"`
	// Spare is set if it has executors to spare, and idle ones cost so little that fewer are not
	// worth a restart. Narrowable is set if the knob [Width] works on it too.
	Spare      bool `json:",omitzero"`
	Narrowable bool `json:",omitzero"`
	// PerExtraWorker, unless zero, makes it a spread stage, which has so many executors in each extra
	// worker. It has no knob [Executors], and lists only the executors that are up.
	PerExtraWorker int `json:",omitzero"`
	// Keys is zero but for a keyed stage of an elastic topology. That keeps an executor for each task.
	Keys KeyBalance `json:",omitzero"`
	// MaxPending is a spout's own limit on tuples in flight, over all executors. Zero is for none.
	MaxPending int    `json:",omitzero"`
	Intake     Intake `json:",omitzero"`
}

// Size is a topology's workers, and the executors of its spouts and bolts.
type Size struct{ Workers, Executors int }

// Source is the input that a spout draws from.
type Source struct {
	// Offered is the rate at which input arrives, whether or not it is read.
	Offered Maybe[float64]
	// Backlog is the number of tuples not yet read.
	Backlog    Maybe[float64]
	BacklogAge Maybe[time.Duration]
	// BacklogAtMost is known if Backlog is as of the spout's last commit, and is the most that it can be now.
	BacklogAtMost Maybe[float64] `json:",omitzero"`
	// Partitions is the most readers that the source can feed.
	Partitions Maybe[int]
	// Fault, if not empty, says why readings that the source should give are missing.
	// It may be down, so a quiet spout then says nothing of the load.
	Fault string
}

// Grouping is how a stream is divided among a consumer's tasks.
type Grouping string

// The groupings, with Storm's meanings.
const (
	Shuffle        Grouping = "shuffle"
	LocalOrShuffle Grouping = "local_or_shuffle"
	Fields         Grouping = "fields"
	All            Grouping = "all"
	Global         Grouping = "global"
	Direct         Grouping = "direct"
	Custom         Grouping = "custom"
)

// Edge is one component's subscription to another's stream. Acknowledgements are not input, so
// spouts have no incoming edges, but for those on which Trident starts their batches.
type Edge struct {
	From     string
	Stream   string
	To       string
	Grouping Grouping
	// LoadAware is set for a shuffle that follows the executors' load. It feeds an executor
	// through any of its tasks, so the rates of those tasks say nothing.
	LoadAware bool `json:",omitzero"`
	// LocalOnly, if not empty, says why its tuples must not cross workers: they do not
	// serialize, or have never had to and nothing proves that they would.
	LocalOnly string `json:",omitzero"`
}

// Executor is one thread, running the tasks from FirstTask to LastTask.
type Executor struct {
	FirstTask int
	LastTask  int
	// Worker is the ID of the worker that holds it, or empty if it has no place.
	Worker string
	// Uptime is unknown until the executor reports from its present place.
	Uptime   Maybe[time.Duration]
	Reading  *Reading
	Realtime *Realtime `json:",omitempty"`
	// Parked is set while a [Width] keeps new tuples from it.
	Parked bool `json:",omitzero"`
}

// Worker is one process of a topology.
type Worker struct {
	ID   string
	Node string
	PID  Maybe[int]
	// CPU covers the whole process.
	CPU Maybe[float64]
	// Deserializing is the useful time that network threads spent for this
	// worker's executors, in seconds per second.
	Deserializing Maybe[float64]
	// Restartable is set if the knob [Restart] works on it.
	Restartable bool
	// Extra is set for an extra worker. One is listed only while it gets tuples.
	Extra bool `json:",omitzero"`
	// Helpers is what is in force for the threads that carry its real-time executors' tuples.
	Helpers   Scheduling `json:",omitzero"`
	Allotment Allotment  `json:",omitzero"`
	Memory    Memory     `json:",omitzero"`
}

// Knob is a kind of change. Engines add more; treat unknown ones as absent.
type Knob string

// Both of these restart the topology.
const (
	// Executors is the number of executors of one component.
	Executors Knob = "executors"
	// Workers is the number of worker processes, without any extra workers.
	Workers Knob = "workers"
)

// Restart goes from 0 to 1. It ends the process of the worker that is its subject, and has
// the engine start it again. It is the only target of its proposal.
const Restart Knob = "restart"

// Active is 1 while the spouts emit, and 0 while the topology is [Inactive]. Only an operator turns it.
const Active Knob = "active"

// Probe is 1 for a topology whose workers are to run the probe, and else 0. It restarts them.
// Only an operator turns it, so no topology lists it among its knobs.
const Probe Knob = "probe"

// Resubmit stops a topology and starts it again under a new ID, with the probe. A target with a bolt as its subject
// gives that so many executors, spare ones included, and one with no subject allows so many extra workers.
// Only an operator turns it.
const Resubmit Knob = "resubmit"

// These two have an executor as their subject, by its [ExecutorName]. Their targets stand until
// one with a To of 0 withdraws them.
const (
	// Priority is a real-time priority, with the target's Grant. It restarts nothing.
	Priority Knob = "priority"
	// Placement goes from 0 to 1, and puts the executor into the topology's one worker on the
	// target's Node. It restarts the workers whose executors change.
	Placement Knob = "placement"
)

// RestartCost is the price of restarting a topology.
type RestartCost struct {
	// Pause is how long the spouts stood still in the last restart.
	Pause Maybe[time.Duration]
	// Drain is the longest that the spouts are stopped first. An engine gives the time that
	// its tuples may need, and the sidecar puts its own setting in place.
	Drain time.Duration
	// Loses lists what a restart would lose for good.
	Loses []string
}
