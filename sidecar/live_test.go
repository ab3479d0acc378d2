package sidecar

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

// learnerVariable has a copy of the test binary serve the learner, at the version that it holds.
const learnerVariable = "WEIR_TEST_LEARNER"

// learner counts its calls, which is its state, and misbehaves as its options say.
type learner struct {
	version string
	calls   int
	hoard   [][]byte
}

func (l *learner) Describe() plugins.Description {
	d := plugins.Description{
		Name:    "learner",
		Version: l.version,
		Knobs:   []instrumentation.Knob{instrumentation.Executors},
		Options: []plugins.Option{
			{Name: "mood", Kind: plugins.Text}, {Name: "size", Kind: plugins.Integer, Max: instrumentation.Known(50.0)},
		},
	}
	if l.version == "renamed" {
		d.Options[0].Name = "temper"
	}
	return d
}

func (l *learner) Propose(_ context.Context, s instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	l.calls++
	for _, t := range s.Topologies {
		switch t.Options.Text("mood") {
		case "crash":
			syscall.Exit(3)
		case "hang":
			select {}
		case "stop":
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		case "print":
			fmt.Println("thinking")
			_, _ = syscall.Write(1, []byte("thinking aloud\n"))
		case "gossip":
			return nil, errors.New("cannot model " + t.Name)
		case "flood1", "flood2":
			for line := []byte(strings.Repeat("x", 999) + "\n"); ; {
				_, _ = syscall.Write(int(t.Options.Text("mood")[5]-'0'), line)
			}
		case "leak":
			l.hoard = append(l.hoard, slices.Repeat([]byte{1}, 100<<20))
		}
		p := plugins.Hold(t.ID, plugins.Steady, "%s %d", l.version, l.calls)
		size := t.Options.Number("size")
		if size > 0 && t.Phase == instrumentation.Running && int(size) != len(t.Component("work").Executors) {
			from := float64(len(t.Component("work").Executors))
			p.Reason = "asked"
			p.Targets = []instrumentation.Target{
				{Knob: instrumentation.Executors, Subject: "work", From: from, To: size},
			}
		}
		proposals = append(proposals, p)
	}
	return proposals, nil
}

func (l *learner) ExportState(context.Context) ([]byte, error) {
	if l.version == "forgetful" {
		return []byte("in its own format"), nil
	}
	return []byte(strconv.Itoa(l.calls)), nil
}

func (l *learner) ImportState(_ context.Context, state []byte) (err error) {
	switch l.version {
	case "forgetful":
		return errors.New("unknown format")
	case "brittle":
		syscall.Exit(3)
	}
	l.calls, err = strconv.Atoi(string(state))
	return err
}

const threeJobs = `
duration: 1h
topologies:
  - &job
    name: acme-a
    load: {steps: {0s: 1200}}
    components: [{name: source, cost: 1us}, {name: work, inputs: source, executors: 2, cost: 1ms}]
  - {<<: *job, name: acme-b}
  - {<<: *job, name: other}
`

// live is a running sidecar with a configuration file and a plugin_dir, on the simulator.
type live struct {
	api.Client
	t       *testing.T
	dir     string
	world   *world
	sidecar *Sidecar
	stop    func()
}

func newLive(t *testing.T) *live {
	t.Parallel()
	l := &live{t: t, dir: t.TempDir()}
	l.world, _ = newWorld(t, l.dir, []byte(threeJobs), "")
	check(t, os.Mkdir(l.path("plugins"), 0o700))
	l.install("mine", "v1")
	return l
}

func (l *live) path(name string) string { return filepath.Join(l.dir, name) }

func (l *live) write(name, text string) { check(l.t, os.WriteFile(l.path(name), []byte(text), 0o700)) }

// install overwrites a file in plugin_dir in place, as cp would.
func (l *live) install(name, version string) {
	self, err := os.Executable()
	check(l.t, err)
	l.write("plugins/"+name, fmt.Sprintf("#!/bin/sh\n%s=%s exec '%s'\n", learnerVariable, version, self))
}

func (l *live) configure(body string) {
	if !strings.Contains(body, "listen:") {
		body += "\nlisten: 127.0.0.1:0"
	}
	l.write("weir.yaml", "engine: {simulator: {scenario: scenario.yaml}}\ninterval: 1s\nplugin_dir: plugins\n"+body)
}

func (l *live) options(edits ...func(*Options)) Options {
	reread := func(context.Context) (*config.Config, error) {
		return config.Load(l.path("weir.yaml"), []engine.Driver{scenario.Driver{}}, nil)
	}
	c, err := reread(l.t.Context())
	check(l.t, err)
	options := Options{Config: *c, Engine: l.world, Builtins: append(testPolicies(), searcher{}), Reread: reread}
	for _, edit := range edits {
		edit(&options)
	}
	return options
}

func (l *live) start(body string, edits ...func(*Options)) *live {
	l.configure(body)
	options := l.options(edits...)
	l.sidecar, l.Client, l.stop = run(l.t, options)
	return l
}

func (l *live) await(what string, met func() bool) {
	l.t.Helper()
	eventually(l.t, what, met)
}

func eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline, poll := time.Now().Add(time.Minute), time.Tick(20*time.Millisecond); !met(); <-poll {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (l *live) topology(name string) api.Topology { return l.sidecar.Status().Topologies[name] }

// awaitDecision waits for one whose reason and text, joined by a blank, start so.
func (l *live) awaitDecision(name, start string) (text string) {
	l.t.Helper()
	l.await(name+" to decide "+start, func() bool {
		if d := l.topology(name).Decision; d != nil {
			text = d.Reason + " " + d.Text
		}
		return strings.HasPrefix(text, start)
	})
	return text
}

// awaitCalls returns how many calls the learner of that version knows of.
func (l *live) awaitCalls(name, version string) int {
	l.t.Helper()
	calls, _ := strconv.Atoi(strings.Fields(l.awaitDecision(name, "steady "+version+" "))[2])
	return calls
}

func (l *live) mine() api.Policy {
	list, err := l.Policies(l.t.Context())
	check(l.t, err)
	return list.Policies[slices.IndexFunc(list.Policies, func(p api.Policy) bool { return p.Name == "mine" })]
}

func (l *live) set(topology, policy string, options map[string]any) (api.Swapped, error) {
	return l.SetPolicy(l.t.Context(), api.SetPolicy{Topology: topology, Policy: policy, Options: options})
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantRefusal(t *testing.T, err error, status int, text string) {
	t.Helper()
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Status != status || !strings.Contains(refusal.Message, text) {
		t.Errorf("got %#v, want %d with %q", err, status, text)
	}
}

// run starts a sidecar, and returns once it has decided something.
func run(t *testing.T, options Options) (s *Sidecar, client api.Client, stop func()) {
	s = must(New(options))(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		if _, err := api.Locate(options.Config.Listen, options.Config.StateDir); err == nil {
			t.Error("the address outlives the sidecar")
		}
	})
	t.Cleanup(stop)
	eventually(t, "a cycle", func() bool {
		status := s.Status()
		return len(status.Topologies) > 0 || len(status.Sidecars) > 1 || len(ended) > 0
	})
	return s, must(api.Locate(options.Config.Listen, options.Config.StateDir))(t), stop
}
