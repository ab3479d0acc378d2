package config

import (
	"cmp"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/internal/strictyaml"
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

// takeStormYAML fills in what a configuration leaves out, and returns the faults of that file itself.
func (v validator) takeStormYAML(c *Config) []Fault {
	const key = "engine.storm.config"
	s := c.Engine.Storm
	if s == nil || s.Config == "" || v.Faulty(key) {
		return nil
	}
	y := stormYAML{Port: 6627, ZooKeeperPort: 2181, Root: defaultStormRoot}
	doc, err := strictyaml.ReadForeign(s.Config, &y)
	if theirs := (validator{doc}); err == nil {
		s.ProbeSocket = cmp.Or(s.ProbeSocket, y.ProbeSocket)
		v.takeTransport(s, y)
		if len(s.Nimbus) == 0 {
			s.Nimbus = theirs.seeds(y, s.TLS != nil)
		}
		if c.Cluster != nil {
			v.takeZooKeeper(&c.Cluster.ZooKeeper, y, theirs)
		}
		err = doc.Err()
	}
	invalid, ok := errors.AsType[*Error](err)
	if !ok {
		return nil
	}
	v.Faultf(key, "this storm.yaml cannot be used")
	return invalid.Faults
}

func (v validator) takeTransport(s *Storm, y stormYAML) {
	if (y.UseTLS && s.SASL == nil || y.OnlyTLS) && s.TLS == nil {
		s.TLS = &ClientTLS{}
	}
	transport := cmp.Or(y.NimbusTransport, y.Transport)
	class := transport[strings.LastIndex(transport, ".")+1:]
	needs := map[string]string{"DigestSaslTransportPlugin": digestMD5, "KerberosSaslTransportPlugin": kerberos}[class]
	switch {
	case s.TLS != nil:
	case class == "PlainSaslTransportPlugin":
		v.Faultf("engine.storm.config", "its transport is %s, which checks no password and which Weir does not speak", class)
	case needs != "" && (s.SASL == nil || s.SASL.mechanism() != needs):
		example := map[string]string{digestMD5: "{username: weir, password_file: FILE}", kerberos: "{principal: weir/_HOST@REALM, keytab: FILE}"}[needs]
		v.Faultf("engine.storm.sasl", "the transport in storm.yaml is %s, so Weir needs an identity of its own, such as sasl: %s", class, example)
	}
}

func (v validator) seeds(y stormYAML, secured bool) []string {
	key, hosts := "nimbus.seeds", y.Seeds
	if len(hosts) == 0 && y.Host != "" {
		key, hosts = "nimbus.host", []string{y.Host}
	}
	if secured {
		return v.servers(key, hosts, "nimbus.thrift.tls.port", y.TLSPort)
	}
	return v.servers(key, hosts, "nimbus.thrift.port", y.Port)
}

// servers has Storm's default of localhost.
func (v validator) servers(key string, hosts []string, portKey string, port int) []string {
	if port < 1 || port > 65535 {
		v.Faultf(portKey, "a port from 1 to 65535 is required")
		return nil
	}
	if len(hosts) == 0 {
		hosts = []string{"localhost"}
	}
	if v.addresses(key, hosts, strconv.Itoa(port)); v.Faulty(key) {
		return nil
	}
	return hosts
}

func (v validator) takeZooKeeper(z *ZooKeeper, y stormYAML, theirs validator) {
	stormRoot := path.Join("/", y.Root)
	z.Root = cmp.Or(z.Root, path.Join("/weir", stormRoot))
	if len(z.Servers) > 0 {
		return
	}
	z.Servers = theirs.servers("storm.zookeeper.servers", y.ZooKeepers, "storm.zookeeper.port", y.ZooKeeperPort)
	if y.ZooKeeperTLS && z.TLS == nil {
		z.TLS = &ClientTLS{}
	}
	if stormRoot != "/" && within(z.Root, stormRoot) {
		v.Faultf("cluster.zookeeper.root", "%s is within Storm's root, %s; give Weir one of its own", z.Root, stormRoot)
	}
}
