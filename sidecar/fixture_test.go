package sidecar

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestMain(m *testing.M) {
	if plugins.ServeBuiltin(append(testPolicies(), searcher{})...) {
		syscall.Exit(0) // os.Exit sleeps for a second under the race detector.
	}
	if version := os.Getenv(learnerVariable); version != "" {
		plugins.Serve(&learner{version: version})
		syscall.Exit(0)
	}
	if configuration := os.Getenv(hostVariable); configuration != "" {
		playHost(configuration)
	}
	setDefaultFlags()
	goleak.VerifyTestMain(m)
}

// setDefaultFlags must come before the command line is parsed, which overrides these values.
func setDefaultFlags() {
	for name, value := range map[string]string{
		// Most tests wait for real cycles, and need no core meanwhile.
		"test.parallel": "16",
		// The properties are quick and repeatable.
		"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true",
	} {
		check(exiting{}, flag.Set(name, value))
	}
}

// obedient asks for as many executors as a stage's queue is long, so that a test
// steers it through the readings.
type obedient struct{}

const crash = -1

func (obedient) Describe() plugins.Description {
	return plugins.Description{Name: "obedient", Knobs: []instrumentation.Knob{instrumentation.Executors}}
}

func (obedient) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for _, t := range s.Topologies {
		p := plugins.Hold(t.ID, plugins.Steady, "%d restarts left, pause %v.", t.Limits.RestartsLeft,
			t.Restart.Pause.Or(0))
		for _, c := range t.Components {
			size := float64(len(c.Executors))
			if r := c.Executors[0].Reading; r != nil && r.Queue.Or(0) == crash {
				os.Exit(3)
			} else if r != nil && r.Queue.Or(size) != size {
				p.Reason, p.Targets = "asked", []instrumentation.Target{
					{Knob: instrumentation.Executors, Subject: c.Name, From: size, To: r.Queue.Or(0)},
				}
			}
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

const interval = 10 * time.Second

// The waits that the manual states.
const (
	retryDelay          = time.Minute
	budgetPeriod        = 24 * time.Hour
	activationGrace     = 45 * time.Second
	quickActivations    = 3
	slowActivationDelay = 5 * time.Minute
)

// fakeEngine is one topology of one stage, on virtual time. It carries nothing out by itself.
type fakeEngine struct {
	mu        sync.Mutex
	now       time.Time
	id        string
	phase     instrumentation.Phase
	executors int
	// started is when the executors did, or zero while they are silent.
	started time.Time
	wanted  float64

	observeErr, applyErr error
	changes              []engine.Change
	capabilities         engine.Capabilities
	// edit, unless nil, changes each snapshot that has the topology.
	edit func(*instrumentation.Snapshot)
}

func newFakeEngine() *fakeEngine {
	return &fakeEngine{
		now:       time.Unix(1e6, 0),
		id:        "job-1",
		phase:     instrumentation.Running,
		executors: 2,
		wanted:    2,
		started:   time.Unix(0, 0),
	}
}

func (e *fakeEngine) Observe(context.Context) (instrumentation.Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.now = e.now.Add(interval)
	snapshot := instrumentation.Snapshot{TakenAt: e.now}
	if e.id == "" || e.observeErr != nil {
		return snapshot, e.observeErr
	}
	var executor instrumentation.Executor
	if !e.started.IsZero() {
		uptime := e.now.Sub(e.started)
		executor = instrumentation.Executor{
			Uptime: instrumentation.Known(uptime),
			Reading: &instrumentation.Reading{
				Origin: instrumentation.Exact,
				Window: min(interval, uptime),
				Queue:  instrumentation.Known(e.wanted),
			},
		}
	}
	snapshot.Topologies = []instrumentation.Topology{
		{
			ID:      e.id,
			Name:    "job",
			Phase:   e.phase,
			Knobs:   []instrumentation.Knob{instrumentation.Executors},
			Restart: instrumentation.RestartCost{Drain: 5 * time.Second},
			Components: []instrumentation.Component{
				{
					Name:      "work",
					Role:      instrumentation.Bolt,
					Tasks:     12,
					Executors: slices.Repeat([]instrumentation.Executor{executor}, e.executors),
				},
			},
		},
	}
	if e.edit != nil {
		e.edit(&snapshot)
	}
	return snapshot, nil
}

func (e *fakeEngine) Capabilities() engine.Capabilities { return e.capabilities }

func (e *fakeEngine) Apply(_ context.Context, change engine.Change) error {
	e.changes = append(e.changes, change)
	return e.applyErr
}

func testOptions(t *testing.T, e engine.Engine, mode config.Mode) Options {
	entry := config.DefaultTopology("job")
	entry.Mode, entry.Policy, entry.Limits.RestartsPerDay = mode, "obedient", 3
	c := config.Default()
	c.Recording.MaxMB = 0
	c.Topologies, c.StateDir, c.Listen = []config.Topology{entry}, t.TempDir(), "127.0.0.1:0"
	return Options{Config: c, Engine: e, Builtins: testPolicies()}
}

// bench steps a sidecar by hand.
type bench struct {
	*fakeEngine
	t       *testing.T
	sidecar *stepped
}

func newBench(t *testing.T, mode config.Mode, edits ...func(*Options)) *bench {
	b := &bench{fakeEngine: newFakeEngine(), t: t}
	b.start(testOptions(t, b.fakeEngine, mode), edits...)
	return b
}

func (b *bench) start(options Options, edits ...func(*Options)) {
	for _, edit := range edits {
		edit(&options)
	}
	b.sidecar = startStepped(b.t, options, launchInProcess)
	b.t.Cleanup(b.sidecar.stop)
}

// restartSidecar has a new one go on from the journal.
func (b *bench) restartSidecar() {
	b.sidecar.stop()
	b.start(b.sidecar.sidecar.options)
}

// editEntry reloads the configuration with another entry for the topology.
func (b *bench) editEntry(edit func(*config.Topology)) {
	b.sidecar.reconfigure(func(c *config.Config) { edit(&c.Topologies[0]) })
}

// expect runs a cycle for each reason, and returns the topology after the last.
func (b *bench) expect(reasons ...string) (job api.Topology) {
	b.t.Helper()
	for i, reason := range reasons {
		if err := b.sidecar.cycle(); err != nil {
			b.t.Fatal(err)
		}
		job = b.sidecar.status().Topologies["job"]
		if job.Decision.Reason != reason {
			b.t.Fatalf("cycle %d: %+v, want %s", i+1, job.Decision, reason)
		}
	}
	return job
}

// run returns the topology after so long.
func (b *bench) run(span time.Duration) api.Topology {
	for range span / interval {
		check(b.t, b.sidecar.cycle())
	}
	return b.sidecar.status().Topologies["job"]
}

// restart has the executors come back at a new size, so long after the present.
func (b *bench) restart(executors int, after time.Duration) {
	b.phase, b.executors, b.started = instrumentation.Running, executors, b.now.Add(after)
}

func (b *bench) wantChanges(n int) {
	b.t.Helper()
	if len(b.changes) != n {
		b.t.Fatalf("%d changes, want %d: %+v", len(b.changes), n, b.changes)
	}
}

func results(job api.Topology) string {
	var list []instrumentation.Result
	for _, a := range job.Actions {
		list = append(list, a.Result)
	}
	return fmt.Sprint(list)
}
