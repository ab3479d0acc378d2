package sidecar

import (
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestPausesOutlastTheCoordinatorsData(t *testing.T) {
	t.Parallel()
	for name, restores := range map[string]bool{"wiped": false, "restored": true} {
		t.Run(name, func(t *testing.T) {
			g := newGroup(t)
			first, late := g.start(g.host(), inCluster+managed), g.start(g.host(), inCluster+managed)
			must(first.Resume(t.Context(), ""))(t)
			var backup []byte
			if restores {
				g.edit(func() { backup = g.shared })
			}
			must(first.Pause(t.Context(), "acme"))(t)
			late.await("the pause to be shared", func() bool {
				pauses := late.sidecar.process.Pauses()
				return len(pauses.Topologies) == 1 && len(pauses.Unshared) == 0
			})
			late.stop()
			first.stop()
			g.edit(func() { g.shared = backup })

			first = g.start(first, inCluster+managed)
			// A new host can have the pause only from the coordinator.
			g.start(g.host(), inCluster+managed).awaitStatus("the pause", func(s api.Status) bool {
				return slices.Equal(s.Paused.Topologies, []string{"acme"})
			})
			must(first.Resume(t.Context(), "acme"))(t)
			g.start(late, inCluster+managed).awaitStatus("the resume to stand", func(s api.Status) bool {
				return len(s.Sidecars) == 3 && len(s.Paused.Topologies) == 0
			})
		})
	}
}
