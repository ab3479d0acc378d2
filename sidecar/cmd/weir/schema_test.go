package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/cli"
)

const repository = "../../../"

func TestMain(m *testing.M) {
	if plugins.ServeBuiltin(parts().Policies...) {
		// This skips the race detector's sleep at exit.
		syscall.Exit(0)
	}
	m.Run()
}

// weir runs a command that must succeed, and returns all that it prints.
func weir(t *testing.T, args ...string) string {
	t.Helper()
	var printed strings.Builder
	if status := cli.Run(t.Context(), parts(), args, &printed, &printed); status != 0 {
		t.Fatalf("exit status %d: %s", status, &printed)
	}
	return printed.String()
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// compile takes what the command prints. For excerpts, nothing is required.
func compile(t *testing.T, format string, excerpts bool) *jsonschema.Schema {
	document := must(jsonschema.UnmarshalJSON(strings.NewReader(weir(t, "schema", format))))(t)
	if excerpts {
		delete(document.(map[string]any), "required")
	}
	compiler := jsonschema.NewCompiler()
	must(0, compiler.AddResource(format, document))(t)
	return must(compiler.Compile(format))(t)
}

func decodeYAML(t *testing.T, text string) (value map[string]any) {
	t.Helper()
	doc := must(strictyaml.Decode("an example", []byte(text), &value))(t)
	return must(value, doc.Err())(t)
}

func TestTheManualsExamplesFitTheSchemas(t *testing.T) {
	whole := func(v any) any { return v }
	ofTopology := func(v any) any { return map[string]any{"topologies": []any{v}} }
	ofLimits := func(v any) any { return ofTopology(map[string]any{"limits": v}) }
	compiled, fitted := map[string]*jsonschema.Schema{}, map[string]int{}
	formats := []string{"config", "scenario", "streams"}
	for _, format := range formats {
		compiled[format] = compile(t, format, true)
	}
	fits := func(example map[string]any) (faults error) {
		for _, place := range []struct {
			format string
			put    func(any) any
		}{
			{"config", whole},
			{"scenario", whole},
			{"streams", whole},
			{"config", ofTopology},
			{"scenario", ofTopology},
			{"config", ofLimits},
		} {
			err := compiled[place.format].Validate(place.put(example))
			if err == nil {
				fitted[place.format]++
				return nil
			}
			faults = errors.Join(faults, fmt.Errorf("as %s: %w", place.format, err))
		}
		return faults
	}
	// The engines' own settings have dots in their keys.
	block, foreign := regexp.MustCompile("(?ms)^```yaml\n(.*?)^```"), regexp.MustCompile(`(?m)^\w+\.[\w.]+:`)
	for _, page := range append(must(filepath.Glob(repository+"docs/*.md"))(t), repository+"README.md") {
		for _, match := range block.FindAllStringSubmatch(string(must(os.ReadFile(page))(t)), -1) {
			if foreign.MatchString(match[1]) {
				continue
			} else if err := fits(decodeYAML(t, match[1])); err != nil {
				t.Errorf("%s:\n%s%v", page, match[1], err)
			}
		}
	}
	if len(fitted) != len(formats) {
		t.Errorf("a format has no example: %v", fitted)
	}
}

func TestTheSchemasRefuseWhatWeirDoes(t *testing.T) {
	const engine, streams = "engine: {storm: {nimbus: a}}\n", "nodes: [{name: a}]\nstreams: "
	for _, c := range []struct{ format, text, fault string }{
		{
			"config",
			engine + "x-anchors: 1\nwarm_up: 0\ninterval: 1h30m\ntls:\ntopologies: [{match: 7, shadow: [a]}]",
			"",
		},
		{"config", "interval: 1s", "engine"},
		{"config", engine + "interval: 10", "/interval"},
		{"config", engine + "interval: 10 seconds", "/interval"},
		{"config", engine + "topologies: [{polcy: ds2}]", "polcy"},
		{"config", engine + "topologies: [{mode: aply}]", "/mode"},
		{"config", engine + "topologies: [{limits: {workers: {max: 1.5}}}]", "/max"},
		{"scenario", "duration: 1h\ntopologies: [{load: {steps: {noon: 1}}}]", "noon"},
		{"streams", streams + "{name: a}", "/streams"},
	} {
		err := compile(t, c.format, false).Validate(decodeYAML(t, c.text))
		if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s\ngot %v, want a fault with %q", c.text, err, c.fault)
		}
	}
}

func TestThePackagedConfigurationsAreValid(t *testing.T) {
	var configMap struct{ Data map[string]string }
	must(0,
		yaml.Unmarshal(
			must(os.ReadFile(repository+"sidecar/packaging/kubernetes/supervisors.yaml"))(t), &configMap,
		))(t)
	dir := t.TempDir()
	must(0, errors.Join(
		os.WriteFile(dir+"/weir.yaml", []byte(strings.Replace(configMap.Data["weir.yaml"], "/conf/", "", 1)), 0o600),
		os.WriteFile(
			dir+"/storm.yaml",
			[]byte("{nimbus.seeds: [nimbus], storm.zookeeper.servers: [zookeeper]}"),
			0o600,
		),
	))(t)
	schema := compile(t, "config", false)
	for _, path := range []string{repository + "sidecar/packaging/weir.yaml", dir + "/weir.yaml"} {
		must(0, schema.Validate(decodeYAML(t, string(must(os.ReadFile(path))(t)))))(t)
		if printed := weir(t, "check", path); printed != path+" is valid.\n" {
			t.Error(printed)
		}
	}
}
