package control

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// A slow policy and the recorder read the last snapshot from other goroutines.
func TestAReloadLeavesWhatWasHandedOutUnchanged(t *testing.T) {
	d := newDriver(t, Settings{}, "a")
	d.carryOut(d.core.Observe(Observation{Snapshot: d.snapshot()}))
	handedOut := d.core.Consult()[0].Snapshot.Topologies[0]

	settings, policies := testConfiguration()
	settings.Topologies[0].Realtime = map[string]instrumentation.Timing{"source": {Period: time.Second}}
	d.carryOut(d.core.Configure(settings, policies))
	d.want("whether the policy's copy has a timing", handedOut.Components[0].Timing != nil, false)

	d.cycle()
	d.want("the period in the next cycle", d.core.Topology("a").Components[0].Timing.Period, time.Second)
}

// inherit makes an accepted action the pending one of "a", as if another sidecar had sent it.
func (d *driver) inherit(list ...instrumentation.Target) *state.Action {
	a := &state.Action{
		Number: 1, Deployment: "a-1", At: d.now, By: state.Policy, Kind: plugins.Corrective, Targets: list,
		Accepted: true, Result: instrumentation.Pending, Outcome: state.Accepted,
	}
	d.core.Records().Of("a").Begin(a)
	return a
}

func (d *driver) run(span time.Duration) {
	for range span / interval {
		d.cycle()
	}
}

func TestAStoredActionOfAnUnknownKnobIsNeverCalledDone(t *testing.T) {
	d := newDriver(t, Settings{}, "a")
	a := d.inherit(instrumentation.Target{Knob: "of_a_newer_weir", To: 1})
	d.run(time.Minute)
	d.want("the result", a.Result, instrumentation.Failed)
	d.want("why", a.OutcomeText,
		`The engine did not carry it out: this version of Weir does not know the knob "of_a_newer_weir".`)
}

func TestAStoredActionWithoutTargetsEnds(t *testing.T) {
	d := newDriver(t, Settings{}, "a")
	a := d.inherit()
	d.cycle()
	d.want("the result", a.Result, instrumentation.Done)
}

func TestTheWorkersThatAFailedMoveLeavesAreNotTakenForAPersonsChoice(t *testing.T) {
	d := newDriver(t, Settings{}, "a")
	place := instrumentation.Target{Knob: instrumentation.Placement, Subject: "source#0", To: 1, Node: "other"}
	move := d.inherit(place)
	d.edit = func(job *instrumentation.Topology) {
		job.Phase, job.Unscheduled, job.WorkerHeapMB = instrumentation.Restarting, true, 512
	}
	d.cycle()
	d.want("the move", move.Outcome, state.Unscheduled)

	d.edit = func(job *instrumentation.Topology) {
		job.Knobs = append(job.Knobs, instrumentation.Workers)
		job.Workers = append(job.Workers, instrumentation.Worker{ID: "second", Node: "host"})
	}
	d.cycle()
	d.want("the author of the last action", d.core.Topology("a").Record.LastAction().By, state.Policy)
}

func TestAnActionOnANodeOutlastsAnEngineThatIsStartingToo(t *testing.T) {
	d := newDriver(t, Settings{}, "a")
	restartWorkersOf(d, "a")
	d.start(Settings{}, d.disk)
	started := d.started
	d.started = nil
	d.cycle()
	d.want("while the cluster seems empty", d.disk.Nodes["host"].Result, instrumentation.Pending)
	d.started = started
	d.want("once it is seen", d.applied(), []string{"a"})
}

func TestACommandBeforeTheFirstCycleChangesNothing(t *testing.T) {
	d := &driver{t: t}
	d.start(Settings{}, state.NewRecords())
	reply := d.carryOut(d.core.Command(Request{Topology: "a", Command: Scale{Workers: 2}}))
	d.want("the reply", reply.Invalid, `no topology is named "a"`)
	d.want("effects", d.effects, []string{})
}
