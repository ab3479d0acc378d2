package heron

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/credentials"
	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const configKey = "engine.heron"

var schedulerHostPattern = regexp.MustCompile(`^([\w.*?-]{1,253}|[\da-fA-F*?]*:[\da-fA-F*?]*:[\da-fA-F.*?:]*)$`)

// Config is what a configuration has under engine.heron.
type Config struct {
	// Tracker and API are URLs. Without API nothing can be applied.
	Tracker string        `yaml:"tracker"`
	API     string        `yaml:"api"`
	TLS     *endpoint.TLS `yaml:"tls"`
	// Cluster may be empty if the Tracker knows only one.
	Cluster string `yaml:"cluster"`
	// Kubernetes says whether that is the scheduler. Nil is for unknown.
	Kubernetes *bool `yaml:"kubernetes"`
	// Timeout bounds each request to the Tracker, and UpdateTimeout the wait for a change.
	Timeout       time.Duration `yaml:"timeout"`
	UpdateTimeout time.Duration `yaml:"update_timeout"`
	// CallsPerSecond bounds the requests to the Tracker. Zero means 50.
	CallsPerSecond float64 `yaml:"calls_per_second"`
	// ProbeSocket is where probes report. Empty means that there are none.
	ProbeSocket string `yaml:"probe_socket"`
	// WorkerUsers may run any topology's instances, besides root and the sidecar's own user.
	WorkerUsers []string `yaml:"worker_users"`
	// SchedulerHosts are those whose schedulers may be sent a placement, with * for any text.
	// A topology's submitter chooses that address.
	SchedulerHosts []string `yaml:"scheduler_hosts"`
}

// ResolvePaths implements [engine.PathResolver].
func (c *Config) ResolvePaths(resolve func(key string, path *string)) {
	resolve(configKey+".probe_socket", &c.ProbeSocket)
	endpoint.ResolvePaths(resolve, configKey, c.TLS, nil)
}

// Validate also normalizes the URLs.
func (c *Config) Validate(v engine.Validator) {
	checkURL := func(key string, address *string) {
		if checked, err := endpoint.ServiceURL(*address); err != nil {
			endpoint.Report(v, configKey+"."+key, err)
		} else {
			*address = checked
		}
	}
	if c.Tracker != "" {
		checkURL("tracker", &c.Tracker)
	} else if !v.Faulty(configKey + ".tracker") {
		v.Faultf(configKey+".tracker", "the Tracker's URL is required, such as tracker: http://localhost:8888")
	}
	applies := slices.ContainsFunc(v.Entries(), func(e engine.Entry) bool { return e.Applies })
	if c.API != "" {
		checkURL("api", &c.API)
	} else if applies && !v.Faulty(configKey+".api") {
		v.Faultf(configKey+".api", "mode apply takes the API server's URL, such as api: http://localhost:9000")
	}
	if c.TLS != nil && !strings.HasPrefix(c.Tracker, "https") && !strings.HasPrefix(c.API, "https") {
		v.Faultf(configKey+".tls", "it has no effect, as neither URL begins with https")
	}
	endpoint.CheckCredentials(v, configKey, c.TLS, nil)
	endpoint.CheckWildcards(
		v,
		configKey+".scheduler_hosts",
		c.SchedulerHosts,
		schedulerHostPattern,
		"a host without a port",
	)
	endpoint.CheckAtLeast(v, configKey+".update_timeout", c.UpdateTimeout, time.Second)
	endpoint.CheckConnection(v, configKey, c.Timeout, c.CallsPerSecond, c.ProbeSocket)
	warnAboutEntries(v)
}

// warnAboutEntries warns of a key that Heron needs, and of one that it ignores.
func warnAboutEntries(v engine.Validator) {
	for _, e := range v.Entries() {
		if e.Applies && e.MaxWorkers == 0 {
			v.Warnf(e.Key+".mode",
				"no container is added until limits.workers.max says how many the cluster holds for each topology")
		}
		if e.Drain != nil {
			v.Warnf(e.Key+".drain", "Heron drains for the topology's own topology.update.deactivate.wait.secs instead")
		}
	}
}

// RestrictDefaults implements [engine.Restrictor].
func (c *Config) RestrictDefaults(isSet func(key string) bool) {
	if !isSet(configKey + ".worker_users") {
		c.WorkerUsers = nil
	}
	if !isSet(configKey + ".scheduler_hosts") {
		c.SchedulerHosts = []string{}
	}
}

// Traits implements [engine.Config].
func (c *Config) Traits() engine.Traits {
	return engine.Traits{
		Authenticates:    c.TLS.HasCert(),
		ZooKeeperRoot:    strings.TrimSuffix("/weir/heron-"+url.PathEscape(c.Cluster), "-"),
		GrowthNeedsOptIn: true,
		AdviceNote: "These figures are of Heron's last whole minute. " +
			`"weir doctor" says which metrics would make them finer.`,
	}
}

// Capabilities implements [engine.Config].
func (c *Config) Capabilities() engine.Capabilities { return Capabilities(c.options()) }

// Open returns an [*Engine].
func (c *Config) Open(env engine.Environment) (engine.Engine, error) {
	options := c.options()
	options.Log = env.Log
	return New(options), nil
}

func (c *Config) options() Options {
	return Options{
		Tracker:        c.Tracker,
		API:            c.API,
		TLS:            (*credentials.TLS)(c.TLS),
		Cluster:        c.Cluster,
		Kubernetes:     c.Kubernetes,
		Timeout:        c.Timeout,
		UpdateTimeout:  c.UpdateTimeout,
		CallsPerSecond: c.CallsPerSecond,
		ProbeSocket:    c.ProbeSocket,
		WorkerUsers:    c.WorkerUsers,
		SchedulerHosts: c.SchedulerHosts,
	}
}
