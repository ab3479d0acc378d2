package rt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const ms = time.Millisecond

// world carries out every proposal at once. Each host has one core for real-time work.
type world struct {
	t *testing.T
	instrumentation.Snapshot
	policy  plugins.Policy
	answers map[string]plugins.Proposal
	moves   int
}

func newWorld(t *testing.T, hosts ...string) *world {
	w := &world{t: t, policy: New()}
	for _, name := range hosts {
		w.Nodes = append(w.Nodes,
			instrumentation.Node{ID: name, Machine: name, Cores: instrumentation.Known(2.0), FreeSlots: 4})
	}
	return w
}

// add starts a spout and a bolt with a period of 10 ms, on the hosts that two letters name.
func (w *world) add(
	name, hosts string,
	spoutCost, boltCost, deadline time.Duration,
	options instrumentation.Options,
) *instrumentation.Topology {
	t := instrumentation.Topology{
		ID: name, Name: name, Phase: instrumentation.Running,
		Knobs:   []instrumentation.Knob{instrumentation.Priority, instrumentation.Placement},
		Options: instrumentation.Options{},
		Limits:  instrumentation.Limits{Priority: 49, ShrinkDelay: time.Minute},
		Edges:   []instrumentation.Edge{{From: "in", To: "work"}},
		Components: []instrumentation.Component{
			{
				Name: "in", Role: instrumentation.Spout,
				Executors: []instrumentation.Executor{{FirstTask: 1, LastTask: 1}},
				Timing: &instrumentation.Timing{
					Release: instrumentation.Sporadic, Period: 10 * ms, Cost: spoutCost, Deadline: deadline,
				},
			},
			{
				Name: "work", Role: instrumentation.Bolt,
				Executors: []instrumentation.Executor{{FirstTask: 2, LastTask: 2}},
				Timing:    &instrumentation.Timing{Cost: boltCost},
			},
		},
	}
	for _, option := range w.policy.Describe().Options {
		t.Options[option.Name] = option.Default
	}
	maps.Copy(t.Options, options)
	w.Topologies = append(slices.Grow(w.Topologies, 16), t)
	added := &w.Topologies[len(w.Topologies)-1]
	run(added, hosts)
	return added
}

func run(t *instrumentation.Topology, hosts string) {
	t.Workers = nil
	for i := range t.Components {
		worker := instrumentation.Worker{ID: hosts[i:i+1] + ":1", Node: hosts[i : i+1], PID: instrumentation.Known(1)}
		t.Components[i].Executors[0].Worker = worker.ID
		if !slices.Contains(t.Workers, worker) {
			t.Workers = append(t.Workers, worker)
		}
	}
}

func hostsOf(t *instrumentation.Topology) string {
	return t.WorkerOf("in#1").Node + t.WorkerOf("work#2").Node
}

func (w *world) cycle() {
	w.TakenAt = w.TakenAt.Add(10 * time.Second)
	proposals, err := w.policy.Propose(w.t.Context(), w.Snapshot)
	if err != nil {
		w.t.Fatal(err)
	}
	w.answers = map[string]plugins.Proposal{}
	for _, p := range proposals {
		t := &w.Topologies[slices.IndexFunc(w.Topologies,
			func(t instrumentation.Topology) bool { return t.ID == p.Topology })]
		hosts := ""
		for _, target := range p.Targets {
			t.Standing = slices.DeleteFunc(t.Standing,
				func(held instrumentation.Target) bool {
					return held.Knob == target.Knob && held.Subject == target.Subject
				})
			target.From = 0
			if target.To > 0 {
				t.Standing = append(t.Standing, target)
			}
			if target.Knob == instrumentation.Placement {
				hosts += target.Node
			}
		}
		w.answers[t.Name] = p
		if len(hosts) == 2 && hosts != hostsOf(t) {
			run(t, hosts)
			w.moves++
		}
	}
}

