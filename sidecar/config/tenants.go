package config

import (
	"regexp"
	"slices"
	"strings"
)

// Tenant is a group of topologies with one owner, who gets a token for them.
type Tenant struct {
	Name string `yaml:"name"`
	// Match lists patterns, like that of a [Topology].
	Match []string `yaml:"match"`
	Quota Quota    `yaml:"quota"`
}

// Quota bounds the growth of a tenant's topologies together. A zero field is no bound.
type Quota struct {
	Executors int     `yaml:"executors"`
	Cores     float64 `yaml:"cores"`
}

// TenantOf returns the first tenant that matches a topology's name, or nil.
func (c *Config) TenantOf(name string) *Tenant {
	for i, t := range c.Tenants {
		if slices.ContainsFunc(t.Match, func(pattern string) bool { return matches(pattern, name) }) {
			return &c.Tenants[i]
		}
	}
	return nil
}

// A tenant's name becomes part of a file's.
var tenantName = regexp.MustCompile(`^[\w-]{1,64}$`)

func validateTenants(v validator, c *Config) {
	if len(c.Tenants) > maxEntries {
		v.Faultf("tenants", "%d are over the limit of %d", len(c.Tenants), maxEntries)
		return
	}
	for i, t := range c.Tenants {
		path := item("tenants", i)
		sameName := func(other Tenant) bool { return strings.EqualFold(other.Name, t.Name) }
		if !tenantName.MatchString(t.Name) {
			v.Faultf(path+".name", "a name of up to 64 letters, digits, _ and - is required")
		} else if slices.ContainsFunc(c.Tenants[:i], sameName) {
			v.Faultf(path+".name", "there is already a tenant named %s", t.Name)
		}
		if len(t.Match) == 0 {
			v.Faultf(path+".match", `at least one pattern is required, such as "acme-*"`)
		}
		for j, pattern := range t.Match {
			validatePattern(v, item(path+".match", j), pattern, c.Engine.Traits())
		}
		v.positive(path+".quota.executors", float64(t.Quota.Executors))
		v.positive(path+".quota.cores", t.Quota.Cores)
	}
}
