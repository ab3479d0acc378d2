package dhalion_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// executor is what one reads in every window, but for its queue's growth.
type executor struct{ rate, useful, blocked, queue, growth float64 }

func alike(n int, e executor) []executor { return slices.Repeat([]executor{e}, n) }

type stage struct {
	name      string
	executors []executor
	// tasks is zero for no ceiling. input defaults to the stage before.
	tasks    int
	input    string
	grouping instrumentation.Grouping
}

// heldSpout emits 100 a second, and is at its limit of pending tuples for a share of the time.
func heldSpout(share float64) stage {
	return stage{name: "spout", executors: []executor{{rate: 100, useful: 0.01, blocked: share}}}
}

func full(name string, n int) stage {
	return stage{name: name, executors: alike(n, executor{rate: 100 / float64(n), useful: 1, queue: 300})}
}

func roomy(name string, n int) stage {
	return stage{name: name, executors: alike(n, executor{rate: 100 / float64(n), useful: 0.7, queue: 10})}
}

// world shows a policy readings that are written out by hand. The first stage is the spout.
type world struct {
	t       *testing.T
	policy  plugins.Policy
	stages  []stage
	options instrumentation.Options
	edit    func(*instrumentation.Topology)
	now     time.Time
	// outcomes are those of the proposals that were taken.
	outcomes []instrumentation.Outcome
	bars     []instrumentation.Bar
}

func newWorld(t *testing.T, policy plugins.Policy, stages ...stage) *world {
	w := &world{t: t, policy: policy, stages: stages, options: instrumentation.Options{}, now: time.Unix(0, 0)}
	for _, o := range policy.Describe().Options {
		w.options[o.Name] = o.Default
	}
	return w
}

func (w *world) topology() instrumentation.Topology {
	t := instrumentation.Topology{
		ID: "job-1", Name: "job", Phase: instrumentation.Running, Options: w.options, Outcomes: w.outcomes,
		Bars: w.bars, Knobs: []instrumentation.Knob{instrumentation.Executors, instrumentation.Restart},
		Workers: []instrumentation.Worker{{ID: "w0", Restartable: true}, {ID: "w1", Restartable: true}},
		Restart: instrumentation.RestartCost{Drain: 30 * time.Second},
	}
	for i, s := range w.stages {
		c := instrumentation.Component{Name: s.name, Role: instrumentation.Spout, Tasks: s.tasks}
		if i > 0 {
			c.Role = instrumentation.Bolt
			t.Edges = append(t.Edges, instrumentation.Edge{
				From: cmp.Or(s.input, w.stages[i-1].name), To: s.name,
				Grouping: cmp.Or(s.grouping, instrumentation.Fields),
			})
		}
		for x, task := 0, 1; x < len(s.executors); x++ {
			e, tasks := s.executors[x], max(1, (s.tasks+len(s.executors)-1-x)/len(s.executors))
			r := &instrumentation.Reading{
				Origin: instrumentation.Exact, Window: 10 * time.Second, In: []instrumentation.Flow{{Rate: e.rate}},
				Useful: instrumentation.Known(e.useful), Blocked: instrumentation.Known(e.blocked),
				Idle:  instrumentation.Known(1 - e.useful - e.blocked),
				Queue: instrumentation.Known(e.queue + e.growth*float64(w.now.Unix())),
			}
			if i == 0 {
				r.In, r.Acked, r.AtPendingLimit = nil, e.rate, r.Blocked
			}
			c.Executors = append(c.Executors, instrumentation.Executor{
				FirstTask: task, LastTask: task + tasks - 1, Worker: fmt.Sprint("w", x%2), Reading: r,
			})
			task += tasks
		}
		t.Components = append(t.Components, c)
	}
	if w.edit != nil {
		w.edit(&t)
	}
	return t
}

// after runs some cycles of ten seconds, and returns the last proposal.
func (w *world) after(cycles int) (p answer) {
	w.t.Helper()
	for range cycles {
		w.now = w.now.Add(10 * time.Second)
		proposals, err := w.policy.Propose(w.t.Context(),
			instrumentation.Snapshot{TakenAt: w.now, Topologies: []instrumentation.Topology{w.topology()}})
		if err != nil || len(proposals) != 1 {
			w.t.Fatal(proposals, err)
		}
		p = answer{w.t, proposals[0]}
	}
	return p
}

// ask waits for as long as the policy confirms by default.
func (w *world) ask() answer { return w.after(3) }

// take notes that a proposal was carried out, and leaves the sizes as an undo would. Any verdict bars it.
func (w *world) take(p answer, verdict string) {
	w.outcomes = append(w.outcomes,
		instrumentation.Outcome{At: w.now, Targets: p.Targets, Result: instrumentation.Done})
	if verdict != "" {
		w.bars = append(w.bars, instrumentation.Bar{Tried: p.Targets, Reason: verdict})
	}
}

type answer struct {
	t *testing.T
	plugins.Proposal
}

// want checks the reason and the targets, written as in "underprovisioned split=4 count=2", and some words.
func (p answer) want(summary string, words ...string) answer {
	p.t.Helper()
	got := string(p.Reason)
	for _, target := range p.Targets {
		got += fmt.Sprintf(" %s=%v", target.Subject, target.To)
	}
	if got != summary || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(p.Text, word) }) {
		p.t.Fatalf("got %s: %s\nwant %s with %q", got, p.Text, summary, words)
	}
	return p
}

func offering(rate, backlog float64) func(*instrumentation.Topology) {
	return func(t *instrumentation.Topology) {
		t.Components[0].Source = instrumentation.Source{
			Offered: instrumentation.Known(rate), Backlog: instrumentation.Known(backlog),
		}
	}
}

func eachReading(change func(component string, r *instrumentation.Reading)) func(*instrumentation.Topology) {
	return func(t *instrumentation.Topology) {
		for _, c := range t.Components {
			for _, e := range c.Executors {
				change(c.Name, e.Reading)
			}
		}
	}
}
