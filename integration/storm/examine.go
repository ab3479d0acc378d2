package storm

import (
	"context"
	"fmt"
	"strings"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Examine checks that Nimbus answers, and that it and each topology have the probe.
func (e *Engine) Examine(ctx context.Context) []engine.Check {
	v := e.newView(e.steward.Collector.All())
	snapshot, err := v.Observe(ctx)
	if err != nil {
		return []engine.Check{{Name: "nimbus", Grade: engine.Failed, Text: err.Error(), Remedy: "Check that Nimbus runs, and the address and credentials that are given for it."}}
	}
	checks := []engine.Check{{Name: "nimbus", Grade: engine.Passed, Text: fmt.Sprintf("Nimbus answers. Topologies: %d.", len(snapshot.Topologies))}}
	if v.cluster.probeSocket == "" {
		return append(checks, engine.Check{
			Name: "probe", Grade: engine.Warning, Text: "The probe is not installed, so all readings are coarse.",
			Remedy: "Put weir-storm.jar into extlib on every host, and set nimbus.topology.validator to " + installerClass + ".",
		})
	}
	for _, t := range snapshot.Topologies {
		check := engine.Check{Name: "probe", Topology: t.Name, Grade: engine.Passed, Text: "It has the probe."}
		if t.Phase == in.Unreadable {
			check.Grade, check.Text = engine.Failed, strings.Join(t.Notes, " ")
		} else if !v.topologies[t.ID].probed {
			check.Grade, check.Text, check.Remedy = engine.Warning, "It has no probe, so its readings are coarse.", "Submit it again."
		}
		checks = append(checks, check)
	}
	return checks
}
