package sidecar

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// drainingEngine hands each drain to the test, which says when it is over.
type drainingEngine struct {
	*fakeEngine
	drains chan *fakeDrain
}

type fakeDrain struct {
	done chan struct{}
	// ended gets whether the change was sent.
	ended  chan bool
	result atomic.Pointer[engine.DrainResult]
}

func (e drainingEngine) Drain(context.Context, engine.Change) (engine.Drain, error) {
	d := &fakeDrain{done: make(chan struct{}), ended: make(chan bool, 2)}
	d.result.Store(&engine.DrainResult{})
	e.drains <- d
	return d, nil
}

func (d *fakeDrain) Done() <-chan struct{}      { return d.done }
func (d *fakeDrain) Result() engine.DrainResult { return *d.result.Load() }
func (d *fakeDrain) End(sent bool)              { d.ended <- sent }

// finish returns whether the change was then sent.
func (d *fakeDrain) finish(result engine.DrainResult) bool {
	d.result.Store(&result)
	close(d.done)
	return <-d.ended
}

// beginDrain has the policy ask for a growth.
func beginDrain(t *testing.T) (*bench, *fakeDrain) {
	e := drainingEngine{drains: make(chan *fakeDrain, 9)}
	b := newBench(t, config.Apply, func(o *Options) {
		e.fakeEngine = o.Engine.(*fakeEngine)
		o.Engine = e
	})
	b.expect("steady")
	b.wanted = 4
	b.expect("asked")
	b.wanted = 2
	b.wantChanges(0)
	return b, <-e.drains
}

func (b *bench) wantAction(result instrumentation.Result, outcome, text string, restarts int) {
	b.t.Helper()
	a := b.sidecar.status().Topologies["job"].Actions[0]
	used := len(b.sidecar.record("job").Restarts)
	if a.Result != result || a.OutcomeReason != outcome || !strings.Contains(a.Outcome, text) || used != restarts {
		b.t.Errorf("%d restarts are used, after %+v", used, a)
	}
}

func TestCyclesGoOnDuringADrainAndTheChangeFollowsIt(t *testing.T) {
	b, drain := beginDrain(t)
	b.run(2 * time.Minute)
	b.wantAction(instrumentation.Pending, "draining", "nothing is in flight", 1)

	if !drain.finish(engine.DrainResult{Empty: true}) {
		t.Error("the spouts were opened")
	}
	b.wantChanges(1)
	if b.changes[0].Drain != 0 {
		t.Errorf("the engine is to wait another %s", b.changes[0].Drain)
	}
	b.wantAction(instrumentation.Pending, "accepted", "", 1)
	b.restart(4, 3*time.Second)
	b.run(interval)
	b.wantAction(instrumentation.Done, "observed", "a pause of 123.0s", 1)
}

func TestADrainThatIsOutOfSightIsLeftToTheEngine(t *testing.T) {
	b, drain := beginDrain(t)
	drain.finish(engine.DrainResult{Left: 5 * time.Second})
	b.wantChanges(1)
	if b.changes[0].Drain != 5*time.Second {
		t.Errorf("the engine is to wait %s", b.changes[0].Drain)
	}
}

func TestAChangeThatFailsAfterItsDrainOpensTheSpoutsAndCostsNoBudget(t *testing.T) {
	for outcome, err := range map[string]error{"refused": errors.New("not now"), "not_received": engine.ErrOutdated} {
		b, drain := beginDrain(t)
		b.applyErr = err
		if drain.finish(engine.DrainResult{Empty: true}) {
			t.Errorf("the spouts stay closed after %v", err)
		}
		b.wantAction(instrumentation.Failed, outcome, err.Error(), 0)
	}
}

func TestAPauseEndsADrain(t *testing.T) {
	b, drain := beginDrain(t)
	b.sidecar.setPaused("job", true)
	if <-drain.ended {
		t.Error("the spouts stay closed")
	}
	eventually(t, "the action to end", func() bool { return !b.sidecar.hasPendingAction("job") })
	b.wantChanges(0)
	b.wantAction(instrumentation.Failed, "not_received", "paused", 0)
}

