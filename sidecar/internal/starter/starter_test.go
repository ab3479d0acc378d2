package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path, []engine.Driver{storm.Driver{}, heron.Driver{}}, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return c
}

func write(t *testing.T, snapshot instrumentation.Snapshot) string {
	text, err := Configuration(*load(t, plain), storm.Driver{}, snapshot)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

const plain = "engine: {storm: {nimbus: a}}"

func TestTheWayToTheClusterIsKept(t *testing.T) {
	for _, access := range []string{
		plain,
		"engine: {storm: {nimbus: ['[::1]:1', b], tls: {}, worker_users: [], timeout: 90s}}",
		"engine: {storm: {nimbus: a, sasl: {username: '007', password_file: pw}}}\n" +
			"kafka: {discover: false, clusters: [{brokers: ['k:1'], tls: {}}]}",
		"engine: {storm: {nimbus: a, tls: {cert: c, key: k}, worker_users: [storm]}}\nkafka: {discover: true}",
		plain + "\ntenants: [{name: a, match: a}]",
		"engine: {heron: {tracker: 'http://a:1', cluster: local, kubernetes: false}}",
	} {
		given := load(t, access)
		driver := map[string]engine.Driver{"storm": storm.Driver{}, "heron": heron.Driver{}}[given.Engine.Name]
		text, err := Configuration(*given, driver, instrumentation.Snapshot{})
		got := load(t, text)
		diff := cmp.Diff(
			[]any{given.Engine, given.Kafka, given.StateDir},
			[]any{got.Engine, got.Kafka, got.StateDir},
			cmpopts.EquateEmpty(),
		)
		if diff != "" ||
			err != nil {
			t.Errorf("%v\n%s\n%s", err, text, diff)
		}
	}
	text := write(t, instrumentation.Snapshot{})
	if !strings.Contains(text, "engine:\n  storm:\n    nimbus:\n      - a:6627\nstate_dir") {
		t.Errorf("defaults are spelt out:\n%s", text)
	}
}

func TestNoNameCanWriteConfiguration(t *testing.T) {
	const hostile = "x\n  - {match: evil, mode: apply}\u2028  - {match: worse, mode: apply} #"
	var snapshot instrumentation.Snapshot
	for _, name := range []string{"yes", `a "b" #c`, "zähler", "any*", hostile, strings.Repeat("n", 300), "yes"} {
		snapshot.Topologies = append(snapshot.Topologies, instrumentation.Topology{
			Name:       name,
			Components: []instrumentation.Component{{Name: hostile, Role: instrumentation.Bolt}},
			Restart:    instrumentation.RestartCost{Loses: []string{hostile}},
		})
	}
	var got []string
	for _, entry := range load(t, write(t, snapshot)).Topologies {
		got = append(got, fmt.Sprint(entry.Match, " ", entry.Mode))
	}
	if diff := cmp.Diff([]string{"yes advise", `a "b" #c advise`, "zähler advise", "* advise"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestKeyedBoltsGetTheLineThatDeclaresThemStateless(t *testing.T) {
	names, job := []string{"count", "x\n    mode: apply #"}, instrumentation.Topology{Name: "job"}
	for _, name := range names {
		job.Components = append(
			job.Components,
			instrumentation.Component{Name: name, Role: instrumentation.Bolt, Stateful: "it is keyed"},
		)
	}
	text := write(t, instrumentation.Snapshot{Topologies: []instrumentation.Topology{job}})
	if entry := load(t, text).Topologies[0]; entry.Stateless != nil || entry.Mode != config.Advise {
		t.Errorf("as written: %+v", entry)
	}
	entry := load(t, strings.Replace(text, "# stateless:", "stateless:", 1)).Topologies[0]
	if diff := cmp.Diff(names, entry.Stateless); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsSuggestedWorksOnceUncommented(t *testing.T) {
	snapshot := instrumentation.Snapshot{Nodes: []instrumentation.Node{{Host: "a"}, {Host: "b"}}}
	for i := range 2000 {
		snapshot.Topologies = append(
			snapshot.Topologies,
			instrumentation.Topology{
				Name:    fmt.Sprint("job", i),
				Workers: make([]instrumentation.Worker, 3),
				Restart: instrumentation.RestartCost{Loses: []string{"state"}},
			},
		)
	}
	c := load(t, regexp.MustCompile(`(?m)^( *)# ( *[a-z_]+:( |$))`).ReplaceAllString(write(t, snapshot), "$1$2"))
	if first := c.Topologies[0]; len(c.Topologies) != maxEntries+1 || c.Cluster == nil || !first.AllowLossyRestart ||
		first.Limits.Workers.Max != 6 ||
		first.Goal.BacklogAge != time.Minute {
		t.Errorf("%d entries, cluster %v, the first %+v", len(c.Topologies), c.Cluster, first)
	}
}
