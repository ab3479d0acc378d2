package api

import (
	"context"

	"github.com/weir-sidecar/weir/instrumentation"
)

// EnablePath answers POST, for the operator only.
const EnablePath = "/v1/enable"

// Enable submits a running topology again, with the probe, spare executors and extra workers. It stops meanwhile.
type Enable struct {
	Topology string `json:"topology"`
	// Executors is the number for each bolt that gets spare ones. ExtraWorkers is the most that it can have.
	Executors    int                        `json:"executors,omitempty"`
	ExtraWorkers instrumentation.Maybe[int] `json:"extra_workers,omitzero"`
	// Include names bolts that get spare executors despite the rules, and Exclude those that get none.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Resumes names the spouts that go on where they stopped, by the operator's word.
	Resumes []string `json:"resumes,omitempty"`
	// Targets, unless empty, are those of a preview. Nothing is done if they would now differ.
	Targets []Target `json:"targets,omitempty"`
	// DryRun asks only for the preview, and what the guard would say.
	DryRun bool `json:"dry_run,omitempty"`
	// Force is as in Scale.
	Force bool `json:"force,omitempty"`
}

// Enabled is the answer to [Enable].
type Enabled struct {
	Scaled
	// Preview has a sentence for each thing that changes, and for each bolt that does not.
	Preview []string `json:"preview"`
}

// Enable returns once the topology is being stopped. Its history shows how that ends.
func (c Client) Enable(ctx context.Context, request Enable) (Enabled, error) {
	return call[Enabled](ctx, c, loopTimeout, EnablePath, request)
}
