package httpapi

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/ha"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

// These two never wait for the loop, which may be waiting for a cluster in trouble.

func pause(ctx context.Context, c *call, request api.Pause) (api.PauseState, error) {
	return editPauses(ctx, c, state.PauseEdit{Topology: request.Topology})
}

func resume(ctx context.Context, c *call, request api.Pause) (api.PauseState, error) {
	return editPauses(ctx, c, state.PauseEdit{Topology: request.Topology, Resume: true})
}

func editPauses(ctx context.Context, c *call, edit state.PauseEdit) (api.PauseState, error) {
	edit.ID, edit.ByTenant = rand.Text(), c.isTenant()
	warnings, err := checkPauseName(c, edit)
	if err != nil {
		return api.PauseState{}, err
	}
	more, err := c.server.role.SetPaused(ctx, edit)
	if c.isTenant() && err != nil {
		err = errors.New("a pause cannot be lifted just now")
	}
	if err != nil {
		return api.PauseState{}, err
	}
	if c.isTenant() && len(more) > 0 {
		// The causes may name hosts and paths.
		more = []string{"Not all of Weir's hosts could be told, or could store it, yet."}
	}
	warnings = append(warnings, more...)
	process := c.server.process
	if edit.Resume && edit.Topology != "" && process.Pauses().Covers(edit.Topology) {
		warnings = append(warnings, "It stays paused, as an operator's pause still covers it.")
	}
	process.Events.Publish(ha.PauseEvent(edit))
	return api.PauseState{Pauses: c.status().Paused, Warning: strings.Join(warnings, " ")}, nil
}

// checkPauseName keeps a misspelt emergency stop from seeming to have worked.
func checkPauseName(c *call, edit state.PauseEdit) (warnings []string, _ error) {
	if edit.Topology == "" && c.isTenant() {
		return nil, errOperatorOnly
	}
	if edit.Topology == "" {
		return nil, nil
	}
	role := c.server.role
	fromLeader := role.TopologyNames()
	err := c.checkKnown(edit.Topology, slices.Concat(status.Pauses(c.server.process.Pauses()).Topologies, fromLeader))
	namesAreKnown := len(fromLeader) > 0 || notReadYet(role.Status()) == nil
	if err == nil || namesAreKnown || edit.Resume || !c.sees(edit.Topology) {
		return nil, err
	}
	return []string{"It is not known yet which topologies there are, so the name was not checked."}, nil
}
