package sidecar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// ErrClusterNotPaused means that a pause is saved for one host's sidecar, and that the others do not know of it.
var ErrClusterNotPaused = errors.New("the other sidecars have not been told")

// PauseOffline pauses a topology, or with no name all, without the API. The sidecar that uses stateDir has
// the pause in force before its first cycle, wherever its journal is. If it runs already, that takes a second.
// shared is the coordinator of a cluster, through which the other sidecars get the pause, or else nil.
func PauseOffline(ctx context.Context, stateDir string, shared coordinator.SharedEditor, topology string) error {
	edit := state.PauseEdit{ID: rand.Text(), Topology: topology}
	if err := journal.WritePauseFile(stateDir, edit); err != nil {
		return err
	}
	if shared == nil {
		return nil
	}
	if _, err := cluster.SharePauses(ctx, shared, state.Pauses{}, edit); err != nil {
		return fmt.Errorf("%w: %w", ErrClusterNotPaused, err)
	}
	return nil
}
