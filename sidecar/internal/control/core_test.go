package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const interval = 10 * time.Second

// driver plays the loop, the disk, the policy and the engine. The engine's topologies have one worker each.
type driver struct {
	t    *testing.T
	core *Core
	now  time.Time
	// started is when each topology's executors did, by its name.
	started map[string]time.Time
	// propose is the policy's answer for each topology.
	propose []instrumentation.Target
	// edit, unless nil, changes each topology of each snapshot.
	edit func(*instrumentation.Topology)

	writeErr, applyErr, approveErr error
	// effects lists what the core has asked for, and disk holds the last records that were written.
	effects []string
	disk    state.Records
	desired []engine.Holding
}

func newDriver(t *testing.T, settings Settings, names ...string) *driver {
	d := &driver{t: t, now: time.Unix(1e6, 0), started: map[string]time.Time{}}
	for _, name := range names {
		d.started[name] = time.Unix(0, 0)
	}
	d.start(settings, state.NewRecords())
	d.cycle()
	return d
}

func testConfiguration() (config.Config, Policies) {
	c, entry := config.Default(), config.DefaultTopology("*")
	entry.Mode = config.Apply
	c.Topologies = []config.Topology{entry}
	knobs := []instrumentation.Knob{instrumentation.Executors, instrumentation.Rate}
	policy := Binding{Description: &plugins.Description{Knobs: knobs}}
	return c, Policies{ByEntry: map[string]Assignment{"*": {Main: policy}}}
}

func (d *driver) start(settings Settings, records state.Records) {
	d.core = New(settings, records)
	d.carryOut(d.core.Configure(testConfiguration()))
}

func (d *driver) carryOut(ready Ready) *Reply {
	for {
		if ready.Desired != nil {
			d.desired = ready.Desired
		}
		switch {
		case ready.Approve != nil:
			d.effects = append(d.effects, "approve")
			ready = d.core.Approved(d.approveErr)
		case ready.Persist != nil:
			d.effects = append(d.effects, "write"+lastOutcomes(*ready.Persist))
			if d.writeErr == nil {
				d.disk = d.copyOf(*ready.Persist)
			}
			ready = d.core.Persisted(d.writeErr)
		case ready.Apply != nil:
			d.effects = append(d.effects, "apply "+ready.Apply.Name)
			ready = d.core.Applied(d.applyErr)
		default:
			return ready.Reply
		}
	}
}

func lastOutcomes(records state.Records) (text string) {
	if r := records.Topologies["a"]; r != nil && r.LastAction() != nil {
		return " " + string(r.LastAction().Outcome)
	}
	return ""
}

// copyOf passes records through their stored form.
func (d *driver) copyOf(records state.Records) (stored state.Records) {
	through := func(from, to any) {
		data, err := json.Marshal(from)
		if err = errors.Join(err, json.Unmarshal(data, to)); err != nil {
			d.t.Fatal(err)
		}
	}
	through(records, &stored)
	for name, r := range records.Topologies {
		through(r.Actions, &stored.Topologies[name].Actions)
	}
	return stored
}

func (d *driver) snapshot() instrumentation.Snapshot {
	s := instrumentation.Snapshot{TakenAt: d.now, Nodes: []instrumentation.Node{{ID: "host"}}}
	for _, name := range slices.Sorted(maps.Keys(d.started)) {
		executor := instrumentation.Executor{
			Worker:  name,
			Uptime:  instrumentation.Known(d.now.Sub(d.started[name])),
			Reading: &instrumentation.Reading{Window: time.Second},
		}
		s.Topologies = append(s.Topologies, instrumentation.Topology{
			ID:      name + "-1",
			Name:    name,
			Phase:   instrumentation.Running,
			Knobs:   []instrumentation.Knob{instrumentation.Executors, instrumentation.Rate, instrumentation.Restart},
			Workers: []instrumentation.Worker{{ID: name, Node: "host", Restartable: true}},
			Components: []instrumentation.Component{
				{
					Name:      "source",
					Role:      instrumentation.Spout,
					Tasks:     4,
					Executors: []instrumentation.Executor{executor},
				},
			},
		})
		if d.edit != nil {
			d.edit(&s.Topologies[len(s.Topologies)-1])
		}
	}
	return s
}

// cycle returns the effects that it had.
func (d *driver) cycle() string {
	d.now, d.effects = d.now.Add(interval), nil
	d.carryOut(d.core.Observe(Observation{Snapshot: d.snapshot()}))
	var answers []Answer
	for _, q := range d.core.Consult() {
		a := Answer{Program: q.Program}
		for _, t := range q.Snapshot.Topologies {
			a.Proposals = append(a.Proposals, plugins.Proposal{Topology: t.ID, Reason: "asked", Targets: d.propose})
		}
		answers = append(answers, a)
	}
	d.carryOut(d.core.Answered(answers...))
	d.carryOut(d.core.EndCycle())
	return strings.Join(d.effects, ", ")
}

