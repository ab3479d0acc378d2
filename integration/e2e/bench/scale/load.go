package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/integration/internal/synthetic"
)

const (
	workersEach = 2
	// rate is the tuples per second of each topology, and buckets those in use of a spout's histogram.
	rate, buckets = 1200, 60
	firstPort     = 6700
)

type stage struct {
	name      string
	executors int
}

// stages is each topology's chain, after its ackers. Together they have 20 executors.
var stages = []stage{{"__acker", 2}, {"source", 2}, {"parse", 4}, {"enrich", 6}, {"count", 4}, {"store", 2}}

func hostName(n int) string { return fmt.Sprintf("host-%02d", n) }

// describe returns the nth topology, whose workers are on neighbouring hosts.
func describe(n int) nimbustest.Topology {
	name := fmt.Sprintf("job-%04d", n)
	t := nimbustest.Topology{
		Info:       nimbus.Info{ID: name + "-1", Name: name},
		Definition: nimbus.Definition{Spouts: map[string]nimbus.Component{}, Bolts: map[string]nimbus.Component{}},
		Settings:   map[string]any{"topology.message.timeout.secs": 30, "topology.acker.executors": 2},
	}
	for i, stage := range stages {
		c := nimbus.Component{
			Code:     nimbus.Code{Serialized: []byte(stage.name)},
			Settings: map[string]any{"topology.tasks": 2 * stage.executors},
		}
		if i == 0 {
			c.Inputs = []nimbus.Input{
				{Stream: nimbus.Stream{Component: "source", Name: "__ack_init"}, Grouping: nimbus.GroupingShuffle},
			}
		} else if i > 1 {
			c.Inputs = []nimbus.Input{
				{Stream: nimbus.Stream{Component: stages[i-1].name, Name: "default"}, Grouping: nimbus.GroupingShuffle},
			}
		}
		if stage.name == "source" {
			t.Definition.Spouts[stage.name] = c
		} else {
			t.Definition.Bolts[stage.name] = c
		}
		for range stage.executors {
			index := len(t.Info.Executors)
			slot := n*workersEach + index%workersEach
			t.Info.Executors = append(t.Info.Executors, nimbus.Executor{
				Component: stage.name,
				FirstTask: 2*index + 1,
				LastTask:  2*index + 2,
				Host:      hostName(slot % hosts),
				Port:      firstPort + slot/hosts,
			})
		}
	}
	return t
}

// probe is one worker's.
type probe struct {
	*synthetic.Worker
	topology  string
	executors []nimbus.Executor
}

// report is that of a worker which has run steadily for a while.
func (p probe) report(uptime time.Duration) synthetic.Message {
	type message = synthetic.Message
	clock := int64(uptime)
	report := message{}.Child(1, message(p.topology)).
		Number(2, int64(p.executors[0].Port)).
		Number(4, clock).
		Number(5, 64).
		Number(6, clock/2).
		Number(7, clock/50).
		Number(9, 1)
	for _, e := range p.executors {
		report = report.Child(8, executorReport(e, uptime))
	}
	return report
}

func executorReport(e nimbus.Executor, uptime time.Duration) synthetic.Message {
	i := slices.IndexFunc(stages, func(s stage) bool { return s.name == e.Component })
	clock, tuples := int64(uptime), int64(uptime.Seconds()*rate)/int64(stages[i].executors)
	m := synthetic.Message{}.Number(1, int64(e.FirstTask)).Number(2, int64(e.LastTask)).Number(3, clock).
		Child(4, synthetic.Message{}.Number(1, clock*3/10).Number(4, clock/100)).Number(5, clock/20).
		Number(8, tuples/2).Number(8, tuples/2).Number(9, tuples).Number(12, 3)
	switch e.Component {
	case "__acker":
		for _, from := range stages[2:] {
			m = m.Executed(from.name, "__ack_ack", tuples)
		}
		return m.Executed("source", "__ack_init", tuples).Emitted("__ack_ack", tuples)
	case "source":
		for bucket := range int64(buckets) {
			m = m.Number(15, (bucket+1)*1e6).Number(16, tuples/buckets)
		}
		return m.Executed("__acker", "__ack_ack", tuples).
			Emitted("default", tuples).
			Emitted("__ack_init", tuples).
			Number(14, 10)
	}
	return m.Executed(stages[i-1].name, "default", tuples).Emitted("default", tuples).Emitted("__ack_ack", tuples)
}

// keepReporting has each probe report once a second, as real ones do, and not all at once.
func keepReporting(ctx context.Context, probes []probe) error {
	const turns, runningFor = 20, time.Hour
	began := time.Now()
	for turn, tick := 0, time.Tick(time.Second/turns); ; turn = (turn + 1) % turns {
		for i := turn; i < len(probes); i += turns {
			if err := probes[i].Send(probes[i].report(runningFor + time.Since(began))); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
