package auto_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestMain(m *testing.M) {
	if !plugins.ServeBuiltin(auto.New()) {
		os.Exit(m.Run())
	}
}

var monday = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// steps takes pairs of minutes and rates.
func steps(pairs ...float64) (l sim.Load) {
	for pair := range slices.Chunk(pairs, 2) {
		l.Points = append(l.Points, sim.Point{At: time.Duration(pair[0] * float64(time.Minute)), Rate: pair[1]})
	}
	return l
}

// world is a simulated cluster. Each executor of its stage "work" takes 1,000 tuples a second.
type world struct {
	sim.Cluster
	jobs  []sim.Topology
	entry config.Topology
}

func newWorld(length time.Duration, load sim.Load, executors int) *world {
	w := &world{
		Cluster: sim.Cluster{
			Duration: length, Interval: 10 * time.Second, Seed: 1, Noise: 0.02, RestartPause: 30 * time.Second,
		}, entry: config.DefaultTopology("*"),
	}
	w.entry.Mode, w.entry.Drain, w.entry.Goal.BacklogAge = config.Apply, new(w.RestartPause), time.Minute
	w.jobs = []sim.Topology{{Name: "job", Workers: 1, MaxPending: 1000, Load: load, Components: []sim.Component{
		{Name: "source", Executors: 1, Cost: 10 * time.Microsecond, CPU: 1, Selectivity: 1, Grouping: "shuffle"},
		{
			Name: "work", Inputs: []string{"source"}, Executors: executors, Cost: time.Millisecond, CPU: 1,
			Selectivity: 1, Grouping: "shuffle",
		},
	}}}
	return w
}

func (w *world) work() *sim.Component { return &w.jobs[0].Components[1] }

type result struct {
	*testing.T
	sim.Score
	scores map[string]sim.Score
	last   api.Topology
	// restarts are the first topology's decisions that restarted anything.
	restarts []api.Decision
	reasons  map[string]bool
	widest   int
}

// setGoals gives the entry's goal to each topology that has none.
func (w *world) setGoals() {
	for i := range w.jobs {
		if w.jobs[i].Goal.BacklogAge == 0 {
			w.jobs[i].Goal = w.entry.Goal.ForPolicy()
		}
	}
}

// run drives the real loop, with the policy as its subprocess.
func (w *world) run(t *testing.T) *result {
	t.Helper()
	w.setGoals()
	e, c := sim.New(w.Cluster, w.jobs, monday), config.Default()
	c.Interval, c.Plugins = w.Interval, map[string]config.Plugin{"auto": {Timeout: time.Minute}}
	for _, job := range w.jobs {
		entry := w.entry
		entry.Match, entry.Goal.BacklogAge = job.Name, job.Goal.BacklogAge
		c.Topologies = append(c.Topologies, entry)
	}
	loop, err := sidecar.New(sidecar.Options{Config: c, Engine: e, Builtins: []plugins.Policy{auto.New()}})
	if err != nil {
		t.Fatal(err)
	}
	s := &result{T: t, reasons: map[string]bool{}}
	afterCycle := func(status api.Status) bool {
		before := len(s.restarts)
		s.last = status.Topologies["job"]
		d := s.last.Decision
		restarts := func(t api.Target) bool { return t.Knob != "width" && t.Knob != "cap" }
		if d.Reason != "shrink_delay" && slices.ContainsFunc(d.Targets, restarts) {
			s.restarts = append(s.restarts, *d)
		}
		if len(s.restarts) > before || !s.reasons[d.Reason] {
			t.Logf("%s [%s] %s", e.Elapsed(), d.Reason, d.Text)
		}
		for _, topology := range status.Topologies {
			s.reasons[topology.Decision.Reason] = true
		}
		s.widest = max(s.widest, s.last.Executors["work"])
		return e.Elapsed() < w.Duration
	}
	if err := loop.Drive(t.Context(), afterCycle); err != nil {
		t.Fatal(err)
	}
	s.scores = e.Scores()
	s.Score = s.scores["job"]
	if s.reasons["policy_failed"] || s.reasons["invalid_proposal"] {
		t.Errorf("the reasons were %v", s.reasons)
	}
	return s
}

func within[T cmp.Ordered](s testing.TB, what string, got, least, most T) {
	s.Helper()
	if got < least || got > most {
		s.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}

func (s *result) endsWith(reason plugins.Reason, text string) {
	s.Helper()
	if d := s.last.Decision; d.Reason != string(reason) || !strings.Contains(d.Text, text) {
		s.Errorf("it ends with [%s] %s; want [%s] %s", d.Reason, d.Text, reason, text)
	}
}
