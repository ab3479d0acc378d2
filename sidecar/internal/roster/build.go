package roster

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

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	defaultTimeout  = 5 * time.Second
	defaultMemoryMB = 1024
)

// Plan is what the next lineup is to be.
type Plan struct {
	Config  config.Config
	Choices map[string]Choice
	// Refresh names the policies whose files are to be taken anew. The others stay as they are.
	Refresh []string
	// Subject is the topology whose choice is new, and Alive tells those that run.
	Subject string
	Alive   func(topology string) bool
	// Last is what decided for each topology before a start.
	Last map[string]Selection
	// Spare, unless nil, has runners that were started for an earlier attempt at this plan.
	Spare *Lineup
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
	old, next *Lineup
}

func (l *Library) newBuilder(old *Lineup, plan Plan) *builder {
	return &builder{l, plan, old, &Lineup{
		Config: plan.Config, Choices: map[string]Choice{}, Installed: map[string]Program{}, stamps: map[string]string{},
		byEntry: map[string]Cast{}, byTopology: map[string]Cast{}, runners: map[runnerKey]*Runner{},
	}}
}

// Build starts what a plan needs and the old lineup lacks, and checks all options. If that
// fails, nothing new is left running. The first lineup follows an empty one.
func (l *Library) Build(ctx context.Context, old *Lineup, plan Plan) (*Lineup, error) {
	b := l.newBuilder(old, plan)
	err := b.seatEntries(ctx)
	if err == nil {
		err = b.seatChoices(ctx)
	}
	if err != nil {
		b.next.Discard(old)
		return nil, err
	}
	return b.next, nil
}

func (b *builder) seatEntries(ctx context.Context) (err error) {
	for _, entry := range b.plan.Config.Topologies {
		if b.next.byEntry[entry.Match], err = b.cast(ctx, entry, Choice{}); err != nil {
			return fmt.Errorf("topologies matching %q: %w", entry.Match, err)
		}
	}
	return nil
}

func (b *builder) seatChoices(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(b.plan.Choices)) {
		entry, managed := b.plan.Config.For(name)
		choice := b.unpinIfSuperseded(b.plan.Choices[name].against(entry))
		if !managed || choice.IsZero() {
			continue
		}
		cast, err := b.cast(ctx, entry, choice)
		if last := b.plan.Last[name]; err != nil && choice.Policy != nil && last.Name == choice.Policy.Name && last.Digest != "" {
			// The file was spoilt while the last good copy went on deciding.
			choice = choice.WithPolicy(entry, last, b.next.Installed[last.Name].Digest)
			cast, err = b.cast(ctx, entry, choice)
		}
		// Only a choice that works and is in use may stand in the way of a start or a change.
		if was, known := b.old.byTopology[name]; err != nil && (name == b.plan.Subject || known && was.Err == nil && b.plan.Alive(name)) {
			return ChoiceError{name, err}
		} else if err != nil {
			cast = Cast{Seat: Seat{Selection: *cmp.Or(choice.Policy, &Selection{Program: Program{Name: entry.Policy}})}, Err: err}
		}
		cast.Chosen = choice.Policy != nil
		b.next.Choices[name], b.next.byTopology[name] = choice, cast
	}
	return nil
}

// unpinIfSuperseded ends a rollback once plugin_dir has a newer file than the one that it left.
func (b *builder) unpinIfSuperseded(c Choice) Choice {
	if c.Policy == nil || c.Policy.Digest == "" {
		return c
	}
	if now, err := b.installed(c.Policy.Name); err == nil && (now.Digest != c.Displaced || now == c.Policy.Program) {
		c.Policy, c.Displaced = &Selection{Program{Name: now.Name}, c.Policy.Options}, ""
	}
	return c
}

