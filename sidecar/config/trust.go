package config

import (
	"regexp"
	"slices"

	"github.com/weir-sidecar/weir/plugins/engine"
)

// MultiTenant reports whether others than the operator submit topologies. That is so if there
// are tenants, or if Weir has to prove to the engine who it is.
func (c *Config) MultiTenant() bool {
	return len(c.Tenants) > 0 || c.Engine.Traits().Authenticates
}

// RestrictDefaults gives the keys that trust submitters their defaults for a multi-tenant
// cluster, except those that the operator has set. [Load] calls it.
func (c *Config) RestrictDefaults(isSet func(key string) bool) {
	if c.Engine.Traits().SpoutsNameBrokers && !isSet("kafka.discover") {
		c.Kafka.Discover = false
	}
	if restrictor, ok := c.Engine.Config.(engine.Restrictor); ok {
		restrictor.RestrictDefaults(isSet)
	}
}

// AllowsTopic reports whether the entry's allow_topics cover a Kafka topic.
func (t Topology) AllowsTopic(topic string) bool {
	return slices.ContainsFunc(t.AllowTopics, func(pattern string) bool { return matches(pattern, topic) })
}

var topicPattern = regexp.MustCompile(`^[\w.*?-]{1,249}$`)
