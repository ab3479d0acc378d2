//go:build cluster && slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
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

func TestARunningTopologyGetsTheProbeAndLosesItAgain(t *testing.T) {
	sidecar := startSidecar(t,
		"interval: 1s\nwarm_up: 0s\ntopologies: [{match: '*', drain: 0s, limits: {settle: 1s}}]\n")
	j := submit(
		t,
		sidecar,
		rig.Sample{
			Name:     "elder",
			Class:    samples.Pipeline,
			Rate:     50,
			Settings: map[string]any{"weir.probe.enabled": false},
		},
		"--stage work:wait:1ms:1:4 --own-hooks",
	)
	j.await("it to run", func(t api.Topology) bool { return t.Phase == instrumentation.Running })
	j.command(0, "doctor", "passed   version",
		"passed   scheduler", "passed   sidecar", "warning  elder probe", "weir attach", "work to 4")

	// A home of its own, since the other tests need the cluster's.
	home := t.TempDir()
	starter := filepath.Join(home, "weir.yaml")
	j.command(0, "init "+starter, "Topologies: 1")
	wantText(t, string(must(os.ReadFile(starter))(t)), `match: "elder"`, "work 1 of 4")
	output, status := weir(t, "check", starter)
	wantText(t, fmt.Sprint(output, "exit ", status), "exit 0")
	check(t, os.Mkdir(filepath.Join(home, "conf"), 0o755))
	check(t, os.WriteFile(filepath.Join(home, "conf", "storm.yaml"), nil, 0o600))
	output, _ = weir(t, "setup", "storm", "--home", home)
	wantText(t, output, "Done.")

	j.command(0, "attach elder", "[done]", "with the probe")
	j.await("exact readings", measured(instrumentation.Exact))
	j.awaitMoreAcks()

	j.command(3, "setup storm --undo --home "+home, "Nimbus still gives each new topology the probe")
	must(os.Stat(filepath.Join(home, "extlib", "weir-storm.jar")))(t)
	// Taken for a supervisor's home, it needs no jar for a topology that brings its own.
	j.command(0, "setup storm --undo --jar-only --home "+home, "Remove ")

	j.command(0, "detach elder", "[done]", "without the probe")
	j.awaitFigures("its own hooks to run on", func(r samples.Reading) bool {
		return r.Calls["hook"] > 0 && r.Calls["bolt_wait"] > 0
	})
}
