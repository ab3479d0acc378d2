package optin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func keyedBy(names ...string) *instrumentation.Topology {
	t := &instrumentation.Topology{Name: "job", Components: []instrumentation.Component{{Name: "source"}}}
	for _, name := range names {
		t.Components = append(t.Components,
			instrumentation.Component{Name: name, Stateful: "it is fed by a fields grouping"})
	}
	return t
}

func loadEntry(t *testing.T, line string) *config.Topology {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weir.yaml")
	text := "engine: {storm: {nimbus: [nimbus.invalid:6627]}}\ntopologies:\n  - match: job\n    " + line + "\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path, []engine.Driver{storm.Driver{}}, nil)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return &c.Topologies[0]
}

func TestThePrintedLinePastesWhateverTheName(t *testing.T) {
	for _, name := range []string{
		"count", "b-1", "no", "Null", "~", "12", "1e3", "0x1f", "2024-01-01", "a, b", "a]",
		"{a}", "a: b", "a #b", "*a", "&a",
		"!a", "-", " a ", "a   b", `"a"`, "it's", `a\b`, "zähler", "“a”", "a\u00a0b", "a\nmode: apply",
		"a\u2028b", "\x1b[2J", "${HOME}", "<<", "😀",
	} {
		topology := keyedBy(name, "other")
		refusal := Refusal(topology, &config.Topology{Match: "job"})
		line := strings.Split(refusal, "`")[1]
		entry := loadEntry(t, line)
		if diff := cmp.Diff([]string{name, "other"}, entry.Stateless); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
		if still := Refusal(topology, entry); still != "" || strings.Contains(line, "  ") {
			t.Errorf("with %s: %s", line, still)
		}
	}
}

func TestTheLineKeepsWhatIsListedAndDropsOnlyMistakes(t *testing.T) {
	topology := keyedBy("count", "rank")
	for match, want := range map[string]struct {
		line  string
		notes []string
	}{
		"job": {"stateless: [count, rank]", []string{`stateless names "rnak", and it has no such component.`}},
		"j*":  {line: "stateless: [count, rnak, rank]"},
	} {
		entry := &config.Topology{Match: match, Stateless: []string{"count", "rnak"}}
		if got := StatelessLine(topology, entry); got != want.line {
			t.Errorf("under %s: %q, want %q", match, got, want.line)
		}
		if diff := cmp.Diff(want.notes, UnknownNames(topology, entry)); diff != "" {
			t.Errorf("under %s: %s", match, diff)
		}
	}
}

func TestStatelessDoesNotExcuseWhatTheEngineKnowsOf(t *testing.T) {
	topology := keyedBy("count")
	topology.Restart.Loses = []string{"the open windows of count"}
	for _, entry := range []*config.Topology{{}, {Stateless: []string{"count"}}} {
		refusal := Refusal(topology, entry)
		if !strings.Contains(refusal, "open windows") || strings.Split(refusal, "`")[1] != "allow_lossy_restart: true" {
			t.Errorf("with %v: %q", entry.Stateless, refusal)
		}
	}
	if refusal := Refusal(topology, loadEntry(t, "allow_lossy_restart: true")); refusal != "" {
		t.Error(refusal)
	}
}

func TestARecordedTopologyIsJudgedByThePresentEntry(t *testing.T) {
	topology := keyedBy("count")
	topology.Restart.Loses = Losses(topology, &config.Topology{})
	want := []string{"any state in count, as it is fed by a fields grouping"}
	if diff := cmp.Diff(want, Losses(topology, &config.Topology{})); diff != "" {
		t.Error(diff)
	}
	if got := Losses(topology, &config.Topology{Stateless: []string{"count"}}); len(got) > 0 {
		t.Errorf("it still loses %v", got)
	}
}
