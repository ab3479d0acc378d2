package config

import (
	"path/filepath"
	"strings"
)

// resolver starts relative paths at a file, so that the working directory never matters.
type resolver struct {
	validator
	file string
}

func (v validator) resolvePaths(c *Config, file string) {
	r := resolver{v, file}
	r.resolve("state_dir", &c.StateDir)
	r.resolve("plugin_dir", &c.PluginDir)
	if c.TLS != nil {
		r.resolve("tls.cert", &c.TLS.Cert)
		r.resolve("tls.key", &c.TLS.Key)
	}
	for i, cluster := range c.Kafka.Clusters {
		key := item("kafka.clusters", i)
		if t := cluster.TLS; t != nil {
			r.tls(key, &t.CA, &t.Cert, &t.Key)
		}
		if sasl := cluster.SASL; sasl != nil {
			r.resolve(key+".sasl.password_file", &sasl.PasswordFile)
			r.resolve(key+".sasl.keytab", &sasl.Keytab)
		}
	}
	if simulator := c.Engine.Simulator; simulator != nil {
		r.resolve("engine.simulator.scenario", &simulator.Scenario)
	}
	if s := c.Engine.Storm; s != nil {
		r.resolve("engine.storm.probe_socket", &s.ProbeSocket)
		r.resolve("engine.storm.config", &s.Config)
		r.client("engine.storm", s.TLS, s.SASL)
	}
	if h := c.Engine.Heron; h != nil {
		r.resolve("engine.heron.probe_socket", &h.ProbeSocket)
		r.client("engine.heron", h.TLS, nil)
	}
	if c.Cluster != nil {
		r.ofCluster(c.Cluster)
	}
}

func (r resolver) ofCluster(c *Cluster) {
	if t := c.TLS; t != nil {
		r.tls("cluster", &t.CA, &t.Cert, &t.Key)
	}
	r.client("cluster.zookeeper", c.ZooKeeper.TLS, c.ZooKeeper.SASL)
	if d := c.ZooKeeper.Digest; d != nil {
		r.resolve("cluster.zookeeper.digest.password_file", &d.PasswordFile)
	}
}

func (r resolver) client(key string, t *ClientTLS, s *SASL) {
	if t != nil {
		r.tls(key, &t.CA, &t.Cert, &t.Key)
	}
	if s != nil {
		r.resolve(key+".sasl.password_file", &s.PasswordFile)
		r.resolve(key+".sasl.keytab", &s.Keytab)
		r.resolve(key+".sasl.krb5_conf", &s.Krb5Conf)
	}
}

func (r resolver) tls(parent string, ca, cert, key *string) {
	r.resolve(parent+".tls.ca", ca)
	r.resolve(parent+".tls.cert", cert)
	r.resolve(parent+".tls.key", key)
}

func (r resolver) resolve(key string, path *string) {
	switch {
	case *path == "":
		return
	case strings.HasPrefix(*path, "~"), strings.HasPrefix(*path, "$"), strings.Contains(*path, "${"):
		r.Faultf(key, "~ and variables are not expanded; write %q out in full, or relative to this file", *path)
		return
	case !filepath.IsAbs(*path):
		*path = filepath.Join(filepath.Dir(r.file), *path)
	}
	var err error
	*path, err = filepath.Abs(*path)
	r.report(key, err)
}
