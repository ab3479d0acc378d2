package config

import (
	"net"
	"regexp"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
)

// TLS holds the paths of the API's certificate and its key, as PEM. They are read at
// each handshake, so a renewed pair needs no restart.
type TLS struct {
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// Recording bounds the snapshots that are kept for replay.
type Recording struct {
	// MaxMB is zero to record nothing.
	MaxMB int `yaml:"max_mb"`
}

// Graphite says where to push the metrics, in Carbon's plaintext protocol.
type Graphite struct {
	Address string `yaml:"address"`
	// Prefix goes before each name, which starts with "weir".
	Prefix string `yaml:"prefix"`
	// Interval defaults to that between decisions.
	Interval time.Duration `yaml:"interval"`
}

var graphitePrefix = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

func validateServices(v validator, c *Config) {
	if t := c.TLS; t != nil && (t.Cert == "" || t.Key == "") {
		v.Faultf("tls", "cert and key are both required")
	}
	if size := c.Recording.MaxMB; size < 0 || size > 1<<20 {
		v.Faultf("recording.max_mb", "must be from 0, for no recording, to %d", 1<<20)
	}
	g := c.Graphite
	if g == nil {
		return
	}
	if host, port, err := net.SplitHostPort(g.Address); err != nil || !endpoint.ValidHost(host) || port == "" {
		v.Faultf("graphite.address", "%q is not HOST:PORT, such as localhost:2003", g.Address)
	}
	if g.Prefix != "" && !graphitePrefix.MatchString(g.Prefix) {
		v.Faultf("graphite.prefix", "must be words of letters, digits, _ and -, joined by dots")
	}
	if g.Interval != 0 || v.Has("graphite.interval") {
		v.atLeast("graphite.interval", g.Interval, time.Second)
	}
}
