package storm

import (
	"context"
	"errors"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestAPlacementThatIsNotConfirmedIsNeitherPostedNorHeld(t *testing.T) {
	c := newCluster(t, map[string]any{"storm.scheduler": schedulerClass})
	c.Hold([]engine.Holding{})
	deposed := errors.New("deposed")
	err := c.Apply(t.Context(), engine.Change{
		Topology: topologyID,
		Targets: []instrumentation.Target{
			{Knob: instrumentation.Placement, Subject: "count#2", To: 1, Node: "node-b"},
		},
		Confirm: func(context.Context) error { return deposed },
	})
	if !errors.Is(err, deposed) || c.own.placements.client != nil || len(*c.own.placements.desired.Load()) > 0 {
		t.Errorf("got %v, and the store holds %+v", err, *c.own.placements.desired.Load())
	}
}