// expect runs a cycle, and compares each topology's reason, hosts and priorities after it.
func (w *world) expect(want string) {
	w.t.Helper()
	w.cycle()
	var got []string
	for i := range w.Topologies {
		t := &w.Topologies[i]
		granted := standing(t, instrumentation.Priority)
		got = append(got,
			fmt.Sprintf("%s %s %v%v", w.answers[t.Name].Reason, hostsOf(t), granted["in#1"].To, granted["work#2"].To))
	}
	if strings.Join(got, ", ") != want {
		w.t.Fatalf("got %s, want %s\n%+v", strings.Join(got, ", "), want, w.answers)
	}
}

func (w *world) says(name, part string) {
	w.t.Helper()
	if text := w.answers[name].Text; !strings.Contains(text, part) {
		w.t.Errorf("%q is missing from: %s", part, text)
	}
}

func (w *world) lose(host string) {
	w.Nodes = slices.DeleteFunc(w.Nodes, func(n instrumentation.Node) bool { return n.ID == host })
	w.silence(host)
}

func (w *world) silence(host string) {
	for _, t := range w.Topologies {
		for i := range t.Workers {
			if t.Workers[i].Node == host {
				t.Workers[i].PID = instrumentation.Maybe[int]{}
			}
		}
	}
}

func TestANewcomerIsRefusedHoweverImportant(t *testing.T) {
	w := newWorld(t, "a")
	w.add("secret", "aa", ms, 2*ms, 5*ms, nil)
	w.expect("admitted aa 21")
	if bound := w.answers["secret"].Expect.Latency; bound != instrumentation.Known(4*ms) {
		t.Errorf("its bound is %v", bound)
	}
	w.add("second", "aa", ms, ms, 3*ms, nil).Class.Weight = 3
	// A new process knows as much as the old one did.
	w.policy = New()
	w.expect("admitted aa 21, refused aa 00")
	w.says("second", "would break a deadline that is admitted")
	if strings.Contains(w.answers["second"].Text, "work#2") || len(w.answers["secret"].Targets) > 0 {
		t.Errorf("%+v", w.answers)
	}
	w.Nodes = append(w.Nodes, instrumentation.Node{ID: "b", FreeSlots: 1})
	w.expect("admitted aa 21, moving bb 00")
	w.expect("admitted aa 21, admitted bb 21")
}

func TestAdviceSetsNothingAside(t *testing.T) {
	w := newWorld(t, "a")
	w.add("advised", "aa", 3*ms, 3*ms, 10*ms, nil).Limits.AdviseOnly = true
	w.add("applied", "aa", 3*ms, 3*ms, 20*ms, nil)
	w.expect("refused aa 00, admitted aa 21")
}

func TestAStreamIsBroughtIntoOneWorkerUnlessItIsPinned(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	w.Nodes[2].Labels = map[string]string{"zone": "x"}
	job := w.add("job", "ab", ms, ms, 10*ms, nil)
	w.expect("moving aa 11")
	w.expect("admitted aa 21")
	job.Components[1].Timing.Label = "zone=x"
	w.expect("moving cc 21")
	job.Components[0].Timing.Node = "b"
	w.expect("moving bc 21")
	w.expect("admitted bc 11")
	job.Components[0].Timing.Node = "z"
	w.expect("admitted bc 11")
	w.says("job", "no node that in#1 may use is named z")
}

func TestWithoutTheSchedulerItIsAdmittedWhereItRuns(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.add("job", "ab", ms, ms, 3*ms, nil).Knobs = []instrumentation.Knob{instrumentation.Priority}
	w.expect("admitted ab 11")
	w.says("job", "responds within 3ms")
}

