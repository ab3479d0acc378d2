package policyset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const (
	defaultTimeout  = 5 * time.Second
	defaultMemoryMB = 1024
)

// Plan is what the next set is to be.
type Plan struct {
	Config  config.Config
	Choices map[string]state.Choice
	// Refresh names the policies whose files are to be taken anew. The others stay as they are.
	Refresh []string
	// Subject is the topology whose choice is new, and Alive tells those that run.
	Subject string
	Alive   func(topology string) bool
	// Last is what decided for each topology before a start.
	Last map[string]state.Selection
	// Spare, unless nil, has runners that were started for an earlier attempt at this plan.
	Spare *Set
}

// ChoiceError is why what was chosen for one topology does not work.
type ChoiceError struct {
	Topology string
	error
}

func (e ChoiceError) Error() string { return e.Topology + ": " + e.error.Error() }

type builder struct {
	*Library
	plan      Plan
	old, next *Set
}

func (l *Library) newBuilder(old *Set, plan Plan) *builder {
	next := &Set{
		Config:    plan.Config,
		Installed: map[string]state.Program{},
		stamps:    map[string]string{},
		runners:   map[runnerKey]*Runner{},
		Policies: control.Policies{
			Choices:    map[string]state.Choice{},
			ByTopology: map[string]control.Assignment{},
			ByEntry:    map[string]control.Assignment{},
		},
	}
	return &builder{l, plan, old, next}
}

// Build starts what a plan needs and the old set lacks, and checks all options. If that
// fails, nothing new is left running. The first set follows an empty one.
func (l *Library) Build(ctx context.Context, old *Set, plan Plan) (*Set, error) {
	b := l.newBuilder(old, plan)
	err := b.assignEntries(ctx)
	if err == nil {
		err = b.assignChoices(ctx)
	}
	if err != nil {
		b.next.Discard(old)
		return nil, err
	}
	return b.next, nil
}

func (b *builder) assignEntries(ctx context.Context) error {
	for _, entry := range b.plan.Config.Topologies {
		assignment, err := b.assign(ctx, entry, state.Choice{})
		if err != nil {
			return fmt.Errorf("topologies matching %q: %w", entry.Match, err)
		}
		b.next.ByEntry[entry.Match] = assignment
	}
	return nil
}

// selectionFor returns the policy that was chosen, or else the entry's.
func selectionFor(entry config.Topology, choice state.Choice) state.Selection {
	return *cmp.Or(choice.Policy, new(ByName(entry.Policy, entry.Options)))
}

// ByName returns a selection of whatever file has the name.
func ByName(policy string, options instrumentation.Options) state.Selection {
	return state.Selection{Program: state.Program{Name: policy}, Options: options}
}

func (b *builder) assignChoices(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(b.plan.Choices)) {
		entry, managed := b.plan.Config.For(name)
		choice := b.unpinIfSuperseded(b.plan.Choices[name].Against(entry))
		if !managed || choice.IsZero() {
			continue
		}
		assignment, err := b.assign(ctx, entry, choice)
		if last := b.plan.Last[name]; err != nil && choice.Policy != nil && last.Name == choice.Policy.Name &&
			last.Digest != "" {
			// The file was spoilt while the last good copy went on deciding.
			choice = choice.WithPolicy(entry, last, b.next.Installed[last.Name].Digest)
			assignment, err = b.assign(ctx, entry, choice)
		}
		// Only a choice that works and is in use may stand in the way of a start or a change.
		was, known := b.old.ByTopology[name]
		if err != nil && (name == b.plan.Subject || known && was.Err == nil && b.plan.Alive(name)) {
			return ChoiceError{name, err}
		}
		if err != nil {
			assignment = control.Assignment{Main: control.Binding{Selection: selectionFor(entry, choice)}, Err: err}
		}
		assignment.Chosen = choice.Policy != nil
		b.next.Choices[name], b.next.ByTopology[name] = choice, assignment
	}
	return nil
}

// unpinIfSuperseded ends a rollback once plugin_dir has a newer file than the one that it left.
func (b *builder) unpinIfSuperseded(c state.Choice) state.Choice {
	if c.Policy == nil || c.Policy.Digest == "" {
		return c
	}
	if now, err := b.installed(c.Policy.Name); err == nil && (now.Digest != c.Displaced || now == c.Policy.Program) {
		c.Policy, c.Displaced = new(ByName(now.Name, c.Policy.Options)), ""
	}
	return c
}

func (b *builder) assign(
	ctx context.Context,
	entry config.Topology,
	choice state.Choice,
) (a control.Assignment, err error) {
	a.Main, err = b.bind(ctx, selectionFor(entry, choice))
	if err != nil {
		return a, err
	}
	for _, also := range entry.Also {
		// One that was made the main policy has all knobs.
		if also.Policy == a.Main.Name || a.Main.Description.Exclusive && slices.ContainsFunc(also.Knobs, disturbs) {
			continue
		}
		binding, err := b.bindDelegate(ctx, also)
		if err != nil {
			return a, fmt.Errorf("also %s: %w", also.Policy, err)
		}
		a.Also = append(a.Also, binding)
	}
	shadows := choice.Shadows
	if choice.ShadowsOver == "" {
		for _, name := range entry.Shadow {
			shadows = append(shadows, ByName(name, nil))
		}
	}
	for _, shadow := range shadows {
		// The entry may have made a chosen shadow its policy since.
		if a.Decides(shadow.Name) {
			continue
		}
		binding, err := b.bind(ctx, shadow)
		if err != nil {
			return a, fmt.Errorf("shadow %s: %w", shadow.Name, err)
		}
		a.Shadows = append(a.Shadows, binding)
	}
	return a, nil
}

