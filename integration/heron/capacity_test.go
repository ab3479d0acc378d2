package heron

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
)

// uneven has two containers, each with two small instances and one count.
func uneven(t *testing.T, config map[string]any) *cluster {
	job := standin.WordCount(name, 500)
	job.Workers = 2
	for i := range job.Components {
		job.Components[i].Executors = 2
	}
	c := newCluster(t, standin.Options{Kubernetes: true, Config: config, Topologies: []sim.Topology{job}})
	c.after(0)
	return c
}

func fromTwo(component string, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Executors, Subject: component, From: 2, To: to}
}

func TestAnUpdateOutgrowsNoContainer(t *testing.T) {
	for cause, config := range map[string]map[string]any{
		"would need 9216 MiB of RAM, and 6144 MiB is known to fit": {ramKey: "count:4294967296"},
		"would need 5 cores, and 4 are known to fit":               {cpuKey: "count:2.0,split:1.0,source:1.0"},
	} {
		t.Run(cause, func(t *testing.T) {
			c := uneven(t, config)
			mentions(t, c.apply(fromTwo("count", 8)), cause)
			// Fewer instances get fewer containers.
			mentions(t, c.apply(fromTwo("count", 3), fromTwo("split", 1)), "known to fit")
			same(t, "requests", len(c.API.Requests()), 0)
			c.send(fromTwo("count", 4), fromTwo("split", 6))
		})
	}
}

func TestANewSidecarKnowsTheRoomOfTheSubmittedContainers(t *testing.T) {
	c := uneven(t, map[string]any{ramKey: "count:4294967296"})
	c.send(instrumentation.Target{Knob: instrumentation.Workers, From: 2, To: 6})
	c.Advance(time.Minute)
	c.awaitAnswer()
	c.engine.own.jobs = nil
	same(t, "instances for each container", c.after(0).PerWorker, 3.0)
	c.send(instrumentation.Target{Knob: instrumentation.Workers, From: 6, To: 2})
}

func TestAnInstanceOfUnknownSizeIsNotRepacked(t *testing.T) {
	l := &layout{stages: []stage{{name: "source"}, {name: "count"}}, declaredRAM: map[string]float64{"count": 1 << 30}}
	mentions(t, l.checkCapacity(load{}, service.Update{Containers: 2}), "source needs is unknown", ramKey)
}

func TestTheRecordedPlanHasRoomForWhatItWasSubmittedWith(t *testing.T) {
	e := replay(t, "newer", "", 0)
	only(t, e)
	l := e.own.jobs["wordcount"].layout
	l.isLocal = false
	// Heron gives count the CPU that its container has left, which is no need of count's.
	same(t, "room", e.own.jobs["wordcount"].capacity, load{instances: 2, ram: 2 * 335544320, cpu: 2})
	same(t, "error", l.checkCapacity(load{}, service.Update{Parallelism: map[string]int{"count": 5}}), nil)
}
