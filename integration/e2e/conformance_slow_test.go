//go:build cluster && slow

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/conformance"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/storm"
)

func TestStormConforms(t *testing.T) {
	e := storm.New(storm.Options{Nimbus: []string{shared.Cluster.Nimbus}})
	runEngine(t, e)
	submit(t, nil, rig.Sample{Name: "conforming", Class: samples.Pipeline, Rate: 100}, "--stage work:wait:1ms:1:2")
	conformance.Run(t, conformance.Subject{
		Engine: e, Topology: "conforming", Bolt: "work", Wait: func() { time.Sleep(time.Second) },
	})
	output, status := weir(t, "doctor", "--nimbus", shared.Cluster.Nimbus)
	wantText(t, fmt.Sprint(output, "exit ", status), "conforming probe: It has the probe.", "exit 0")
}
