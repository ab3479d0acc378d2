package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/policies/dhalion"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/fair"
	"github.com/weir-sidecar/weir/policies/mpc"
	"github.com/weir-sidecar/weir/policies/rt"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

// epoch is a Monday.
var epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

func testPolicies() []plugins.Policy {
	return []plugins.Policy{
		obedient{},
		puppet{},
		auto.New(),
		ds2.New(),
		dhalion.New(),
		dhalion.Reactive(),
		dhalion.SLO(),
		rt.New(),
		mpc.New(),
		fair.WRR(),
		fair.CBWFQ(),
	}
}

// puppet proposes what a file says, such as "work=8 workers=2 width:store=3 place:node-1 trial".
type puppet struct{}

func (puppet) Describe() plugins.Description {
	return plugins.Description{
		Name: "puppet",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors,
			instrumentation.Workers,
			instrumentation.ExtraWorkers,
			instrumentation.Keys,
			instrumentation.Width,
			instrumentation.Rate,
			instrumentation.InFlight,
			instrumentation.Cap,
			instrumentation.Placement,
		},
		Options: []plugins.Option{{Name: "file", Kind: plugins.Text}},
	}
}

func puppetFile(dir string) string { return filepath.Join(dir, "puppet") }

func tellPuppet(t fatal, c config.Config, words string) {
	check(t, os.WriteFile(puppetFile(c.StateDir), []byte(words), 0o600))
}

