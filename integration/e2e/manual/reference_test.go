package manual_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

type schema struct {
	Properties map[string]*schema
	Items      *schema
	AnyOf      []*schema
	// AdditionalProperties is a schema, or false.
	AdditionalProperties json.RawMessage
}

// keys lists its keys as paths, without the lists and the free names on the way.
func (s *schema) keys(prefix string) (paths []string) {
	if s == nil {
		return nil
	}
	for key, value := range s.Properties {
		paths = append(append(paths, prefix+key), value.keys(prefix+key+".")...)
	}
	var named *schema
	_ = json.Unmarshal(s.AdditionalProperties, &named)
	for _, inner := range append(s.AnyOf, s.Items, named) {
		paths = append(paths, inner.keys(prefix)...)
	}
	return paths
}

// homes has the page that documents the keys at or under a path. The longest path counts.
var homes = map[string]string{
	"config":                           "configuration",
	"config.cluster.":                  "cluster",
	"config.cluster.zookeeper.sasl.":   "security",
	"config.cluster.zookeeper.digest.": "security",
	"config.cluster.zookeeper.tls.":    "security",
	"config.engine.storm.sasl.":        "security",
	"config.engine.storm.tls.":         "security",
	"config.engine.heron.":             "heron",
	"config.kafka.":                    "kafka",
	"config.prometheus.":               "history",
	"config.topologies.history.":       "history",
	"config.topologies.realtime.":      "realtime",
	"scenario":                         "simulator",
	"scenario.classes.":                "configuration",
	"scenario.topologies.goal.":        "configuration",
	"scenario.topologies.limits.":      "configuration",
	"streams":                          "rt-analysis",
}

func TestEveryKeyIsDocumented(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, format := range []string{"config", "scenario", "streams"} {
		var s schema
		check(t, json.Unmarshal([]byte(d.run("weir schema "+format)), &s))
		paths := s.keys(format + ".")
		if len(paths) < 10 {
			t.Errorf("the schema of %s has only %q", format, paths)
		}
		for _, path := range paths {
			under := path
			for homes[under] == "" {
				under = under[:len(under)-1]
			}
			if p := readPage(t, "docs/"+homes[under]+".md"); !p.mentions(path[strings.LastIndex(path, ".")+1:]) {
				t.Errorf("%s lacks the key %s", p.name, path)
			}
		}
	}
}

func TestEveryCommandIsDocumented(t *testing.T) {
	t.Parallel()
	p := readPage(t, "docs/operating.md")
	_, help, _ := find(t, nil)
	for _, command := range members(help) {
		if command != "help" && !p.mentions("weir "+command) {
			t.Errorf("%s lacks weir %s", p.name, command)
		}
	}
}

func TestEveryPolicyAndOptionIsDocumented(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.startSidecar(nil)
	var list struct {
		Policies []struct {
			Name    string
			Options []struct{ Name string }
		}
	}
	check(t, json.Unmarshal([]byte(d.run("weir policy list -c weir.yaml --json")), &list))
	pages := map[string]string{"rt": "realtime", "tune": "tuning", "wrr": "mpc", "cbwfq": "mpc"}
	choosing, options := readPage(t, "docs/choosing.md"), 0
	for _, policy := range list.Policies {
		if !slices.Contains(choosing.spans(), policy.Name) {
			t.Errorf("%s lacks the policy %s", choosing.name, policy.Name)
		}
		family, _, _ := strings.Cut(policy.Name, "-")
		p := readPage(t, "docs/"+cmp.Or(pages[family], family)+".md")
		for _, option := range policy.Options {
			options++
			if !p.mentions(option.Name) {
				t.Errorf("%s lacks the option %s of %s", p.name, option.Name, policy.Name)
			}
		}
	}
	if options == 0 {
		t.Errorf("found no option in %+v", list)
	}
}
