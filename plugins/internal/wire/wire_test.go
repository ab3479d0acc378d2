package wire

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/internal/filltest"
)

func roundTrip(t *testing.T, s in.Snapshot) in.Snapshot {
	t.Helper()
	sent, err := EncodeSnapshot(s)
	if err != nil {
		t.Fatal(err)
	}
	data, err := proto.Marshal(sent)
	if err != nil {
		t.Fatal(err)
	}
	var received Snapshot
	if err := proto.Unmarshal(data, &received); err != nil {
		t.Fatal(err)
	}
	back, err := DecodeSnapshot(&received)
	if err != nil {
		t.Fatal(err)
	}
	return back
}

func TestSnapshotsArriveAsTheyLeft(t *testing.T) {
	executors := []in.Executor{{}, {Uptime: in.Known[time.Duration](0), Reading: &in.Reading{Useful: in.Known(0.0)}}}
	for name, s := range map[string]in.Snapshot{
		"every field": filltest.Full[in.Snapshot](),
		"unknown beside zero": {
			TakenAt: time.Unix(0, 0), Nodes: []in.Node{{}},
			Topologies: []in.Topology{{Components: []in.Component{{Executors: executors}}}},
		},
	} {
		if diff := filltest.Diff(s, roundTrip(t, s)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestBadlyEncodedNamesDoNotFailTheCall(t *testing.T) {
	const bad, mended = "a\xff", "a\uFFFD"
	got := roundTrip(t, in.Snapshot{
		Nodes:      []in.Node{{Labels: map[string]string{bad: bad}}},
		Topologies: []in.Topology{{Name: bad, Notes: []string{bad}, Class: in.Class{Name: bad}}},
	})
	if got.Topologies[0].Name != mended || got.Nodes[0].Labels[mended] != mended {
		t.Errorf("got %+v", got)
	}
}

func TestMessagesThatASenderLeftOutAreEmpty(t *testing.T) {
	got, err := DecodeSnapshot(&Snapshot{Topologies: []*Topology{{Components: []*Component{{}}}}})
	if diff := filltest.Diff([]in.Topology{{Components: []in.Component{{}}}}, got.Topologies); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
