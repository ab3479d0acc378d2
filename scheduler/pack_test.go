package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
)

const ms = time.Millisecond

// chain has a period of 10 ms, and costs and a deadline in ms.
func chain(name string, deadline time.Duration, costs ...time.Duration) Request {
	stream := rtstorm.Stream{Name: name, Deadline: deadline * ms}
	for i, cost := range costs {
		stage := rtstorm.Stage{Name: fmt.Sprint(name, i), Cost: cost * ms, Period: 10 * ms}
		if i > 0 {
			stage.After = []int{i - 1}
		}
		stream.Stages = append(stream.Stages, stage)
	}
	return Request{Name: name, Streams: []rtstorm.Stream{stream}, Ceiling: 49, NetworkDelay: ms}
}

func hosts(cores ...int) (nodes []Node) {
	for i, n := range cores {
		nodes = append(nodes, Node{Name: string(rune('a' + i)), Cores: n})
	}
	return nodes
}

func admit(t *testing.T, c *Cluster, r Request, want string) {
	t.Helper()
	if fault := c.Admit(r); fault != nil {
		t.Fatalf("%s: %s", r.Name, fault.Text)
	} else if got := seats(c, r.Name); got != want {
		t.Fatalf("%s: %s, want %s", r.Name, got, want)
	}
}

// seats writes each stage as its node, core and priority, and then the response.
func seats(c *Cluster, name string) (text string) {
	o := c.Outcomes(name)[0]
	for _, s := range o.Stages {
		text += fmt.Sprintf("%s%d/%d ", s.Node, s.Core, s.Priority)
	}
	return text + o.Response.Or(-1).String()
}

func TestAStreamStaysOnOneNodeIfItCan(t *testing.T) {
	c := NewCluster(hosts(1, 1, 2))
	admit(t, c, chain("big", 30, 6, 6), "c0/1 c1/1 12ms")
	admit(t, c, chain("next", 30, 6, 6), "a0/1 b0/1 13ms")
	admit(t, c, chain("urgent", 3, 1, 1), "a0/3 a0/2 3ms")
	if got := seats(c, "next"); got != "a0/1 b0/1 15ms" {
		t.Errorf("beside a shorter deadline: %s", got)
	}
}

func TestANewcomerBreaksNoAdmittedDeadline(t *testing.T) {
	c := NewCluster(hosts(1))
	admit(t, c, chain("first", 5, 4), "a0/1 4ms")
	fault := c.Admit(chain("second", 3, 2))
	if fault == nil || fault.Request != "first" ||
		fault.Text != "first0 takes up to 6ms on core 0 of a, and its stream up to 6ms, over the deadline of 5ms" ||
		strings.Contains(fault.Anonymous, "first") {
		t.Errorf("got %+v", fault)
	}
	if seats(c, "first") != "a0/1 4ms" || c.Outcomes("second") != nil {
		t.Errorf("a refusal left a trace: %s", seats(c, "first"))
	}
}

func TestPinsCeilingsAndSparedCores(t *testing.T) {
	nodes := hosts(2, 1, 4)
	nodes[2].Labels = map[string]string{"zone": "x"}
	c, r := NewCluster(nodes), chain("s", 30, 1, 1, 1)
	r.Spared = 1
	stages := r.Streams[0].Stages
	stages[0].Node, stages[1].Label, stages[2].Node, stages[0].Priority = "b", "zone=x", "b", instrumentation.Known(80)
	admit(t, c, r, "b0/49 c1/1 b0/1 6ms")
	stages[1].Label = "zone=y"
	if fault := c.Admit(r); fault == nil || fault.Text != "no node that s1 may use has the label zone=y" {
		t.Errorf("got %v", fault)
	}
}

func TestNodesOfOneMachineShareItsCoresAndItsClass(t *testing.T) {
	nodes := hosts(1, 1)
	nodes[1].Machine = "a"
	c := NewCluster(nodes)
	admit(t, c, chain("first", 10, 6), "a0/1 6ms")
	reserved := chain("reserved", 10, 1)
	reserved.Reserved = true
	if c.Admit(chain("second", 10, 6)) == nil || c.Admit(reserved) == nil {
		t.Error("it was admitted")
	}
	c.Remove("first")
	admit(t, c, reserved, "a0/1 10ms")
}

func TestSpreadAndPresentSeats(t *testing.T) {
	c, r := NewCluster(hosts(2, 2, 2)), chain("s", 30, 1, 1, 1)
	r.Seats = map[string]Seat{"s0": {Node: "c", Core: 1}, "s1": {Node: "c", Core: 1}, "s2": {Node: "b", Core: 1}}
	admit(t, c, r, "c1/3 c1/2 c1/1 6ms")
	r.Stay = []string{"b", "c"}
	admit(t, c, r, "c1/2 c1/1 b1/1 5ms")
	r.Stay, r.Spread.Min = nil, 3
	admit(t, c, r, "c1/1 a0/1 b1/1 5ms")
	heavy := chain("s", 50, 9, 9, 9)
	heavy.Spread.Max = 1
	if c.Admit(heavy) == nil {
		t.Error("three full cores fit on two")
	}
}

func TestPlaceAllFindsWhatFirstFitMisses(t *testing.T) {
	c := NewCluster(hosts(1, 1))
	var all []Request
	for i, cost := range []time.Duration{4, 4, 3, 3, 3, 3} {
		all = append(all, chain(fmt.Sprint("s", i), 10, cost))
	}
	c.PlaceAll(all)
	for _, r := range all {
		if fault := c.Outcomes(r.Name)[0].Fault; fault != nil {
			t.Error(fault)
		}
	}
}

func TestAllThatIsAdmittedKeepsItsDeadlines(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	admitted, refused := 0, 0
	for range 60 {
		c := NewCluster(hosts(1+random.IntN(2), 1+random.IntN(2), 1))
		var kept []Request
		for n := range 12 {
			costs := make([]time.Duration, 1+random.IntN(3))
			for i := range costs {
				costs[i] = time.Duration(1 + random.IntN(3))
			}
			r := chain(fmt.Sprint("s", n, "-"), time.Duration(4+random.IntN(25)), costs...)
			r.Ceiling = 1 + random.IntN(5)
			if c.Admit(r) != nil {
				refused++
				continue
			}
			kept = append(kept, r)
			admitted++
			// The responses are worked out anew, from nothing but the seats and priorities.
			cores := map[Seat][]rtstorm.Task{}
			for _, r := range kept {
				for i, s := range c.Outcomes(r.Name)[0].Stages {
					cores[s.Seat] = append(cores[s.Seat], r.Streams[0].Stages[i].Task(s.Priority))
				}
			}
			for _, r := range kept {
				var total time.Duration
				stages := c.Outcomes(r.Name)[0].Stages
				for i, s := range stages {
					task := slices.Index(cores[s.Seat], r.Streams[0].Stages[i].Task(s.Priority))
					total += rtstorm.ResponseTime(cores[s.Seat], task).Or(time.Hour)
					if i > 0 && stages[i-1].Node != s.Node {
						total += r.NetworkDelay
					}
				}
				if total > r.Streams[0].Deadline {
					t.Fatalf("%s takes %s: %s", r.Name, total, seats(c, r.Name))
				}
			}
		}
	}
	if admitted < 200 || refused < 100 {
		t.Errorf("too few cases: %d admitted, %d refused", admitted, refused)
	}
}
