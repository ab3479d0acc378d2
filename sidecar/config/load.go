package config

import (
	"errors"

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
	doc, err := strictyaml.Read(path, &c, *DefaultStorm(), *DefaultHeron(""), DefaultTopology(""), History{Scale: 1})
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
	stormFaults := v.takeStormYAML(&c)
	v.config(&c)
	for i, t := range c.Topologies {
		entry := item("topologies", i)
		if t.History != nil {
			c.Topologies[i].Past = t.History.read(resolver{v, path}, entry+".history")
		}
		if check != nil {
			v.checkPolicies(entry, &c, t, check)
		}
	}
	if v.Mentions("cluster") && c.Cluster == nil {
		v.Faultf("cluster", `it is empty, which could leave several sidecars each acting alone; write "cluster: {}", or remove it`)
	}
	if c.MultiTenant() {
		c.DistrustSubmitters(v.Has)
	}
	for i, cluster := range c.Kafka.Clusters {
		if cluster.SASL != nil && cluster.SASL.Mechanism == "PLAIN" && cluster.TLS == nil {
			c.Warnings = append(c.Warnings, v.Notef(item("kafka.clusters", i)+".sasl", `PLAIN without tls sends the password in the clear; "tls: {}" turns TLS on`))
		}
	}
	if c.Engine.Heron != nil {
		c.Warnings = append(c.Warnings, v.heronWarnings(&c)...)
	}
	if c.Cluster != nil {
		c.Warnings = append(c.Warnings, v.clusterWarnings(c.Cluster)...)
	}
	if invalid, ok := errors.AsType[*Error](v.Err()); ok {
		return nil, &Error{Faults: append(invalid.Faults, stormFaults...)}
	}
	return &c, nil
}

// Peek reads only what is needed to reach a file's sidecar: Listen, TLS and StateDir.
// Cluster is empty if there is one, and else nil.
// Faults elsewhere are passed over, so that a slip in editing cannot block a pause.
func Peek(path string) (*Config, error) {
	c := Default()
	doc, err := strictyaml.Read(path, &c, *DefaultStorm(), *DefaultHeron(""), DefaultTopology(""), History{Scale: 1})
	if err != nil {
		return nil, err
	}
	v := validator{doc}
	v.resolvePaths(&c, path)
	v.report("listen", checkListen(c.Listen, true))
	if v.Faulty("listen") || v.Faulty("tls") || v.Faulty("state_dir") {
		return nil, v.Err()
	}
	peeked := &Config{Listen: c.Listen, TLS: c.TLS, StateDir: c.StateDir}
	if c.Cluster != nil {
		peeked.Cluster = &Cluster{}
	}
	return peeked, nil
}
