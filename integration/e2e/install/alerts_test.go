//go:build cluster && slow

package install

import "testing"

func TestAlertsFireInTroubleAndOnlyThen(t *testing.T) {
	need(t, "promtool")
	run(t, repository+"/packaging/monitoring", "promtool", "test", "rules", "alerts_test.yaml")
}
