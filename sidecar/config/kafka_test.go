package config_test

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestKafkaKeys(t *testing.T) {
	c := mustLoad(t, minimal+`kafka:
  clusters:
    - {brokers: k1:9093, aliases: [lb:9092], tls: {},
       sasl: {mechanism: scram-sha-512, username: weir, password_file: secret}}
    - {brokers: [k2:9092], sasl: {mechanism: PLAIN, username: weir, password_env: SECRET}}
topologies: [{match: a, sources: {in: {topics: clicks, group: g}}}]
`)
	same(t, c.Kafka.Discover && c.Kafka.Timeout == 5*time.Second, true)
	same(t, c.Kafka.Clusters[0], config.KafkaCluster{
		Brokers: []string{"k1:9093"}, Aliases: []string{"lb:9092"}, TLS: &config.KafkaTLS{},
		SASL: &config.KafkaSASL{Mechanism: "SCRAM-SHA-512", Username: "weir", PasswordFile: absolute(t, "conf/secret")},
	})
	same(t, c.Topologies[0].Sources, map[string]config.Source{"in": {Topics: []string{"clicks"}, Group: "g"}})
	checkFaults(t, c.Warnings, "6: kafka.clusters[1].sasl: PLAIN without tls")
}

func TestKafkaFaults(t *testing.T) {
	_, err := load(t, minimal+`kafka:
  clusters:
    - {brokers: "a:1,b:1"}
    - {brokers: [c:1], tls: {cert: c.pem}}
    - {brokers: [d:1], aliases: [C:1]}
    - {brokers: [e:1], sasl: {mechanism: PLAIN, username: weir}}
    - {brokers: [f:1], sasl: {mechanism: GSSAPI, principal: "a;b"}}
    - {brokers: [g:1], sasl: {mechanism: OAUTHBEARER}}
topologies:
  - {match: a, sources: {in: {topics: ["a.*"]}}}
  - {match: b, sources: {in: {pattern: "*"}}}
`, nil)
	checkFaults(
		t,
		faultsOf(t, err),
		"4: kafka.clusters[0].brokers",
		"5: kafka.clusters[1].tls: cert and key",
		"6: kafka.clusters[2]: C:1 already belongs",
		"7: kafka.clusters[3].sasl: PLAIN takes",
		"8: kafka.clusters[4].sasl: the principal",
		"9: kafka.clusters[5].sasl.mechanism",
		"11: topologies[0].sources.in.topics[0]",
		"12: topologies[1].sources.in.pattern",
	)
}
