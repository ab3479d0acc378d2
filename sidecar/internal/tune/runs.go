package tune

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// paused is the stage of a search that a pause holds up. Its policy does not know of that.
const paused tuning.Stage = "paused"

// Runs describes the runs in the tuning policies' states. Those are in the journal, so a run
// outlasts its policy's turn and the sidecar. The zero value is ready.
type Runs struct {
	// states are by the method, as last read.
	states     map[string][]byte
	byTopology map[string][]storedRun
}

type storedRun struct {
	tuning.StoredRun
	policy string
	// result is nil for a search that has not begun.
	result *Result
	trials []api.Trial
}

// Subject is a topology as it is now.
type Subject struct {
	Name string
	// Snapshot is nil if it is not running.
	Snapshot *instrumentation.Topology
	Policy   string
	Paused   bool
}

// Read takes in the policies' states, by their names. It costs little while those stay the same.
func (r *Runs) Read(all map[string][]byte) {
	states := map[string][]byte{}
	for _, method := range tuning.Methods() {
		if state := all[PolicyPrefix+method]; state != nil {
			states[method] = state
		}
	}
	if maps.EqualFunc(states, r.states, bytes.Equal) {
		return
	}
	r.states, r.byTopology = states, map[string][]storedRun{}
	for _, method := range slices.Sorted(maps.Keys(states)) {
		// The log tells of a state that cannot be read, when its policy is offered it.
		list, _ := tuning.ReadRuns(method, states[method])
		for _, stored := range list {
			r.byTopology[stored.Topology] = append(r.byTopology[stored.Topology], newStoredRun(method, stored))
		}
	}
	for _, runs := range r.byTopology {
		slices.SortStableFunc(runs, func(a, b storedRun) int { return b.Seen.Compare(a.Seen) })
	}
}

func newStoredRun(method string, stored tuning.StoredRun) storedRun {
	run := storedRun{StoredRun: stored, policy: PolicyPrefix + method}
	if stored.Run != nil {
		run.result = Summarize(stored.Run, FromCluster, stored.Topology, stored.Run.Finished)
		for _, point := range run.result.History {
			run.trials = append(run.trials, point.Trial)
		}
	}
	return run
}

// Has reports whether anything is stored of a topology.
func (r *Runs) Has(topology string) bool { return len(r.byTopology[topology]) > 0 }

// Topologies returns the names of those.
func (r *Runs) Topologies() []string { return slices.Sorted(maps.Keys(r.byTopology)) }

// of returns a topology's runs, with the one that its policy is at first.
func (r *Runs) of(s Subject) (runs []storedRun) {
	for _, run := range r.byTopology[s.Name] {
		if run.isCurrent(s) {
			runs = slices.Insert(runs, 0, run)
		} else if run.Run != nil {
			runs = append(runs, run)
		}
	}
	return runs
}

// Latest returns a topology's latest run, without its details, or nil.
func (r *Runs) Latest(s Subject) *api.TuningRun {
	runs := r.of(s)
	if len(runs) == 0 {
		return nil
	}
	return new(runs[0].describe(s))
}

// All returns a topology's runs, the latest first.
func (r *Runs) All(s Subject) (list []api.TuningRun) {
	for _, run := range r.of(s) {
		described := run.describe(s)
		if run.Run != nil {
			// It was read from JSON.
			described.Details, _ = json.Marshal(run.Run)
		}
		list = append(list, described)
	}
	return list
}

// ResultOf is the way back from one of [Runs.All] that has trials.
func ResultOf(described api.TuningRun) (*Result, error) {
	var run tuning.Run
	if err := json.Unmarshal(described.Details, &run); err != nil {
		return nil, fmt.Errorf("read the trials of %s: %w", described.Topology, err)
	}
	result := Summarize(&run, FromCluster, described.Topology, run.Finished)
	result.Applied, result.State = described.InForce.Or(false), described.State
	return result, nil
}

func (r storedRun) isCurrent(s Subject) bool { return r.Latest && r.policy == s.Policy }

func (r storedRun) stage(s Subject) tuning.Stage {
	goesOn := r.isCurrent(s) && r.Stage != tuning.Stopped
	switch {
	case goesOn && s.Paused && r.Stage != tuning.Finished && r.Stage != tuning.Refused:
		return paused
	case goesOn:
		return r.Stage
	case r.Run != nil && r.Run.Finished:
		return tuning.Finished
	}
	return tuning.Stopped
}

func (r storedRun) describe(s Subject) api.TuningRun {
	out := api.TuningRun{
		Topology: s.Name, Policy: r.policy, Stage: string(r.stage(s)), Notes: []string{},
		Settings: map[string]any{}, Trials: r.trials,
	}
	if r.isCurrent(s) {
		out.Problem = r.Problem
	}
	var present tuning.Values
	if r.Run != nil {
		present = r.settingsOf(s)
		out.Summary, out.Notes, out.Settings = r.result.Headline(), r.result.Notes, showSettings(r.Run, present)
		out.Budget, out.Percentile = r.Run.Budget, r.Run.Percentile
		if !r.Run.LastTrial.IsZero() {
			out.LastTrial = instrumentation.Known(r.Run.LastTrial)
		}
		if best := r.result.Best; best != nil {
			out.Winner, out.InForce = &best.Trial, isInForce(best.values, present, s)
		}
	}
	out.State = r.describeState(out, present, s)
	return out
}

// settingsOf returns nothing while the snapshot may have the settings from before a change.
func (r storedRun) settingsOf(s Subject) tuning.Values {
	if s.Snapshot == nil || s.Snapshot.Phase == instrumentation.Unreadable ||
		s.Snapshot.Phase == instrumentation.Restarting {
		return nil
	}
	return r.Run.InForce(s.Snapshot)
}

func isInForce(winner, present tuning.Values, s Subject) instrumentation.Maybe[bool] {
	if s.Snapshot == nil {
		return instrumentation.Known(false)
	}
	verdict := instrumentation.Known(true)
	for name, wanted := range winner {
		value, known := present[name]
		if !known {
			verdict = instrumentation.Maybe[bool]{}
		} else if value != wanted {
			return instrumentation.Known(false)
		}
	}
	return verdict
}

func (r storedRun) describeState(run api.TuningRun, present tuning.Values, s Subject) string {
	stage := strings.ToUpper(run.Stage[:1]) + run.Stage[1:]
	if run.Problem != "" {
		stage += ": " + run.Problem
	}
	sentences := []string{stage + "."}
	inForce, known := run.InForce.Get()
	if run.Winner != nil {
		verdict := "is not known to be in force"
		if known && inForce {
			verdict = "is in force"
		} else if known {
			verdict = "is not in force"
		}
		sentences = append(sentences, fmt.Sprintf("The winner, %s, %s.", r.Run.Describe(r.result.Best.values), verdict))
	}
	if s.Snapshot == nil {
		sentences = append(sentences, "The topology is not running.")
	} else if len(present) > 0 && !inForce {
		sentences = append(sentences, "The topology has "+r.Run.Describe(present)+".")
	}
	return strings.Join(sentences, " ")
}
