package heron

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/conformance"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
)

func TestMain(m *testing.M) {
	if !plugins.ServeBuiltin(builtins()...) {
		goleak.VerifyTestMain(m)
	}
}

// name needs escaping in a path, a query and a form.
const name = "wc a&b=c/d?%41+é"

type cluster struct {
	*testing.T
	*standin.Heron
	engine *Engine
}

func newCluster(t *testing.T, o standin.Options, edits ...func(*Options)) *cluster {
	t.Parallel()
	o.Start = time.Unix(1_800_000_000, 0)
	if o.Topologies == nil {
		o.Topologies = []sim.Topology{standin.WordCount(name, 500)}
	}
	c := &cluster{T: t, Heron: standin.New(o)}
	options := Options{Tracker: c.Tracker.URL, API: c.API.URL, Now: c.Now, CallsPerSecond: 1e6, Timeout: time.Minute}
	// The stand-in answers an update only as its clock advances, so do not wait for the answer.
	options.updateAnswerTimeout = 20 * time.Millisecond
	for _, edit := range edits {
		edit(&options)
	}
	c.engine = New(options)
	t.Cleanup(func() {
		_ = c.engine.Close()
		c.Close()
	})
	return c
}

func (c *cluster) after(d time.Duration) *instrumentation.Topology {
	c.Helper()
	c.Advance(d)
	snapshot, err := c.engine.Observe(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	return &snapshot.Topologies[0]
}

func (c *cluster) apply(targets ...instrumentation.Target) error {
	return c.engine.Apply(c.Context(), engine.Change{Topology: c.engine.own.jobs[name].id, Targets: targets})
}

// send returns once the cluster has begun the change.
func (c *cluster) send(targets ...instrumentation.Target) {
	c.Helper()
	before := len(c.Changes())
	if err := c.apply(targets...); err != nil && !errors.Is(err, engine.ErrOutcomeUnknown) {
		c.Fatal(err)
	}
	c.await(func() bool { return len(c.Changes()) > before })
}

func (c *cluster) await(met func() bool) {
	c.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatal("gave up waiting")
		}
	}
}

func (c *cluster) awaitAnswer() {
	c.await(func() bool { return !c.engine.calls.isOpen(c.engine.own.jobs[name].id) })
}

func grow(component string, to float64) instrumentation.Target {
	return instrumentation.Target{Knob: instrumentation.Executors, Subject: component, From: 1, To: to}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-3*want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mentions(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from %v", part, text)
		}
	}
}

func TestConformance(t *testing.T) {
	for generation, o := range map[string]standin.Options{
		"older": {Older: true}, "newer": {AllMetrics: true, Noise: 0.02},
	} {
		t.Run(generation, func(t *testing.T) {
			c := newCluster(t, o)
			conformance.Run(t, conformance.Subject{
				Engine:   c.engine,
				Topology: name,
				Bolt:     "split",
				Wait:     func() { c.Advance(standin.Step) },
			})
			same(t, "changes", c.Changes(), []string{
				"update " + name, "restart " + name, "deactivate " + name, "activate " + name,
			})
		})
	}
}