func TestAnOperatorReplacesAChangeThatTheProbesAreStillDrainingFor(t *testing.T) {
	for _, force := range []bool{false, true} {
		b, first := beginDrain(t)
		if answer := b.scale(3, force); !answer.Sent {
			t.Fatalf("it was refused: %+v", answer)
		}
		if <-first.ended {
			t.Error("the first change was sent")
		}
		close(first.done)
		(<-b.sidecar.sidecar.options.Engine.(drainingEngine).drains).finish(engine.DrainResult{Empty: true})
		b.wantChanges(1)
		if change := b.changes[0]; change.Targets[0].To != 3 || change.Drain != 0 {
			t.Errorf("the engine got %+v", change)
		}
		b.wantAction(instrumentation.Failed, "withdrawn", "instead", 1)
	}
}

// beginRemoval has an operator take an elastic topology from three workers to one.
func beginRemoval(t *testing.T) (_ *bench, scale func(workers int) api.Scaled, drains chan *fakeDrain) {
	e := drainingEngine{drains: make(chan *fakeDrain, 9)}
	b := newBench(t, config.Apply, func(o *Options) {
		e.fakeEngine = o.Engine.(*fakeEngine)
		o.Engine = e
	})
	b.edit = func(s *instrumentation.Snapshot) {
		job := &s.Topologies[0]
		job.Knobs = append(job.Knobs, instrumentation.Workers, instrumentation.ExtraWorkers)
		job.Elastic = instrumentation.Elastic{Max: 2, Assigned: 2}
		job.Workers = []instrumentation.Worker{{ID: "base"}, {ID: "a", Extra: true}, {ID: "b", Extra: true}}
	}
	b.expect("steady")
	scale = func(workers int) api.Scaled {
		answer, err := b.sidecar.Scale(t.Context(), api.Scale{Topology: "job", Workers: workers})
		check(t, err)
		return answer
	}
	if answer := scale(1); !answer.Sent {
		t.Fatalf("the removal was refused: %+v", answer)
	}
	return b, scale, e.drains
}

func TestAnOperatorReplacesARemovalThatIsStillDraining(t *testing.T) {
	b, scale, drains := beginRemoval(t)
	first := <-drains
	if answer := scale(2); !answer.Sent {
		t.Fatalf("it was refused: %+v", answer)
	}
	if len(first.ended) != 1 || <-first.ended {
		t.Fatal("the first drain still keeps both workers closed")
	}
	close(first.done)
	if !(<-drains).finish(engine.DrainResult{Empty: true}) {
		t.Error("the second change was not sent")
	}
	b.wantChanges(1)
	if target := b.changes[0].Targets[0]; target.From != 2 || target.To != 1 {
		t.Errorf("the engine got %+v", target)
	}
}

func TestAnOperatorKeepsTheWorkersThatAreBeingEmptied(t *testing.T) {
	b, scale, drains := beginRemoval(t)
	scale(3)
	if (<-drains).finish(engine.DrainResult{Empty: true}) {
		t.Error("they stay closed")
	}
	b.wantChanges(0)
	b.wantAction(instrumentation.Failed, "not_received", "present sizes", 0)
}

func TestTheNextSidecarBeginsAnInterruptedDrainAgain(t *testing.T) {
	b, drain := beginDrain(t)
	b.restartSidecar()
	if <-drain.ended {
		t.Error("the spouts stay closed")
	}
	b.run(interval)
	b.wantChanges(0)
	(<-b.sidecar.sidecar.options.Engine.(drainingEngine).drains).finish(engine.DrainResult{Empty: true})
	b.wantChanges(1)
	b.wantAction(instrumentation.Pending, "accepted", "", 1)
}

func TestAChangeWhoseDrainWasInterruptedLongAgoIsNotSent(t *testing.T) {
	b, _ := beginDrain(t)
	b.restartSidecar()
	b.now = b.now.Add(time.Hour)
	b.run(interval)
	b.wantChanges(0)
	b.wantAction(instrumentation.Failed, "not_received", "interrupted for too long", 0)
}
