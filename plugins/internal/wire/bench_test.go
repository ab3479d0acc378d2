//go:build unix

package wire

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
)

// codecUnderTest takes a snapshot to bytes and back.
type codecUnderTest struct {
	name   string
	encode func(instrumentation.Snapshot) ([]byte, error)
	decode func([]byte) (instrumentation.Snapshot, error)
}

var codecsUnderTest = []codecUnderTest{directCodec(), generatedCodec("generated", marshal, unmarshal)}

func marshal(s *Snapshot) ([]byte, error)      { return proto.Marshal(s) }
func unmarshal(s *Snapshot, data []byte) error { return proto.Unmarshal(data, s) }

// BenchmarkSnapshot sets the codec of direct.go against generated code, on the snapshot of "make bench-scale".
func BenchmarkSnapshot(b *testing.B) {
	snapshot := largeSnapshot(1000)
	for _, c := range codecsUnderTest {
		data, err := c.encode(snapshot)
		if err != nil {
			b.Fatal(err)
		}
		b.Run("encode/"+c.name, func(b *testing.B) {
			measure(b, func() error {
				_, err := c.encode(snapshot)
				return err
			})
		})
		b.Run("decode/"+c.name, func(b *testing.B) {
			measure(b, func() error {
				_, err := c.decode(data)
				return err
			})
		})
	}
}

// measure also reports CPU time, which includes garbage collection and leaves out other processes.
func measure(b *testing.B, step func() error) {
	b.ReportAllocs()
	before := cpuTime(b)
	for b.Loop() {
		if err := step(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(1000*(cpuTime(b)-before).Seconds()/float64(b.N), "cpu-ms/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func directCodec() codecUnderTest {
	return codecUnderTest{
		name: "direct",
		encode: func(s instrumentation.Snapshot) ([]byte, error) {
			carrier, err := EncodeSnapshot(s)
			return carrier.unknownFields, err
		},
		decode: func(data []byte) (instrumentation.Snapshot, error) {
			return DecodeSnapshot(&Snapshot{unknownFields: data})
		},
	}
}

func generatedCodec(
	name string,
	marshal func(*Snapshot) ([]byte, error),
	unmarshal func(*Snapshot, []byte) error,
) codecUnderTest {
	return codecUnderTest{
		name: name,
		encode: func(s instrumentation.Snapshot) ([]byte, error) {
			return marshal(&Snapshot{Topologies: Each(s.Topologies, topologyMessage)})
		},
		decode: func(data []byte) (instrumentation.Snapshot, error) {
			message := &Snapshot{}
			err := unmarshal(message, data)
			return instrumentation.Snapshot{Topologies: Each(message.Topologies, topologyFromMessage)}, err
		},
	}
}

func topologyMessage(t instrumentation.Topology) *Topology {
	message := encodeTopology(&t, &Options{})
	message.Components = Each(t.Components, func(c instrumentation.Component) *Component {
		component := encodeComponent(&c)
		component.Executors = Each(c.Executors, encodeExecutor)
		return component
	})
	return message
}

func topologyFromMessage(message *Topology) instrumentation.Topology {
	t := decodeTopology(message, nil)
	t.Components = Each(message.Components, func(c *Component) instrumentation.Component {
		component := decodeComponent(c)
		component.Executors = Each(c.Executors, executorFromMessage)
		return component
	})
	return t
}

func executorFromMessage(e *Executor) instrumentation.Executor {
	flow := func(f *Flow) instrumentation.Flow {
		return instrumentation.Flow{Component: f.Component, Stream: f.Stream, Rate: f.Rate, Control: f.Control}
	}
	r := e.Reading
	return instrumentation.Executor{
		FirstTask: int(e.FirstTask), LastTask: int(e.LastTask), Worker: e.Worker, Parked: e.Parked,
		Uptime: DecodeInt[time.Duration](e.Uptime),
		Reading: &instrumentation.Reading{
			Origin: instrumentation.Origin(r.Origin), Window: time.Duration(r.Window), Age: time.Duration(r.Age),
			Useful: DecodeFloat(r.Useful), Idle: DecodeFloat(r.Idle), Blocked: DecodeFloat(r.Blocked),
			AtPendingLimit: DecodeFloat(r.AtPendingLimit), Blocking: DecodeFloat(r.Blocking),
			CPU: DecodeFloat(r.Cpu), PollingCPU: DecodeFloat(r.PollingCpu), Throttled: DecodeFloat(r.Throttled),
			In: Each(r.FlowsIn, flow), Out: Each(r.FlowsOut, flow), TaskIn: r.TaskIn, Acked: r.Acked, Failed: r.Failed,
			Queue: DecodeFloat(r.Queue), ThreadID: DecodeInt[int](r.ThreadId), SourceWait: DecodeFloat(r.SourceWait),
			ServiceSpread: DecodeFloat(r.ServiceSpread), ArrivalSpread: DecodeFloat(r.ArrivalSpread),
		},
	}
}

// largeSnapshot has topologies of two workers and 20 executors, in a chain of six stages.
func largeSnapshot(topologies int) (s instrumentation.Snapshot) {
	names, sizes := []string{"__acker", "source", "parse", "enrich", "count", "store"}, []int{2, 2, 4, 6, 4, 2}
	for n := range topologies {
		t := instrumentation.Topology{
			ID: fmt.Sprintf("job-%04d-1", n), Name: fmt.Sprintf("job-%04d", n), Phase: instrumentation.Running,
		}
		for w := range 2 {
			node := fmt.Sprintf("host-%02d", (2*n+w)%32)
			t.Workers = append(t.Workers,
				instrumentation.Worker{ID: node + ":6700", Node: node, CPU: instrumentation.Known(0.5)})
		}
		for bucket := range 60 {
			t.Latency = append(t.Latency,
				instrumentation.Bucket{Latency: time.Duration(bucket+1) * time.Millisecond, Count: 100})
		}
		for i, name := range names {
			sender := names[max(i-1, 0)]
			t.Edges = append(t.Edges,
				instrumentation.Edge{From: sender, Stream: "default", To: name, Grouping: instrumentation.Shuffle})
			c := instrumentation.Component{Name: name, Role: instrumentation.Bolt, Tasks: 2 * sizes[i]}
			for e := range sizes[i] {
				c.Executors = append(c.Executors, instrumentation.Executor{
					FirstTask: 2*e + 1, LastTask: 2*e + 2, Worker: t.Workers[e%2].ID,
					Uptime:  instrumentation.Known(time.Hour),
					Reading: steadyReading(sender, name),
				})
			}
			t.Components = append(t.Components, c)
		}
		s.Topologies = append(s.Topologies, t)
	}
	return s
}

func steadyReading(sender, component string) *instrumentation.Reading {
	const rate = 300
	return &instrumentation.Reading{
		Origin: instrumentation.Exact, Window: 5 * time.Second, Age: time.Second / 2,
		Useful: instrumentation.Known(0.69), Idle: instrumentation.Known(0.3), Blocked: instrumentation.Known(0.01),
		AtPendingLimit: instrumentation.Known(0.0),
		CPU:            instrumentation.Known(0.05), PollingCPU: instrumentation.Known(0.0),
		Queue: instrumentation.Known(3.0),
		In:    []instrumentation.Flow{{Component: sender, Stream: "default", Rate: rate}},
		Out: []instrumentation.Flow{
			{Component: component, Stream: "default", Rate: rate},
			{Component: component, Stream: "__ack_ack", Rate: rate, Control: true},
		},
		TaskIn: []float64{rate / 2, rate / 2}, Acked: rate,
	}
}
