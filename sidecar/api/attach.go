package api

import "context"

// AttachPath answers POST, for the operator only.
const AttachPath = "/v1/attach"

// Attach gives a running topology the probe, or with Detach takes it away. Either restarts its workers.
type Attach struct {
	Topology string `json:"topology"`
	Detach   bool   `json:"detach,omitempty"`
	// DryRun asks only what the guard would say.
	DryRun bool `json:"dry_run,omitempty"`
	// Force is as in Scale.
	Force bool `json:"force,omitempty"`
}

// Attach returns once the engine has accepted the change. The topology's history shows how it ends.
func (c Client) Attach(ctx context.Context, request Attach) (Scaled, error) {
	return call[Scaled](ctx, c, loopTimeout, AttachPath, request)
}