func (d *driver) want(what string, got, want any) {
	d.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

var (
	grow      = []instrumentation.Target{{Knob: instrumentation.Executors, Subject: "source", From: 1, To: 2}}
	limitRate = []instrumentation.Target{{Knob: instrumentation.Rate, Subject: "source", To: 50}}
)

func TestAChangeIsApprovedThenWrittenThenSent(t *testing.T) {
	d := newDriver(t, Settings{AskApproval: true}, "a")
	d.propose = grow
	d.want("effects", d.cycle(), "approve, write intended, apply a, write accepted, write accepted")
	d.want("the budget used", len(d.disk.Topologies["a"].Restarts), 1)
}

func TestAChangeThatNeverLeavesChangesNoRecord(t *testing.T) {
	const withdrawn = "approve, write intended, apply a, write, write"
	for reason, c := range map[plugins.Reason]struct {
		spoil   func(*driver)
		effects string
	}{
		plugins.NotApproved:   {func(d *driver) { d.approveErr = errors.New("no") }, "approve, write"},
		plugins.JournalFailed: {func(d *driver) { d.writeErr = errors.New("full") }, "approve, write intended, write"},
		plugins.Outdated:      {func(d *driver) { d.applyErr = engine.ErrGone }, withdrawn},
		plugins.Paused:        {func(d *driver) { d.applyErr = Withheld{Reason: plugins.Paused} }, withdrawn},
	} {
		d := newDriver(t, Settings{AskApproval: true}, "a")
		d.propose = grow
		c.spoil(d)
		d.want(string(reason), d.cycle(), c.effects)
		job := d.core.Topology("a")
		d.want("the reason", job.Decision.Reason, reason)
		for _, r := range []*state.Record{job.Record, d.disk.Topologies["a"]} {
			d.want("the actions and restarts after "+string(reason), len(r.Actions)+len(r.Restarts), 0)
		}
	}
}

func TestLiveKnobsShareOneWriteAndAreDesiredOnlyOnceStored(t *testing.T) {
	d := newDriver(t, Settings{}, "a", "b", "c")
	d.propose, d.writeErr = limitRate, errors.New("full")
	d.want("effects", d.cycle(), "write")
	d.want("desired", len(d.desired), 0)
	d.want("the reason", d.core.Topology("b").Decision.Reason, plugins.JournalFailed)

	// One write shows that the disk works again, and the others share the next.
	d.writeErr = nil
	d.want("effects", d.cycle(), "write, write")
	d.want("desired", len(d.desired), 3)
	d.want("stored", d.disk.Topologies["c"].Deployment.Desired, limitRate)
}

func TestNothingIsDesiredWhileTheClusterIsNotSeen(t *testing.T) {
	d := newDriver(t, Settings{}, "a")
	d.core.ObserveFailed()
	d.desired = nil
	d.carryOut(d.core.Checkpoint())
	d.want("whether a desired state came", d.desired != nil, false)
}

func restartWorkersOf(d *driver, names ...string) *Reply {
	request := NodeRequest{Node: "host", Now: d.now, Text: "Restart all on the host."}
	for _, name := range names {
		restart := []instrumentation.Target{{Knob: instrumentation.Restart, Subject: name, To: 1}}
		request.Children = append(request.Children, state.Child{Topology: name, Targets: restart})
	}
	return d.carryOut(d.core.ActOnNode(request))
}

func (d *driver) applied() (names []string) {
	for effect := range strings.SplitSeq(d.cycle(), ", ") {
		if name, found := strings.CutPrefix(effect, "apply "); found {
			names = append(names, name)
		}
	}
	return names
}

func TestAnActionOnANodeTakesItsChildrenInTurnThroughAFailover(t *testing.T) {
	d := newDriver(t, Settings{}, "a", "b")
	d.want("begun", restartWorkersOf(d, "a", "killed", "b").Sent, true)
	d.want("a second one", restartWorkersOf(d, "b").Decision.Reason, plugins.Settling)
	d.want("the first child", d.applied(), []string{"a"})
	d.want("while that is pending", d.applied(), []string{})

	d.start(Settings{}, d.disk)
	d.started["a"] = d.now
	d.core.SetPauses(state.Pauses{Topologies: []string{"b"}})
	d.want("while the next is paused", d.applied(), []string{})
	if text := d.disk.Nodes["host"].OutcomeText; !strings.Contains(text, "b waits: Weir is paused") {
		t.Errorf("it says %q", text)
	}

	d.core.SetPauses(state.Pauses{})
	d.want("the second child", d.applied(), []string{"b"})
	d.started["b"] = d.now.Add(time.Second)
	d.cycle()
	parent := d.disk.Nodes["host"]
	d.want("the result", parent.Result, instrumentation.Done)
	d.want("the child's parent", d.disk.Topologies["b"].LastAction().Parent, parent.Number)
}

func TestAnActionOnANodeEndsWithAChildThatFails(t *testing.T) {
	d := newDriver(t, Settings{}, "a", "b")
	restartWorkersOf(d, "a", "b")
	d.applyErr = errors.New("no")
	d.want("the first child", d.applied(), []string{"a"})
	d.want("after that", d.applied(), []string{})
	d.want("the outcome", d.disk.Nodes["host"].Outcome, state.ChildFailed)
}

func TestAnEngineSaysWhenItsChangeIsDone(t *testing.T) {
	progress := engine.Progress{Outcome: engine.NotCarriedOut, Timeout: time.Hour}
	own := func(*instrumentation.Topology, engine.PendingChange) engine.Progress { return progress }
	d := newDriver(t, Settings{Engine: engine.Capabilities{Progress: own}}, "a")
	d.propose = grow
	for range 60 {
		d.cycle()
	}
	a := d.core.Topology("a").Record.LastAction()
	d.want("long after the default timeouts", a.Result, instrumentation.Pending)
	progress.Outcome = engine.Observed
	d.cycle()
	d.want("once the engine says so", a.Result, instrumentation.Done)
}
