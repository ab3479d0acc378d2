package storm

import (
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/integration/internal/synthetic"
)

const (
	topologyID = "words-1"
	host       = "node-a"
)

var (
	words = nimbus.Stream{Component: "words", Name: "default"}
	ticks = nimbus.Stream{Component: "__system", Name: "__tick"}
)

func TestMain(m *testing.M) {
	synthetic.Hold()
	goleak.VerifyTestMain(m)
}

func component(tasks int, code string, inputs ...nimbus.Input) nimbus.Component {
	return nimbus.Component{
		Code:     nimbus.Code{Serialized: []byte(code)},
		Inputs:   inputs,
		Settings: map[string]any{"topology.tasks": tasks},
	}
}

func input(from, stream string, grouping nimbus.Grouping) nimbus.Input {
	return nimbus.Input{Stream: nimbus.Stream{Component: from, Name: stream}, Grouping: grouping}
}

// wordCount has the acker and the spout on port 6700, and the bolt's one executor on 6701.
func wordCount() nimbustest.Topology {
	return nimbustest.Topology{
		Info: nimbus.Info{ID: topologyID, Name: "words", Executors: []nimbus.Executor{
			{Component: "__acker", FirstTask: 1, LastTask: 1, Host: host, Port: 6700},
			{Component: "count", FirstTask: 2, LastTask: 5, Host: host, Port: 6701},
			{Component: "words", FirstTask: 6, LastTask: 6, Host: host, Port: 6700},
		}},
		Definition: nimbus.Definition{
			Spouts: map[string]nimbus.Component{
				"words": component(1, "Words", input("__acker", "__ack_ack", nimbus.GroupingDirect)),
			},
			Bolts: map[string]nimbus.Component{
				"count": component(4, "Count",
					input("words", "default", nimbus.GroupingNone), input("__system", "__tick", nimbus.GroupingAll)),
				"__acker":  component(1, "Acker", input("words", "__ack_init", nimbus.GroupingShuffle)),
				"__system": component(0, "System"),
			},
		},
		Settings: map[string]any{"topology.message.timeout.secs": 12},
	}
}

// cluster is an engine on a fake Nimbus, with a clock that only the test moves.
type cluster struct {
	*Engine
	t      *testing.T
	server *nimbustest.Server
	clock  time.Time
}

func newCluster(t *testing.T, settings map[string]any) *cluster {
	c := &cluster{t: t, server: nimbustest.Start(t), clock: time.Now()}
	c.server.Update(func(s *nimbustest.State) {
		s.Settings, s.Topologies = maps.Clone(settings), []nimbustest.Topology{wordCount()}
		s.Supervisors = []nimbus.Supervisor{
			{Host: host, Slots: 4, UsedSlots: 2},
			{Host: "node-b", Slots: 2, Blacklisted: true},
		}
	})
	c.Engine = New(Options{Nimbus: []string{c.server.Addr()}, Timeout: 30 * time.Second, CallsPerSecond: 1e6})
	c.now = func() time.Time { return c.clock }
	t.Cleanup(func() { c.Close() })
	return c
}

func (c *cluster) change(edit func(*nimbustest.Topology)) {
	c.server.Update(func(s *nimbustest.State) { edit(&s.Topologies[0]) })
}

func (c *cluster) snapshot() instrumentation.Snapshot {
	c.t.Helper()
	snapshot, err := c.Observe(c.t.Context())
	must(c.t, err)
	return snapshot
}

func (c *cluster) look() *instrumentation.Topology {
	c.t.Helper()
	return &c.snapshot().Topologies[0]
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	diff := cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true }),
		cmpopts.EquateApprox(1e-9, 0))
	if diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