func TestALostHostShedsTheLowestPriorityFirst(t *testing.T) {
	w := newWorld(t, "a", "b")
	for _, c := range []struct {
		name, hosts string
		priority    int
	}{{"high", "aa", 9}, {"low", "bb", 1}, {"middle", "bb", 5}} {
		job := w.add(c.name, c.hosts, ms, 2*ms, 50*ms, nil)
		job.Components[0].Timing.Priority, job.Components[1].Timing.Priority = c.priority, c.priority
	}
	w.expect("admitted aa 99, admitted bb 11, admitted bb 55")
	w.lose("a")
	w.expect("host_lost bb 99, shed bb 00, admitted bb 55")
	w.expect("admitted bb 99, refused bb 00, admitted bb 55")
	w.Nodes = append(w.Nodes, instrumentation.Node{ID: "a", FreeSlots: 1})
	w.expect("admitted bb 99, moving aa 00, admitted bb 55")
	w.expect("admitted bb 99, admitted aa 11, admitted bb 55")
	// The least important one takes nobody's place.
	w.lose("a")
	w.expect("admitted bb 99, shed aa 00, admitted bb 55")
}

func TestRestartInPlaceWaitsForItsHostAndKeepsItsCores(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	job := w.add("job", "ab", 6*ms, 6*ms, 20*ms, instrumentation.Options{"on_failure": "restart"})
	w.expect("admitted ab 11")
	w.lose("b")
	w.add("other", "aa", ms, ms, 50*ms, nil).Knobs = []instrumentation.Knob{instrumentation.Priority}
	w.expect("host_lost ab 11, refused aa 00")
	if !standing(job, instrumentation.Placement)["work#2"].Fixed {
		t.Errorf("the scheduler is not told to wait: %+v", job.Standing)
	}
}

func TestALostWorkerGetsTimeToComeBack(t *testing.T) {
	w := newWorld(t, "a", "b")
	job := w.add("job", "aa", ms, ms, 10*ms, instrumentation.Options{"patience": "15s"})
	w.expect("admitted aa 21")
	w.silence("a")
	for i := range job.Components {
		job.Components[i].Executors[0].Reading = &instrumentation.Reading{Origin: instrumentation.Coarse}
	}
	for range 4 {
		// Nimbus still hears it, so only its host's sidecar is gone.
		w.expect("worker_lost aa 21")
	}
	job.Components[0].Executors[0].Reading = nil
	w.expect("host_lost bb 21")
}

func TestNodesFollowTheMeasuredFrequency(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	job := w.add("job", "aa", 6*ms, 6*ms, 50*ms, instrumentation.Options{"max_nodes": 2.0})
	at := func(rate float64) {
		job.Components[0].Executors[0].Reading = &instrumentation.Reading{Out: []instrumentation.Flow{{Rate: rate}}}
	}
	at(20)
	w.expect("admitted aa 21")
	w.says("job", "for 25% of its declared frequency")
	at(22)
	w.cycle()
	if len(w.answers["job"].Targets) > 0 {
		t.Errorf("noise changes the plan: %+v", w.answers)
	}
	at(90)
	w.expect("moving ab 21")
	w.expect("admitted ab 11")
	at(20)
	for range 6 {
		w.expect("admitted ab 11")
	}
	w.expect("moving aa 11")
}

func TestAFixedSetOfNodes(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	w.add("job", "aa", ms, ms, 10*ms, instrumentation.Options{"nodes": []any{"b", "c"}, "min_nodes": 2.0})
	w.expect("moving bc 21")
	for range 10 {
		w.expect("admitted bc 11")
	}
}

func TestAReservationPromisesOnlyItsPeriods(t *testing.T) {
	w := newWorld(t, "a")
	job := w.add("job", "aa", ms, ms, 19*ms, instrumentation.Options{"class": "deadline"})
	w.expect("refused aa 00")
	job.Components[0].Timing.Deadline = 20 * ms
	w.expect("admitted aa 21")
	if standing(job,
		instrumentation.Priority)["in#1"].Grant != (instrumentation.Grant{
		Core: instrumentation.Known(1), Cost: ms, Period: 10 * ms, Reserved: true,
	}) {
		t.Errorf("%+v", job.Standing)
	}
}

