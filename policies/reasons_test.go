package policies_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoPolicySpellsOutASharedReason(t *testing.T) {
	shared := stringLiterals(t, "../plugins/reasons.go")
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		for literal := range stringLiterals(t, path) {
			if shared[literal] {
				t.Errorf("%s has %s, for which package plugins has a constant", path, literal)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func stringLiterals(t *testing.T, path string) map[string]bool {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	literals := map[string]bool{}
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			literals[literal.Value] = true
		}
	}
	return literals
}
