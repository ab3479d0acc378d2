package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// Validate checks a configuration that was built in code, and adds the default port to
// Nimbus addresses. It returns an [*Error] with all the faults. Unlike a file, such a
// configuration may leave Engine empty, for a program that brings its own.
func (c *Config) Validate() error {
	v := validator{new(strictyaml.Document)}
	v.config(c)
	return v.Err()
}

// validator holds the rules, which are the same with and without a file.
type validator struct{ *strictyaml.Document }

func (v validator) config(c *Config) {
	if c.Version != version {
		v.Faultf("version", "this Weir reads version %d, not %d", version, c.Version)
	}
	v.engine(c.Engine, c.Topologies)
	v.cluster(c)
	v.atLeast("interval", c.Interval, time.Second)
	v.atLeast("warm_up", c.WarmUp, 0)
	if c.RestartsAtOnce < 0 || c.RestartsAtOnce == 0 && v.Has("restarts_at_once") {
		v.Faultf("restarts_at_once", "must be at least 1, not %d", c.RestartsAtOnce)
	}
	if c.StateDir == "" {
		v.Faultf("state_dir", "must not be empty")
	}
	v.report("listen", checkListen(c.Listen, c.TLS != nil))
	v.services(c)
	v.kafka(c.Kafka)
	v.plugins(c.Plugins)
	v.tenants(c)
	v.classes(c)
	v.topologies(c)
}

func (v validator) engine(e Engine, topologies []Topology) {
	var given []string
	if e.Storm != nil {
		given = append(given, "storm")
		v.storm(e.Storm)
	}
	if e.Heron != nil {
		given = append(given, "heron")
		v.heron(e.Heron, topologies)
	}
	if e.Simulator != nil {
		given = append(given, "simulator")
		if e.Simulator.Scenario == "" {
			v.Faultf("engine.simulator.scenario", "a scenario file is required")
		}
	}
	if len(given) > 1 {
		v.Faultf("engine", "a sidecar has one engine, but %s are given", strings.Join(given, " and "))
	}
}

func (v validator) atLeast(path string, d, least time.Duration) {
	if d < least {
		v.Faultf(path, "must be at least %s, not %s", least, d)
	}
}

func (v validator) report(path string, err error) {
	if err != nil {
		v.Faultf(path, "%v", err)
	}
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
