package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// maxSocketPath is what fits a Unix socket's address on every system.
const maxSocketPath = 103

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
	v.engine(c.Engine)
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
	v.topologies(c)
}

func (v validator) engine(e Engine) {
	var given []string
	if e.Storm != nil {
		given = append(given, "storm")
		v.storm(e.Storm)
	}
	if e.Heron != nil {
		given = append(given, "heron")
		v.Faultf("engine.heron", "this version of Weir does not support Heron yet; use engine.storm")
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

func (v validator) storm(s *Storm) {
	const path = "engine.storm"
	switch {
	case s.Config != "" && len(s.Nimbus) > 0:
		v.Faultf(path+".config", "nimbus and config are both given; keep nimbus, since this version of Weir cannot read storm.yaml yet")
	case s.Config != "":
		v.Faultf(path+".config", "this version of Weir cannot read storm.yaml yet; list its nimbus.seeds under nimbus")
	case len(s.Nimbus) == 0:
		v.Faultf(path+".nimbus", "at least one Nimbus is required, such as nimbus: [localhost:6627]")
	}
	for i, seed := range s.Nimbus {
		if address, err := NimbusAddress(seed); err != nil {
			v.report(item(path+".nimbus", i), err)
		} else {
			s.Nimbus[i] = address
		}
	}
	if s.Timeout <= 0 {
		v.Faultf(path+".timeout", "must be above 0s")
	}
	if len(s.ProbeSocket) > maxSocketPath {
		v.Faultf(path+".probe_socket", "%s has %d bytes, and a socket's path may have %d", s.ProbeSocket, len(s.ProbeSocket), maxSocketPath)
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
