package policyset

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// builtin is a policy of which only the name is used, as the launcher is a fake.
type builtin struct {
	plugins.Policy
	name string
}

func (b builtin) Describe() plugins.Description { return plugins.Description{Name: b.name} }

// fakeProcess takes any option but "bad". Its state is one byte for each call that it knows of.
type fakeProcess struct {
	name    string
	learned []byte
	err     error
	stopped bool
}

func (p *fakeProcess) Description() plugins.Description { return plugins.Description{Name: p.name} }
func (p *fakeProcess) PID() int                         { return 1 }
func (p *fakeProcess) Printed() int                     { return 0 }
func (p *fakeProcess) Memory() (int64, bool)            { return 0, false }
func (p *fakeProcess) Exited() bool                     { return p.stopped }
func (p *fakeProcess) Stop()                            { p.stopped = true }

func (p *fakeProcess) Propose(context.Context, instrumentation.Snapshot) ([]plugins.Proposal, error) {
	p.learned = append(p.learned, '+')
	return nil, p.err
}

func (p *fakeProcess) CheckOptions(
	_ context.Context, given instrumentation.Options,
) (instrumentation.Options, []plugins.OptionFault, error) {
	if given["bad"] != nil {
		return nil, []plugins.OptionFault{{Option: "bad", Message: "is unknown"}}, nil
	}
	return given, nil, nil
}

func (p *fakeProcess) ExportState(context.Context) ([]byte, error) {
	return slices.Clone(p.learned), nil
}

func (p *fakeProcess) ImportState(_ context.Context, learned []byte) error {
	p.learned = slices.Clone(learned)
	return nil
}

// fixture plays the launcher and the loop of one slot. The policy "broken" never starts.
type fixture struct {
	t    *testing.T
	slot *Slot
	// switchErr fails each switch, and onLaunch runs once, before the next process starts.
	switchErr error
	onLaunch  func()
	previous  state.Selection

	mu       sync.Mutex
	launched []*fakeProcess
}

// newFixture starts the policy "first" for all topologies.
func newFixture(t *testing.T, records state.Records) *fixture {
	f, log := &fixture{t: t}, slog.New(slog.DiscardHandler)
	env := Environment{Launch: f.launch, Log: log, Events: &events.Publisher{Log: log}}
	for _, name := range []string{"first", "second", "third", "broken"} {
		env.Builtins = append(env.Builtins, builtin{name: name})
	}
	manager := &Manager{Scopes: []plugins.Scope{""}}
	f.slot = manager.NewSlot("", NewLibrary(env, t.TempDir()), f)
	settings, entry := config.Default(), config.DefaultTopology("*")
	entry.Policy = "first"
	settings.Topologies = []config.Topology{entry}
	f.check(manager.Start(t.Context(), f.slot, settings, records, func(*Set) map[string]bool { return nil }))
	t.Cleanup(func() {
		manager.Stop(f.slot)
		f.wantRunning("")
	})
	return f
}

func (f *fixture) launch(_ context.Context, program host.Program) (Process, error) {
	if hook := f.onLaunch; hook != nil {
		f.onLaunch = nil
		hook()
	}
	if program.Name == "broken" {
		return nil, errors.New("it does not start")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	p := &fakeProcess{name: program.Name}
	f.launched = append(f.launched, p)
	return p, nil
}

func (f *fixture) Switch(_ context.Context, next *Set, _ string, activate func()) (map[string]bool, error) {
	if f.switchErr != nil {
		return nil, f.switchErr
	}
	activate()
	return DigestsInUse(next, state.Records{}), nil
}

func (f *fixture) IsAlive(string) bool { return true }

func (f *fixture) PreviousPolicy(context.Context, string) (state.Selection, error) {
	return f.previous, nil
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) choose(topology string, chooser Chooser) error {
	_, err := f.slot.Choose(f.t.Context(), topology, chooser)
	return err
}

// wantRunning takes the names of the processes that have not been stopped, in the order of their starts.
func (f *fixture) wantRunning(want string) {
	f.t.Helper()
	var names []string
	for _, p := range f.launched {
		if !p.stopped {
			names = append(names, p.name)
		}
	}
	if got := strings.Join(names, " "); got != want {
		f.t.Errorf("running: got %q, want %q", got, want)
	}
}

// wantPolicies takes the names of a topology's main policy, and then of its shadows.
func (f *fixture) wantPolicies(topology, want string) {
	f.t.Helper()
	set := f.slot.Current()
	assignment := set.For(topology, set.Config.Topologies[0])
	got := assignment.Main.Name
	for _, shadow := range assignment.Shadows {
		got += " " + shadow.Name
	}
	if got != want {
		f.t.Errorf("the policies of %s: got %q, want %q", topology, got, want)
	}
}

func (f *fixture) runner(name string) *Runner {
	return f.slot.Current().Runner(state.Program{Name: name})
}
