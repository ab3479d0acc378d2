package storm

import (
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
)

const unproven = "nothing proves that its tuples serialize, as "

func inOneWorker(top *nimbustest.Topology) { top.Info.Executors[1].Port = 6700 }

func withHook(top *nimbustest.Topology) { top.Settings[hooksKey] = []any{hookClass} }

func allExecutors(s int64) []message {
	return []message{executor(1, 1, s), executor(2, 5, s), executor(6, 6, s)}
}

func checking() message { return message{}.Number(16, 1) }

func sampled(passed int64, failure string) message {
	stream := message{}.Child(1, message("words")).Child(2, message("default"))
	return checking().Child(17, stream.Number(3, passed).Child(4, message(failure)))
}

// localOnly returns what is said of the stream of words, and checks that nothing is said of any other.
func localOnly(t *testing.T, top *instrumentation.Topology) string {
	t.Helper()
	i := slices.IndexFunc(top.Edges, func(e instrumentation.Edge) bool { return e.To == "count" })
	same(t, "the ackers' stream", top.Edges[1-i].LocalOnly, "")
	return top.Edges[i].LocalOnly
}

func TestOneWorkersStreamsAreLocalUntilProven(t *testing.T) {
	for name, test := range map[string]struct {
		fields message
		want   string
	}{
		"an old probe":        {nil, unproven + "its probe is too old to check"},
		"nothing carried yet": {checking(), ""},
		"nothing tried": {
			sampled(0, ""), unproven + "the probe could try none of them; it passes over those above 1 MB",
		},
		"passed": {sampled(1, ""), ""},
		"passed, then not": {
			sampled(1, "Class is not registered: Y"), "its tuples do not serialize: Class is not registered: Y",
		},
	} {
		c, socket := probedCluster(t)
		c.change(inOneWorker)
		c.change(withHook)
		before := c.look()
		c.probeWith(socket, topologyID, 6700, test.fields, allExecutors)
		same(t, name, localOnly(t, c.look()), test.want)
		same(t, "the snapshot before", localOnly(t, before), unproven+"its probe is not heard")
	}
}

func TestOnlyASingleWorkerNeedsProof(t *testing.T) {
	c := newCluster(t, nil)
	same(t, "two workers", localOnly(t, c.look()), "")
	c.change(inOneWorker)
	same(t, "one worker", localOnly(t, c.look()), unproven+"it has no probe")
}

func TestAFailureIsRememberedForTheDeployment(t *testing.T) {
	const want = "its tuples do not serialize: no"
	c, socket := probedCluster(t)
	spout := func(s int64) []message { return []message{executor(1, 1, s), executor(6, 6, s)} }
	first := c.probeWith(socket, topologyID, 6700, sampled(0, "no"), spout)
	same(t, "with two workers", localOnly(t, c.look()), want)

	first.Close()
	c.until("the worker to go", func() bool { return len(c.agent.Collector.All().Take(c.clock)) == 0 })
	c.probeWith(socket, topologyID, 6700, sampled(1, ""), spout)
	same(t, "after a restart", localOnly(t, c.look()), want)

	reread := c.own.topologies[topologyID].withSpecOf(&cacheEntry{topologySpec: &topologySpec{}})
	same(t, "with new settings", reread.serializationResults.localOnly(streamID{"words", "default"}, false, ""), want)

	c.change(func(top *nimbustest.Topology) { top.Info.ID = "words-2" })
	same(t, "after a redeploy", localOnly(t, c.look()), "")
}

func TestAWorkerHasItsProbesMemory(t *testing.T) {
	c, socket := probedCluster(t)
	c.change(inOneWorker)
	heap := message{}.Number(1, 100<<20).Number(2, 256<<20).Number(3, 0)
	c.probeWith(socket, topologyID, 6700, message{}.Child(15, heap), allExecutors)
	want := instrumentation.Memory{
		LiveMB:  instrumentation.Known(100.0),
		LimitMB: instrumentation.Known(256.0),
		GC:      instrumentation.Known(0.0),
	}
	same(t, "memory", c.look().Workers[0].Memory, want)
}
