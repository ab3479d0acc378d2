package sim_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/conformance"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
)

func TestConformance(t *testing.T) {
	cluster := sim.Cluster{Duration: time.Hour, Interval: 10 * time.Second, RestartPause: 30 * time.Second, Noise: 0.02}
	e := sim.New(cluster, []sim.Topology{standin.WordCount("wc", 500)}, time.Unix(0, 0))
	conformance.Run(t, conformance.Subject{Engine: e, Topology: "wc", Bolt: "split"})
}
