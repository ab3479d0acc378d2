package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

// Validate checks a configuration that was built in code, and adds the default port to
// addresses. It returns an [*Error] with all the faults. Unlike a file, such a
// configuration may leave Engine empty, for a program that brings its own.
func (c *Config) Validate() error {
	v := validator{new(strictyaml.Document)}
	var engines []Engine
	if c.Engine.Config != nil {
		engines = []Engine{c.Engine}
	}
	validateConfig(v, c, engines)
	return v.Err()
}

// validator collects the faults. The rules are the same with and without a file.
type validator struct{ *strictyaml.Document }

func validateConfig(v validator, c *Config, engines []Engine) (engineWarnings []Fault) {
	if c.Version != version {
		v.Faultf("version", "this Weir reads version %d, not %d", version, c.Version)
	}
	engineWarnings = validateEngines(v, c, engines)
	validateCluster(v, c)
	v.atLeast("interval", c.Interval, time.Second)
	v.atLeast("warm_up", c.WarmUp, 0)
	if c.RestartsAtOnce < 0 || c.RestartsAtOnce == 0 && v.Has("restarts_at_once") {
		v.Faultf("restarts_at_once", "must be at least 1, not %d", c.RestartsAtOnce)
	}
	if c.StateDir == "" {
		v.Faultf("state_dir", "must not be empty")
	}
	v.report("listen", checkListen(c.Listen, c.TLS != nil))
	validateServices(v, c)
	validateKafka(v, c.Kafka)
	validatePlugins(v, c.Plugins)
	validateTenants(v, c)
	validateClasses(v, c)
	validateTopologies(v, c)
	validateQueries(v, c)
	return engineWarnings
}

func (v validator) atLeast(path string, d, minimum time.Duration) {
	endpoint.CheckAtLeast(v, path, d, minimum)
}

func (v validator) report(path string, err error) { endpoint.Report(v, path, err) }

// positive is for a key whose zero means that it was left out.
func (v validator) positive(path string, value float64) {
	if above := value > 0; !above && (value != 0 || v.Has(path)) {
		v.Faultf(path, "must be above 0, or left out")
	}
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func checkListen(address string, secured bool) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:7070", address)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("the port must be a number from 0 to 65535")
	}
	if !secured && !loopback.Has(address) {
		return fmt.Errorf("%q is not on loopback, and has no TLS; add tls, or write 127.0.0.1:%s", address, port)
	}
	return nil
}
