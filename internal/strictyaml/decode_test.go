package strictyaml_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weir-sidecar/weir/internal/strictyaml"
)

type grouping string

func (grouping) Choices() []string { return []string{"shuffle", "fields"} }

type Sizes struct {
	Tasks uint8 `yaml:"tasks"`
}

type stage struct {
	Sizes
	Name     string         `yaml:"name"`
	Grouping grouping       `yaml:"grouping"`
	Cost     *time.Duration `yaml:"cost"`
	Inputs   []string       `yaml:"inputs"`
}

type scenario struct {
	Duration time.Duration             `yaml:"duration"`
	Seed     int64                     `yaml:"seed"`
	Noise    float64                   `yaml:"noise"`
	Live     bool                      `yaml:"live_knobs"`
	Title    string                    `yaml:"title"`
	Host     netip.Addr                `yaml:"host"`
	Steps    map[time.Duration]float64 `yaml:"steps"`
	Stages   []stage                   `yaml:"stages"`
	Sink     *stage                    `yaml:"sink"`
	Options  map[string]any            `yaml:"options"`
	Derived  int
}

const sample = `# A sample.
duration: 3h
seed: 1000
live_knobs: true
host: 127.0.0.1
steps: {0s: 10, 1h: 2.5}
stages:
  - name: split   # the first
    cost: 20us
    tasks: 4
  - name: count
    grouping: fields
    inputs: [split]
    tasks: 4
options:
  gain: 2
  deep: {list: [1.5, text, true, "7"]}
`

func wantSample() scenario {
	return scenario{
		Duration: 3 * time.Hour, Seed: 1000, Noise: 0.5, Live: true, Host: netip.MustParseAddr("127.0.0.1"),
		Steps: map[time.Duration]float64{0: 10, time.Hour: 2.5},
		Stages: []stage{
			{Name: "split", Grouping: "shuffle", Cost: new(20 * time.Microsecond), Sizes: Sizes{4}},
			{Name: "count", Grouping: "fields", Inputs: []string{"split"}, Sizes: Sizes{4}},
		},
		Options: map[string]any{"gain": 2.0, "deep": map[string]any{"list": []any{1.5, "text", true, "7"}}},
	}
}

func open(text string) (scenario, *strictyaml.Document, error) {
	s := scenario{Noise: 0.5}
	doc, err := strictyaml.Decode("f.yaml", []byte(text), &s, stage{Grouping: "shuffle"})
	return s, doc, err
}

func decode(text string) (scenario, error) {
	s, doc, err := open(text)
	if err != nil {
		return s, err
	}
	return s, doc.Err()
}

func checkSample(t *testing.T, text string) {
	t.Helper()
	got, err := decode(text)
	if err != nil {
		t.Fatalf("%v\nin %q", err, text)
	}
	if diff := cmp.Diff(wantSample(), got, cmpopts.EquateComparable(netip.Addr{})); diff != "" {
		t.Errorf("(-want +got):\n%s\nin %q", diff, text)
	}
}

// checkFaults wants one line of the error for each prefix.
func checkFaults(t *testing.T, err error, prefixes ...string) {
	t.Helper()
	if _, ok := errors.AsType[*strictyaml.Error](err); !ok {
		t.Fatalf("got %v, want an *Error with %q", err, prefixes)
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(prefixes) {
		t.Fatalf("got:\n%v\nwant %q", err, prefixes)
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, prefixes[i]) {
			t.Errorf("got  %s\nwant %s", line, prefixes[i])
		}
	}
}

func TestSpellingsWithOneMeaning(t *testing.T) {
	checkSample(t, sample)
	for _, edit := range [][]string{
		{"1000", "1_000"},
		{"1000", "1e3"},
		{"1000", `"1000"`},
		{"1000", "1000.0"},
		{"1000", "+1000"},
		{"1000", "0x3e8"},
		{"3h", "'180m'"}, {"3h", "!!str 3h"}, {"0s", "0"}, {"20us", "20µs"}, {"knobs: true", "knobs: Yes"},
		{"[split]", "split"}, {"gain: 2", "gain: 2e0\n  unset:"},
		{"seed:", "noise:\nsink: ~\ntitle: null\nseed:"},
		{"# A sample.", "%YAML 1.2\n---"},
		{"# A sample.", "---\n---"},
		{`"7"]}`, "\"7\"]}\n---\n# end"},
		{`"7"]}`, "\"7\"]}\n..."},
		{"# A sample.", "\t# caf\xe9"},
		{"name: split", "name: &first split", "[split]", "[*first]"},
		{"# A sample.", "x-a: &a {tasks: 4, name: other}\nx-b: &b {tasks: 9}", "tasks: 4", "<<: [*a, *b]"},
		{"# A sample.", "x-a: &a {tasks: 4}\nx-b: &b {<<: *a}", "tasks: 4", "<<: *b"},
	} {
		checkSample(t, strings.NewReplacer(edit...).Replace(sample))
	}
}

