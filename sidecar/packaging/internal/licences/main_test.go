package main

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func packageIn(t *testing.T, files ...string) (p goPackage) {
	tree := fstest.MapFS{}
	for _, name := range files {
		tree[name] = &fstest.MapFile{}
	}
	p.Module.Path, p.Module.Version, p.Module.Dir = "example.org/m", "v1.0.0", t.TempDir()
	p.Dir = filepath.Join(p.Module.Dir, "bundled")
	if err := os.CopyFS(p.Module.Dir, tree); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheLicencesOfBundledCodeComeToo(t *testing.T) {
	found := texts{}
	err := found.addPackage(
		packageIn(t, "LICENSE", "NOTICE.md", "bundled/LICENSES.txt", "bundled/license.go", "unused/COPYING"),
	)
	want := []string{
		"example.org/m@v1.0.0: LICENSE",
		"example.org/m@v1.0.0: NOTICE.md",
		"example.org/m@v1.0.0: bundled/LICENSES.txt",
	}
	if got := slices.Sorted(maps.Keys(found)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAModuleWithoutALicenceIsRefused(t *testing.T) {
	err := (texts{}).addPackage(packageIn(t, "bundled/code.go"))
	if err == nil ||
		!strings.Contains(err.Error(), "example.org/m@v1.0.0 has no licence") {
		t.Errorf("got %v", err)
	}
}
