package config_test

import (
	"fmt"
	"testing"
)

func TestSubmittersAreTrustedOnlyWhereTheyAreTheOperator(t *testing.T) {
	const (
		tenants = "tenants: [{name: a, match: a}]\n"
		heron   = "engine: {heron: {tracker: 'https://a:1', "
	)
	for text, want := range map[string]string{
		engine:                                  "false true [storm]",
		"engine: {storm: {nimbus: a, tls: {}}}": "false true [storm]",
		engine + tenants:                        "true false []",
		"engine: {storm: {nimbus: a, tls: {cert: c, key: k}}}":                "true false []",
		"engine: {storm: {nimbus: a, sasl: {username: u, password_file: p}}}": "true false []",
		// A key without a value keeps its default.
		"engine: {storm: {nimbus: a, worker_users: }}\nkafka: {discover: }\n" + tenants:          "true false []",
		"engine: {storm: {nimbus: a, worker_users: storm}}\nkafka: {discover: true}\n" + tenants: "true true [storm]",
		heron + "}}":                       "false [heron] [*]",
		heron + "tls: {cert: c, key: k}}}": "true [] []",
		heron + "scheduler_hosts: ['10.*', '::1']}}\n" + tenants: "true [] [10.* ::1]",
	} {
		c := mustLoad(t, text)
		var got string
		if h := c.Engine.Heron; h != nil {
			got = fmt.Sprint(c.MultiTenant(), h.WorkerUsers, h.SchedulerHosts)
		} else {
			got = fmt.Sprint(c.MultiTenant(), c.Kafka.Discover, c.Engine.Storm.WorkerUsers)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
