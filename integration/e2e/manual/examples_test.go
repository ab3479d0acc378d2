package manual_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type object = map[string]any

// The formats of a YAML example. Each of Weir's is named as the manual names such a file.
const (
	configuration = "weir.yaml"
	scenario      = "scenario.yaml"
	streams       = "streams.yaml"
	enginesOwn    = ""
)

func decode(t *testing.T, example string) (keys object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(example), &keys); err != nil {
		t.Fatalf("%s%v", example, err)
	}
	return keys
}

// complete tells an example's format by its keys, and puts an excerpt in its place in a file, letter for letter.
func complete(t *testing.T, example string) (format, file string) {
	t.Helper()
	const engine = "engine: {storm: {nimbus: nimbus.invalid}}\n"
	keys := decode(t, example)
	indented := func(by int) string { return strings.ReplaceAll("\n"+example, "\n", "\n"+strings.Repeat(" ", by)) }
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Keys(keys)), func(key string) bool {
		return strings.Contains(key, ".")
	}):
		return enginesOwn, example
	case keys["streams"] != nil:
		return streams, example
	case keys["duration"] != nil:
		return scenario, example
	case keys["load"] != nil:
		return scenario, "duration: 1m\ntopologies:\n- name: a\n  components: [{name: a, cost: 1ms}]" + indented(2)
	case keys["policy"] != nil:
		return configuration, engine + "topologies:\n- match: a" + indented(2)
	case keys["freeze"] != nil:
		return configuration, engine + "topologies:\n- match: a\n  limits:" + indented(4)
	case keys["engine"] == nil:
		return configuration, engine + example
	}
	return configuration, strings.ReplaceAll(example, "/opt/storm/conf/", "")
}

// shown returns the first file of a format on a page, or nothing.
func (p page) shown(t *testing.T, format string) string {
	t.Helper()
	for _, example := range p.blocks["yaml"] {
		if its, file := complete(t, example); its == format {
			return file
		}
	}
	return ""
}

func TestTheYAMLExamplesLoad(t *testing.T) {
	t.Parallel()
	loaders := map[string]string{configuration: "weir check ", scenario: "weir simulate ", streams: "weir rt analyze "}
	d, loaded := newDesk(t), map[string]bool{}
	for _, p := range readManual(t) {
		for _, example := range p.blocks["yaml"] {
			format, file := complete(t, example)
			if format == enginesOwn {
				continue
			}
			d.write(format, file)
			if _, err := d.try(loaders[format] + format); err != nil {
				t.Errorf("%s:\n%s\n%v", p.name, file, err)
			}
			loaded[format] = true
		}
	}
	if len(loaded) != len(loaders) {
		t.Errorf("a format has no example: %v", loaded)
	}
}

func TestTheGoExamplesCompile(t *testing.T) {
	t.Parallel()
	const module = "github.com/weir-sidecar/weir/"
	// The examples leave out their imports, and what is the reader's own.
	imports := []string{
		"context",
		"log",
		module + "integration/storm",
		module + "plugins",
		module + "policies/auto",
		module + "policies/dhalion",
		module + "sidecar",
		module + "sidecar/config",
	}
	const readersOwn = "var myDetector dhalion.Detector\nvar myDiagnoser dhalion.Diagnoser\n"

	// An overlay puts each into a package of this module, and writes nothing there.
	dir, overlay, packages := t.TempDir(), map[string]string{}, []string{}
	for _, p := range readManual(t) {
		for _, example := range p.blocks["go"] {
			if !strings.HasPrefix(example, "func ") {
				example = readersOwn + "func main() {\n" + example + "}\n"
			}
			source := "package example\n"
			for _, path := range imports {
				if strings.Contains(example, filepath.Base(path)+".") {
					source += fmt.Sprintf("import %q\n", path)
				}
			}
			name := fmt.Sprint(strings.TrimSuffix(filepath.Base(p.name), ".md"), len(packages))
			folder := "./integration/e2e/manual/" + name
			overlay[folder+"/example.go"], packages = filepath.Join(dir, name+".go"), append(packages, folder)
			check(t, os.WriteFile(filepath.Join(dir, name+".go"), []byte(source+example), 0o600))
		}
	}
	if len(packages) == 0 {
		t.Fatal("found no example")
	}
	text, err := json.Marshal(object{"Replace": overlay})
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "overlay.json"), text, 0o600))
	_, err = goTool(append([]string{"build", "-overlay", filepath.Join(dir, "overlay.json")}, packages...)...)
	check(t, err)
}
