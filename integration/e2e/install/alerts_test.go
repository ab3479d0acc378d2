//go:build cluster && slow

package install

import "testing"

func TestAlertsFireInTroubleAndOnlyThen(t *testing.T) {
	need(t, "promtool")
	run(t, repository+"/sidecar/packaging/monitoring", "promtool", "test", "rules", "alerts_test.yaml")
}
