package main

import (
	"testing"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAHostsLackFailsOnlyForAPolicyThatIsHelplessWithout(t *testing.T) {
	for _, c := range []struct {
		policy string
		mode   config.Mode
		want   [2]engine.Grade
	}{
		{"rt", config.Apply, [2]engine.Grade{engine.Failed, engine.Warning}},
		{"rt", config.Advise, [2]engine.Grade{engine.Warning, engine.Warning}},
		{"wrr", config.Apply, [2]engine.Grade{engine.Warning, engine.Failed}},
		{"auto", config.Apply, [2]engine.Grade{engine.Warning, engine.Warning}},
	} {
		checks := []engine.Check{{Name: "realtime", Grade: engine.Warning}, {Name: "cgroups", Grade: engine.Warning}}
		failWhatPoliciesNeed(checks, config.Config{Topologies: []config.Topology{{Policy: c.policy, Mode: c.mode}}})
		if got := [2]engine.Grade{checks[0].Grade, checks[1].Grade}; got != c.want {
			t.Errorf("%s in mode %s: %v, want %v", c.policy, c.mode, got, c.want)
		}
	}
}
