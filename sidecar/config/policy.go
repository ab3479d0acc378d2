package config

import (
	"maps"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

// PolicyCheck judges an entry's policy and options, which only the policy can describe.
// [Load] calls it for each entry whose policy it could read, whatever else is at fault.
// If it refuses text that spells a number or a boolean, such as "0.8" in quotes, it is
// asked again with that value, which the entry then keeps.
type PolicyCheck func(policy string, options map[string]any) []PolicyFault

// PolicyFault is something that a [PolicyCheck] found.
type PolicyFault struct {
	Option  string // empty for the policy's name itself
	Message string
}

func (v validator) checkPolicy(path string, t Topology, check PolicyCheck) {
	if v.Faulty(path + ".policy") {
		return // the options would be judged by a policy that was not meant
	}
	faults := check(t.Policy, t.Options)
	if retyped := retype(t.Options, faults); len(retyped) > 0 {
		maps.Copy(t.Options, retyped)
		faults = check(t.Policy, t.Options)
	}
	for _, f := range faults {
		key := path + ".policy"
		if f.Option != "" {
			key = path + ".options." + f.Option
		}
		v.Faultf(key, "%s", f.Message)
	}
}

// retype reads refused text as a key of a known type would have been read.
func retype(options map[string]any, faults []PolicyFault) map[string]any {
	retyped := map[string]any{}
	for _, f := range faults {
		text, _ := options[f.Option].(string)
		if n, err := strictyaml.ParseNumber(text); err == nil {
			retyped[f.Option] = n
		} else if b, err := strictyaml.ParseBool(text); err == nil {
			retyped[f.Option] = b
		}
	}
	return retyped
}
