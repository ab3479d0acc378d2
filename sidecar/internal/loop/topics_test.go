package loop

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestATenantsTopicsAreMeasuredOnlyOnceTheOperatorAllowsThem(t *testing.T) {
	const tenants = "tenants: [{name: acme, match: '*'}]\n"
	ask := func(keys, line string, s engine.Subscription) engine.Subscription {
		path := filepath.Join(t.TempDir(), "weir.yaml")
		text := "engine: {storm: {nimbus: a}}\n" + keys + "topologies:\n  - match: job\n    " + line
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(path, []engine.Driver{storm.Driver{}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		entry, _ := c.For("job")
		return restrict(c, entry, "a: b", overlay(s, entry.Sources["a: b"]))
	}
	const allowed = "allow_topics: [acme.*]"
	for name, test := range map[string]struct {
		engine.Subscription
		covered bool
	}{
		"its own":              {engine.Subscription{Topics: []string{"acme.a", "acme.b"}}, true},
		"one of another's":     {engine.Subscription{Topics: []string{"acme.a", "acmeX"}}, false},
		"a pattern":            {engine.Subscription{Pattern: `\w+"}, x: {`}, false},
		"a pattern beside one": {engine.Subscription{Topics: []string{"acme.a"}, Pattern: ".*"}, false},
		"the group's":          {engine.Subscription{Group: "rival"}, false},
	} {
		s := test.Subscription
		s.Brokers, s.Protocol = []string{"SSL://k:1"}, "SSL"
		if got := ask("", "", s); !reflect.DeepEqual(got, s) {
			t.Errorf("%s, with one owner: %+v", name, got)
		}
		if got := ask(tenants, allowed, s); (got.Refusal == "") != test.covered {
			t.Errorf("%s, with %s: %+v", name, allowed, got)
		}
		refused := ask(tenants, "", s)
		_, line, _ := strings.Cut(refused.Refusal, "add to its entry ")
		if line == "" || !reflect.DeepEqual(refused, engine.Subscription{Refusal: refused.Refusal}) {
			t.Fatalf("%s: %+v", name, refused)
		}
		got := ask(tenants, line, s)
		if got.Refusal != "" || !got.Configured || got.Protocol != "SSL" || got.Pattern != s.Pattern {
			t.Errorf("%s, with %s: %+v", name, line, got)
		}
	}
}
