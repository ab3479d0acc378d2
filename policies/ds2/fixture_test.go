package ds2_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/ds2"
)

const window = 10 * time.Second

// stage is a component of a made-up topology. One without inputs is a spout.
type stage struct {
	name             string
	executors, tasks int
	cost             time.Duration
	inputs           []input
	// emits is tuples out per tuple in, by stream. Nil means one on "default".
	emits map[string]float64
	role  instrumentation.Role
	// cpu is the share of cost that computes; contention raises the cost with each executor.
	cpu, contention float64
	// hot is the share of input on the first task, if it is not even.
	hot float64

	offered, backlog float64
	noGauge          bool
}

type input struct {
	from, stream string
	grouping     instrumentation.Grouping
}

func from(names ...string) []input {
	var inputs []input
	for _, name := range names {
		inputs = append(inputs, input{name, "default", instrumentation.Shuffle})
	}
	return inputs
}

// world turns stages into the snapshots that a backpressured cluster would give.
type world struct {
	t       testing.TB
	stages  []stage
	options instrumentation.Options
	// nodes each have a slot for a worker; the first ones hold the workers. None means no CPU readings.
	nodes, workers int
	cores          float64
	// liveMB is each worker's live heap.
	liveMB float64
	// edit changes a snapshot before the policy sees it.
	edit func(*instrumentation.Snapshot)

	policy     plugins.Policy
	now        time.Time
	restarting bool
}

func newWorld(t testing.TB, stages ...stage) *world {
	w := &world{
		t: t, stages: stages, options: instrumentation.Options{}, workers: 1, liveMB: 50, policy: ds2.New(),
		now: time.Unix(0, 0),
	}
	for _, o := range w.policy.Describe().Options {
		w.options[o.Name] = o.Default
	}
	w.options["confirm"] = "0s"
	return w
}

// heap returns one of 1000 MB.
func heap(liveMB float64) instrumentation.Memory {
	return instrumentation.Memory{
		LiveMB: instrumentation.Known(liveMB), LimitMB: instrumentation.Known(1000.0), GC: instrumentation.Known(0.0),
	}
}

func (w *world) asInThePaper() *world {
	w.options["target_utilization"], w.options["catch_up"] = 1.0, "0s"
	return w
}

func (w *world) stage(name string) *stage {
	for i := range w.stages {
		if w.stages[i].name == name {
			return &w.stages[i]
		}
	}
	panic("no stage " + name)
}

func (s *stage) selectivity(stream string) float64 {
	if s.emits == nil && stream == "default" {
		return 1
	}
	return s.emits[stream]
}

func (s *stage) seconds() float64 {
	return s.cost.Seconds() * (1 + s.contention*float64(s.executors-1))
}

// shares returns each executor's first and last task, and its share of the input.
func (s *stage) shares() (spans [][2]int, shares []float64) {
	for e, first := 0, 0; e < s.executors; e++ {
		if s.tasks == 0 {
			spans, shares = append(spans, [2]int{e, e}), append(shares, 1/float64(s.executors))
			continue
		}
		count := s.tasks / s.executors
		if e < s.tasks%s.executors {
			count++
		}
		var share float64
		for task := first; task < first+count; task++ {
			share += s.taskShare(task)
		}
		spans, shares, first = append(spans, [2]int{first, first + count - 1}), append(shares, share), first+count
	}
	return spans, shares
}

func (s *stage) taskShare(task int) float64 {
	switch {
	case s.hot == 0:
		return 1 / float64(s.tasks)
	case task == 0:
		return s.hot
	default:
		return (1 - s.hot) / float64(s.tasks-1)
	}
}

func (w *world) edgeRate(s *stage, i input, rates map[string]float64) float64 {
	rate := rates[i.from] * w.stage(i.from).selectivity(i.stream)
	if i.grouping == instrumentation.All {
		rate *= float64(s.tasks)
	}
	return rate
}

// urge is the multiple of their demand that the spouts would emit if they could.
func (w *world) urge() float64 {
	if s := w.stages[0]; s.backlog > 0 {
		return 1 + s.backlog/(s.offered*window.Seconds())
	}
	return 1
}

