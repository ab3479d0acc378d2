package plugins

// Reason is a stable code in lower_snake_case. Policies may add their own.
type Reason string

// What a policy finds. The sidecar gives some of these too.
const (
	// Steady means that the sizes fit the load.
	Steady Reason = "steady"
	// NoData means that readings are missing, so nothing can be concluded.
	NoData Reason = "no_data"
	// Unmeasurable means that the work happens where it cannot be timed.
	Unmeasurable     Reason = "unmeasurable"
	Underprovisioned Reason = "underprovisioned"
	Overprovisioned  Reason = "overprovisioned"
	// TaskCeiling means that a component needs more executors than it has tasks.
	TaskCeiling Reason = "task_ceiling"
	// DataSkew means that one task alone gets more than an executor can do.
	DataSkew Reason = "data_skew"
	// UnevenLoad means that a stage's grouping saturates some executors while others have room.
	UnevenLoad Reason = "uneven_load"
	// SlowInstance means that one executor is slower than its peers.
	SlowInstance Reason = "slow_instance"
	// ExternalLimit means that a system outside the topology sets the pace.
	ExternalLimit Reason = "external_limit"
	// Throttled means that a CPU cap sets the pace.
	Throttled Reason = "throttled"
	// MemoryPressure means that garbage collection sets the pace, which more threads would not fix.
	MemoryPressure Reason = "memory_pressure"
	// TuningFinished means that a policy's trials are over, and that what is in force is to stay.
	TuningFinished Reason = "tuning_finished"
)

// Why a policy proposes no change, or less than the load calls for.
const (
	// Confirming means that the readings have not lasted long enough to act on.
	Confirming Reason = "confirming"
	// CatchingUp means that a backlog drains.
	CatchingUp Reason = "catching_up"
	// FallingBehind means that a backlog does not drain.
	FallingBehind Reason = "falling_behind"
	// WithinGoal means that the load is a little more than the sizes carry, and that the goal allows the wait.
	WithinGoal Reason = "within_goal"
	// PendingLimit means that the limit on tuples in flight sets the pace.
	PendingLimit Reason = "pending_limit"
	// ExecutorLimit means that the operator's limits hold a stage back.
	ExecutorLimit Reason = "executor_limit"
	// UnsafeResize means that a topology needs to grow, and that no larger size is known to be safe.
	UnsafeResize Reason = "unsafe_resize"
)

// Why the guard refuses or limits a change. A policy sees them in a topology's Refusal.
const (
	// InvalidProposal means that a target is malformed, or names no knob of the topology.
	InvalidProposal Reason = "invalid_proposal"
	// Outdated means that the topology has changed since the target was computed.
	Outdated Reason = "outdated"
	// AtLimit means that a bound leaves nothing to change.
	AtLimit Reason = "at_limit"
	// Excluded means that the component must keep its size.
	Excluded Reason = "excluded"
	// HandsOff means that the change would turn back what a person did.
	HandsOff Reason = "hands_off"
	// Quota means that the tenant's quota is used up.
	Quota Reason = "quota"
	// NoRoom means that the cluster has no place for the executors.
	NoRoom Reason = "no_room"
	// NoMemory means that the workers' heaps might not hold the topology.
	NoMemory Reason = "no_memory"
	// Unserializable means that tuples would cross workers, and may not serialize.
	Unserializable Reason = "unserializable"
	// NotGranted means that the configuration does not allow that priority or knob.
	NotGranted Reason = "not_granted"
	// NotPossible means that the engine cannot make the change.
	NotPossible Reason = "not_possible"
	// AdviseOnly means that the topology is not in mode apply.
	AdviseOnly Reason = "advise_only"
	// Paused means that an operator has paused Weir.
	Paused Reason = "paused"
	// Frozen means that the time is in or near a freeze window.
	Frozen Reason = "frozen"
	// LossyRestart means that a restart would lose tuples or state.
	LossyRestart Reason = "lossy_restart"
	// ShrinkDelay means that a shrink has not been proposed for long enough.
	ShrinkDelay Reason = "shrink_delay"
	// Outage means that the trouble looks like an outage, which no size would fix.
	Outage Reason = "outage"
	// Draining means that the backlog is falling fast enough without a change.
	Draining Reason = "draining"
	// Settling means that the last change is too recent.
	Settling Reason = "settling"
	// RestartBudget means that the day's restarts are used up.
	RestartBudget Reason = "restart_budget"
	// TrialBudget means that the day's trials are used up.
	TrialBudget Reason = "trial_budget"
	// RestartsAtOnce means that too many other topologies are restarting.
	RestartsAtOnce Reason = "restarts_at_once"
)

// Why the sidecar has no proposal, or does not carry one out.
const (
	// PolicyFailed means that the policy returned an error, or its process ended.
	PolicyFailed Reason = "policy_failed"
	// PolicySlow means that the policy did not answer in time.
	PolicySlow Reason = "policy_slow"
	// NoProposal means that the policy's answer left the topology out.
	NoProposal Reason = "no_proposal"
	// Swapped means that the topology has a new policy, which has not been asked yet.
	Swapped Reason = "swapped"
	// DecidedOnHosts means that each host's sidecar asks this policy, and the leader does not.
	DecidedOnHosts Reason = "node_scope"
	// NotLeader means that only the leader may do it.
	NotLeader Reason = "not_leader"
	// NotApproved means that the embedding program refused the change.
	NotApproved Reason = "not_approved"
	// JournalFailed means that the change could not be stored, and so was not made.
	JournalFailed Reason = "journal_failed"
	// ApplyFailed means that the engine refused the change, or that it waits for a retry.
	ApplyFailed Reason = "apply_failed"
)

// Why an action failed. A policy sees them in a topology's Outcomes.
const (
	// NotReceived means that the change never reached the engine.
	NotReceived Reason = "not_received"
	// NotCarriedOut means that the engine accepted the change, and did not make it.
	NotCarriedOut Reason = "not_carried_out"
)

// Why a change is made that no policy asked for.
const (
	// Manual is for an operator's command.
	Manual Reason = "manual"
	// Adopted is for a change that someone made without Weir.
	Adopted Reason = "adopted"
	// Lapsed is for a live knob that is lifted because its lease has expired.
	Lapsed Reason = "lapsed"
	// Unscheduled is for going back from a change that left executors without a place.
	Unscheduled Reason = "unscheduled"
	// TrialsAbandoned is for going back from a search whose policy was replaced.
	TrialsAbandoned Reason = "trials_abandoned"
)

// The verdicts on an action. Growth that bought nothing gets its cause instead, such as [DataSkew].
const (
	// Helped means that the action did what it was for.
	Helped Reason = "helped"
	// Kept means that it did no harm, and was not meant to show a gain or cannot.
	Kept Reason = "kept"
	// Unjudged means that there were no sound readings to judge it by.
	Unjudged Reason = "unjudged"
	// WrongStage means that what grew was not the bottleneck.
	WrongStage Reason = "wrong_stage"
	// ShrinkReversed means that a shrink broke the goal, and is undone.
	ShrinkReversed Reason = "shrink_reversed"
	// RolledBack means that workers crashed or did not start, or that the topology carried clearly less.
	RolledBack Reason = "rolled_back"
)
