package tuning

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// stand is a topology whose targets take effect at once. Its bolt does 100/s for each executor, and is fastest with 3.
type stand struct {
	t        *testing.T
	policy   *policy
	topology instrumentation.Topology
	now      time.Time
	restarts int
	progress Progress
	last     plugins.Proposal
	// meddle may spoil a look, and refuse a proposal.
	meddle func(*instrumentation.Topology)
	refuse func(instrumentation.Target) instrumentation.Refusal
}

func newStand(t *testing.T, method string, options instrumentation.Options) *stand {
	s := &stand{
		t: t, policy: Policies()[slices.Index(Methods(), method)].(*policy), now: time.Unix(1e9, 0),
		meddle: func(*instrumentation.Topology) {},
	}
	s.refuse = func(instrumentation.Target) instrumentation.Refusal { return instrumentation.Refusal{} }
	s.topology = instrumentation.Topology{
		ID: "job-1", Name: "job", Fingerprint: "code",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors, instrumentation.Workers, instrumentation.InFlight, instrumentation.Setting,
		}, Workers: make([]instrumentation.Worker, 1),
		Components: []instrumentation.Component{
			{
				Name: "source", Role: instrumentation.Spout, Tasks: 2, MaxPending: 1000,
				Executors: make([]instrumentation.Executor, 1),
			},
			{Name: "work", Role: instrumentation.Bolt, Tasks: 6, Executors: make([]instrumentation.Executor, 1)},
		},
		Edges: []instrumentation.Edge{
			{From: "source", Stream: "default", To: "work", Grouping: instrumentation.Shuffle},
		},
		Settings: []instrumentation.Tunable{
			{Key: pendingKey, Value: 500, Max: 1e6, Whole: true},
			{Key: "app.batch", Value: 4, Min: 1, Max: 100, Whole: true},
		},
		Limits: instrumentation.Limits{TrialsLeft: 100},
		Options: instrumentation.Options{
			"min_throughput": 150.0, "apply": false, "space": map[string]any{"executors.work": "auto"},
		},
	}
	maps.Copy(s.topology.Options, options)
	return s
}

func (s *stand) size() int { return len(s.topology.Component("work").Executors) }

func (s *stand) step() {
	s.t.Helper()
	t, size := &s.topology, float64(s.size())
	s.now, t.Phase = s.now.Add(10*time.Second), instrumentation.Running
	rate := min(100*size, 200)
	t.Latency = instrumentation.Histogram{
		{Latency: time.Duration(10+(size-3)*(size-3)) * time.Millisecond, Count: 1000},
	}
	for _, c := range t.Components {
		for i := range c.Executors {
			n := float64(len(c.Executors))
			flow := []instrumentation.Flow{{Component: "source", Stream: "default", Rate: rate / n}}
			r := &instrumentation.Reading{
				Origin: instrumentation.Exact, Window: 10 * time.Second, Useful: instrumentation.Known(rate / 100 / n),
				Idle: instrumentation.Known(1 - rate/100/n), Blocked: instrumentation.Known(0.0), In: flow,
			}
			if c.Role == instrumentation.Spout {
				r.In, r.Out, r.Acked, r.Useful = nil, flow, rate/n, instrumentation.Known(0.01)
			}
			c.Executors[i] = instrumentation.Executor{Uptime: instrumentation.Known(time.Hour), Reading: r}
		}
	}
	t.Components[0].Source = instrumentation.Source{
		Offered: instrumentation.Known(200.0), Backlog: instrumentation.Known(0.0),
	}
	s.meddle(t)
	proposals, err := s.policy.Propose(s.t.Context(),
		instrumentation.Snapshot{
			TakenAt: s.now, Nodes: []instrumentation.Node{{ID: "a", FreeSlots: 1}},
			Topologies: []instrumentation.Topology{*t},
		})
	s.progress, s.last, t.Refusal = (Progress{}), proposals[0], (instrumentation.Refusal{})
	if err != nil || json.Unmarshal(s.last.Details, &s.progress) != nil {
		s.t.Fatal(err, s.last)
	}
	s.apply(s.last.Targets)
}

func (s *stand) apply(targets []instrumentation.Target) {
	t := &s.topology
	for _, target := range targets {
		t.Refusal = s.refuse(target)
		if t.Refusal.Reason != "" {
			return
		}
	}
	for _, target := range targets {
		switch target.Knob {
		case instrumentation.Executors:
			t.Component(target.Subject).Executors = make([]instrumentation.Executor, int(target.To))
		case instrumentation.Workers:
			t.Workers = make([]instrumentation.Worker, int(target.To))
		case instrumentation.Setting:
			t.Setting(target.Subject).Value = target.To
		default:
			t.Components[0].Intake.InFlight, t.Standing = int(target.To), []instrumentation.Target{target}
			return
		}
	}
	if len(targets) > 0 {
		s.restarts, t.Limits.TrialsLeft = s.restarts+1, t.Limits.TrialsLeft-1
	}
}

func (s *stand) until(met func() bool) {
	s.t.Helper()
	for range 2000 {
		s.step()
		if met() {
			return
		}
	}
	s.t.Fatalf("it never got there: %s", s.last.Text)
}

func (s *stand) reach(stage Stage) *Run {
	s.t.Helper()
	s.until(func() bool { return s.progress.Stage == stage })
	return s.progress.Run
}

func (s *stand) trialAt(size float64) Trial {
	trials := s.progress.Run.Trials
	return trials[slices.IndexFunc(trials, func(t Trial) bool { return t.Values["executors.work"] == size })]
}
