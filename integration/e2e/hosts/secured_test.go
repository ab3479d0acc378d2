//go:build cluster && slow

package hosts

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/internal/site"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	auth          = "org.apache.storm.security.auth."
	zooKeeperSASL = "authProvider.1=" +
		"org.apache.storm.shade.org.apache.zookeeper.server.auth.SASLAuthenticationProvider\n"
	byHand = "interval: 1s\nwarm_up: 1s\ntopologies: [{match: job, policy: ds2, mode: apply, drain: 1s, " +
		"limits: {settle: 1s, hands_off: 1h}}]\n"
)

// secured is a cluster whose Nimbus checks who calls, with blob ACLs on. Its own user is "storm".
type secured struct {
	*rig.Rig
	t *testing.T
}

func (c secured) path(name string) string { return filepath.Join(c.Dir, name) }

func (c secured) write(name, text string) string {
	check(c.t, os.WriteFile(c.path(name), []byte(text), 0o600))
	return c.path(name)
}

func (c secured) run(line string, more ...string) {
	c.t.Helper()
	words := append(strings.Fields(line), more...)
	cmd := exec.CommandContext(bounded(c.t), words[0], words[1:]...)
	cmd.Dir = c.Dir
	if output, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

// boot submits the job as "storm". weir may change it, and reader may look.
func (c secured) boot(layout site.Site, own, weir string) {
	settings := map[string]any{
		"nimbus.authorizer":     auth + "authorizer.SimpleACLAuthorizer",
		"supervisor.authorizer": auth + "authorizer.NoopAuthorizer",
		"nimbus.admins": []string{
			own,
		},
		"nimbus.supervisor.users":                []string{own},
		"nimbus.users":                           []string{weir, "reader", "outsider"},
		"storm.blobstore.acl.validation.enabled": true,
	}
	maps.Copy(settings, layout.Settings)
	layout.Settings, layout.ProbeSocket = settings, c.path("probe.sock")
	layout.Nimbuses, layout.Supervisors = []site.Host{rig.Localhost()}, []site.Host{rig.Localhost()}
	check(c.t, c.Boot(bounded(c.t), devcluster.Options{Site: &layout}))
	must(c.Submit(bounded(c.t), rig.Sample{
		Name: rig.Job, Class: samples.Pipeline, Rate: 50, Flags: []string{"--stage", "work:wait:1ms:1:6"},
		Settings: map[string]any{"topology.users": []string{weir}, "topology.readonly.users": []string{"reader"}},
	}))(c.t)
}

func (c secured) sidecar(keys, body string) *rig.Sidecar {
	return startSidecar(c.t, c.Rig, fmt.Sprintf("{config: %q, %s}", c.StormYAML(), keys), byHand+body)
}

// Until Storm 2.8.7, Nimbus's TLS calls a method that Java 15 took away, and fails every request.
const tlsVersion, java11Variable = "2.6.4", "WEIR_TEST_JAVA11"

const zooKeeperTLS = `secureClientPort=2281
serverCnxnFactory=org.apache.storm.shade.org.apache.zookeeper.server.NettyServerCnxnFactory
ssl.keyStore.location=%s
ssl.keyStore.password=secret
ssl.trustStore.location=%s
ssl.trustStore.password=secret
ssl.hostnameVerification=false
ssl.clientAuth=%s
`

func TestTLS(t *testing.T) {
	if os.Getenv(java11Variable) == "" && os.Getenv("CI") == "" {
		t.Skip("it needs a JDK of version 11 in " + java11Variable)
	}
	for name, mutual := range map[string]bool{"of the server alone": false, "mutual": true} {
		t.Run(name, func(t *testing.T) {
			c := secured{prepare(t), t}
			check(t, c.MakeCerts())
			const store = " -storepass secret -keystore "
			// Without the extension, as in Storm's own recipe, only its common name says whose it is.
			c.run(
				"keytool -genkeypair -alias storm -keyalg RSA " +
					"-dname CN=storm" + map[bool]string{true: " -ext san=dns:localhost"}[mutual] + store + "storm.p12",
			)
			c.run("keytool -exportcert -rfc -alias storm -file storm.pem" + store + "storm.p12")
			c.run("keytool -importcert -noprompt -alias storm -file storm.pem" + store + "trusted.p12")
			c.run("keytool -importcert -noprompt -alias weir -file certs/ca.pem" + store + "trusted.p12")
			settings := map[string]any{
				"nimbus.thrift.tls.port":                       6067,
				"nimbus.thrift.tls.server.only":                true,
				"nimbus.thrift.tls.client.auth.required":       mutual,
				"nimbus.thrift.client.use.tls":                 true,
				"topology.worker.nimbus.thrift.client.use.tls": true,
			}
			for _, side := range []string{"server", "client"} {
				key := "nimbus.thrift.tls." + side
				settings[key+".keystore.path"], settings[key+".keystore.password"] = c.path("storm.p12"), "secret"
				settings[key+".truststore.path"], settings[key+".truststore.password"] = c.path("trusted.p12"), "secret"
			}
			trust := "tls: {ca: " + c.path("storm.pem")
			good := trust + ", server_name: storm}"
			if mutual {
				good = fmt.Sprintf("%s, cert: %s, key: %s}", trust, c.path("certs/cert.pem"), c.path("certs/key.pem"))
			} else {
				settings["nimbus.authorizer"] = auth + "authorizer.NoopAuthorizer"
			}
			c.boot(site.Site{
				Version:  tlsVersion,
				JavaHome: os.Getenv(java11Variable),
				Settings: settings,
				ZooKeeperSettings: fmt.Sprintf(zooKeeperTLS, c.path("storm.p12"), c.path("trusted.p12"),
					map[bool]string{true: "need", false: "none"}[mutual]),
			}, "CN=storm", "CN=weir-sidecar")
			scale(t, c.sidecar(good, "cluster: {zookeeper: {servers: localhost:2281, "+good+", "+rig.Digest+"}}"), 2)
			awaitTrouble(
				t,
				c.sidecar(map[bool]string{false: "tls: {server_name: storm}"}[mutual], ""),
				"unknown authority",
				"tls.ca",
			)
			awaitTrouble(t, c.sidecar(trust+", server_name: other}", ""), "not other", "tls.server_name")
			awaitTrouble(t, startSidecar(t, c.Rig, "{nimbus: localhost:6067}", ""), "TLS")
			if mutual {
				awaitTrouble(t, c.sidecar(trust+"}", ""), "not authorized", "nimbus.users")
			}
		})
	}
}

func TestDigest(t *testing.T) {
	c := secured{prepare(t), t}
	const module = "org.apache.storm.shade.org.apache.zookeeper.server.auth.DigestLoginModule required"
	logins := c.write(
		"jaas.conf",
		fmt.Sprintf(
			`StormServer { %s user_storm="s" user_weir="secret" user_reader="secret" `+
				`user_outsider="secret" user_stranger="secret"; };
StormClient { %[1]s username="storm" password="s"; };
Server { %[1]s user_weir="secret"; };`,
			module,
		),
	)
	c.boot(site.Site{
		ZooKeeperJVM: []string{"-Djava.security.auth.login.config=" + logins}, ZooKeeperSettings: zooKeeperSASL,
		Settings: map[string]any{
			"storm.thrift.transport":          auth + "digest.DigestSaslTransportPlugin",
			"java.security.auth.login.config": logins,
		},
	}, "storm", "weir")
	login := func(user, password string) string {
		return fmt.Sprintf("sasl: {username: %s, password_file: %s}", user, c.write(password, password+"\n"))
	}
	as := func(user, password string) *rig.Sidecar { return c.sidecar(login(user, password), "") }
	s := c.sidecar(login("weir", "secret"), "cluster: {zookeeper: {"+login("weir", "secret")+"}}")
	awaitTrouble(
		t,
		c.sidecar(login("weir", "secret"), "cluster: {zookeeper: {"+login("weir", "wrong")+"}}"),
		"ZooKeeper",
		"log in as weir",
	)
	scale(t, s, 2)
	command(t, s, 0, "advise", "job: running")

	awaitTrouble(t, as("weir", "wrong"), "log in as weir", "refuses")
	awaitTrouble(t, as("stranger", "secret"), "not authorized", "nimbus.users")
	awaitTrouble(t, as("outsider", "secret"), "getTopologyInfo", "topology.readonly.users")
	reader := as("reader", "secret")
	awaitJob(t, reader, "it to be read", func(j api.Topology) bool { return j.Phase == "running" })
	command(t, reader, 1, "scale job work=3", "rebalance", "topology.users")
}

func TestAnotherNimbusTakesOver(t *testing.T) {
	c := secured{prepare(t), t}
	check(t, c.Boot(bounded(t), devcluster.Options{Site: &site.Site{
		Nimbuses: []site.Host{
			rig.Hub(),
			must(c.AddHost(1))(t).Host,
		},
		Supervisors: []site.Host{rig.Hub()},
		ProbeSocket: c.path("probe.sock"),
		Settings: map[string]any{
			"topology.min.replication.count":  2,
			"nimbus.code.sync.freq.secs":      1,
			"storm.zookeeper.session.timeout": 6000,
		},
	}}))
	must(c.Submit(
		bounded(t), rig.Sample{
			Name:  rig.Job,
			Class: samples.Pipeline,
			Rate:  50,
			Flags: []string{"--stage", "work:wait:1ms:1:6"},
		},
	))(t)
	s := c.sidecar("", "")
	scale(t, s, 2)
	copies := filepath.Join(c.Cluster.Dir, "nimbus*", "data", "blobs", "*", "data_weir-storm-*.jar", "data")
	must(rig.Await(
		bounded(t),
		"both Nimbuses to have the probe's blob",
		func() ([]string, error) { return filepath.Glob(copies) },
		func(found []string) bool { return len(found) == 2 },
	))(t)
	leader := "nimbus"
	log := must(os.ReadFile(filepath.Join(c.Cluster.Dir, leader, "daemon.log")))(t)
	if !holds(string(log), "Accepting leadership") {
		leader = "nimbus-2"
	}
	check(t, c.Cluster.KillDaemon(bounded(t), leader))
	scale(t, s, 3)
	if n := c.Rebalances(awaitJob(t, s, "the job", rig.Exact).ID); n != 2 {
		t.Errorf("%d rebalances", n)
	}
}
