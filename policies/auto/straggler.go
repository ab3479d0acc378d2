package auto

import (
	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
)

// straggler is an executor that takes factor times as long per tuple as its peers.
type straggler struct {
	stage    int
	executor instrumentation.Executor
	factor   float64
}

// stragglerOf looks at a bolt's busiest executor, if that is busy enough to matter. One that waits for a core
// is none.
func (o *observation) stragglerOf(i int) (_ straggler, found bool) {
	component := &o.flow.Components[i]
	if component.Role == instrumentation.Spout || len(component.Executors) < 2 || o.machineFull ||
		o.flow.Activity[i].Busiest.Or(0) < busyEnough {
		return straggler{}, false
	}
	paces := health.PacesOf(component)
	busiest := paces.Busiest()
	factor := paces.Slowness(busiest)
	return straggler{i, component.Executors[busiest], factor}, paces[busiest].Rate > 0 && factor > health.SlowFactor
}
