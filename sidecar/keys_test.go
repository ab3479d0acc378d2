package sidecar

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// keyedEngine has a stage whose keys can move once it is told that the stage is stateless.
type keyedEngine struct {
	*fakeEngine
	keys instrumentation.KeyBalance
}

func (e *keyedEngine) Hold(all []engine.Holding) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.keys.Movable = len(all) == 1 && slices.Contains(all[0].Stateless, "work")
}

// newKeyedBench has a policy that wants the first move of keys, and an entry that lists nothing.
func newKeyedBench(t *testing.T) (*bench, *keyedEngine) {
	e := &keyedEngine{keys: instrumentation.KeyBalance{Routed: true}}
	b := newBench(t, config.Apply, func(o *Options) {
		e.fakeEngine = o.Engine.(*fakeEngine)
		o.Engine = e
		entry := &o.Config.Topologies[0]
		entry.Policy, entry.Options = "puppet", map[string]any{"file": puppetFile(o.Config.StateDir)}
		tellPuppet(t, o.Config, "keys:work=1")
	})
	b.edit = func(s *instrumentation.Snapshot) {
		job := &s.Topologies[0]
		job.Knobs, job.Elastic.Max = append(job.Knobs, instrumentation.Keys), 1
		job.Components[0].Keys = e.keys
	}
	return b, e
}

func listStateless(entry *config.Topology) { entry.Stateless = []string{"work"} }

func TestKeysMoveOnlyInAStatelessStageAndCostNoRestart(t *testing.T) {
	b, e := newKeyedBench(t)
	b.expect("invalid_proposal", "invalid_proposal")
	b.editEntry(listStateless)
	if job := b.run(3 * interval); job.Phase != instrumentation.Running {
		t.Errorf("during the move it is %s", job.Phase)
	}
	b.wantChanges(1)

	e.keys.Moves = 1
	b.expect("steady")
	b.wantAction(instrumentation.Done, "observed", "The keys have moved", 0)
	if a := b.record().AwaitingVerdict(); a != nil {
		t.Errorf("growth would wait for a verdict on %+v", a)
	}
}

func TestARestartDoesNotWaitForTheMoveThatItReplaces(t *testing.T) {
	b, e := newKeyedBench(t)
	b.editEntry(listStateless)
	b.run(interval)
	// Only a stage without key groups can be resized.
	e.keys.Routed = false
	b.run(interval)
	if answer := b.scale(3, false); !answer.Sent || b.changes[1].Drain != 5*time.Second {
		t.Errorf("got %+v and %+v", answer, b.changes)
	}
}

func TestAPauseStopsWhatTheEngineHasYetToDoForAChange(t *testing.T) {
	b, _ := newKeyedBench(t)
	b.editEntry(listStateless)
	b.run(2 * interval)
	check(t, b.changes[0].Confirm(t.Context()))
	b.sidecar.setPaused("job", true)
	if err := b.changes[0].Confirm(t.Context()); err == nil {
		t.Error("the keys may still move")
	}
}

func TestAMoveThatTheEngineGivesUpFailsWithItsCause(t *testing.T) {
	b, e := newKeyedBench(t)
	b.editEntry(listStateless)
	b.run(2 * interval)
	e.keys.Fault = "the workers were not at rest"
	b.run(interval)
	b.wantAction(instrumentation.Failed, "not_carried_out", e.keys.Fault, 0)
}

func TestTheKeysOfAnExcludedStageStay(t *testing.T) {
	b, _ := newKeyedBench(t)
	b.editEntry(func(entry *config.Topology) {
		entry.Stateless, entry.Limits.Exclude = []string{"work"}, []string{"work"}
	})
	if job := b.run(3 * interval); !strings.Contains(job.Decision.Text, "limits.exclude") {
		t.Errorf("the decision is %+v", job.Decision)
	}
	b.wantChanges(0)
}

func TestAKeyedStageOfAnElasticTopologyIsNotResized(t *testing.T) {
	b, _ := newKeyedBench(t)
	b.run(interval)
	if answer := b.scale(7, true); answer.Sent || !strings.Contains(answer.Text, "key groups") {
		t.Errorf("a resize got %+v", answer)
	}
}
