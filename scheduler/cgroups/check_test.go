package cgroups

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckNamesWhatStandsInTheWayOfACap(t *testing.T) {
	h := hierarchy{folder: t.TempDir(), root: "/", unified: true}
	for group, controllers := range map[string]string{"delegated": "cpu memory", "plain": "memory"} {
		if err := os.Mkdir(filepath.Join(h.folder, group), 0o755); err != nil {
			t.Fatal(err)
		}
		file := filepath.Join(h.folder, group, "cgroup.controllers")
		if err := os.WriteFile(file, []byte(controllers), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for memberships, want := range map[string]string{
		"0::/delegated\n": "<nil>", "0::/plain\n": "plain has no cpu controller", "0::/../other\n": "outside",
	} {
		if got := fmt.Sprint(h.check(memberships)); !strings.Contains(got, want) {
			t.Errorf("%q: %s, want %s", memberships, got, want)
		}
	}
}
