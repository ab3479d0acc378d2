package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// stepped is a running sidecar on virtual time, whose cycles the test starts.
type stepped struct {
	api.Client
	t       fatal
	sidecar *Sidecar
	stop    func()
	// config is what a reload reads, and ahead is how far the host's clock has been moved.
	config config.Config
	ahead  atomic.Int64
}

// start runs the test policies in this process.
func start(t fatal, c config.Config, e engine.Engine) *stepped {
	return startStepped(t, Options{Config: c, Engine: e, Builtins: testPolicies()}, launchInProcess)
}

// startStepped runs the policies in subprocesses if launch is nil.
func startStepped(t fatal, options Options, launch policyset.Launcher) *stepped {
	options.Config.Listen = "127.0.0.1:0"
	s := &stepped{t: t, config: options.Config}
	options.Reread = func(context.Context) (*config.Config, error) { return new(s.config), nil }
	var err error
	s.sidecar, err = New(options)
	check(t, err)
	process, began := s.sidecar.process, time.Now()
	process.Stepped, process.Now = true, func() time.Time { return began.Add(time.Duration(s.ahead.Load())) }
	if launch != nil {
		process.Launch = launch
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	var running sync.WaitGroup
	running.Go(func() { cancel(s.sidecar.Run(ctx)) })
	s.stop = func() {
		cancel(nil)
		running.Wait()
	}
	// The loop takes work only once all has started.
	if s.sidecar.role.Host().Do(ctx, func(loop.Access) error { return nil }) != nil {
		running.Wait()
		t.Fatal(context.Cause(ctx))
	}
	s.Client, err = api.Locate(options.Config.Listen, options.Config.StateDir)
	check(t, err)
	return s
}

func (s *stepped) cycle() error { return s.sidecar.role.Host().Step(context.Background()) }

func (s *stepped) status() api.Status { return s.sidecar.Status() }

// get returns the body of a route that the client has no method for.
func (s *stepped) get(path string) []byte {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, "http://"+s.Address+path, nil)
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	reply, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	check(s.t, err)
	if reply.StatusCode != http.StatusOK {
		s.t.Fatal(path, ": ", reply.Status)
	}
	return body
}

func (s *stepped) setPaused(topology string, paused bool) {
	edit := s.Resume
	if paused {
		edit = s.Pause
	}
	_, err := edit(context.Background(), topology)
	check(s.t, err)
}

// reconfigure reloads the configuration with an edit.
func (s *stepped) reconfigure(edit func(*config.Config)) {
	s.config.Topologies = slices.Clone(s.config.Topologies)
	edit(&s.config)
	_, err := s.sidecar.Reload(context.Background())
	check(s.t, err)
}

// record returns what is stored of a topology, or nil. It may be used until the next cycle or command.
func (s *stepped) record(name string) (r *state.Record) {
	check(s.t, s.sidecar.role.Host().Do(context.Background(), func(a loop.Access) error {
		r = a.Records().Topologies[name]
		return nil
	}))
	return r
}

// hasPendingAction may be asked while a drain ends.
func (s *stepped) hasPendingAction(name string) (pending bool) {
	check(s.t, s.sidecar.role.Host().Do(context.Background(), func(a loop.Access) error {
		pending = a.Records().Topologies[name].Pending() != nil
		return nil
	}))
	return pending
}

// inProcess is a test policy with no subprocess, for tests of many cycles.
type inProcess struct{ plugins.Policy }

func launchInProcess(_ context.Context, program host.Program) (policyset.Process, error) {
	for _, policy := range testPolicies() {
		if policy.Describe().Name == program.Name {
			return inProcess{policy}, nil
		}
	}
	return nil, errors.New("no test policy is named " + program.Name)
}

func (p inProcess) Description() plugins.Description { return p.Describe() }
func (inProcess) PID() int                           { return 0 }
func (inProcess) Printed() int                       { return 0 }
func (inProcess) Memory() (int64, bool)              { return 0, false }
func (inProcess) Exited() bool                       { return false }
func (inProcess) Stop()                              {}

// CheckOptions only fills in the defaults.
func (p inProcess) CheckOptions(
	_ context.Context, given instrumentation.Options,
) (all instrumentation.Options, _ []plugins.OptionFault, _ error) {
	defaults := map[string]any{}
	for _, option := range p.Describe().Options {
		if option.Default != nil {
			defaults[option.Name] = option.Default
		}
	}
	for name, value := range given {
		defaults[name] = value
	}
	text, err := json.Marshal(defaults)
	if err == nil {
		err = json.Unmarshal(text, &all)
	}
	return all, nil, err
}

func (p inProcess) ExportState(ctx context.Context) ([]byte, error) {
	if stateful, ok := p.Policy.(plugins.StateKeeper); ok {
		return stateful.ExportState(ctx)
	}
	return nil, nil
}

func (p inProcess) ImportState(ctx context.Context, learned []byte) error {
	if stateful, ok := p.Policy.(plugins.StateKeeper); ok {
		return stateful.ImportState(ctx, learned)
	}
	return nil
}
