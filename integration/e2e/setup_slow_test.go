//go:build cluster && slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
)

func TestDoctorAsksKafkaAndZooKeeper(t *testing.T) {
	submit(t, nil, rig.Sample{Name: "elder", Class: samples.Pipeline}, "--stage work:wait:1ms")
	produceAll(t, "--topic", "examined", "--partitions", "3", "--rate", "0", "--for", "1ms")
	t.Setenv("ZOOKEEPER_PASSWORD", rig.Password)
	path := filepath.Join(t.TempDir(), "weir.yaml")
	for broker, want := range map[string][]string{
		shared.Cluster.Kafka: {"passed   elder kafka", "Partitions: 3", "exit 0"},
		closedPort(t):        {"failed   elder kafka", "kafka.clusters", "exit 1"},
	} {
		check(
			t,
			os.WriteFile(
				path,
				fmt.Appendf(
					nil,
					"engine: {storm: {nimbus: %q}}\nlisten: %s\nkafka: {timeout: 2s}\ncluster: {zookeeper: "+
						"{servers: [%q],\n"+
						"  digest: {username: weir, password_env: ZOOKEEPER_PASSWORD}}}\n"+
						"topologies: [{match: elder, sources: {source: {brokers: [%q], topics: [examined]}}}]",
					shared.Cluster.Nimbus,
					closedPort(t),
					shared.Cluster.ZooKeeper,
					broker,
				),
				0o600,
			),
		)
		output, status := weir(t, "doctor", "-c", path)
		wantText(t, fmt.Sprint(output, "exit ", status), append(want, "passed   zookeeper: It answers")...)
	}
}
