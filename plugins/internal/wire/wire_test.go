package wire

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/internal/filltest"
)

// generated returns what a policy in another language would get.
func generated(t *testing.T, s instrumentation.Snapshot) *Snapshot {
	t.Helper()
	sent, err := EncodeSnapshot(s)
	data, _ := proto.Marshal(sent)
	received := &Snapshot{}
	if err := errors.Join(err, proto.Unmarshal(data, received)); err != nil {
		t.Fatal(err)
	}
	return received
}

func decode(message *Snapshot) (instrumentation.Snapshot, error) {
	data, _ := proto.Marshal(message)
	carrier := &Snapshot{}
	carrier.ProtoReflect().SetUnknown(data)
	return DecodeSnapshot(carrier)
}

func roundTrip(t *testing.T, s instrumentation.Snapshot) instrumentation.Snapshot {
	t.Helper()
	back, err := decode(generated(t, s))
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestExecutorsAreWrittenAsTheProtocolSays(t *testing.T) {
	s := filltest.Full[instrumentation.Snapshot]()
	e := s.Topologies[0].Components[0].Executors[0]
	want := encodeExecutor(e)
	if got := generated(t, s).Topologies[0].Components[0].Executors[0]; !proto.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func encodeExecutor(e instrumentation.Executor) *Executor {
	message := &Executor{
		FirstTask: int64(e.FirstTask), LastTask: int64(e.LastTask), Worker: e.Worker, Uptime: EncodeInt(e.Uptime),
		Reading: encodeReading(e.Reading), Parked: e.Parked,
	}
	if e.Realtime != nil {
		message.Realtime = encodeRealtime(e.Realtime)
	}
	return message
}

func encodeReading(r *instrumentation.Reading) *Reading {
	if r == nil {
		return nil
	}
	return &Reading{
		Origin: string(r.Origin), Window: int64(r.Window), Age: int64(r.Age),
		Useful: EncodeFloat(r.Useful), Idle: EncodeFloat(r.Idle), Blocked: EncodeFloat(r.Blocked),
		AtPendingLimit: EncodeFloat(r.AtPendingLimit), Cpu: EncodeFloat(r.CPU), PollingCpu: EncodeFloat(r.PollingCPU),
		Blocking: EncodeFloat(r.Blocking), Throttled: EncodeFloat(r.Throttled), FlowsIn: Each(r.In, encodeFlow),
		FlowsOut: Each(r.Out, encodeFlow),
		TaskIn:   r.TaskIn, Acked: r.Acked, Failed: r.Failed, Queue: EncodeFloat(r.Queue),
		ServiceSpread: EncodeFloat(r.ServiceSpread), ArrivalSpread: EncodeFloat(r.ArrivalSpread),
		ThreadId: EncodeInt(r.ThreadID), SourceWait: EncodeFloat(r.SourceWait),
	}
}

func encodeFlow(f instrumentation.Flow) *Flow {
	return &Flow{Component: Text(f.Component), Stream: Text(f.Stream), Rate: f.Rate, Control: f.Control}
}

func TestSnapshotsArriveAsTheyLeft(t *testing.T) {
	executors := []instrumentation.Executor{
		{}, {
			Uptime:  instrumentation.Known[time.Duration](0),
			Reading: &instrumentation.Reading{Useful: instrumentation.Known(0.0)},
		},
	}
	for name, s := range map[string]instrumentation.Snapshot{
		"every field": filltest.Full[instrumentation.Snapshot](),
		"unknown beside zero": {
			TakenAt: time.Unix(0, 0), Nodes: []instrumentation.Node{{}},
			Topologies: []instrumentation.Topology{{Components: []instrumentation.Component{{Executors: executors}}}},
		},
	} {
		if diff := filltest.Diff(s, roundTrip(t, s)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestBadlyEncodedNamesDoNotFailTheCall(t *testing.T) {
	const bad, mended = "a\xff", "a\uFFFD"
	got := roundTrip(t, instrumentation.Snapshot{
		Nodes: []instrumentation.Node{{Labels: map[string]string{bad: bad}}},
		Topologies: []instrumentation.Topology{
			{Name: bad, Notes: []string{bad}, Class: instrumentation.Class{Name: bad}},
		},
	})
	if got.Topologies[0].Name != mended || got.Nodes[0].Labels[mended] != mended {
		t.Errorf("got %+v", got)
	}
}

func TestMessagesThatASenderLeftOutAreEmpty(t *testing.T) {
	got, err := decode(&Snapshot{Topologies: []*Topology{{Components: []*Component{{}}}}})
	want := []instrumentation.Topology{{Components: []instrumentation.Component{{}}}}
	if diff := filltest.Diff(want, got.Topologies); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
