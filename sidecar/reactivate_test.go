package sidecar

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

var deactivating = engine.Capabilities{UpdatesDeactivate: true}

// leftDeactivated has sent an update, which the engine carried out but for the last step.
func leftDeactivated(t *testing.T, capabilities engine.Capabilities) *bench {
	b := newBench(t, config.Apply, func(o *Options) { o.Engine.(*fakeEngine).capabilities = capabilities })
	b.wanted = 4
	b.expect("asked")
	b.restart(4, 0)
	b.phase = instrumentation.Inactive
	return b
}

func TestAReactivationIsTriedUntilTheTopologyRuns(t *testing.T) {
	b := leftDeactivated(t, deactivating)
	b.applyErr = errors.New("the API server is down")
	b.expect("restarting", "restarting", "restarting", "restarting")
	b.wantChanges(1)
	job := b.run(4 * time.Minute)
	b.wantChanges(1 + quickActivations)
	notes := strings.Join(job.Notes, " ")
	if job.Phase != instrumentation.Inactive || !strings.Contains(notes, "have failed") {
		t.Errorf("phase %s, notes %q", job.Phase, notes)
	}
	b.run(slowActivationDelay)
	b.wantChanges(2 + quickActivations)
	if last := b.changes[len(b.changes)-1].Targets; len(last) != 1 ||
		last[0] != (instrumentation.Target{Knob: instrumentation.Active, To: 1}) {
		t.Errorf("it sent %+v", last)
	}

	b.phase = instrumentation.Running
	b.run(interval)
	b.phase = instrumentation.Inactive
	b.run(time.Hour)
	b.wantChanges(2 + quickActivations)
}

func TestAReactivationOutlivesTheSidecar(t *testing.T) {
	b := leftDeactivated(t, deactivating)
	b.restartSidecar()
	b.run(time.Minute)
	b.wantChanges(2)
}

func TestAPauseHoldsAReactivationBack(t *testing.T) {
	b := leftDeactivated(t, deactivating)
	b.sidecar.setPaused("", true)
	if job := b.run(time.Hour); !strings.Contains(strings.Join(job.Notes, " "), "weir resume") {
		t.Errorf("notes %q", job.Notes)
	}
	b.wantChanges(1)
	b.sidecar.setPaused("", false)
	b.run(interval)
	b.wantChanges(2)
}

func TestOnOtherEnginesADeactivationDuringARestartIsAPersons(t *testing.T) {
	b := leftDeactivated(t, engine.Capabilities{})
	b.run(time.Hour)
	b.wantChanges(1)
}

// stuckEngine is left deactivated by its first update. Its clock then runs fast, so that no test waits for the grace.
type stuckEngine struct {
	*sharedEngine
	ahead atomic.Int64
	// depose happens once, just before the first activation is confirmed.
	depose              func()
	withheld, activated atomic.Int64
}

func (*stuckEngine) Capabilities() engine.Capabilities { return deactivating }

func (e *stuckEngine) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	snapshot, err := e.sharedEngine.Observe(ctx)
	if e.changes() > 0 && e.activated.Load() == 0 {
		snapshot.Topologies[0].Phase = instrumentation.Inactive
		e.ahead.Add(int64(activationGrace))
	}
	snapshot.TakenAt = snapshot.TakenAt.Add(time.Duration(e.ahead.Load()))
	return snapshot, err
}

func (e *stuckEngine) Apply(ctx context.Context, change engine.Change) error {
	if change.Targets[0].Knob != instrumentation.Active {
		return e.sharedEngine.Apply(ctx, change)
	}
	e.depose()
	if err := change.Confirm(ctx); err != nil {
		e.withheld.Add(1)
		return err
	}
	e.activated.Add(1)
	return nil
}

func TestADeposedLeaderLeavesTheReactivationToTheNext(t *testing.T) {
	g := newGroup(t)
	e := &stuckEngine{sharedEngine: g.engine, depose: sync.OnceFunc(g.depose)}
	join := func(o *Options) { o.Engine, o.Coordinator = e, g.registry }
	first := g.host().start(inCluster+managed, join)
	g.host().start(inCluster+managed, join)
	must(first.Scale(t.Context(), api.Scale{Topology: "acme", Executors: map[string]int{"work": 3}}))(t)
	first.awaitStatus("the update to be done", func(s api.Status) bool { return e.activated.Load() > 0 && isDone(s) })
	if withheld, activated := e.withheld.Load(), e.activated.Load(); withheld != 1 || activated != 1 {
		t.Errorf("%d activations were withheld, and %d sent", withheld, activated)
	}
}