// disturbs tells the knobs that another policy must not turn beside an exclusive one.
func disturbs(knob string) bool {
	return instrumentation.Knob(knob).Spec().Lifetime != instrumentation.Held
}

func (b *builder) bindDelegate(ctx context.Context, use config.Delegate) (control.Binding, error) {
	binding, err := b.bind(ctx, ByName(use.Policy, use.Options))
	if err != nil {
		return binding, err
	}
	for _, name := range use.Knobs {
		knob, declared := instrumentation.Knob(name), binding.Description.Knobs
		if !slices.Contains(declared, knob) {
			const text = "policy %s does not turn the knob %.40q; it turns %v"
			return binding, fmt.Errorf(text, use.Policy, knob, declared)
		}
		if err := b.env.Engine.Require(knob); err != nil {
			return binding, err
		}
		binding.Knobs = append(binding.Knobs, knob)
	}
	return binding, nil
}

func (b *builder) bind(ctx context.Context, s state.Selection) (_ control.Binding, err error) {
	if s.Digest == "" {
		s.Program, err = b.installed(s.Name)
	}
	if err != nil {
		return control.Binding{}, err
	}
	r, err := b.runner(ctx, s.Program)
	if err != nil {
		return control.Binding{}, err
	}
	if err := checkEngine(s.Name, r.Description, b.env.Engine); err != nil {
		return control.Binding{}, err
	}
	options, err := r.complete(ctx, s.Options)
	return control.Binding{Selection: s, Description: &r.Description, AllOptions: options}, err
}

func (b *builder) installed(name string) (state.Program, error) {
	if program, ok := b.next.Installed[name]; ok {
		return program, nil
	}
	was, now := &b.old.Config, &b.plan.Config
	program, ok := b.old.Installed[name]
	if ok && !slices.Contains(b.plan.Refresh, name) && was.PluginDir == now.PluginDir &&
		reflect.DeepEqual(was.Plugins[name], now.Plugins[name]) {
		b.next.Installed[name], b.next.stamps[name] = program, b.old.stamps[name]
		return program, nil
	}
	if !b.isBuiltin(name) {
		// First, so that a change while it is copied is noticed later.
		b.next.stamps[name] = Stamp(now.PluginDir, name)
	}
	program, err := b.Install(now.PluginDir, name)
	if err == nil {
		b.next.Installed[name] = program
	}
	return program, err
}

func (b *builder) runner(ctx context.Context, program state.Program) (_ *Runner, err error) {
	settings := b.plan.Config.Plugins[program.Name]
	isPinned := func(sum string) bool { return strings.EqualFold(sum, program.Digest) }
	if len(settings.SHA256) > 0 && program.Digest == "" {
		return nil, fmt.Errorf("policy %s is built in, and has no file to pin by checksum", program.Name)
	} else if len(settings.SHA256) > 0 && !slices.ContainsFunc(settings.SHA256, isPinned) {
		const text = "policy %s has the checksum %s, which is not in plugins.%[1]s.sha256"
		return nil, fmt.Errorf(text, program.Name, program.Digest)
	}
	timeout := cmp.Or(settings.Timeout, defaultTimeout)
	key := runnerKey{
		program,
		host.Program{
			Name:        program.Name,
			Path:        b.path(b.plan.Config.PluginDir, program),
			User:        settings.User,
			MemoryLimit: int64(cmp.Or(settings.MemoryMB, defaultMemoryMB)) << 20,
		},
		int64(timeout),
	}
	r := cmp.Or(b.next.runners[key], b.old.runners[key])
	if r == nil && b.plan.Spare != nil {
		r = b.plan.Spare.runners[key]
	}
	if r == nil {
		r, err = startRunner(ctx, b.env, program, key.launch, timeout)
		if err != nil {
			return nil, err
		}
	}
	b.next.runners[key] = r
	return r, nil
}

// Checker returns a check for [config.Load], and what stops the policies that it started.
func (l *Library) Checker(ctx context.Context) (check config.PolicyCheck, stop func()) {
	b := l.newBuilder(&Set{}, Plan{})
	return func(c *config.Config, use config.Delegate) (faults []config.PolicyFault) {
		b.plan.Config = *c
		_, err := b.bindDelegate(ctx, use)
		if bad, ok := errors.AsType[OptionsError](err); ok {
			for _, fault := range bad {
				faults = append(faults, config.PolicyFault(fault))
			}
		} else if err != nil {
			faults = append(faults, config.PolicyFault{Message: err.Error()})
		}
		return faults
	}, func() { b.next.Discard(b.old) }
}