func TestOneFault(t *testing.T) {
	for text, want := range map[string]string{
		"duraton: 1s":      `1: duraton: unknown key; did you mean "duration"?`,
		"liveKnobs: true":  `1: liveKnobs: unknown key; did you mean "live_knobs"?`,
		"cost: 1s":         "1: cost: unknown key; it belongs under stages[] or under sink",
		"sink:\n  seed: 1": "2: sink.seed: unknown key; it belongs at the top level",
		"sink: {nose: 1}": `1: sink.nose: unknown key; ` +
			`did you mean "noise", which belongs at the top level?`,
		"sink: {zzz: }":        "1: sink.zzz: unknown key; the keys here are tasks, name,",
		"Derived: 1":           "1: Derived: unknown key",
		`"a\nb": 1`:            `1: a\nb: unknown key`,
		"duration: 10":         `1: duration: "10" has no unit`,
		"duration: 10 sec":     `1: duration: "10 sec" is not a duration; write 10s`,
		"duration: 2d":         `1: duration: "2d" is not a duration; write 48h`,
		"duration: 1,5s":       `1: duration: the comma in "1,5s"`,
		"duration: 1:30":       `1: duration: "1:30" is not a duration`,
		"duration: 9999999h":   `1: duration: "9999999h" is out of range`,
		"duration: [1s]":       "1: duration: expected a duration such as 10s, found a list",
		"seed: 1.5":            "1: seed: expected a whole number",
		"seed: 1.000":          `1: seed: "1.000" could be 1 or 1000`,
		"seed: 010":            `1: seed: "010" could be octal`,
		"seed: 1,000":          `1: seed: the comma in "1,000"`,
		"seed: 1e19":           `1: seed: "1e19" is out of range`,
		"seed: many":           `1: seed: expected a number, found "many"`,
		"sink: {tasks: 256}":   `1: sink.tasks: "256" is out of range`,
		"sink: {tasks: -1}":    `1: sink.tasks: "-1" is out of range`,
		"noise: 5%":            "1: noise: expected a plain number",
		"noise: .nan":          `1: noise: ".nan" is not a finite`,
		"noise: -Inf":          `1: noise: "-Inf" is not a finite`,
		"noise: 1e999":         `1: noise: "1e999" is out of range`,
		"options: {a: [.inf]}": `1: options.a[0]: ".inf" is not a finite`,
		"options: {a: 0,8}":    `1: options.a: the comma in "0,8"`,
		"options: {a:1}":       `1: options.a:1: write "key: value"`,
		"live_knobs: 1":        "1: live_knobs: expected true or false",
		"host: nowhere":        "1: host: ParseAddr",
		"sink: {grouping: field}": `1: sink.grouping: "field" is not one of shuffle, fields; ` +
			`did you mean "fields"?`,
		"steps: {10: 1}":            `1: steps.10: invalid key: "10" has no unit`,
		"steps:\n  60s: 1\n  1m: 2": "3: steps.1m: duplicate key; it equals 60s on line 2",
		"seed: 1\n\nseed: 1":        "3: seed: duplicate key; it is already set on line 1",
		"stages:\n  name: a":        "1: stages: expected a list, found a mapping",
		"stages:\n  - name: a\n  -": "3: stages[1]: this item is empty",
		"sink:\n  name:a": `1: sink: expected a mapping (tasks, name, grouping, cost, inputs), ` +
			`found "name:a"; write`,
		"sink: {<<: 1}":                 "1: sink.<<: only mappings",
		"sink: {{ x }}":                 "1: sink: a key must be plain text",
		"- 1":                           "1: expected a mapping",
		"title: !env X":                 `1: title: the tag "!env"`,
		"title: “a”":                    "1: title: typographic quotes",
		"title: caf\xe9":                "1: title: this is not valid UTF-8",
		"stages: [&a {cost: 1}, *a]":    `1: stages[0].cost: "1" has no unit`,
		"seed: 1\n---\nseed: 2":         "2: a second document",
		"seed: 1\ntitle: a\x00":         "2: control character U+0000",
		"sink:\n\tname: a":              "2: this line is indented with a tab",
		"sink:\n  name: a\n\ttasks: 1":  "3: this line is indented with a tab",
		"seed: 1\ntitle: *count\n\n":    "2: a value that starts with *",
		"seed: 1\ntitle: *\n":           "2: a value that starts with *",
		"seed: 1\ntitle: \"a\nnoise: 1": "2: a quote opened here",
		"stages: [a\nseed: 1\n":         `1: a "[" is not closed`,
		"seed: 1\nnoise:1\ntitle: a":    `2: expected "key: value"`,
		"```yaml\nseed: 1\n```":         "1: this is a Markdown code fence",
		"seed: 1\n  noise: 1":           "2: a key is not expected here",
		`title: "C:\weir"`:              "1: a backslash",

		"seed: 1\nsink:\n    name: a\n    tasks: 1\n  cost: 1s\nnoise: 1": "5: this line does not fit",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := decode(text)
			checkFaults(t, err, "f.yaml:"+want)
		})
	}
}