func (puppet) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range s.Topologies {
		p := plugins.Hold(t.ID, plugins.Steady, "Nothing.")
		words, _ := os.ReadFile(t.Options.Text("file"))
		for word := range strings.FieldsSeq(string(words)) {
			target, isTarget := parseTarget(&t, word)
			node, places := strings.CutPrefix(word, "place:")
			switch {
			case places:
				p.Targets = append(p.Targets, placeAll(&t, node)...)
			case word == "pressed":
				p.Reason = plugins.MemoryPressure
			case !isTarget:
				p.Kind = plugins.Kind(word)
			case target.Subject == "expect":
				p.Expect.Throughput = instrumentation.Known(target.To)
			case target.To != target.From:
				p.Targets = append(p.Targets, target)
			}
		}
		if len(p.Targets) > 0 {
			p.Reason, p.Text = "asked", "Please."
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

// placeAll returns the placements that are not held yet.
func placeAll(t *instrumentation.Topology, node string) (list []instrumentation.Target) {
	for _, c := range t.Components {
		for _, e := range c.Executors {
			target := instrumentation.Target{
				Knob:    instrumentation.Placement,
				Subject: instrumentation.ExecutorName(c.Name, e.FirstTask),
				To:      1,
				Node:    node,
			}
			if !slices.Contains(t.Standing, target) {
				list = append(list, target)
			}
		}
	}
	return list
}

func parseTarget(t *instrumentation.Topology, word string) (target instrumentation.Target, ok bool) {
	name, value, ok := strings.Cut(word, "=")
	target = (instrumentation.Target{Knob: instrumentation.Executors, Subject: name})
	if name == "workers" || name == "extra_workers" {
		target = instrumentation.Target{Knob: instrumentation.Knob(name)}
	}
	present, _ := t.Current(target)
	if knob, subject, isLive := strings.Cut(name, ":"); isLive {
		target = instrumentation.Target{Knob: instrumentation.Knob(knob), Subject: subject}
		present = t.Stands(target.Knob, subject)
		if target.Knob == instrumentation.Keys {
			present, _ = t.Current(target)
		}
	}
	target.To, _ = strconv.ParseFloat(value, 64)
	target.From = present
	return target, ok
}

// world is the simulator, with the troubles that it does not model laid over it.
type world struct {
	*sim.Engine
	deployment int
	inactive   bool
	// failing is the share of tuples that fail, and loses what a restart would.
	failing float64
	loses   []string
	// deaf accepts changes and does nothing. outage fails every look.
	deaf   bool
	outage error
	// placeable takes placements, of all executors on the first node.
	placeable bool
	attached  bool

	mu       sync.Mutex
	holdings []engine.Holding
	latest   instrumentation.Snapshot
	applied  []applied
}

type applied struct {
	engine.Change
	at time.Time
	// seen is the topology in the snapshot before.
	seen instrumentation.Topology
}

func (w *world) Observe(ctx context.Context) (instrumentation.Snapshot, error) {
	snapshot, err := w.Engine.Observe(ctx)
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.ID, t.Restart.Loses = t.Name+"#"+strconv.Itoa(w.deployment), w.loses
		if w.placeable {
			t.Knobs = append(slices.Clone(t.Knobs), instrumentation.Placement)
		}
		if w.inactive {
			t.Phase = instrumentation.Inactive
		}
		for _, e := range t.Components[0].Executors {
			if r := e.Reading; r != nil && w.failing > 0 {
				r.Failed, r.Acked = r.Acked*w.failing, r.Acked*(1-w.failing)
			}
		}
	}
	w.latest = snapshot
	w.latest.Topologies = slices.Clone(snapshot.Topologies)
	if err == nil {
		err = w.outage
	}
	return snapshot, err
}

func (w *world) Apply(ctx context.Context, change engine.Change) error {
	i := slices.IndexFunc(w.latest.Topologies, func(t instrumentation.Topology) bool { return t.ID == change.Topology })
	w.applied = append(w.applied, applied{change, w.latest.TakenAt, w.latest.Topologies[i]})
	if w.deaf {
		return nil
	}
	change.Topology = simulatedID(w.latest.Topologies[i].Name)
	workers := float64(len(w.latest.Topologies[i].Workers))
	switch first := change.Targets[0]; first.Knob {
	case instrumentation.Probe:
		w.attached = first.To == 1
		change.Targets = []instrumentation.Target{{Knob: instrumentation.Workers, From: workers, To: workers}}
	case instrumentation.Placement:
		change.Targets = []instrumentation.Target{{Knob: instrumentation.Workers, From: workers, To: 1}}
	}
	return w.Engine.Apply(ctx, change)
}

func (w *world) Attachment(string) engine.Attachment { return engine.Attachment{Attached: w.attached} }

func (w *world) Capabilities() engine.Capabilities {
	capabilities := w.Engine.Capabilities()
	capabilities.Knobs = append(capabilities.Knobs, instrumentation.Placement)
	return capabilities
}

func (w *world) Hold(all []engine.Holding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holdings = all
	w.Engine.Hold(withSimulatedIDs(all))
}

// held lists the targets that the engine was last told to hold.
func (w *world) held() (list []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.holdings {
		for _, t := range h.Targets {
			list = append(list, fmt.Sprintf("%s:%s=%v%s", t.Knob, t.Subject, t.To, t.Node))
		}
	}
	return list
}

func (w *world) Cap(all []engine.Holding) { w.Engine.Cap(withSimulatedIDs(all)) }

func withSimulatedIDs(all []engine.Holding) []engine.Holding {
	all = slices.Clone(all)
	for i := range all {
		all[i].Topology = simulatedID(all[i].Name)
	}
	return all
}

func simulatedID(name string) string { return name + "-" + strconv.FormatInt(epoch.Unix(), 10) }

// fatal is the part of a test, or of a property's run, that the helpers need.
type fatal interface {
	Helper()
	Fatal(...any)
}

func check(t fatal, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newWorld reads a scenario, and returns the configuration that goes with it.
func newWorld(t fatal, dir string, text []byte, policy string) (*world, config.Config) {
	path := filepath.Join(dir, "scenario.yaml")
	check(t, os.WriteFile(path, text, 0o600))
	s, err := scenario.Load(path)
	check(t, err)
	c := config.Default()
	c.Interval, c.RestartsAtOnce, c.Topologies, c.StateDir = s.Cluster.Interval, s.RestartsAtOnce, s.Entries, dir
	c.Recording.MaxMB = 0
	for i := range c.Topologies {
		c.Topologies[i].Policy = policy
		if policy == "puppet" {
			c.Topologies[i].Options = map[string]any{"file": puppetFile(dir)}
		}
	}
	return &world{Engine: sim.New(s.Cluster, s.Topologies, epoch)}, c
}

func asJSON(t *testing.T, value any) []byte {
	data, err := json.Marshal(value)
	check(t, err)
	return data
}