// flow returns each stage's input at full demand, and the multiple of it that gets through.
func (w *world) flow() (rates map[string]float64, passes float64) {
	rates = map[string]float64{}
	for range 200 {
		for i := range w.stages {
			s := &w.stages[i]
			rate := s.offered
			for _, input := range s.inputs {
				rate += w.edgeRate(s, input, rates)
			}
			rates[s.name] = rate
		}
	}
	load, cpu := 1/w.urge(), 0.0
	for i := range w.stages {
		s := &w.stages[i]
		_, shares := s.shares()
		for _, share := range shares {
			load = max(load, rates[s.name]*s.seconds()*share)
		}
		cpu += rates[s.name] * s.seconds() * s.cpu
	}
	if w.nodes > 0 {
		load = max(load, cpu/(w.cores*float64(w.workers)))
	}
	return rates, 1 / load
}

func (w *world) snapshot() instrumentation.Snapshot {
	rates, passes := w.flow()
	t := instrumentation.Topology{
		ID: "job-1", Name: "job", Phase: instrumentation.Running, Options: w.options,
		Knobs: []instrumentation.Knob{instrumentation.Executors, instrumentation.Workers},
	}
	if w.restarting {
		t.Phase = instrumentation.Restarting
	}
	var cpu float64
	for i := range w.stages {
		s := &w.stages[i]
		t.Components = append(t.Components, w.component(s, rates, passes))
		for _, input := range s.inputs {
			t.Edges = append(t.Edges,
				instrumentation.Edge{From: input.from, Stream: input.stream, To: s.name, Grouping: input.grouping})
		}
		cpu += rates[s.name] * passes * s.seconds() * s.cpu
	}
	snapshot := instrumentation.Snapshot{TakenAt: w.now}
	for i := range max(w.nodes, w.workers) {
		node := instrumentation.Node{ID: string(rune('a' + i)), Slots: 1, FreeSlots: 1}
		if i < w.workers {
			worker := instrumentation.Worker{ID: node.ID + ":1", Node: node.ID, Memory: heap(w.liveMB)}
			node.FreeSlots = 0
			if w.nodes > 0 {
				worker.CPU = instrumentation.Known(cpu / float64(w.workers))
				node.Cores, node.WorkerCPU = instrumentation.Known(w.cores), worker.CPU
			}
			t.Workers = append(t.Workers, worker)
		}
		snapshot.Nodes = append(snapshot.Nodes, node)
	}
	snapshot.Topologies = []instrumentation.Topology{t}
	if w.edit != nil {
		w.edit(&snapshot)
	}
	return snapshot
}

func (w *world) component(s *stage, rates map[string]float64, passes float64) instrumentation.Component {
	c := instrumentation.Component{Name: s.name, Role: s.role, Tasks: s.tasks}
	if c.Role == "" {
		c.Role = map[bool]instrumentation.Role{
			true: instrumentation.Spout, false: instrumentation.Bolt,
		}[s.inputs == nil]
	}
	if c.Role == instrumentation.Spout && !s.noGauge {
		c.Source = instrumentation.Source{
			Offered: instrumentation.Known(s.offered),
			Backlog: instrumentation.Known(s.backlog + s.offered*(1-passes)*window.Seconds()),
		}
	}
	spans, shares := s.shares()
	for e, share := range shares {
		rate := rates[s.name] * passes * share
		useful := rate * s.seconds()
		r := &instrumentation.Reading{
			Origin: instrumentation.Exact, Window: window, Useful: instrumentation.Known(useful),
			Idle: instrumentation.Known(1 - useful), Blocked: instrumentation.Known(0.0),
			CPU: instrumentation.Known(useful * s.cpu),
		}
		if c.Role == instrumentation.Spout && passes < w.urge()-1e-9 {
			r.Idle, r.Blocked = r.Blocked, r.Idle
		}
		for _, input := range s.inputs {
			r.In = append(r.In,
				instrumentation.Flow{
					Component: input.from, Stream: input.stream, Rate: w.edgeRate(s, input, rates) * passes * share,
				})
		}
		if s.emits == nil {
			r.Out = []instrumentation.Flow{{Component: s.name, Stream: "default", Rate: rate}}
		}
		for stream, selectivity := range s.emits {
			r.Out = append(r.Out,
				instrumentation.Flow{
					Component: s.name, Stream: stream, Rate: rate * selectivity,
					Control: strings.HasPrefix(stream, "__"),
				})
		}
		for task := spans[e][0]; task <= spans[e][1] && s.tasks > 0; task++ {
			r.TaskIn = append(r.TaskIn, rates[s.name]*passes*s.taskShare(task))
		}
		c.Executors = append(c.Executors,
			instrumentation.Executor{FirstTask: spans[e][0], LastTask: spans[e][1], Worker: "a:1", Reading: r})
	}
	return c
}

