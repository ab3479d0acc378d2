package tune

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedSubmitGivesNoArgumentAway(t *testing.T) {
	storm := filepath.Join(t.TempDir(), "storm")
	if err := os.WriteFile(storm, []byte("#!/bin/sh\necho \"Running: java $*\"\necho \"no class in $4, with $3\"\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := StormClient{Path: storm, Jar: "app.jar", Main: []string{"Main", "hunter2"}}.Submit(t.Context(), []Setting{{"gc", "G1"}})
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.HasSuffix(err.Error(), `no class in app.jar, with gc="G1"`) {
		t.Errorf("got %v", err)
	}
}
