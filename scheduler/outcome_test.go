package scheduler

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
)

func alone(name string, cost, period, deadline time.Duration) Request {
	return Request{
		Name:    name,
		Ceiling: 49,
		Streams: []rtstorm.Stream{
			{Deadline: deadline, Stages: []rtstorm.Stage{{Name: name, Cost: cost, Period: period}}},
		},
	}
}

func TestADeadlineLastsUntilTheAck(t *testing.T) {
	const ms = time.Millisecond
	nodes := []Node{{Name: "a", Cores: 1}, {Name: "b", Cores: 1}}
	for ackerOn, want := range map[string]time.Duration{"a": 3 * ms, "b": 2*ms + ms + 2*ms + 2*2*ms} {
		c := NewCluster(nodes)
		r := alone("spout", 2*ms, 10*ms, 10*ms)
		heavy := alone("heavy", 50*ms, 100*ms, 100*ms)
		r.Streams = append(r.Streams, rtstorm.Stream{
			Acks:     true,
			Deadline: 10 * ms,
			Stages:   []rtstorm.Stage{{Name: "acker", Cost: ms, Period: 10 * ms, Node: ackerOn}},
		})
		r.NetworkDelay = 2 * ms
		r.Streams[0].Stages[0].Node = "a"
		heavy.Nodes = []string{ackerOn}
		if c.Admit(r) != nil || c.Admit(heavy) != nil ||
			c.Outcomes("spout")[0].Response != instrumentation.Known(want) {
			t.Errorf("with the acker on %s: %+v", ackerOn, c.Outcomes("spout"))
		}
		urgent := alone("urgent", 7*ms, 100*ms, 7*ms)
		urgent.Nodes = heavy.Nodes
		if ackerOn == "b" && c.Admit(urgent) == nil {
			t.Error("a newcomer may delay an acker beyond the deadline")
		}
	}
}

func TestReservationsAreJudgedForTheWholeMachine(t *testing.T) {
	c := NewCluster([]Node{{Name: "a", Cores: 4}})
	for _, name := range strings.Split("abcde", "") {
		r := alone(name, 3500*time.Microsecond, 10*time.Millisecond, 0)
		r.Reserved = true
		if name == "e" {
			r.Streams[0].Stages[0].Cost = 7 * time.Millisecond
		}
		if fault := c.Admit(r); (fault != nil) != (name == "e") {
			t.Errorf("%s: %v", name, fault)
		}
	}
}

func TestAChainThatFitsOnlyIfSpreadEvenly(t *testing.T) {
	r := alone("0", 50*time.Microsecond, 5*time.Millisecond, 5*time.Millisecond)
	for stream := &r.Streams[0]; len(stream.Stages) < 32; {
		next := stream.Stages[0]
		next.Name = strings.Repeat("x", len(stream.Stages))
		next.After = []int{len(stream.Stages) - 1}
		stream.Stages = append(stream.Stages, next)
	}
	if fault := NewCluster([]Node{{Name: "a", Cores: 8}}).Admit(r); fault != nil {
		t.Error(fault)
	}
}

func TestChosenPrioritiesKeepClearOfGivenOnes(t *testing.T) {
	for given, want := range map[int][]int{2: {1, 1, 2, 3}, 99: {1, 2, 5, 6}} {
		c := NewCluster([]Node{{Name: "a", Cores: 1}})
		var got []int
		for i, name := range strings.Split("abcd", "") {
			r := alone(name, time.Microsecond, time.Second>>i, time.Second>>i)
			if name == "c" {
				r.Streams[0].Stages[0].Priority, r.Ceiling = instrumentation.Known(given), 5
			}
			_ = c.Admit(r)
		}
		for _, name := range strings.Split("abcd", "") {
			got = append(got, c.Outcomes(name)[0].Stages[0].Priority)
		}
		if !slices.Equal(got, want) {
			t.Errorf("around %d: %v", given, got)
		}
	}
}
