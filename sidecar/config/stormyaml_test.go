package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/config"
)

func loadWithStormYAML(t *testing.T, theirs, storm, cluster string) (*config.Config, error) {
	path := filepath.Join(t.TempDir(), "storm.yaml")
	if err := os.WriteFile(path, []byte(theirs), 0o600); err != nil {
		t.Fatal(err)
	}
	return load(t, fmt.Sprintf("engine: {storm: {config: %q, %s}}\ncluster: {%s}", path, storm, cluster), nil)
}

func TestStormYAMLAsPeopleWriteIt(t *testing.T) {
	const transport = "storm.thrift.transport: org.apache.storm.security.auth."
	for _, test := range []struct{ theirs, storm, cluster, want string }{
		{theirs: "# nimbus.seeds: [a]\n", want: "[localhost:6627] false [localhost:2181] /weir/storm"},
		{
			theirs: "\ufeff# Uncommented, with the blank left.\r\n storm.zookeeper.servers:\r\n     - \"z1\"\r\n" +
				"     - z2:2182\r\n nimbus.seeds: [\"a\", 'b']\r\n" +
				" topology.kryo.register:\r\n     - org.A\r\n     - org.B: org.C\r\n" +
				" worker.childopts: \"-Xmx%HEAP-MEM%m\"\r\n",
			want: "[a:6627 b:6627] false [z1:2181 z2:2182] /weir/storm",
		},
		{
			theirs: "nimbus.seeds: [old]\nui.port: 1\nui.port: 2\nnimbus.seeds: new\nnimbus.thrift.port: '7000'\n" +
				"storm.zookeeper.port: 2000\nstorm.zookeeper.root: /prod/storm/",
			want: "[new:7000] false [localhost:2000] /weir/prod/storm",
		},
		{
			theirs: "hosts: &h [a, b]\nnimbus.seeds: *h\nstorm.zookeeper.servers: *h\nnimbus.thrift.port: null",
			want:   "[a:6627 b:6627] false [a:2181 b:2181] /weir/storm",
		},
		{theirs: "nimbus.host: a", want: "[a:6627] false [localhost:2181] /weir/storm"},
		{
			theirs: "nimbus.seeds: [a]\nnimbus.thrift.tls.port: 6067\nnimbus.thrift.client.use.tls: true",
			want:   "[a:6067] true [localhost:2181] /weir/storm",
		},
		{
			theirs: "nimbus.thrift.tls.port: 6067\n" + transport + "kerberos.KerberosSaslTransportPlugin",
			storm:  "tls: {}",
			want:   "[localhost:6067] true [localhost:2181] /weir/storm",
		},
		{
			theirs:  "nimbus.seeds: [a]",
			storm:   "nimbus: b",
			cluster: "zookeeper: {servers: z, root: /w}",
			want:    "[b:6627] false [z:2181] /w",
		},

		{
			theirs: transport + "kerberos.KerberosSaslTransportPlugin",
			want: "engine.storm.sasl: the transport in storm.yaml is KerberosSaslTransportPlugin, " +
				"so Weir needs an identity",
		},
		{
			theirs: transport + "digest.DigestSaslTransportPlugin",
			storm:  "sasl: {principal: p, keytab: k}",
			want:   "such as sasl: {username: weir",
		},
		{theirs: transport + "plain.PlainSaslTransportPlugin", want: "which Weir does not speak"},
		{
			theirs: "nimbus.thrift.tls.server.only: true",
			want:   "nimbus.thrift.tls.port: a port from 1 to 65535 is required",
		},
		{theirs: "a: 1\nnimbus.seeds: a, b", want: `storm.yaml:2: nimbus.seeds[0]: "a, b" is not one address`},
		{theirs: "nimbus.seeds:\n\t- a", want: "storm.yaml:2: this line is indented with a tab"},
		{cluster: "zookeeper: {root: /storm/weir}", want: "is within Storm's root"},
	} {
		c, err := loadWithStormYAML(t, test.theirs, test.storm, test.cluster)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintln(
				stormOf(c).Nimbus,
				stormOf(c).TLS != nil,
				c.Cluster.ZooKeeper.Servers,
				c.Cluster.ZooKeeper.Root,
			)
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%q:\ngot  %s\nwant %s", test.theirs, got, test.want)
		}
	}
}

func TestAClusterThatIsOpenToOthersIsWarnedOf(t *testing.T) {
	c := mustLoad(t, minimal+"cluster: {zookeeper: {servers: zk1}}")
	checkFaults(t, c.Warnings, "2: cluster: without tls")
	same(t, c.Cluster.Listen, "127.0.0.1:0")
	c = mustLoad(
		t,
		minimal+"cluster: {tls: {ca: a, cert: c, key: k}, zookeeper: {servers: zk1, sasl: {principal: p, keytab: k}}}",
	)
	checkFaults(t, c.Warnings)
	same(
		t,
		[]string{c.Cluster.Listen, c.Cluster.TLS.CA, c.Cluster.ZooKeeper.SASL.Mechanism},
		[]string{":7071", absolute(t, "conf/a"), "GSSAPI"},
	)
}
