package sidecar

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAProfileShowsATenantOnlyTheNodesOfItsWorkers(t *testing.T) {
	e := newFakeEngine()
	e.edit = func(s *instrumentation.Snapshot) {
		s.Nodes = []instrumentation.Node{{ID: "own"}, {ID: "foreign"}}
		s.Topologies[0].Workers = []instrumentation.Worker{{ID: "own:1", Node: "own"}}
		s.Topologies[0].Knobs = []instrumentation.Knob{instrumentation.Priority}
	}
	c := testOptions(t, e, config.Advise).Config
	c.Tenants = []config.Tenant{{Name: "acme", Match: []string{"job"}}}
	s := start(t, c, e)
	defer s.stop()
	check(t, s.cycle())
	for token, want := range map[string]int{api.TokenFile: 2, api.TokenFile + "-acme": 1} {
		s.Token = string(must(os.ReadFile(filepath.Join(c.StateDir, token)))(t))
		nodes := must(s.Profile(t.Context(), api.AskProfile{Topology: "job"}))(t).Nodes
		if len(nodes) != want || nodes[0].Name != "own" {
			t.Errorf("%s is shown %+v", token, nodes)
		}
	}
}
