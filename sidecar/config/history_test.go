package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAHistoryIsInMeansOfTheClocksTenMinutes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"load.csv": "time;rate\r\n2026-03-02T11:55:00+01:00;240\r\n2026-03-02T09:55:00+01:00;0\r\n",
		"weir.yaml": "engine: {storm: {nimbus: nimbus.invalid}}\n" +
			"topologies: [{match: a, history: {file: load.csv, scale: 10}}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := config.Load(filepath.Join(dir, "weir.yaml"), drivers, nil)
	if err != nil {
		t.Fatal(err)
	}
	past := c.Topologies[0].Past
	got := fmt.Sprintf("%s %s %.0f", past.Start.UTC().Format(time.DateTime), past.Step, past.Rates)
	if got != "2026-03-02 09:00:00 10m0s [200 400 600 800 1000 1200 1400 1600 1800 2000 2200]" {
		t.Error(got)
	}
}
