package config_test

import (
	"fmt"
	"testing"

	"github.com/weir-sidecar/weir/integration/heron"
)

func TestSubmittersAreTrustedOnlyWhereTheyAreTheOperator(t *testing.T) {
	const (
		tenants = "tenants: [{name: a, match: a}]\n"
		onHeron = "engine: {heron: {tracker: 'https://a:1', "
	)
	for text, want := range map[string]string{
		minimal:                                 "false true [storm]",
		"engine: {storm: {nimbus: a, tls: {}}}": "false true [storm]",
		minimal + tenants:                       "true false []",
		"engine: {storm: {nimbus: a, tls: {cert: c, key: k}}}":                "true false []",
		"engine: {storm: {nimbus: a, sasl: {username: u, password_file: p}}}": "true false []",
		// A key without a value keeps its default.
		"engine: {storm: {nimbus: a, worker_users: }}\nkafka: {discover: }\n" + tenants:          "true false []",
		"engine: {storm: {nimbus: a, worker_users: storm}}\nkafka: {discover: true}\n" + tenants: "true true [storm]",
		onHeron + "}}":                       "false [heron] [*]",
		onHeron + "tls: {cert: c, key: k}}}": "true [] []",
		onHeron + "scheduler_hosts: ['10.*', '::1']}}\n" + tenants: "true [] [10.* ::1]",
	} {
		c := mustLoad(t, text)
		var got string
		if h, ok := c.Engine.Config.(*heron.Config); ok {
			got = fmt.Sprint(c.MultiTenant(), h.WorkerUsers, h.SchedulerHosts)
		} else {
			got = fmt.Sprint(c.MultiTenant(), c.Kafka.Discover, stormOf(c).WorkerUsers)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
