package guard

import (
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

func TestModeAdviseIsTheLastReasonToRefuseACommand(t *testing.T) {
	for shortage, want := range map[string]plugins.Reason{"": plugins.AdviseOnly, "It is full.": plugins.NoRoom} {
		c := newCase(resize("split", 6))
		c.By, c.Entry.Mode = state.Operator, config.Advise
		c.Engine.Fit = func(*instrumentation.Topology, []instrumentation.Node, []instrumentation.Target) engine.Fit {
			return engine.Fit{Shortage: shortage}
		}
		if v, _ := c.review(state.ShrinkWindow{}); v.Reason != want || len(v.Targets) > 0 {
			t.Errorf("got %+v, want %s", v, want)
		}
	}
}
