package storm

import (
	"context"
	"encoding/binary"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/storm/internal/nimbus/nimbustest"
)

// message writes the fields of report.proto by number, as the probe does.
type message []byte

func (m message) number(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) child(field protowire.Number, value message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) emitted(stream string, tuples int64) message {
	return m.child(7, message{}.child(2, message(stream)).number(3, tuples))
}

// executor has run for some seconds, a quarter of them idle.
func executor(first, last, seconds int64) message {
	m := message{}.number(1, first).number(2, last).number(3, seconds*1e9).child(4, message{}.number(1, seconds*1e9/4))
	for range last - first + 1 {
		m = m.number(8, 0)
	}
	return m
}

func (c *cluster) run() {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = c.Run(ctx) })
	c.t.Cleanup(func() { cancel(); running.Wait() })
}

func probedCluster(t *testing.T) (c *cluster, socket string) {
	// The paths of t.TempDir can be too long for a socket.
	folder, err := os.MkdirTemp("", "weir")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	socket = filepath.Join(folder, "s")
	c = newCluster(t, map[string]any{"weir.probe.socket": socket})
	c.run()
	return c, socket
}

// probe reports a worker's first and third seconds, and waits until both are heard.
func (c *cluster) probe(socket, topology string, port, pid int64, executors func(seconds int64) []message) {
	c.t.Helper()
	var conn net.Conn
	c.until("the socket", func() bool {
		c.look()
		var err error
		conn, err = net.Dial("unix", socket)
		return err == nil
	})
	c.t.Cleanup(func() { conn.Close() })
	data := []byte("WEIR\x01")
	for _, seconds := range []int64{1, 3} {
		report := message{}.child(1, message(topology)).number(2, port).number(3, pid).number(4, seconds*1e9).number(5, 8).number(6, seconds*1e9/2)
		for _, e := range executors(seconds) {
			report = report.child(8, e)
		}
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(report))), report...)
	}
	_, err := conn.Write(data)
	must(c.t, err)
	c.until("the reports", func() bool {
		for _, w := range c.probes.collector.Take(c.clock) {
			if _, measured := w.CPU.Get(); measured && w.PID == in.Known(int(pid)) {
				return true
			}
		}
		return false
	})
}

func (c *cluster) until(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestOnlyTheAssignedWorkersReportCounts(t *testing.T) {
	c, socket := probedCluster(t)
	c.beat(0, time.Minute, 1000, 2, 2)
	bolt := func(s int64) []message { return []message{executor(2, 5, s)} }
	c.probe(socket, "words-0", 6701, 1, bolt)
	c.probe(socket, topologyID, 6702, 2, bolt)
	c.probe(socket, topologyID, 6701, 3, func(s int64) []message { return []message{executor(2, 3, s)} })
	c.probe(socket, topologyID, 6701, 4, func(s int64) []message { return []message{executor(2, 5, s), executor(6, 6, s)} })
	same(t, "with only old workers heard", c.bolt().Reading.Origin, in.Coarse)

	c.probe(socket, topologyID, 6701, 5, bolt)
	got := c.snapshot()
	a := got.Topologies[0].Component("count").Activity()
	same(t, "origin", a.Origin, in.Exact)
	same(t, "useful", a.Useful, in.Known(0.75))
	same(t, "workers", got.Topologies[0].Workers, []in.Worker{
		{ID: "node-a:6700", Node: host}, {ID: "node-a:6701", Node: host, PID: in.Known(5), CPU: in.Known(0.5)},
	})
	same(t, "nodes", got.Nodes, []in.Node{
		{ID: host, Host: host, Machine: thisMachine, Cores: in.Known(8.0), Slots: 4, FreeSlots: 2, WorkerCPU: in.Known(0.5)},
		{ID: "node-b", Host: "node-b", Machine: "node-b", Slots: 2},
	})
}

func TestOfferedIsWhatWasReadOrLeftWaitingLessReplays(t *testing.T) {
	c, socket := probedCluster(t)
	c.probe(socket, topologyID, 6700, 1, func(s int64) []message {
		spout := executor(6, 6, s).emitted("default", 100*s).emitted(ackInitStream, 100*s).number(10, 10*s)
		return []message{executor(1, 1, s), spout.number(14, 500*s).number(15, 1e6).number(16, 90*s)}
	})
	got := c.look()
	spout := got.Component("words")
	same(t, "source", spout.Source, in.Source{Offered: in.Known(590.0), Backlog: in.Known(1500.0)})
	same(t, "output", spout.Executors[0].Reading.Out[0], in.Flow{Component: "words", Stream: "default", Rate: 100})
	same(t, "latency", got.Latency, in.Histogram{{Latency: time.Millisecond, Count: 180}})

	c.change(func(top *nimbustest.Topology) {
		unheard := top.Info.Executors[2]
		unheard.FirstTask, unheard.LastTask, unheard.Port = 7, 7, 6703
		top.Info.Executors = append(top.Info.Executors, unheard)
	})
	same(t, "source with a reader unheard", c.look().Component("words").Source, in.Source{})
}

func TestABoltThatEmitsFromOtherThreadsIsUnmeasurable(t *testing.T) {
	for foreign, want := range map[int64]bool{5: false, 50: true} {
		c, socket := probedCluster(t)
		c.probe(socket, topologyID, 6701, 1, func(s int64) []message {
			return []message{executor(2, 5, s).emitted("default", 100*s).number(11, foreign*s)}
		})
		same(t, "unmeasurable", c.look().Component("count").Unmeasurable != "", want)
	}
}

func TestWarningsSayWhyProbesAreNotHeard(t *testing.T) {
	warns := func(c *cluster, text string) func() bool {
		return func() bool { c.look(); return strings.Contains(strings.Join(c.Warnings(), ""), text) }
	}
	c := newCluster(t, nil)
	c.run()
	c.until("a warning", warns(c, "not installed"))

	c, socket := probedCluster(t)
	must(t, os.WriteFile(socket, nil, 0o600))
	c.until("a warning", warns(c, "not a socket"))
	must(t, os.Remove(socket))
	c.until("the warning to clear", func() bool { c.look(); return c.Warnings() == nil })
}
