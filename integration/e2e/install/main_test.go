//go:build cluster && slow

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const repository = "../../.."

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns what a program printed on standard output. It must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return output(t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, printed, &complaints)
	}
	return string(printed)
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	} else {
		check(t, err)
	}
}

// publicFolder can be entered by any user, which those of t.TempDir cannot.
func publicFolder(t *testing.T) string {
	dir := must(os.MkdirTemp("", "weir-install-"))(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("Kept", dir)
		} else {
			check(t, os.RemoveAll(dir))
		}
	})
	check(t, os.Chmod(dir, 0o755))
	return dir
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	found := must(filepath.Glob(pattern))(t)
	if len(found) != 1 {
		t.Fatalf("%s matches %q", pattern, found)
	}
	return found[0]
}

func wantParts(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q", what, part)
		}
	}
}

func wantInFile(t *testing.T, path string, parts ...string) {
	t.Helper()
	wantParts(t, path, string(must(os.ReadFile(path))(t)), parts...)
}
