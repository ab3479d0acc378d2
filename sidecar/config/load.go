package config

import (
	"path/filepath"
	"strings"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// Error is every reason why a configuration cannot be used, a missing or unreadable file
// included. Its field Faults is sorted by line, and its text has one line for each.
type Error = strictyaml.Error

// Fault is one fault or warning. It has the fields File, Line, Path and Message, and
// prints as "file:line: key.path: message".
type Fault = strictyaml.Fault

// Load reads and validates a file, fills in the defaults and makes its paths absolute.
// Every error is an [*Error]. If check is not nil, what it finds is reported with the
// other faults.
func Load(path string, check PolicyCheck) (*Config, error) {
	c := Default()
	doc, err := strictyaml.Read(path, &c, *DefaultStorm(), DefaultTopology(""))
	if err != nil {
		return nil, err
	}
	if c.Version > version {
		// Other faults would only be this version's ignorance of the newer one.
		return nil, &Error{Faults: []Fault{
			doc.Notef("version", "this file is of version %d, and this Weir reads version %d; upgrade Weir", c.Version, version),
		}}
	}

	v := validator{doc}
	if c.Engine == (Engine{}) && !v.Faulty("engine") {
		v.Faultf("engine", "an engine is required, such as engine: {storm: {nimbus: [localhost:6627]}}")
	}
	v.resolvePaths(&c, path)
	v.config(&c)
	for i, t := range c.Topologies {
		entry := item("topologies", i)
		if check != nil {
			v.checkPolicies(entry, &c, t, check)
		}
		if len(t.Also) > 0 {
			c.Warnings = append(c.Warnings, v.Notef(entry+".also", "ignored: this version of Weir runs only %s here", t.Policy))
		}
	}
	if len(c.Tenants) > 0 && c.Engine.Storm != nil && !v.Has("kafka.discover") {
		c.Warnings = append(c.Warnings, v.Notef("tenants", "their topologies can name brokers for Weir to connect to; set kafka.discover to false, or to true to accept that"))
	}
	for i, cluster := range c.Kafka.Clusters {
		if cluster.SASL != nil && cluster.SASL.Mechanism == "PLAIN" && cluster.TLS == nil {
			c.Warnings = append(c.Warnings, v.Notef(item("kafka.clusters", i)+".sasl", `PLAIN without tls sends the password in the clear; "tls: {}" turns TLS on`))
		}
	}
	if err := v.Err(); err != nil {
		return nil, err
	}
	return &c, nil
}

// Peek reads only what is needed to reach a file's sidecar: Listen, TLS and StateDir.
// Faults elsewhere are passed over, so that a slip in editing cannot block a pause.
func Peek(path string) (*Config, error) {
	c := Default()
	doc, err := strictyaml.Read(path, &c, *DefaultStorm(), DefaultTopology(""))
	if err != nil {
		return nil, err
	}
	v := validator{doc}
	v.resolvePaths(&c, path)
	v.report("listen", checkListen(c.Listen, true))
	if v.Faulty("listen") || v.Faulty("tls") || v.Faulty("state_dir") {
		return nil, v.Err()
	}
	return &Config{Listen: c.Listen, TLS: c.TLS, StateDir: c.StateDir}, nil
}

// resolvePaths starts relative paths at the file, so that the working directory never matters.
func (v validator) resolvePaths(c *Config, file string) {
	resolve := func(key string, path *string) {
		switch {
		case *path == "":
			return
		case strings.HasPrefix(*path, "~"), strings.HasPrefix(*path, "$"), strings.Contains(*path, "${"):
			v.Faultf(key, "~ and variables are not expanded; write %q out in full, or relative to this file", *path)
			return
		case !filepath.IsAbs(*path):
			*path = filepath.Join(filepath.Dir(file), *path)
		}
		var err error
		*path, err = filepath.Abs(*path)
		v.report(key, err)
	}
	resolve("state_dir", &c.StateDir)
	resolve("plugin_dir", &c.PluginDir)
	if c.TLS != nil {
		resolve("tls.cert", &c.TLS.Cert)
		resolve("tls.key", &c.TLS.Key)
	}
	for i, cluster := range c.Kafka.Clusters {
		key := item("kafka.clusters", i)
		if tls := cluster.TLS; tls != nil {
			resolve(key+".tls.ca", &tls.CA)
			resolve(key+".tls.cert", &tls.Cert)
			resolve(key+".tls.key", &tls.Key)
		}
		if sasl := cluster.SASL; sasl != nil {
			resolve(key+".sasl.password_file", &sasl.PasswordFile)
			resolve(key+".sasl.keytab", &sasl.Keytab)
		}
	}
	if simulator := c.Engine.Simulator; simulator != nil {
		resolve("engine.simulator.scenario", &simulator.Scenario)
	}
	if c.Engine.Storm != nil {
		resolve("engine.storm.probe_socket", &c.Engine.Storm.ProbeSocket)
	}
}
