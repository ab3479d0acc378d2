package sidecar

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// holder is a spout and a bolt on two hosts, on virtual time. What it is told to hold is in force at its next look.
type holder struct {
	mu      sync.Mutex
	now     time.Time
	hosts   [2]string
	started time.Time
	refuses string
	held    []engine.Holding
	changes []engine.Change
}

func (e *holder) Hold(all []engine.Holding) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held = all
}

func (e *holder) Apply(_ context.Context, change engine.Change) error {
	e.changes = append(e.changes, change)
	return nil
}

func (e *holder) Observe(context.Context) (instrumentation.Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.now = e.now.Add(interval)
	t := instrumentation.Topology{
		ID:    "job-1",
		Name:  "job",
		Phase: instrumentation.Running,
		Knobs: []instrumentation.Knob{
			instrumentation.Executors,
			instrumentation.Workers,
			instrumentation.Priority,
			instrumentation.Placement,
		},
		Edges: []instrumentation.Edge{{From: "in", To: "work"}},
		Components: []instrumentation.Component{
			{
				Name:   "in",
				Role:   instrumentation.Spout,
				Tasks:  1,
				Timing: &instrumentation.Timing{Period: time.Second, Cost: time.Millisecond},
			},
			{Name: "work", Role: instrumentation.Bolt, Tasks: 4},
		},
	}
	for i, host := range e.hosts {
		got := instrumentation.Scheduling{Class: instrumentation.Normal, Cause: e.refuses}
		for _, h := range e.held {
			for _, target := range h.Targets {
				if target.Knob == instrumentation.Priority &&
					target.Subject == instrumentation.ExecutorName(t.Components[i].Name, i+1) &&
					e.refuses == "" {
					got = instrumentation.Scheduling{Class: instrumentation.FIFO, Priority: int(target.To)}
				}
			}
		}
		t.Components[i].Executors = []instrumentation.Executor{
			{
				FirstTask: i + 1,
				LastTask:  i + 1,
				Worker:    host + ":1",
				Uptime:    instrumentation.Known(e.now.Sub(e.started)),
				Reading:   &instrumentation.Reading{Origin: instrumentation.Exact, Window: time.Second},
				Realtime:  &instrumentation.Realtime{InForce: got},
			},
		}
		memory := instrumentation.Memory{LiveMB: instrumentation.Known(40.0), LimitMB: instrumentation.Known(768.0)}
		worker := instrumentation.Worker{ID: host + ":1", Node: host, PID: instrumentation.Known(1), Memory: memory}
		if !slices.Contains(t.Workers, worker) {
			t.Workers = append(t.Workers, worker)
		}
	}
	return instrumentation.Snapshot{
		TakenAt:    e.now,
		Topologies: []instrumentation.Topology{t},
		Nodes:      []instrumentation.Node{{ID: "a", FreeSlots: 1}, {ID: "b", FreeSlots: 1}},
	}, nil
}

func (e *holder) holds() (text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, h := range e.held {
		for _, t := range h.Targets {
			switch t.Knob {
			case instrumentation.Placement:
				text += t.Node
			case instrumentation.Priority:
				text += fmt.Sprint(t.To)
			}
		}
	}
	return text
}

type holding struct {
	*holder
	t       *testing.T
	config  config.Config
	sidecar *stepped
}

func newHolding(t *testing.T, hosts [2]string, edit func(*config.Topology)) *holding {
	h := &holding{
		holder: &holder{now: epoch, hosts: hosts, started: epoch.Add(-time.Hour)},
		t:      t,
		config: config.Default(),
	}
	entry := config.DefaultTopology("job")
	entry.Mode, entry.Policy = config.Apply, "rt"
	entry.Realtime = map[string]instrumentation.Timing{
		"in":   {Period: 10 * time.Millisecond},
		"work": {Cost: 2 * time.Millisecond},
	}
	h.config.Topologies, h.config.StateDir, h.config.Recording.MaxMB = []config.Topology{entry}, t.TempDir(), 0
	h.restart(edit)
	return h
}

func (h *holding) restart(edit func(*config.Topology)) {
	if h.sidecar != nil {
		h.sidecar.stop()
	}
	h.config.Topologies = slices.Clone(h.config.Topologies)
	if edit != nil {
		edit(&h.config.Topologies[0])
	}
	if entry := &h.config.Topologies[0]; entry.Policy == "puppet" {
		entry.Options = map[string]any{"file": puppetFile(h.config.StateDir)}
	}
	h.sidecar = start(h.t, h.config, h.holder)
	h.t.Cleanup(h.sidecar.stop)
}

func (h *holding) expect(reason, held string) api.Topology {
	h.t.Helper()
	check(h.t, h.sidecar.cycle())
	job := h.sidecar.status().Topologies["job"]
	got := job.Decision.Reason
	for _, d := range job.Also {
		got += "+" + d.Decision.Reason
	}
	if got != reason || h.holds() != held {
		h.t.Fatalf("%s holding %q, want %s holding %q: %+v %s", got, h.holds(), reason, held, job.Decision,
			asJSON(h.t, job.Also))
	}
	return job
}

func (h *holding) history(want string) []api.Action {
	h.t.Helper()
	history, err := h.sidecar.History(context.Background(), "job")
	check(h.t, err)
	var got []string
	for _, a := range history.Actions {
		got = append(got, fmt.Sprint(a.Number, " ", a.OutcomeReason))
	}
	if strings.Join(got, ", ") != want {
		h.t.Fatalf("the history is %q, want %s", got, want)
	}
	return history.Actions
}

