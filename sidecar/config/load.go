package config

import (
	"errors"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// Error is every reason why a configuration cannot be used, a missing or unreadable file
// included. Its field Faults is sorted by line, and its text has one line for each.
type Error = strictyaml.Error

// Fault is one fault or warning. It has the fields File, Line, Path and Message, and
// prints as "file:line: key.path: message".
type Fault = strictyaml.Fault

// Load reads and validates a file, fills in the defaults and makes its paths absolute.
// The file must give the engine of one of the drivers. Every error is an [*Error].
// If check is not nil, what it finds is reported with the other faults.
func Load(path string, drivers []engine.Driver, check PolicyCheck) (*Config, error) {
	c := Default()
	v, engines, err := readFile(path, drivers, &c)
	if err != nil {
		return nil, err
	}
	if c.Version > version {
		// Other faults would only be keys that this version does not know yet.
		return nil, &Error{Faults: []Fault{
			v.Notef(
				"version",
				"this file is of version %d, and this Weir reads version %d; upgrade Weir",
				c.Version,
				version,
			),
		}}
	}

	if c.Engine == (Engine{}) && !v.Faulty("engine") {
		v.Faultf("engine", "an engine is required, such as engine: {storm: {nimbus: [localhost:6627]}}")
	}
	resolver{v, path}.resolveAll(&c, engines)
	var importedFaults []Fault
	for _, e := range engines {
		importedFaults = append(importedFaults, importEngineFile(v, &c, e)...)
	}
	engineWarnings := validateConfig(v, &c, engines)
	for i, t := range c.Topologies {
		entry := item("topologies", i)
		if t.History != nil && !t.History.HasQuery() {
			c.Topologies[i].Past = t.History.read(resolver{v, path}, entry+".history")
		}
		if check != nil {
			checkPolicies(v, entry, &c, t, check)
		}
	}
	if v.Mentions("cluster") && c.Cluster == nil {
		v.Faultf(
			"cluster",
			`it is empty, which could leave several sidecars each acting alone; write "cluster: {}", or remove it`,
		)
	}
	if c.MultiTenant() {
		c.RestrictDefaults(v.Has)
	}
	for i, cluster := range c.Kafka.Clusters {
		if cluster.SASL != nil && cluster.SASL.Mechanism == "PLAIN" && cluster.TLS == nil {
			c.Warnings = append(
				c.Warnings,
				v.Notef(
					item("kafka.clusters", i)+".sasl",
					`PLAIN without tls sends the password in the clear; "tls: {}" turns TLS on`,
				),
			)
		}
	}
	c.Warnings = append(c.Warnings, engineWarnings...)
	c.Warnings = append(c.Warnings, queryWarnings(v, &c)...)
	if c.Cluster != nil {
		c.Warnings = append(c.Warnings, clusterWarnings(v, c.Cluster)...)
	}
	if invalid, ok := errors.AsType[*Error](v.Err()); ok {
		return nil, &Error{Faults: append(invalid.Faults, importedFaults...)}
	}
	return &c, nil
}

// Peek reads only what is needed to reach a file's sidecar: Listen, TLS and StateDir.
// Cluster is empty if there is one, and else nil.
// Faults elsewhere are passed over, so that a typo cannot block a pause.
func Peek(path string, drivers []engine.Driver) (*Config, error) {
	c := Default()
	v, engines, err := readFile(path, drivers, &c)
	if err != nil {
		return nil, err
	}
	resolver{v, path}.resolveAll(&c, engines)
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
