//go:build cluster && slow

package hosts

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/site"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	krb5Conf = `[libdefaults]
  default_realm = WEIR.TEST
  dns_lookup_kdc = false
  rdns = false
  clockskew = 2
[realms]
  WEIR.TEST = {
    kdc = 127.0.0.1:8888
  }
`
	kdcConf = `[kdcdefaults]
  kdc_listen = 127.0.0.1:8888
  kdc_tcp_listen = 127.0.0.1:8888
[realms]
  WEIR.TEST = {
    database_name = %[1]s/principals
    key_stash_file = %[1]s/stash
  }
[logging]
  kdc = FILE:%[1]s/kdc.log
`
	ticketLife = 20 * time.Second
)

func (c secured) startKDC() {
	t := c.t
	if _, err := exec.LookPath("krb5kdc"); err != nil && os.Getenv("CI") == "" {
		t.Skip("it needs MIT's KDC, as in the packages krb5-kdc and krb5-admin-server")
	}
	t.Setenv("KRB5_CONFIG", c.write("krb5.conf", krb5Conf))
	t.Setenv("KRB5_KDC_PROFILE", c.write("kdc.conf", fmt.Sprintf(kdcConf, c.Dir)))
	c.run("kdb5_util create -s -P secret")
	for name, life := range map[string]time.Duration{"storm": time.Hour, "zookeeper": time.Hour, "weir": ticketLife} {
		c.run("kadmin.local -q",
			fmt.Sprintf("addprinc -randkey +requires_preauth -maxlife %ds %s/localhost", int(life.Seconds()), name))
		c.run("kadmin.local -q", fmt.Sprintf("ktadd -k %s.keytab %[1]s/localhost", name))
	}
	kdc := exec.Command("krb5kdc", "-n")
	kdc.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, kdc.Start())
	t.Cleanup(func() { _, _ = kdc.Process.Kill(), kdc.Wait() })
	must(rig.Await(
		bounded(t),
		"the KDC",
		func() (net.Conn, error) { return net.Dial("tcp", "127.0.0.1:8888") },
		func(conn net.Conn) bool { return conn.Close() == nil },
	))(t)
}

func TestKerberos(t *testing.T) {
	c := secured{prepare(t), t}
	c.startKDC()
	var logins strings.Builder
	for section, name := range map[string]string{
		"StormServer": "storm", "StormClient": "storm", "Client": "storm", "Server": "zookeeper",
	} {
		fmt.Fprintf(
			&logins,
			`%s { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true `+
				`serviceName="storm" keyTab="%s" principal="%s/localhost@WEIR.TEST"; };`+"\n",
			section,
			c.path(name+".keytab"),
			name,
		)
	}
	jvm := []string{
		"-Djava.security.krb5.conf=" + c.path("krb5.conf"),
		"-Djava.security.auth.login.config=" + c.write("jaas.conf", logins.String()),
	}
	c.boot(site.Site{
		JVM:          jvm,
		ZooKeeperJVM: []string{"-Dzookeeper.sessionRequireClientSASLAuth=true"},
		ZooKeeperSettings: zooKeeperSASL +
			"kerberos.removeHostFromPrincipal=true\nkerberos.removeRealmFromPrincipal=true\n",
		Settings: map[string]any{
			"storm.thrift.transport":          auth + "kerberos.KerberosSaslTransportPlugin",
			"storm.principal.tolocal":         auth + "KerberosPrincipalToLocal",
			"storm.zookeeper.superACL":        "sasl:storm",
			"java.security.auth.login.config": c.path("jaas.conf"),
			"worker.childopts":                "-XX:TieredStopAtLevel=1 " + strings.Join(jvm, " "),
		},
	}, "storm", "weir")

	identity := func(name string) string {
		return fmt.Sprintf("sasl: {principal: %s/_HOST@WEIR.TEST, keytab: %s}", name, c.path(name+".keytab"))
	}
	cluster := func(keys string) string { return "cluster: {zookeeper: {" + keys + "}}\n" }
	s := c.sidecar(identity("weir"), cluster(identity("weir")))
	started := time.Now()
	scale(t, s, 2)

	// A login lasts as long as its connection, so it takes new ones to show that tickets are renewed.
	await(t, s, "the first tickets to expire", func(api.Status) bool {
		return time.Since(started) > ticketLife+5*time.Second
	})
	for _, daemon := range []string{"nimbus", "zookeeper"} {
		check(t, c.Cluster.KillDaemon(bounded(t), daemon))
	}
	awaitTrouble(t, s, "ZooKeeper")
	for _, daemon := range []string{"zookeeper", "nimbus"} {
		check(t, c.Cluster.StartDaemon(daemon))
	}
	scale(t, s, 3)
	command(t, s, 0, "explain job", "2 are used")

	awaitTrouble(t, c.sidecar(identity("weir"), cluster(rig.Digest)), "ZooKeeper", "sasl")
	awaitTrouble(t, c.sidecar(identity("weir"), cluster(identity("storm"))), "not authenticated",
		"every permission on /weir/storm")
	awaitTrouble(t, c.sidecar("sasl: {principal: nobody, keytab: "+c.path("weir.keytab")+"}", ""),
		"get a Kerberos ticket of nobody")
}
