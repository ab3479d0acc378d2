package sidecar

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAKeyedBoltIsNotRestartedUntilItsEntryOptsIn(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*config.Topology)
		changes int
	}{
		"by default": {func(*config.Topology) {}, 0},
		"misspelt":   {func(entry *config.Topology) { entry.Stateless = []string{"wark"} }, 0},
		"stateless":  {func(entry *config.Topology) { entry.Stateless = []string{"work"} }, 1},
		"lossy":      {func(entry *config.Topology) { entry.AllowLossyRestart = true }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, config.Apply, func(o *Options) { c.edit(&o.Config.Topologies[0]) })
			b.edit = func(s *instrumentation.Snapshot) {
				s.Topologies[0].Components[0].Stateful = "it is fed by a fields grouping"
			}
			b.wanted = 4
			job := b.run(interval)
			b.wantChanges(c.changes)
			if job.RestartRefused != (c.changes == 0) || (len(job.RestartLoses) == 0) != (name == "stateless") {
				t.Errorf("refused: %v, loses %q", job.RestartRefused, job.RestartLoses)
			}
			const line = "`stateless: [work]`"
			d := job.Decision
			namesRemedy := strings.Contains(d.Text, line) && strings.Contains(job.RestartRemedy, line)
			if c.changes == 0 && (d.Reason != "lossy_restart" || !namesRemedy) {
				t.Errorf("decision %+v, remedy %q", d, job.RestartRemedy)
			}
			noted := strings.Contains(strings.Join(job.Notes, " "), `stateless names "wark"`)
			if noted != (name == "misspelt") {
				t.Errorf("notes %q", job.Notes)
			}
		})
	}
}
