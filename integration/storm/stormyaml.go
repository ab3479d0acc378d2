package storm

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// stormYAML is what Weir reads of Storm's own settings.
type stormYAML struct {
	Seeds []string `yaml:"nimbus.seeds"`
	// Host is from before there were seeds.
	Host            string `yaml:"nimbus.host"`
	Port            int    `yaml:"nimbus.thrift.port"`
	TLSPort         int    `yaml:"nimbus.thrift.tls.port"`
	UseTLS          bool   `yaml:"nimbus.thrift.client.use.tls"`
	OnlyTLS         bool   `yaml:"nimbus.thrift.tls.server.only"`
	Transport       string `yaml:"storm.thrift.transport"`
	NimbusTransport string `yaml:"nimbus.thrift.transport"`

	ZooKeepers    []string `yaml:"storm.zookeeper.servers"`
	ZooKeeperPort int      `yaml:"storm.zookeeper.port"`
	Root          string   `yaml:"storm.zookeeper.root"`
	ZooKeeperTLS  bool     `yaml:"storm.zookeeper.ssl.enable"`
	ProbeSocket   string   `yaml:"weir.probe.socket"`
}

// ImportKey implements [engine.Importer].
func (*Config) ImportKey() string { return configKey + ".config" }

// Import fills in from storm.yaml what the configuration leaves out, and returns the faults of that file.
func (c *Config) Import(v engine.Validator, ensemble *engine.Ensemble) error {
	if c.StormYAML == "" {
		return nil
	}
	y := stormYAML{Port: 6627, ZooKeeperPort: 2181, Root: "/storm"}
	doc, err := strictyaml.ReadForeign(c.StormYAML, &y)
	if err == nil {
		c.ProbeSocket = cmp.Or(c.ProbeSocket, y.ProbeSocket)
		y.importTransport(v, c)
		if len(c.Nimbus) == 0 {
			c.Nimbus = y.seeds(doc, c.TLS != nil)
		}
		if ensemble != nil {
			y.importZooKeeper(v, ensemble, doc)
		}
		err = doc.Err()
	}
	if err != nil {
		v.Faultf(c.ImportKey(), "this storm.yaml cannot be used")
	}
	return err
}

func (y stormYAML) importTransport(v engine.Validator, s *Config) {
	if (y.UseTLS && s.SASL == nil || y.OnlyTLS) && s.TLS == nil {
		s.TLS = &endpoint.TLS{}
	}
	transport := cmp.Or(y.NimbusTransport, y.Transport)
	class := transport[strings.LastIndex(transport, ".")+1:]
	needs := map[string]string{
		"DigestSaslTransportPlugin":   endpoint.DigestMD5,
		"KerberosSaslTransportPlugin": endpoint.Kerberos,
	}[class]
	switch {
	case s.TLS != nil:
	case class == "PlainSaslTransportPlugin":
		v.Faultf(s.ImportKey(), "its transport is %s, which checks no password and which Weir does not speak", class)
	case needs != "" && (s.SASL == nil || s.SASL.EffectiveMechanism() != needs):
		example := "{username: weir, password_file: FILE}"
		if needs == endpoint.Kerberos {
			example = "{principal: weir/_HOST@REALM, keytab: FILE}"
		}
		v.Faultf(
			configKey+".sasl",
			"the transport in storm.yaml is %s, so Weir needs an identity of its own, such as sasl: %s",
			class,
			example,
		)
	}
}

func (y stormYAML) seeds(v *strictyaml.Document, secured bool) []string {
	key, hosts := "nimbus.seeds", y.Seeds
	if len(hosts) == 0 && y.Host != "" {
		key, hosts = "nimbus.host", []string{y.Host}
	}
	if secured {
		return importServers(v, key, hosts, "nimbus.thrift.tls.port", y.TLSPort)
	}
	return importServers(v, key, hosts, "nimbus.thrift.port", y.Port)
}

// importServers joins hosts and a port. Without hosts it takes localhost, as Storm does.
func importServers(v *strictyaml.Document, key string, hosts []string, portKey string, port int) []string {
	if port < 1 || port > 65535 {
		v.Faultf(portKey, "a port from 1 to 65535 is required")
		return nil
	}
	if len(hosts) == 0 {
		hosts = []string{"localhost"}
	}
	endpoint.CheckAddresses(v, key, hosts, strconv.Itoa(port))
	if v.Faulty(key) {
		return nil
	}
	return hosts
}

func (y stormYAML) importZooKeeper(v engine.Validator, z *engine.Ensemble, doc *strictyaml.Document) {
	stormRoot := path.Join("/", y.Root)
	z.Root = cmp.Or(z.Root, path.Join("/weir", stormRoot))
	if len(z.Servers) > 0 {
		return
	}
	z.Servers = importServers(doc, "storm.zookeeper.servers", y.ZooKeepers, "storm.zookeeper.port", y.ZooKeeperPort)
	z.TLS = z.TLS || y.ZooKeeperTLS
	if stormRoot != "/" && strings.HasPrefix(z.Root+"/", stormRoot+"/") {
		v.Faultf("cluster.zookeeper.root", "%s is within Storm's root, %s; give Weir one of its own", z.Root, stormRoot)
	}
}
