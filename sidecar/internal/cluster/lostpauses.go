package cluster

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// mark identifies the latest applied edit.
func (s sharedPauses) mark() state.PauseMark {
	if len(s.AppliedIDs) == 0 {
		return state.PauseMark{}
	}
	return state.PauseMark{Revision: s.Revision, Edit: s.AppliedIDs[len(s.AppliedIDs)-1]}
}

// hasLost reports whether the coordinator once had edits up to a mark, and was wiped or restored since.
func (s sharedPauses) hasLost(seen state.PauseMark) bool {
	if seen.Edit == "" || slices.Contains(s.AppliedIDs, seen.Edit) {
		return false
	}
	// A full list drops its oldest IDs, so then only a revision that has not risen proves a loss.
	return len(s.AppliedIDs) < maxAppliedIDs || s.Revision <= seen.Revision
}

// lostEdits returns the edits that bring back a host's pauses, if the coordinator has lost them.
// All hosts give them the same IDs, so a host that sends them late does not undo a resume.
func (s sharedPauses) lostEdits(own state.Pauses) (edits []state.PauseEdit) {
	if !s.hasLost(own.Seen) {
		return nil
	}
	add := func(names []string, byTenant bool) {
		for _, name := range names {
			id := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %t", own.Seen.Edit, name, byTenant)))
			edits = append(edits, state.PauseEdit{ID: id, Topology: name, ByTenant: byTenant})
		}
	}
	if own.All {
		add([]string{""}, false)
	}
	add(own.Topologies, false)
	add(own.ByTenants, true)
	return edits
}