var together, apart = [2]string{"a", "a"}, [2]string{"a", "b"}

func TestPrioritiesStandThroughARestartUntilTheyAreNoLongerGranted(t *testing.T) {
	h := newHolding(t, together, nil)
	h.expect("admitted", "aa21")
	h.history("1 held")
	r := h.expect("admitted", "aa21").Realtime
	if r.Bound != instrumentation.Known(4.0) || r.Deadline != instrumentation.Known(10.0) ||
		r.Threads[0].Class != instrumentation.FIFO || r.Threads[0].Granted != 2 {
		t.Errorf("%+v", r)
	}
	if timing := h.held[0].Timing; timing["in"].Deadline != 10*time.Millisecond ||
		timing["in"].Cost != time.Millisecond ||
		timing["work"].Release != instrumentation.Sporadic {
		t.Errorf("the probes are told %+v", timing)
	}
	h.restart(nil)
	h.expect("admitted", "aa21")
	h.history("1 observed")
	h.restart(func(e *config.Topology) { e.Limits.Priority = new(1) })
	h.expect("admitted", "aa11")
	h.restart(func(e *config.Topology) { e.Mode = config.Advise })
	h.expect("admitted", "")
	h.expect("admitted", "")
	h.history("1 observed, 2 superseded, 3 superseded, 4 observed")
	if len(h.changes) > 0 {
		t.Errorf("it restarted: %+v", h.changes)
	}
}

func TestAPauseLiftsPrioritiesAtOnce(t *testing.T) {
	h := newHolding(t, together, nil)
	h.expect("admitted", "aa21")
	for paused, want := range []string{"aa", "aa21"} {
		h.sidecar.setPaused("job", paused == 0)
		if h.holds() != want {
			t.Fatalf("it holds %s, want %s", h.holds(), want)
		}
		h.expect("admitted", want)
	}
}

func TestAPolicyOrOptionsChosenThroughTheAPIAreGrantedNoPriority(t *testing.T) {
	for written, options := range map[string]instrumentation.Options{"puppet": nil, "rt": {"max_utilization": 0.85}} {
		h := newHolding(t, together, func(e *config.Topology) { e.Policy, e.Mode = written, config.Advise })
		h.expect(map[string]string{"puppet": "steady", "rt": "admitted"}[written], "")
		must(h.sidecar.SetPolicy(t.Context(), api.SetPolicy{Topology: "job", Policy: "rt", Options: options}))(t)
		h.expect("not_granted", "")
		h.restart(func(e *config.Topology) { e.Mode, e.Limits.Priority = config.Apply, new(5) })
		h.expect("admitted", "aa21")
	}
}

func TestAGrantThatTheKernelRefusesIsShownAsSuch(t *testing.T) {
	h := newHolding(t, together, nil)
	h.refuses = "no privilege"
	for range 4 {
		h.expect("admitted", "aa21")
	}
	thread := h.expect("admitted", "aa21").Realtime.Threads[0]
	if a := h.history("1 not_in_force")[0]; thread.Class != instrumentation.Normal || thread.Cause != h.refuses ||
		!strings.Contains(a.Outcome, h.refuses) {
		t.Errorf("%+v, %+v", thread, a)
	}
}

func TestAMoveIsARestartLikeAnyOther(t *testing.T) {
	h := newHolding(t, apart, func(e *config.Topology) { e.Limits.RestartsPerDay = 0 })
	h.expect("restart_budget", "11")
	h.restart(func(e *config.Topology) { e.Limits.RestartsPerDay = 5 })
	h.expect("moving", "aa11")
	// The next sidecar goes on with it, and works the priorities out for where it will be.
	h.restart(nil)
	h.expect("admitted", "aa21")
	h.hosts, h.started = together, h.now
	job := h.expect("admitted", "aa21")
	if len(h.changes) != 1 || len(h.changes[0].Targets) != 2 || job.Actions[0].Result != instrumentation.Done ||
		job.Actions[0].Verdict != "unjudged" {
		t.Errorf("%+v, %+v", h.changes, job.Actions)
	}
}

func TestAPolicyWithdrawsOnlyItsOwn(t *testing.T) {
	h := newHolding(t, together, func(e *config.Topology) {
		e.Policy, e.Also = "puppet", []config.Delegate{{Policy: "rt", Knobs: []string{"priority"}}}
	})
	h.expect("steady+admitted", "21")
	tellPuppet(t, h.config, "priority:in#1=0")
	h.expect("asked+admitted", "21")
}

func TestEachKnobHasOneOwner(t *testing.T) {
	h := newHolding(t, apart, func(e *config.Topology) {
		e.Policy, e.Also = "puppet", []config.Delegate{{Policy: "rt", Knobs: []string{"priority"}}}
	})
	tellPuppet(t, h.config, "work=2")
	// Without the knob, rt does not ask for a move.
	h.expect("asked+admitted", "11")
	if len(h.changes) != 1 ||
		h.changes[0].Targets[0].Knob != instrumentation.Executors {
		t.Errorf("%+v", h.changes)
	}

	h = newHolding(t, apart, func(e *config.Topology) {
		e.Policy, e.Also = "puppet", []config.Delegate{{Policy: "obedient", Knobs: []string{"executors"}}}
	})
	tellPuppet(t, h.config, "work=2")
	h.expect("invalid_proposal+steady", "")
}
