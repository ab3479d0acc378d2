package config

// PolicyCheck judges an entry's policy and options, which only the policy can describe.
// [Load] calls it for each entry whose policy it could read, whatever else is at fault.
type PolicyCheck func(pluginDir, policy string, options map[string]any) []PolicyFault

// PolicyFault is something that a [PolicyCheck] found.
type PolicyFault struct {
	Option  string // empty for the policy's name itself
	Message string
}

func (v validator) checkPolicy(path, pluginDir string, t Topology, check PolicyCheck) {
	if v.Faulty(path + ".policy") {
		return // the options would be judged by a policy that was not meant
	}
	for _, f := range check(pluginDir, t.Policy, t.Options) {
		key := path + ".policy"
		if f.Option != "" {
			key = path + ".options." + f.Option
		}
		v.Faultf(key, "%s", f.Message)
	}
}
