package nimbus

import "time"

// Status is the state of a topology. Active does not mean that its workers run yet.
type Status string

// The states of a topology.
const (
	Active      Status = "ACTIVE"
	Inactive    Status = "INACTIVE"
	Rebalancing Status = "REBALANCING"
	Killed      Status = "KILLED"
)

// Cluster lists what Nimbus knows of.
type Cluster struct {
	Nimbuses    []Nimbus
	Supervisors []Supervisor
	Topologies  []Topology
}

// Nimbus is one Nimbus daemon, under the address it advertises.
type Nimbus struct {
	Host    string
	Port    int
	TLSPort int // 0 without TLS
	Leader  bool
	Version string
}

// Supervisor is one host that runs workers.
type Supervisor struct {
	ID          string
	Host        string
	Slots       int
	UsedSlots   int
	Resources   map[string]float64 // as the supervisor declares them, not as measured
	Blacklisted bool
	// Only the resource-aware scheduler reserves anything. A core is 100 of CPU.
	ReservedMemoryMB, ReservedCPU float64
}

// Topology is a topology's line in the cluster's list.
type Topology struct {
	ID              string
	Name            string
	Status          Status
	SchedulerStatus string
	Tasks           int
	Executors       int
	Workers         int
	Uptime          time.Duration
}

// Info is a topology's assignment and statistics.
type Info struct {
	ID              string
	Name            string
	Status          Status
	SchedulerStatus string
	Uptime          time.Duration
	Executors       []Executor // by first task; empty until the topology is scheduled
}

// Executor is one thread of a component.
type Executor struct {
	Component string
	FirstTask int
	LastTask  int // inclusive
	Host      string
	Port      int
	Uptime    time.Duration // as of its last heartbeat
	Stats     *Stats        // nil before its first heartbeat
}

// Window is the period that a statistic covers. All of them restart with the worker.
type Window string

// The windows that Weir reads.
const (
	TenMinutes Window = "600"
	AllTime    Window = ":all-time"
)

// Stats are an executor's sampled counters. Keys of type string are output streams.
type Stats struct {
	Emitted     map[Window]map[string]int64
	Transferred map[Window]map[string]int64
	Rate        float64     // Storm's sampling figure; the counts are already scaled by it
	Bolt        *BoltStats  // nil for a spout
	Spout       *SpoutStats // nil for a bolt
}

// BoltStats are a bolt's counters and mean latencies, per input.
type BoltStats struct {
	Acked         map[Window]map[Stream]int64
	Failed        map[Window]map[Stream]int64
	Executed      map[Window]map[Stream]int64
	ProcessMillis map[Window]map[Stream]float64
	ExecuteMillis map[Window]map[Stream]float64
}

// SpoutStats are a spout's counters and mean latency, per output stream.
type SpoutStats struct {
	Acked          map[Window]map[string]int64
	Failed         map[Window]map[string]int64
	CompleteMillis map[Window]map[string]float64
}

// Stream names one output of one component.
type Stream struct {
	Component string
	Name      string
}

// Definition is a topology's graph, with the components and streams that Storm adds.
type Definition struct {
	Spouts map[string]Component
	Bolts  map[string]Component
}

// Component is a spout or a bolt as it was submitted.
type Component struct {
	Code     Code
	Inputs   []Input // by component, then stream
	Outputs  map[string]Output
	Hint     int            // executors asked for at submission; 0 if unset. No rebalance changes it
	Settings map[string]any // the component's own, as encoding/json decodes them, but for a [Decimal]; nil if unset
}

// Code is what a component runs. At most one field is set.
type Code struct {
	Serialized []byte // a serialized Java object
	Shell      *Shell
	Class      string // a Java class that the worker constructs
}

// Shell is a component that runs as a subprocess.
type Shell struct {
	Command string
	Script  string
}

// Input is a bolt's subscription to a stream.
type Input struct {
	Stream   Stream
	Grouping Grouping
	Fields   []string // for GroupingFields
}

// Output is a stream that a component declares.
type Output struct {
	Fields []string
	Direct bool
}

// Grouping is how a stream is divided among a bolt's tasks.
type Grouping string

// Storm's groupings.
const (
	GroupingFields         Grouping = "fields"
	GroupingGlobal         Grouping = "global"
	GroupingShuffle        Grouping = "shuffle"
	GroupingLocalOrShuffle Grouping = "local_or_shuffle"
	GroupingAll            Grouping = "all"
	GroupingNone           Grouping = "none"
	GroupingDirect         Grouping = "direct"
	GroupingPartialKey     Grouping = "partial_key"
	GroupingCustom         Grouping = "custom"
	GroupingUnknown        Grouping = "unknown" // from a newer Storm
)

// Rebalance is a change of a topology's size.
type Rebalance struct {
	Wait      time.Duration  // how long spouts pause first, rounded up to seconds; 0 is no pause
	Workers   int            // 0 leaves the count unchanged
	Executors map[string]int // components left out keep their count
	Settings  map[string]any // stored for good, and unchecked
}
