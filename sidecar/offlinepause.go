package sidecar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

// ErrClusterNotPaused means that a pause is saved for one host's sidecar, and that the others do not know of it.
var ErrClusterNotPaused = errors.New("the other sidecars have not been told")

// PauseOffline pauses a topology, or with no name all, without the API. The sidecar that uses stateDir has
// the pause in force before its first cycle, wherever its journal is. If it runs already, that takes a second.
// shared is the coordinator of a cluster, through which the other sidecars get the pause, or else nil.
func PauseOffline(ctx context.Context, stateDir string, shared coordinator.SharedEditor, topology string) error {
	edit := journal.PauseEdit{ID: rand.Text(), Topology: topology}
	if err := journal.WritePauseFile(stateDir, edit); err != nil {
		return err
	}
	if shared == nil {
		return nil
	}
	if _, err := cluster.SharePauses(ctx, shared, journal.Pauses{}, edit); err != nil {
		return fmt.Errorf("%w: %w", ErrClusterNotPaused, err)
	}
	return nil
}

// takePauseFiles puts in force what PauseOffline has left. A file stays until the journal has its pause.
func takePauseFiles(s *Sidecar) {
	for _, file := range journal.ReadPauseFiles(s.options.Config.StateDir) {
		if !s.pauses().Covers(file.Edit.Topology) {
			s.log.Warn("paused", "event", "pause", "reason", "paused",
				"topology", file.Edit.Topology, "file", file.Path)
		}
		write := s.applyPause(file.Edit)
		s.awaitAction()
		if write.Wait() == nil {
			_ = os.Remove(file.Path)
		}
	}
}

// watchPauseFiles is for a pause that was set while this sidecar ran, but could not be reached.
func watchPauseFiles(ctx context.Context, s *Sidecar) {
	for tick := time.Tick(filePoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			takePauseFiles(s)
		}
	}
}
