package storm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestEachFindingComesWithItsRemedy(t *testing.T) {
	open, file := t.TempDir(), filepath.Join(t.TempDir(), "file")
	must(t, os.Chmod(open, 0o777))
	must(t, os.WriteFile(file, nil, 0o600))
	socketIn := func(folder string) func(*nimbustest.State) {
		return func(s *nimbustest.State) { s.Settings["weir.probe.socket"] = folder + "/probe.sock" }
	}
	full := func(code string) func(*nimbustest.State) {
		return func(s *nimbustest.State) { s.Topologies[0].Definition.Bolts["count"] = component(1, code) }
	}
	for _, c := range []struct {
		check, says string
		edit        func(*nimbustest.State)
	}{
		{"passed spare_tasks", "count to 4", func(*nimbustest.State) {}},
		{"warning probe", "weir attach", func(*nimbustest.State) {}},
		{"warning probe", "weir setup storm", func(s *nimbustest.State) { s.Settings = nil }},
		{
			"warning probe",
			"blob ACLs",
			func(s *nimbustest.State) { s.Settings["storm.blobstore.acl.validation.enabled"] = true },
		},
		{"warning probe", "an older jar", func(s *nimbustest.State) { delete(s.Settings, "weir.probe.ships") }},
		{"warning probe", "needs no symlinks", func(s *nimbustest.State) {
			s.Settings["storm.disable.symlinks"] = true
		}},
		{"warning probe", "extlib", func(s *nimbustest.State) {
			s.Topologies[0].Settings[hooksKey] = []string{hookClass}
		}},
		{"passed probe", "It has the probe", func(s *nimbustest.State) {
			s.Topologies[0].Settings[hooksKey], s.Topologies[0].Settings[sourceKey] = []string{hookClass}, inOwnJar
		}},
		{"passed version", "2.6.4", func(s *nimbustest.State) { s.Nimbuses[0].Version = "2.6.4" }},
		{"warning version", "2.4 to 2.8 only", func(s *nimbustest.State) { s.Nimbuses[0].Version = "2.10.0" }},
		{"failed nimbus", "needs Storm 2", func(s *nimbustest.State) { s.Nimbuses[0].Version = "1.2.4" }},
		{"warning version", "Finish the upgrade", func(s *nimbustest.State) {
			s.Nimbuses = append(s.Nimbuses, s.Nimbuses[0])
			s.Nimbuses[1].Leader, s.Nimbuses[1].Version = false, "2.4.0"
		}},
		{"failed supervisors", "Start a supervisor", func(s *nimbustest.State) { s.Supervisors = nil }},
		{"warning supervisors", "supervisor.slots.ports", func(s *nimbustest.State) {
			s.Supervisors = []nimbus.Supervisor{{Host: host, Slots: 4, UsedSlots: 4}}
		}},
		{"warning supervisors", "Free slots: 0. Storm has blacklisted node-b", func(s *nimbustest.State) {
			s.Supervisors[0].UsedSlots = 4
		}},
		{"warning supervisors", "keeps unused: 5", func(s *nimbustest.State) {
			s.Supervisors = append(s.Supervisors, nimbus.Supervisor{Host: "node-b", Slots: 3})
		}},
		{"warning supervisors", "lasts 30m0s", func(*nimbustest.State) {}},
		{"warning supervisors", "lasts 1m30s", func(s *nimbustest.State) { s.Settings[blacklistKey] = 90 }},
		{"warning spare_tasks", "weir.spare.tasks", full("Count")},
		{"warning spare_tasks", "Leave its task counts", full("org.apache.storm.topology.StatefulBoltExecutor")},
		{"passed probe_socket", "can listen", socketIn(open + "/to/be/made")},
		{"warning probe_socket", "Anyone may write", socketIn(open)},
		{"warning probe_socket", "not a directory", socketIn(file)},
	} {
		cluster := newAttachable(t, nil)
		cluster.server.Update(c.edit)
		checks, found := cluster.Examine(t.Context()), false
		for _, check := range checks {
			found = found ||
				fmt.Sprint(check.Grade, " ", check.Name) == c.check && strings.Contains(check.Text+check.Remedy, c.says)
			same(t, "whether "+check.Name+" has a remedy", check.Remedy != "", check.Grade != engine.Passed)
		}
		if !found {
			t.Errorf("no %s says %q: %+v", c.check, c.says, checks)
		}
	}
}
