package loop

import (
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
)

// addTuning reads the runs from what the tuners have stored, and gives each topology its latest.
func (a Access) addTuning(described map[string]api.Topology) {
	l := a.loop
	l.tuning.Read(l.Policies().Library.States())
	for _, t := range l.core.Topologies() {
		if run := a.LatestTuning(t); run != nil {
			run.Trials = nil
			topology := described[t.Name]
			topology.Tuning = run
			described[t.Name] = topology
		}
	}
}

// LatestTuning returns a topology's latest run, or nil.
func (a Access) LatestTuning(t *control.Topology) *api.TuningRun {
	if !a.loop.tuning.Has(t.Name) {
		return nil
	}
	return a.loop.tuning.Latest(a.tuningSubject(t.Name, t))
}

// Tuning returns all runs of the topologies that a caller sees.
func (a Access) Tuning(sees func(topology string) bool) []api.TuningRun {
	runs := []api.TuningRun{}
	for _, name := range a.loop.tuning.Topologies() {
		if sees(name) {
			runs = append(runs, a.loop.tuning.All(a.tuningSubject(name, a.Topology(name)))...)
		}
	}
	return runs
}

// tuningSubject takes nil for a topology that is gone.
func (a Access) tuningSubject(name string, t *control.Topology) tune.Subject {
	subject := tune.Subject{Name: name, Paused: a.loop.process.Pauses().Covers(name)}
	if t != nil {
		subject.Snapshot, subject.Policy = t.Topology, t.Policies.Main.Name
	}
	return subject
}