func TestWhatIsNoLongerDeclaredOrGrantedIsWithdrawn(t *testing.T) {
	for reason, spoil := range map[string]func(*instrumentation.Topology){
		"not_granted": func(t *instrumentation.Topology) { t.Limits.Priority = 0 },
		"undeclared":  func(t *instrumentation.Topology) { t.Components[0].Timing, t.Components[1].Timing = nil, nil },
		"refused":     func(t *instrumentation.Topology) { t.Components[0].Timing = nil },
	} {
		w := newWorld(t, "a")
		job := w.add("job", "aa", ms, ms, 10*ms, nil)
		w.expect("admitted aa 21")
		spoil(job)
		w.expect(reason + " aa 00")
		if len(job.Standing) > 0 {
			t.Errorf("%s: %+v", reason, job.Standing)
		}
	}
}

func TestNothingIsGivenAwayWhileAnAdmittedTopologyCannotBeRead(t *testing.T) {
	w := newWorld(t, "a")
	job := w.add("job", "aa", 3*ms, 3*ms, 10*ms, nil)
	w.expect("admitted aa 21")
	job.Phase = instrumentation.Unreadable
	w.add("other", "aa", 3*ms, 3*ms, 10*ms, nil)
	w.expect("no_data aa 21, no_data aa 00")
}

func TestAStreamThatOutgrowsTheClusterKeepsItsPlan(t *testing.T) {
	w := newWorld(t, "a")
	job := w.add("job", "aa", 6*ms, 6*ms, 50*ms, instrumentation.Options{"max_nodes": 2.0})
	for _, rate := range []float64{20, 90} {
		job.Components[0].Executors[0].Reading = &instrumentation.Reading{Out: []instrumentation.Flow{{Rate: rate}}}
		w.expect("admitted aa 21")
	}
	w.says("job", "for 25% of its declared frequency, as measured with a margin. It is held to that")
}

func TestOnesSpareCoresAreNotAnothers(t *testing.T) {
	w := newWorld(t, "a")
	w.add("wide", "aa", 6*ms, 6*ms, 20*ms, instrumentation.Options{"spare_cores": 0.0})
	w.expect("admitted aa 11")
	w.add("modest", "aa", ms, ms, 20*ms, instrumentation.Options{"spare_cores": 1024.0})
	w.expect("admitted aa 11, refused aa 00")
}

func TestARebalanceOfItsOwnShedsNobody(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.add("settled", "aa", 3*ms, 3*ms, 20*ms, nil)
	mover := w.add("mover", "bb", 3*ms, 3*ms, 20*ms, nil)
	mover.Knobs, mover.Class.Weight = []instrumentation.Knob{instrumentation.Priority}, 3
	w.expect("admitted aa 21, admitted bb 21")
	run(mover, "aa")
	w.expect("admitted aa 21, refused aa 00")
}

func TestNoMoveCountsOnAnother(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	w.add("first", "aa", 3*ms, 3*ms, 10*ms, instrumentation.Options{"nodes": "c"})
	w.add("second", "bb", 3*ms, 3*ms, 20*ms, instrumentation.Options{"nodes": "a"})
	w.expect("moving cc 21, admitted bb 21")
	w.expect("admitted cc 21, moving aa 21")
}

func TestAHostsCoresAreRememberedWhenNoWorkerTellsThem(t *testing.T) {
	w := newWorld(t, "a")
	w.Nodes[0].Cores = instrumentation.Known(3.0)
	w.add("job", "aa", 6*ms, 6*ms, 20*ms, nil).Limits.AdviseOnly = true
	for range 2 {
		w.expect("admitted aa 11")
		w.Nodes[0].Cores, w.Topologies[0].Standing = instrumentation.Maybe[float64]{}, nil
	}
}
