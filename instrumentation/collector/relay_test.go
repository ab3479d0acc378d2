package collector

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

func link(t *testing.T, from, to rig) (cut func()) {
	ctx, cancel := context.WithCancel(t.Context())
	near, far := net.Pipe()
	var ends sync.WaitGroup
	ends.Go(func() { _ = from.Forward(ctx, near, time.Millisecond) })
	ends.Go(func() { _ = to.Receive(ctx, far, func() {}) })
	cut = func() { cancel(); ends.Wait() }
	t.Cleanup(cut)
	return cut
}

func TestANewLeaderHasReadingsAtOnceAndNoneOfASilentHost(t *testing.T) {
	path := socketPath(t)
	host, _ := serve(t, path)
	conn := connect(t, path, greeting)
	leader := newCollector()
	later := steady(3)
	// A field of a newer probe.
	pendingUpdates := protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1)
	later.ProtoReflect().SetUnknown(pendingUpdates)
	later.MayExit = true
	later.Heap = &probewire.Heap{Live: new(int64(64 << 20))}
	later.Serialization = []*probewire.Serialization{{Component: "words", Stream: "default", Passed: true}}
	send(t, host, conn, steady(1))
	send(t, host, conn, later)

	cut := link(t, host, leader)
	w := leader.awaitReading(t)
	r := w.Executors[0].Reading
	if r.Window != 2*time.Second || r.Useful != instrumentation.Known(0.375) || w.User == "" {
		t.Errorf("got %+v of %+v", r, w.Owner)
	}
	if w.Memory.LiveMB != instrumentation.Known(64.0) || len(w.Serialization) != 1 {
		t.Errorf("the leader has the memory %+v and the streams %+v", w.Memory, w.Serialization)
	}
	if got := leader.Local().Take(time.Now()); len(got) > 0 {
		t.Errorf("another host's worker passes for the leader's own: %+v", got)
	}
	updates := (&relay{collector: host.Collector, sent: map[*feed]sentFeed{}}).pendingUpdates()
	if !bytes.Equal(updates[1].report.ProtoReflect().GetUnknown(), pendingUpdates) {
		t.Error("a field that this version does not know would be dropped on the way")
	}
	eventually(t, "the command to be sent", func() bool { return leader.Exit(leader.awaitReading(t)) == nil })
	if command, err := readFrame(conn, &bytes.Buffer{}, maxOrder); string(command) != "\x08\x01" {
		t.Errorf("the worker got %q, %v", command, err)
	}

	cut()
	if got := leader.Take(time.Now()); len(got) > 0 {
		t.Errorf("a silent host's worker is still there: %+v", got)
	}
	link(t, host, leader)
	leader.awaitReading(t)
	conn.Close()
	eventually(t, "a worker's end to reach the leader", func() bool { return len(leader.Take(time.Now())) == 0 })
}
