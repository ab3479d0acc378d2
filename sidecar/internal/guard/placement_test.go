package guard

import (
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Journals may hold a block on a move that found no place.
func TestABlockNeverTurnsAPlacementIntoItsWithdrawal(t *testing.T) {
	place := instrumentation.Target{Knob: instrumentation.Placement, Subject: "split#0", To: 1, Node: "host"}
	c := newCase(place)
	c.Knobs = []instrumentation.Knob{instrumentation.Placement}
	c.Topology.Knobs, c.Nodes = c.Knobs, []instrumentation.Node{{ID: "host", FreeSlots: 1}}
	c.Record.Block(state.BlockedAction{At: c.Now, Reason: plugins.Unscheduled, Tried: c.Targets, LastsADay: true})
	if v, _ := c.review(state.ShrinkWindow{}); !slices.Equal(v.Targets, c.Targets) {
		t.Errorf("got %+v", v)
	}
}
