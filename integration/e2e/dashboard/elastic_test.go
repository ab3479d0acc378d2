//go:build cluster

package dashboard_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// Without a goal, dhalion-slo proposes nothing.
const elasticConfiguration = `interval: 1s
warm_up: 1s
topologies:
  - {match: advised, policy: ds2, limits: {workers: {max: 2}}}
  - {match: manual, mode: apply, policy: dhalion-slo}
`

func TestExtraWorkersAreShownAndChangedWithNoWarningOfARestart(t *testing.T) {
	v := begin(t)
	scenario, err := filepath.Abs("testdata/elastic.yaml")
	v.Check(err)
	engine := fmt.Sprintf("{simulator: {scenario: %q}}", scenario)
	sidecar, err := v.rig.StartSidecarOn(t.Context(), engine, elasticConfiguration)
	v.Check(err)
	defer func() { v.Check(sidecar.Stop(syscall.SIGTERM)) }()
	home := "http://" + sidecar.Client.Address + "/"
	v.SignIn(home, sidecar.Client.Token)

	v.Press("manual")
	v.Sees("Extra workers: 0 of 3")
	v.holds(`document.querySelector("[name=subject]").value = ""`)
	v.Enter("size", "3")
	v.Sees("Resize manual?", "That restarts nothing.")
	v.Press("Send it")
	v.Sees("Extra workers: 2 of 3", "(extra)", "extra workers 0 → 2")

	_, err = sidecar.Await(t.Context(), "advised", "advice", func(t api.Topology) bool {
		return t.Decision != nil && strings.Contains(t.Decision.Text, "extra worker")
	})
	v.Check(err)
	if output, _ := sidecar.Command(t.Context(), "approve", "advised"); !strings.Contains(output, "restarts nothing") {
		t.Errorf("weir approve says: %s", output)
	}
	v.Press("Topologies")
	v.Press("advised")
	v.Press("Approve this change")
	v.Sees("Change advised?", "That restarts nothing.")
	v.Press("Send it")
	v.Sees("Extra workers: 1 of 3")
	v.WantNoFaults(home)
}
