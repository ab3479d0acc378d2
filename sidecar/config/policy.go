package config

import (
	"encoding/hex"
	"maps"
	"slices"
	"time"
)

// Plugin says how one policy is run. A zero field takes its default.
type Plugin struct {
	// SHA256 lists the checksums that its file may have. None allows any.
	SHA256 []string `yaml:"sha256"`
	// User is the name or number of the user to run it as.
	User string `yaml:"user"`
	// MemoryMB is the resident size beyond which it is restarted. The default is 1024.
	MemoryMB int `yaml:"memory_mb"`
	// Timeout is the deadline of each call. The default is 5s.
	Timeout time.Duration `yaml:"timeout"`
}

func validatePlugins(v validator, plugins map[string]Plugin) {
	for _, name := range slices.Sorted(maps.Keys(plugins)) {
		path, p := "plugins."+name, plugins[name]
		for i, sum := range p.SHA256 {
			if raw, err := hex.DecodeString(sum); err != nil || len(raw) != 32 {
				v.Faultf(item(path+".sha256", i), "must be the 64 digits that sha256sum prints")
			}
		}
		v.positive(path+".memory_mb", float64(p.MemoryMB))
		v.positive(path+".timeout", p.Timeout.Seconds())
	}
}

// PolicyCheck judges an entry's policy and options, which only the policy can describe.
// [Load] calls it for each policy and shadow whose name it could read, whatever else is at fault.
// Only one under Also has knobs.
type PolicyCheck func(c *Config, use Delegate) []PolicyFault

// PolicyFault is something that a [PolicyCheck] found.
type PolicyFault struct {
	Option  string // empty for the policy's name itself
	Message string
}

func checkPolicies(v validator, path string, c *Config, t Topology, check PolicyCheck) {
	if v.Faulty("plugins") {
		return // nothing is run with a checksum or a user in doubt
	}
	for i, shadow := range t.Shadow {
		if key := item(path+".shadow", i); !v.Faulty(key) {
			for _, f := range check(c, Delegate{Policy: shadow}) {
				v.Faultf(key, "%s", f.Message)
			}
		}
	}
	checkPolicy(v, path, c, Delegate{Policy: t.Policy, Options: t.Options}, check)
	for i, d := range t.Also {
		checkPolicy(v, item(path+".also", i), c, d, check)
	}
}

func checkPolicy(v validator, path string, c *Config, use Delegate, check PolicyCheck) {
	if v.Faulty(path + ".policy") {
		return // the options would be judged by a policy that was not meant
	}
	for _, f := range check(c, use) {
		key := path + ".policy"
		if f.Option != "" {
			key = path + ".options." + f.Option
		}
		v.Faultf(key, "%s", f.Message)
	}
}

// OptionsOf returns the options that an entry gives a policy, as its own or under Also.
func (t *Topology) OptionsOf(policy string) map[string]any {
	if policy == t.Policy {
		return t.Options
	}
	for _, also := range t.Also {
		if also.Policy == policy {
			return also.Options
		}
	}
	return nil
}
