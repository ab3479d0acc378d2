package sidecar

import (
	"testing"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAProfileShowsATenantOnlyTheNodesOfItsWorkers(t *testing.T) {
	e := newFakeEngine()
	e.edit = func(s *in.Snapshot) {
		s.Nodes = []in.Node{{ID: "own"}, {ID: "foreign"}}
		s.Topologies[0].Workers, s.Topologies[0].Knobs = []in.Worker{{ID: "own:1", Node: "own"}}, []in.Knob{in.Priority}
	}
	c := testOptions(t, e, config.Advise).Config
	c.Tenants = []config.Tenant{{Name: "acme", Match: []string{"job"}}}
	s, stop := start(t, c, e)
	defer stop()
	check(t, s.cycle(t.Context()))
	for tenant, want := range map[string]int{"": 2, "acme": 1} {
		if nodes := must(s.askProfile(t.Context(), caller{tenant}, api.AskProfile{Topology: "job"}))(t).Nodes; len(nodes) != want || nodes[0].Name != "own" {
			t.Errorf("tenant %q is shown %+v", tenant, nodes)
		}
	}
}
