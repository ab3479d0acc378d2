package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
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
		if strings.HasPrefix(dependency, module+"integration") || strings.Contains(dependency, "thrift") ||
			strings.Contains(dependency, "prometheus/client_golang") {
			t.Errorf("depends on %s", dependency)
		}
	}
}

// centre lists the main packages of sidecar/internal. Each may import only from those after it.
var centre = []string{
	"cli", "doctor", "offline", "httpapi", "ha", "loop", "status", "policyset", "journal",
	"control", "guard", "outcome", "state",
}

const insideSidecar = module + "sidecar/internal/"

func TestTheCentreImportsOnlyFromBelowAndItsCoreIsPure(t *testing.T) {
	impure := []string{"os", "net", "net/http", "log", "log/slog", "sync", "context", module + "sidecar/api"}
	for rank, name := range centre {
		for _, imported := range goList(t, "-f", `{{join .Imports "\n"}}`, insideSidecar+name) {
			other, isInside := strings.CutPrefix(imported, insideSidecar)
			if isInside && slices.Contains(centre[:rank], other) {
				t.Errorf("%s imports %s", name, other)
			}
			if rank >= slices.Index(centre, "control") && slices.Contains(impure, imported) {
				t.Errorf("%s is not pure: it imports %s", name, imported)
			}
		}
	}
}

// sources parses the files of some packages that are neither tests nor generated.
func sources(t *testing.T, pattern string) map[string]*ast.File {
	files := map[string]*ast.File{}
	for _, path := range goList(t, "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, pattern) {
		if path == "" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		if !ast.IsGenerated(file) {
			files[path] = file
		}
	}
	return files
}

func TestTheCoreReadsNoClock(t *testing.T) {
	for _, name := range centre[slices.Index(centre, "control"):] {
		for path, file := range sources(t, insideSidecar+name) {
			for node := range ast.Preorder(file) {
				selector, ok := node.(*ast.SelectorExpr)
				if ok && slices.Contains([]string{"time.Now", "time.Since", "time.Until"}, types.ExprString(selector)) {
					t.Errorf("%s calls %s", path, types.ExprString(selector))
				}
			}
		}
	}
}

func TestNoTypeHasMoreThan30Methods(t *testing.T) {
	methods := map[string]int{}
	for path, file := range sources(t, "./...") {
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv != nil {
				receiver := strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*")
				methods[filepath.Dir(path)+"."+receiver]++
			}
		}
	}
	for name, count := range methods {
		if count > 30 {
			t.Errorf("%s has %d", name, count)
		}
	}
}

// The core knows a knob by its row in the table. These have rules or commands of their own.
var knobsWithOwnRules = []string{"Executors", "Workers", "Setting", "Probe", "Placement", "Priority", "Width"}

func TestTheSidecarNamesAnyOtherKnobInAtMostTwoFiles(t *testing.T) {
	files := map[string]map[string]bool{}
	for _, file := range sources(t, "./instrumentation") {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Type != nil && types.ExprString(spec.Type) == "Knob" {
				files["instrumentation."+spec.Names[0].Name] = map[string]bool{}
			}
		}
	}
	for path, file := range sources(t, "./sidecar/...") {
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok && files[types.ExprString(selector)] != nil {
				files[types.ExprString(selector)][path] = true
			}
		}
	}
	if len(files["instrumentation.Executors"]) == 0 {
		t.Fatal("no knobs were found")
	}
	for knob, paths := range files {
		if len(paths) > 2 && !slices.Contains(knobsWithOwnRules, strings.TrimPrefix(knob, "instrumentation.")) {
			t.Errorf("%s is named in %q", knob, slices.Sorted(maps.Keys(paths)))
		}
	}
}