func TestLargeWholeNumbersAreExact(t *testing.T) {
	if s, err := decode("seed: 9_223_372_036_854_775_807"); err != nil || s.Seed != 1<<63-1 {
		t.Errorf("got %d, %v", s.Seed, err)
	}
}

func TestValidationJoinsTheDecodersFaults(t *testing.T) {
	s, doc, err := open(`noise: lots
seed: -1
sink: [a]
stages:
  - naem: a
  - tasks: 1
steps:
  60s: -1
options:
  p99: .nan
  p99.9: 1
title:
`)
	if err != nil {
		t.Fatal(err)
	}
	if s.Noise != 0.5 || s.Seed != -1 || s.Sink != nil || len(s.Stages) != 2 {
		t.Errorf("decoded %+v", s)
	}
	for path, want := range map[string][2]bool{ // Has, Faulty
		"noise": {true, true}, "seed": {true, false}, "title": {false, false}, "duration": {false, false},
		"stages": {true, true}, "stages[1].tasks": {true, false}, "sink.name": {false, true},
	} {
		if got := [2]bool{doc.Has(path), doc.Faulty(path)}; got != want {
			t.Errorf("%s: Has and Faulty are %v, want %v", path, got, want)
		}
	}
	for _, path := range []string{
		"options.p99.9", "steps.1m0s", "stages[1].name", "stages[0].name", "sink.name", "seed", "seed", "noise",
	} {
		doc.Faultf(path, "is %s", "wrong")
	}
	checkFaults(t, doc.Err(),
		"f.yaml:1: noise: expected a number", "f.yaml:2: seed: is wrong", "f.yaml:3: sink: expected a mapping",
		"f.yaml:5: stages[0].naem: unknown key", "f.yaml:6: stages[1].name: is wrong", "f.yaml:8: steps.1m0s: is wrong",
		"f.yaml:10: options.p99: ", "f.yaml:11: options.p99.9: is wrong")
}

func TestDocumentWithoutAFile(t *testing.T) {
	var doc strictyaml.Document
	if err := doc.Err(); err != nil {
		t.Fatal(err)
	}
	doc.Faultf("a[0].b", "first")
	doc.Faultf("a[0].b", "second")
	checkFaults(t, doc.Err(), "a[0].b: first")
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [1, 1]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
	}
	nest := func(depth int) string {
		return "options: {a: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
	}
	if _, err := decode(nest(60)); err != nil {
		t.Error(err)
	}
	for _, test := range [][2]string{
		{strings.Repeat("#", 1<<20+1), "limit of 1 MiB"},
		{nest(70), "limit of 64 levels"},
		{nest(20_000), "limit of 64 levels"},
		{bomb, "aliases expanded"},
		{"x-a: &a " + strings.Repeat("a", 1<<19) + "\nx-b: [" + strings.Repeat("*a,", 100) + "]", "aliases expanded"},
		{"options: &a {b: *a}", "inside its own anchor"},
	} {
		if _, err := decode(test[0]); err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("got %v, want %q", err, test[1])
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "s.yaml")
	var s scenario
	_, err := strictyaml.Read(path, &s)
	checkFaults(t, err, path+": no such file")
	_, err = strictyaml.Read(dir, &s)
	checkFaults(t, err, dir+": this is a directory")

	if err := os.WriteFile(path, []byte("seed: x"), 0o600); err != nil {
		t.Fatal(err)
	}
	doc, err := strictyaml.Read(path, &s)
	if err != nil {
		t.Fatal(err)
	}
	checkFaults(t, doc.Err(), path+":1: seed: ")
	_, err = strictyaml.Read(filepath.Join(path, "below"), &s)
	checkFaults(t, err, filepath.Join(path, "below")+": cannot read the file")
}

func TestNearest(t *testing.T) {
	candidates := []string{"min", "max", "mode", "interval", "state_dir", "target_utilization", "x"}
	for word, want := range map[string]string{
		"mxa": "max", "MIN": "min", "intervall": "interval", "interval_seconds": "interval", "state-dir": "state_dir",
		"target": "target_utilization", "target_utilisation": "target_utilization", "colour": "", "y": "", "": "",
	} {
		if got, ok := strictyaml.Nearest(word, candidates); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
		}
	}
}
