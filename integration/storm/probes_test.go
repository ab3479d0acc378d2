package storm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/integration/internal/synthetic"
	"github.com/weir-sidecar/weir/plugins/engine"
)

type message = synthetic.Message

// executor has run for some seconds, a quarter of them idle.
func executor(first, last, seconds int64) message {
	m := message{}.Number(1, first).Number(2, last).Number(3, seconds*1e9).Child(4, message{}.Number(1, seconds*1e9/4))
	for range last - first + 1 {
		m = m.Number(8, 0)
	}
	return m
}

func (c *cluster) keep(runner engine.Runner) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = runner.Run(ctx) })
	c.t.Cleanup(func() { cancel(); running.Wait() })
}

func probedCluster(t *testing.T) (c *cluster, socket string) {
	c, socket = clusterWithSocket(t)
	c.keep(c)
	return c, socket
}

// clusterWithSocket does not listen yet.
func clusterWithSocket(t *testing.T) (_ *cluster, socket string) {
	// The paths of t.TempDir can be too long for a socket.
	folder, err := os.MkdirTemp("", "weir")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	socket = filepath.Join(folder, "s")
	return newCluster(t, map[string]any{"weir.probe.socket": socket}), socket
}

// probe reports a worker's first and third seconds, and waits until both are heard.
func (c *cluster) probe(socket, topology string, port int, executors func(seconds int64) []message) (pid int) {
	c.t.Helper()
	return c.probeWith(socket, topology, port, nil, executors).PID
}

// probeWith adds some fields to each report.
func (c *cluster) probeWith(
	socket, topology string, port int, fields message, executors func(seconds int64) []message,
) *synthetic.Worker {
	c.t.Helper()
	var worker *synthetic.Worker
	c.until("the socket", func() bool {
		worker, _ = synthetic.Connect(socket, topology, port)
		return worker != nil
	})
	c.t.Cleanup(worker.Close)
	for _, seconds := range []int64{1, 3} {
		report := message{}.Child(1, message(topology)).
			Number(2, int64(port)).
			Number(4, seconds*1e9).
			Number(5, 8).
			Number(6, seconds*1e9/2)
		for _, e := range executors(seconds) {
			report = report.Child(8, e)
		}
		must(c.t, worker.Send(append(report, fields...)))
	}
	c.until("the reports", func() bool {
		return slices.ContainsFunc(c.agent.Collector.All().Take(c.clock), func(w collector.Worker) bool {
			return w.CPU.Or(0) > 0 && w.PID == instrumentation.Known(worker.PID)
		})
	})
	return worker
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
	c.probe(socket, "words-0", 6701, bolt)
	c.probe(socket, topologyID, 6702, bolt)
	c.probe(socket, topologyID, 6701, func(s int64) []message { return []message{executor(2, 3, s)} })
	c.probe(socket, topologyID, 6701, func(s int64) []message {
		return []message{executor(2, 5, s), executor(6, 6, s)}
	})
	same(t, "with only old workers heard", c.bolt().Reading.Origin, instrumentation.Coarse)

	pid := c.probe(socket, topologyID, 6701, bolt)
	got := c.snapshot()
	a := got.Topologies[0].Component("count").Activity()
	same(t, "origin", a.Origin, instrumentation.Exact)
	same(t, "useful", a.Useful, instrumentation.Known(0.75))
	same(t, "workers", got.Topologies[0].Workers, []instrumentation.Worker{
		{
			ID:   "node-a:6700",
			Node: host,
		},
		{ID: "node-a:6701", Node: host, PID: instrumentation.Known(pid), CPU: instrumentation.Known(0.5)},
	})
	got.Nodes[0].IdleCPU = instrumentation.Maybe[float64]{}
	same(t, "nodes", got.Nodes, []instrumentation.Node{
		{
			ID:           host,
			Host:         host,
			Machine:      collector.ThisMachine,
			Cores:        instrumentation.Known(8.0),
			MachineCores: instrumentation.Known(8.0),
			Slots:        4,
			FreeSlots:    2,
			WorkerCPU:    instrumentation.Known(0.5),
		},
		{ID: "node-b", Host: "node-b", Machine: "node-b", Slots: 2},
	})
}

func TestOfferedIsWhatWasReadOrLeftWaitingLessReplays(t *testing.T) {
	c, socket := probedCluster(t)
	c.probe(socket, topologyID, 6700, func(s int64) []message {
		spout := executor(6, 6, s).Emitted("default", 100*s).Emitted(ackInitStream, 100*s).Number(10, 10*s)
		return []message{executor(1, 1, s), spout.Number(14, 500*s).Number(15, 1e6).Number(16, 90*s)}
	})
	got := c.look()
	spout := got.Component("words")
	same(t, "source", spout.Source, instrumentation.Source{
		Offered: instrumentation.Known(590.0), Backlog: instrumentation.Known(1500.0),
	})
	same(t, "output", spout.Executors[0].Reading.Out[0], instrumentation.Flow{
		Component: "words", Stream: "default", Rate: 100,
	})
	same(t, "latency", got.Latency, instrumentation.Histogram{{Latency: time.Millisecond, Count: 180}})

	c.change(func(top *nimbustest.Topology) {
		notReporting := top.Info.Executors[2]
		notReporting.FirstTask = 7
		notReporting.LastTask = 7
		notReporting.Port = 6703
		top.Info.Executors = append(top.Info.Executors, notReporting)
	})
	same(t, "source with a reader unheard", c.look().Component("words").Source, instrumentation.Source{})
}

