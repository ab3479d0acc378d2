package config

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

// Cluster has the sidecars of several hosts work as one. All can have the same.
type Cluster struct {
	// Name is how this sidecar is shown. The default is the host's name.
	Name string `yaml:"name"`
	// Listen is the host:port for other sidecars. The default is :7071 with TLS. Without, it is
	// a free port on loopback, and nothing beyond loopback is allowed.
	Listen string `yaml:"listen"`
	// Advertise is the host, or host:port, at which they reach it. The default is the address
	// from which it reaches ZooKeeper.
	Advertise string    `yaml:"advertise"`
	TLS       *PeerTLS  `yaml:"tls"`
	ZooKeeper ZooKeeper `yaml:"zookeeper"`
}

// PeerTLS holds the paths of PEM files, such as "weir certs" makes. They are read at each handshake.
type PeerTLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// ZooKeeper is where the sidecars elect their leader and share the journal.
type ZooKeeper struct {
	// Servers are each host:port once validated.
	Servers []string `yaml:"servers"`
	// Root is Weir's own. The default depends on the engine, and lies under /weir.
	Root string `yaml:"root"`
	// SessionTimeout is how long a leader that is cut off keeps its lease. Zero means 10s.
	SessionTimeout time.Duration `yaml:"session_timeout"`
	TLS            *endpoint.TLS `yaml:"tls"`
	// At most one of these says who Weir is. With neither, that is derived from Cluster.TLS.Key.
	SASL   *endpoint.SASL `yaml:"sasl"`
	Digest *Digest        `yaml:"digest"`
}

// Digest is an identity in ZooKeeper's own scheme, which its servers need no setting for.
type Digest struct {
	Username     string `yaml:"username"`
	PasswordFile string `yaml:"password_file"`
	// PasswordEnv names an environment variable, in place of the file.
	PasswordEnv string `yaml:"password_env"`
}

const defaultZooKeeperRoot, zooKeeperPort = "/weir/storm", "2181"

var sidecarName = regexp.MustCompile(`^[\w.-]{1,253}$`)

func validateCluster(v validator, whole *Config) {
	c := whole.Cluster
	if c == nil {
		return
	}
	if c.Name != "" && !sidecarName.MatchString(c.Name) {
		v.Faultf("cluster.name", "must be of letters, digits, dots, _ and -")
	}
	if c.TLS == nil {
		c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	} else {
		c.Listen = cmp.Or(c.Listen, ":7071")
	}
	if t := c.TLS; t != nil && (t.CA == "" || t.Cert == "" || t.Key == "") {
		v.Faultf("cluster.tls", `ca, cert and key are all required; "weir certs" makes them`)
	}
	v.report("cluster.listen", checkListen(c.Listen, c.TLS != nil))
	if c.Advertise != "" {
		if address, err := endpoint.WithPort(c.Advertise, "7071"); err != nil {
			v.report("cluster.advertise", err)
		} else if c.TLS == nil && !loopback.Has(address) {
			v.Faultf("cluster.advertise", "%q is not on loopback, which takes cluster.tls", c.Advertise)
		}
	}
	c.ZooKeeper.Root = cmp.Or(c.ZooKeeper.Root, whole.Engine.Traits().ZooKeeperRoot)
	validateZooKeeper(v, &c.ZooKeeper, whole.Engine != (Engine{}) && !importFailed(v, whole.Engine))
}

func validateZooKeeper(v validator, z *ZooKeeper, required bool) {
	const key = "cluster.zookeeper"
	if len(z.Servers) == 0 && required {
		v.Faultf(
			key+".servers",
			"at least one is required, such as servers: [zk1:2181], unless engine.storm.config names a storm.yaml",
		)
	}
	endpoint.CheckAddresses(v, key+".servers", z.Servers, zooKeeperPort)
	z.Root = strings.TrimSuffix(cmp.Or(z.Root, defaultZooKeeperRoot), "/")
	if !path.IsAbs(z.Root) || path.Clean(z.Root) != z.Root || within(z.Root, "/zookeeper") {
		v.Faultf(key+".root", "must be a path of Weir's own, such as /weir/storm")
	}
	if z.SessionTimeout != 0 || v.Has(key+".session_timeout") {
		v.atLeast(key+".session_timeout", z.SessionTimeout, 2*time.Second)
	}
	endpoint.CheckCredentials(v, key, z.TLS, z.SASL)
	switch d := z.Digest; {
	case d == nil:
	case z.SASL != nil:
		v.Faultf(key+".digest", "Weir has one identity; keep one of sasl and digest")
	case d.Username == "" || !endpoint.CheckPassword(v, key+".digest", d.PasswordFile, d.PasswordEnv) ||
		strings.Contains(d.Username, ":"):
		v.Faultf(key+".digest", "a username without a colon and a password_file or password_env are required")
	}
}

func within(node, root string) bool {
	return strings.HasPrefix(node+"/", strings.TrimSuffix(root, "/")+"/")
}

func clusterWarnings(v validator, c *Cluster) (warnings []Fault) {
	z := c.ZooKeeper
	if c.TLS == nil && slices.ContainsFunc(z.Servers, func(server string) bool { return !loopback.Has(server) }) {
		warnings = append(
			warnings,
			v.Notef(
				"cluster",
				`without tls, sidecars on different hosts cannot reach each other; "weir certs" makes the files`,
			),
		)
	}
	return warnings
}