// ask runs one cycle and changes nothing.
func (w *world) ask() plugins.Proposal {
	w.t.Helper()
	w.now = w.now.Add(window)
	proposals, err := w.policy.Propose(w.t.Context(), w.snapshot())
	if err != nil || len(proposals) != 1 || proposals[0].Reason == "" || proposals[0].Text == "" {
		w.t.Fatalf("proposals %+v, error %v", proposals, err)
	}
	for _, target := range proposals[0].Targets {
		if math.IsNaN(target.To) || target.To < 1 {
			w.t.Fatalf("target %+v", target)
		}
	}
	return proposals[0]
}

// step runs one cycle and applies its proposal.
func (w *world) step() plugins.Proposal {
	w.t.Helper()
	p := w.ask()
	w.apply(p)
	return p
}

func (w *world) apply(p plugins.Proposal) {
	for _, target := range p.Targets {
		if target.Knob == instrumentation.Workers {
			w.workers = int(target.To)
		} else {
			w.stage(target.Subject).executors = int(target.To)
		}
	}
}

// live runs with a durable queue, restarts of 40s, and the guard's ten minutes before
// shrinking. It counts the restarts.
func (w *world) live(duration time.Duration) (restarts int) {
	source := &w.stages[0]
	for end, shrinking := w.now.Add(duration), 0; w.now.Before(end); {
		_, passes := w.flow()
		p := w.ask()
		source.backlog = max(0, source.backlog+source.offered*(1-passes)*window.Seconds())
		shrinking++
		if p.Reason != plugins.Overprovisioned {
			shrinking = 0
		}
		if len(p.Targets) == 0 || shrinking > 0 && shrinking < 60 {
			continue
		}
		w.apply(p)
		restarts, shrinking, w.restarting = restarts+1, 0, true
		for range 4 {
			w.ask()
			source.backlog += source.offered * window.Seconds()
		}
		w.restarting = false
	}
	return restarts
}

// settle steps until nothing is proposed, and counts the changes.
func (w *world) settle() (steps int) {
	w.t.Helper()
	for ; len(w.step().Targets) > 0; steps++ {
		if steps > 20 {
			w.t.Fatal("the policy does not settle")
		}
	}
	return steps
}

type sizes map[string]int

// want checks a proposal's reason, its targets ("workers" among them) and some of its words.
func want(t testing.TB, p plugins.Proposal, reason plugins.Reason, targets sizes, words ...string) {
	t.Helper()
	got := sizes{}
	for _, target := range p.Targets {
		name := target.Subject
		if name == "" {
			name = string(target.Knob)
		}
		got[name] = int(target.To)
	}
	if p.Reason != reason || len(got)+len(targets) > 0 && !cmp.Equal(got, targets) {
		t.Fatalf("got %s %v, want %s %v\n%s", p.Reason, got, reason, targets, p.Text)
	}
	for _, word := range words {
		if !strings.Contains(p.Text, word) {
			t.Fatalf("%q lacks %q", p.Text, word)
		}
	}
}

// eachReading returns an edit of all of a component's readings.
func eachReading(component string, change func(*instrumentation.Reading)) func(*instrumentation.Snapshot) {
	return func(s *instrumentation.Snapshot) {
		for _, e := range s.Topologies[0].Component(component).Executors {
			change(e.Reading)
		}
	}
}