func (b *builder) cast(ctx context.Context, entry config.Topology, choice Choice) (cast Cast, err error) {
	if cast.Seat, err = b.seat(ctx, *cmp.Or(choice.Policy, &Selection{Program{Name: entry.Policy}, entry.Options})); err != nil {
		return cast, err
	}
	for _, also := range entry.Also {
		// One that was made the policy has all knobs.
		if also.Policy != cast.Name && (!cast.Runner.Description.Exclusive || !slices.ContainsFunc(also.Knobs, disturbs)) {
			d, err := b.delegate(ctx, also)
			if err != nil {
				return cast, fmt.Errorf("also %s: %w", also.Policy, err)
			}
			cast.Also = append(cast.Also, d)
		}
	}
	shadows := choice.Shadows
	if choice.ShadowsOver == "" {
		for _, name := range entry.Shadow {
			shadows = append(shadows, Selection{Program: Program{Name: name}})
		}
	}
	for _, s := range shadows {
		// A shadow that was promoted is one no longer.
		if !cast.Decides(s.Name) {
			seat, err := b.seat(ctx, s)
			if err != nil {
				return cast, fmt.Errorf("shadow %s: %w", s.Name, err)
			}
			cast.Shadows = append(cast.Shadows, seat)
		}
	}
	return cast, nil
}

// disturbs tells the knobs that another policy must not turn beside an exclusive one.
func disturbs(knob string) bool { return in.Knob(knob) != in.Priority && in.Knob(knob) != in.Placement }

func (b *builder) delegate(ctx context.Context, use config.Delegate) (d Delegate, err error) {
	if d.Seat, err = b.seat(ctx, Selection{Program{Name: use.Policy}, in.Options(use.Options)}); err != nil {
		return d, err
	}
	for _, knob := range use.Knobs {
		if d.Knobs = append(d.Knobs, in.Knob(knob)); !slices.Contains(d.Runner.Description.Knobs, in.Knob(knob)) {
			return d, fmt.Errorf("policy %s does not turn the knob %.40q; it turns %v", use.Policy, knob, d.Runner.Description.Knobs)
		} else if err := b.offered.Require(in.Knob(knob)); err != nil {
			return d, err
		}
	}
	return d, nil
}

func (b *builder) seat(ctx context.Context, s Selection) (seat Seat, err error) {
	if s.Digest == "" {
		if s.Program, err = b.installed(s.Name); err != nil {
			return seat, err
		}
	}
	seat.Selection = s
	if seat.Runner, err = b.runner(ctx, s.Program); err != nil {
		return seat, err
	} else if err := suits(s.Name, seat.Runner.Description, b.offered); err != nil {
		return seat, err
	}
	seat.Complete, err = seat.Runner.complete(ctx, s.Options)
	return seat, err
}

func (b *builder) installed(name string) (Program, error) {
	if program, ok := b.next.Installed[name]; ok {
		return program, nil
	}
	was, now := &b.old.Config, &b.plan.Config
	program, ok := b.old.Installed[name]
	if ok && !slices.Contains(b.plan.Refresh, name) && was.PluginDir == now.PluginDir && reflect.DeepEqual(was.Plugins[name], now.Plugins[name]) {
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

func (b *builder) runner(ctx context.Context, program Program) (_ *Runner, err error) {
	settings := b.plan.Config.Plugins[program.Name]
	isPinned := func(sum string) bool { return strings.EqualFold(sum, program.Digest) }
	if len(settings.SHA256) > 0 && program.Digest == "" {
		return nil, fmt.Errorf("policy %s is built in, and has no file to pin by checksum", program.Name)
	} else if len(settings.SHA256) > 0 && !slices.ContainsFunc(settings.SHA256, isPinned) {
		return nil, fmt.Errorf("policy %s has the checksum %s, which is not in plugins.%[1]s.sha256", program.Name, program.Digest)
	}
	timeout := cmp.Or(settings.Timeout, defaultTimeout)
	key := runnerKey{program, host.Program{
		Name: program.Name, Path: b.path(b.plan.Config.PluginDir, program), User: settings.User, MemoryLimit: int64(cmp.Or(settings.MemoryMB, defaultMemoryMB)) << 20,
	}, int64(timeout)}
	r := cmp.Or(b.next.runners[key], b.old.runners[key])
	if r == nil && b.plan.Spare != nil {
		r = b.plan.Spare.runners[key]
	}
	if r == nil {
		if r, err = startRunner(ctx, program, key.launch, timeout, b.log); err != nil {
			return nil, err
		}
	}
	b.next.runners[key] = r
	return r, nil
}

// Checker returns a check for [config.Load], and what stops the policies that it started.
func (l *Library) Checker(ctx context.Context) (check config.PolicyCheck, stop func()) {
	b := l.newBuilder(&Lineup{}, Plan{})
	return func(c *config.Config, use config.Delegate) (faults []config.PolicyFault) {
		b.plan.Config = *c
		_, err := b.delegate(ctx, use)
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
