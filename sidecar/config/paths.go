package config

import (
	"path/filepath"
	"strings"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// resolver starts relative paths at a file, so that the working directory never matters.
type resolver struct {
	validator
	file string
}

func (r resolver) resolveAll(c *Config, engines []Engine) {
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
	if p := c.Prometheus; p != nil {
		endpoint.ResolvePaths(r.resolve, "prometheus", p.TLS, nil)
		r.resolve("prometheus.password_file", &p.PasswordFile)
		r.resolve("prometheus.token_file", &p.TokenFile)
	}
	for _, e := range engines {
		if paths, ok := e.Config.(engine.PathResolver); ok {
			paths.ResolvePaths(r.resolve)
		}
	}
	if c.Cluster != nil {
		r.resolveCluster(c.Cluster)
	}
}

func (r resolver) resolveCluster(c *Cluster) {
	if t := c.TLS; t != nil {
		r.tls("cluster", &t.CA, &t.Cert, &t.Key)
	}
	endpoint.ResolvePaths(r.resolve, "cluster.zookeeper", c.ZooKeeper.TLS, c.ZooKeeper.SASL)
	if d := c.ZooKeeper.Digest; d != nil {
		r.resolve("cluster.zookeeper.digest.password_file", &d.PasswordFile)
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
