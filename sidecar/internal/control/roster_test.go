package control

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// nodeNews observes some nodes beside the driver's own, a while later, and returns what is said of them.
func (d *driver) nodeNews(later time.Duration, ids string, topologies ...instrumentation.Topology) string {
	d.now = d.now.Add(later)
	snapshot := instrumentation.Snapshot{TakenAt: d.now, Topologies: topologies}
	for id := range strings.FieldsSeq("host " + ids) {
		snapshot.Nodes = append(snapshot.Nodes, instrumentation.Node{ID: id})
	}
	var texts []string
	for _, e := range d.core.Observe(Observation{Snapshot: snapshot}).Events {
		if e.Kind != NodeEvent {
			continue
		}
		texts = append(texts, e.Text)
		if e.Topology != "" {
			d.t.Errorf("a tenant would see %+v", e)
		}
	}
	return strings.Join(texts, " ")
}

func TestEventsNameTheNodesThatComeAndGo(t *testing.T) {
	d := newDriver(t, Settings{})
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	want(d.nodeNews(interval, "a b c"), "")
	want(d.nodeNews(interval, "a c"), "Node b left the cluster.")
	want(d.nodeNews(time.Hour, "a c"), "")
	d.core.ObserveFailed()
	want(d.nodeNews(interval, "a b c d"), "Node b returned to the cluster. Node d joined the cluster.")
	want(d.nodeNews(interval, "a"), "Nodes b, c, d left the cluster.")
	want(d.nodeNews(2*nodeMemory, "a"), "")
	want(d.nodeNews(interval, "a b"), "Node b joined the cluster.")

	job := instrumentation.Topology{ID: "j", Name: "j", OnDemand: true, Workers: []instrumentation.Worker{{Node: "b"}}}
	want(d.nodeNews(interval, "a b", job), "")
	want(d.nodeNews(interval, "a", instrumentation.Topology{ID: "j", Name: "j", Phase: instrumentation.Unreadable}), "")
	want(d.nodeNews(interval, "a b", job), "")

	many := "a b"
	for i := range 500 {
		many += fmt.Sprintf(" n%03d", i)
	}
	if news := d.nodeNews(interval, many); !strings.HasSuffix(news, "n019 and 480 more joined the cluster.") {
		t.Errorf("for 500 nodes: %s", news)
	}
}

func TestAHostSaysNothingOfNodes(t *testing.T) {
	d := newDriver(t, Settings{Scope: plugins.NodeScope})
	if news := d.nodeNews(time.Hour, "a") + d.nodeNews(interval, ""); news != "" {
		t.Error(news)
	}
}