func TestABoltThatEmitsFromOtherThreadsIsUnmeasurable(t *testing.T) {
	for foreign, want := range map[int64]bool{5: false, 50: true} {
		c, socket := probedCluster(t)
		c.probe(socket, topologyID, 6701, func(s int64) []message {
			return []message{executor(2, 5, s).Emitted("default", 100*s).Number(11, foreign*s)}
		})
		same(t, "unmeasurable", c.look().Component("count").Unmeasurable != "", want)
	}
}

func TestWarningsSayWhyProbesAreNotHeard(t *testing.T) {
	warns := func(c *cluster, text string) func() bool {
		return func() bool { c.look(); return strings.Contains(strings.Join(c.Warnings(), ""), text) }
	}
	c := newCluster(t, nil)
	c.keep(c)
	c.until("a warning", warns(c, "not installed"))

	c, socket := clusterWithSocket(t)
	must(t, os.WriteFile(socket, nil, 0o600))
	c.keep(c)
	c.until("a warning", warns(c, "not a socket"))
	must(t, os.Remove(socket))
	c.until("the warning to clear", func() bool { c.look(); return c.Warnings() == nil })
}

func TestAWorkerIsKnownByTheEndOfItsCommandLine(t *testing.T) {
	for line, want := range map[string]collector.Slot{
		"java -Dx=1 W t-1 sup 6628 6700 id":              {Topology: "t-1", Port: 6700},
		"java W t-1 sup 6700 id":                         {Topology: "t-1", Port: 6700},
		"java -cp W other-1 sup 1 2 id W t-1 s 1 6700 i": {Topology: "t-1", Port: 6700},
		"java W t-1 sup 6628 6700 id more more":          {},
		"":                                               {},
	} {
		got, _ := identify(strings.Fields(strings.ReplaceAll(line, "W", workerClass)))
		same(t, line, got, want)
	}
}

func TestOnlyUsersWhoMayRunATopologySpeakForIt(t *testing.T) {
	var reports []*collector.Worker
	for _, owner := range []collector.Owner{
		{User: "root", Privileged: true}, {User: "alice"}, {User: "storm"}, {User: "mallory"},
	} {
		reports = append(reports, &collector.Worker{Owner: owner})
	}
	kept, notes := (&topologySpec{submitter: "alice"}).withoutUntrusted(slices.Clone(reports), []string{"storm"})
	if !slices.Equal(kept, reports[:3]) || !strings.Contains(notes[0], "user mallory") {
		t.Errorf("kept %d, with the notes %q", len(kept), notes)
	}
}

func TestTheLocalViewHasThisHostsWorkersAndOutlastsNimbus(t *testing.T) {
	c, socket := probedCluster(t)
	local := c.Local()
	c.keep(local.(engine.Runner))
	c.probe(socket, topologyID, 6701, func(s int64) []message { return []message{executor(2, 5, s)} })
	seen := func() bool {
		snapshot, err := local.Observe(t.Context())
		must(t, err)
		if len(snapshot.Topologies) == 0 {
			return false
		}
		got := snapshot.Topologies[0]
		same(t, "workers, and executors of the spout",
			[]int{len(got.Workers), len(got.Component("words").Executors)}, []int{1, 0})
		same(t, "useful", got.Component("count").Activity().Useful, instrumentation.Known(0.75))
		return true
	}
	c.until("the topology", seen)
	c.server.Close()
	same(t, "seen without Nimbus", seen(), true)
}

func TestALargeClusterIsReadBesideTheCycles(t *testing.T) {
	c, _ := probedCluster(t)
	c.server.Update(func(s *nimbustest.State) {
		for i := range 2 * maxFetchesPerCycle {
			other := wordCount()
			other.Info.ID, other.Info.Name = fmt.Sprint("other-", i), fmt.Sprint("other", i)
			s.Topologies = append(s.Topologies, other)
		}
	})
	c.until("the work to begin", c.own.cache.running.Load)
	unread := func() int {
		return len(
			slices.DeleteFunc(c.snapshot().Topologies, func(t instrumentation.Topology) bool {
				return t.Phase != instrumentation.Unreadable
			}),
		)
	}
	same(t, "left for later", unread(), 2*maxFetchesPerCycle+1-maxFetchesPerCycle/2)
	c.until("all to be read", func() bool { return unread() == 0 })
}

func TestSleepIsIdleInASpoutAndUsefulInABolt(t *testing.T) {
	c, socket := probedCluster(t)
	withCPU := func(first, last, s int64) message { return executor(first, last, s).Number(5, s*1e9/100) }
	c.probe(socket, topologyID, 6700, func(s int64) []message { return []message{withCPU(1, 1, s), withCPU(6, 6, s)} })
	c.probe(socket, topologyID, 6701, func(s int64) []message { return []message{withCPU(2, 5, s)} })
	got := c.look()
	same(t, "the spout", got.Component("words").Activity().Useful.Or(-1), 0.01)
	same(t, "the bolt", got.Component("count").Activity().Useful.Or(-1), 0.75)
}
