package config

import (
	"regexp"
	"slices"
)

// MultiTenant reports whether others than the operator submit topologies. That is so if there
// are tenants, or if Weir has to prove to the engine who it is.
func (c *Config) MultiTenant() bool {
	hasCert := func(t *ClientTLS) bool { return t != nil && t.Cert != "" }
	storm, heron := c.Engine.Storm, c.Engine.Heron
	return len(c.Tenants) > 0 ||
		storm != nil && (storm.SASL != nil || hasCert(storm.TLS)) ||
		heron != nil && hasCert(heron.TLS)
}

// DistrustSubmitters gives the keys that trust submitters their defaults for a multi-tenant
// cluster, except those that the operator has set. [Load] calls it.
func (c *Config) DistrustSubmitters(isSet func(key string) bool) {
	if s := c.Engine.Storm; s != nil {
		if !isSet("kafka.discover") {
			c.Kafka.Discover = false
		}
		if !isSet("engine.storm.worker_users") {
			s.WorkerUsers = nil
		}
	}
	if h := c.Engine.Heron; h != nil {
		if !isSet("engine.heron.worker_users") {
			h.WorkerUsers = nil
		}
		if !isSet("engine.heron.scheduler_hosts") {
			h.SchedulerHosts = []string{}
		}
	}
}

// AllowsTopic reports whether the entry's allow_topics cover a Kafka topic.
func (t Topology) AllowsTopic(topic string) bool {
	return slices.ContainsFunc(t.AllowTopics, func(pattern string) bool { return matches(pattern, topic) })
}

var (
	topicPattern = regexp.MustCompile(`^[\w.*?-]{1,249}$`)
	hostPattern  = regexp.MustCompile(`^([\w.*?-]{1,253}|[\da-fA-F*?]*:[\da-fA-F*?]*:[\da-fA-F.*?:]*)$`)
)

func (v validator) wildcards(path string, patterns []string, form *regexp.Regexp, what string) {
	for i, pattern := range patterns {
		if !form.MatchString(pattern) {
			v.Faultf(item(path, i), "%.80q is not %s, with * for any text; write several as a list", pattern, what)
		}
	}
}
