package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weir-sidecar/weir/"

// layers lists the top folders. Each may import only from those after it.
var layers = []string{
	"sidecar",
	"integration",
	"policies",
	"plugins",
	"scheduler",
	"rtstorm",
	"instrumentation",
	"internal",
}

// goList returns one line for each package, without cgo.
func goList(t *testing.T, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = "../..", append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output, err := cmd.Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list printed %q: %v", output, err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func layerOf(path string) int {
	folder, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
	return slices.Index(layers, folder)
}

func TestFoldersImportOnlyFromThoseBelow(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		imports := strings.Fields(line)
		importer := imports[0]
		if layerOf(importer) < 0 {
			t.Errorf("%s is in no known folder", importer)
		}
		for _, imported := range imports[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(importer) &&
				!strings.HasPrefix(importer, module+"integration/e2e") {
				t.Errorf("%s imports %s", importer, imported)
			}
			if strings.HasPrefix(importer, module+"policies/") &&
				slices.Contains([]string{"os", "net", "net/http", "os/exec", "syscall"}, imported) {
				t.Errorf("%s does I/O through %s", importer, imported)
			}
		}
	}
}

func TestEmbeddersInheritNoEngine(t *testing.T) {
	for _, dependency := range goList(t, "-deps", "./sidecar", "./plugins/...", "./policies/...") {
		if strings.HasPrefix(dependency, module+"integration") || strings.Contains(dependency, "thrift") {
			t.Errorf("depends on %s", dependency)
		}
	}
}
