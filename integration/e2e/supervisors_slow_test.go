//go:build cluster && slow

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestASupervisorThatWasAwayIsNamedAndKnownToBeBlacklisted(t *testing.T) {
	const daemon = "supervisor-2"
	sidecar := startSidecar(t, quick("mode: advise"))
	must(rig.Await(bounded(t), "a first reading", func() (api.Status, error) { return sidecar.Status(t.Context()) },
		func(s api.Status) bool {
			_, read := s.TakenAt.Get()
			return read
		}))(t)
	events := must(sidecar.Client.Events(bounded(t)))(t)
	awaitText := func(what string, read func() (string, error), met func(string) bool) {
		must(rig.Await(bounded(t), what, read, met))(t)
	}
	nimbusLog := func() (string, error) {
		log, err := os.ReadFile(filepath.Join(shared.Cluster.Dir, "nimbus", "daemon.log"))
		return string(log), err
	}

	check(t, shared.Cluster.KillDaemon(bounded(t), daemon))
	awaitText("the blacklisting", nimbusLog, func(log string) bool { return strings.Contains(log, "to blacklist") })
	check(t, shared.Cluster.StartDaemon(daemon))
	var seen []api.Event
	for e, err := range events {
		check(t, err)
		if e.Kind == "node" {
			seen = append(seen, e)
		}
		if len(seen) == 2 {
			break
		}
	}
	if len(seen) < 2 || seen[0].Reason != "left" || seen[1].Reason != "returned" {
		t.Fatalf("events %+v", seen)
	}
	host := strings.Fields(seen[0].Text)[1]
	wantText(t, seen[1].Text, "Node "+host+" returned")

	doctor := func() (string, error) {
		output, _ := sidecar.Command(bounded(t), "doctor")
		return output, nil
	}
	output := must(doctor())(t)
	t.Log(seen, "\n", output)
	wantText(t, output, "Storm has blacklisted "+host, "keeps unused: 3", "lasts 30s")
	awaitText("the blacklisting to end", doctor, func(output string) bool {
		return strings.Contains(output, "Supervisors: 2.") && !strings.Contains(output, "blacklisted")
	})
}
