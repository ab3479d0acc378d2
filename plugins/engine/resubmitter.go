package engine

import "github.com/weir-sidecar/weir/instrumentation"

// Resubmitter is an engine whose Apply takes the knob [instrumentation.Resubmit]. Apply returns once the topology
// is being stopped. The engine then starts it again by itself, under a new ID, or else restores the original.
// These methods answer as of the latest Observe, with no I/O.
type Resubmitter interface {
	SubmissionReader
	// PlanResubmit says what a topology would gain, by its ID. Its error is for options that make no sense.
	PlanResubmit(topology string, options ResubmitOptions) (ResubmitPlan, error)
	// ResubmitProgress says how far a resubmit has got, whichever sidecar began it.
	ResubmitProgress(pending PendingResubmit) Progress
	// AdoptResubmit has the engine finish, if it can, a resubmit that a sidecar on another host began.
	// It does nothing for one that the engine knows of.
	AdoptResubmit(pending PendingResubmit)
}

// ResubmitOptions are an operator's choices for a resubmit. The zero value asks for the defaults.
type ResubmitOptions struct {
	// Executors is the number for each bolt that gets spare ones, over all workers.
	Executors    int
	ExtraWorkers instrumentation.Maybe[int]
	// Include names bolts that get spare executors despite the engine's rules, and Exclude those that get none.
	Include, Exclude []string
}

// ResubmitPlan is what a resubmit would do.
type ResubmitPlan struct {
	// Targets are empty if there is nothing to gain.
	Targets []instrumentation.Target
	// Preview has a sentence for each thing that changes, and for each bolt that does not.
	Preview []string
	// Obstacle, if not empty, says in a clause why it cannot be done.
	Obstacle string
	// UnknownSpouts are those of which the engine cannot tell where they would go on reading.
	UnknownSpouts []string
}

// PendingResubmit is a resubmit that the journal has as pending.
type PendingResubmit struct {
	// Name is the topology's, and ID that of the deployment which is replaced.
	Name, ID string
	Targets  []instrumentation.Target
	// Sizes are those with which that deployment last ran, as far as they are known.
	Sizes Submission
}
