package sidecar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	// callPatience is the deadline of every call to a policy.
	callPatience = 5 * time.Second
	// A policy that keeps failing is restarted after twice as long each time.
	firstBackoff = time.Second
	lastBackoff  = time.Minute
)

// LoadConfig is [config.Load] with each entry's policy and options checked too.
// For that it runs the policies briefly; it connects to nothing.
func LoadConfig(ctx context.Context, path string, builtins []plugins.Policy) (*config.Config, error) {
	set := newPolicySet(builtins, slog.New(slog.DiscardHandler))
	defer set.stop()
	return config.Load(path, func(pluginDir, name string, options map[string]any) []config.PolicyFault {
		_, faults := set.check(ctx, pluginDir, name, options)
		return faults
	})
}

// policySet is the policies in use, one process each.
type policySet struct {
	builtins []string
	log      *slog.Logger
	running  map[string]*policy
	// options are each entry's with their defaults, by its pattern, which is unique.
	options map[string]in.Options
}

func newPolicySet(builtins []plugins.Policy, log *slog.Logger) *policySet {
	set := &policySet{log: log, running: map[string]*policy{}, options: map[string]in.Options{}}
	for _, builtin := range builtins {
		set.builtins = append(set.builtins, builtin.Describe().Name)
	}
	return set
}

func (s *policySet) start(ctx context.Context, c *config.Config) error {
	for _, entry := range c.Topologies {
		options, faults := s.check(ctx, c.PluginDir, entry.Policy, entry.Options)
		if len(faults) > 0 {
			return fmt.Errorf("topologies matching %q: %s", entry.Match, strings.TrimPrefix(faults[0].Option+": "+faults[0].Message, ": "))
		}
		s.options[entry.Match] = options
	}
	return nil
}

func (s *policySet) stop() {
	for _, p := range s.running {
		p.stop()
	}
}

func (s *policySet) check(ctx context.Context, pluginDir, name string, given in.Options) (in.Options, []config.PolicyFault) {
	p, err := s.get(ctx, pluginDir, name)
	if err != nil {
		return nil, []config.PolicyFault{{Message: err.Error()}}
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	options, found, err := p.process.CheckOptions(ctx, given)
	if err != nil {
		return nil, []config.PolicyFault{{Message: err.Error()}}
	}
	var faults []config.PolicyFault
	for _, f := range found {
		faults = append(faults, config.PolicyFault(f))
	}
	return options, faults
}

func (s *policySet) get(ctx context.Context, pluginDir, name string) (*policy, error) {
	if p := s.running[name]; p != nil {
		return p, nil
	}
	program, err := s.find(pluginDir, name)
	if err != nil {
		return nil, err
	}
	p := &policy{program: program, log: s.log}
	if err := p.launch(ctx); err != nil {
		return nil, err
	}
	s.running[name] = p
	return p, nil
}

// find looks the name up in a list, so that it can never lead out of the folder.
func (s *policySet) find(pluginDir, name string) (host.Program, error) {
	if slices.Contains(s.builtins, name) {
		return host.Program{Name: name}, nil
	}
	names := slices.Clone(s.builtins)
	if pluginDir != "" {
		files, err := os.ReadDir(pluginDir)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return host.Program{}, fmt.Errorf("look in plugin_dir: %w", err)
		}
		for _, file := range files {
			names = append(names, file.Name())
		}
	}
	if err := strictyaml.OneOf(name, names); err != nil {
		return host.Program{}, err
	}
	return host.Program{Name: name, Path: filepath.Join(pluginDir, name)}, nil
}

// policy keeps one policy's process running.
type policy struct {
	program host.Program
	log     *slog.Logger
	process *host.Process
	knobs   []in.Knob

	failure error
	backoff time.Duration
	retryAt time.Time
}

func (p *policy) launch(ctx context.Context) (err error) {
	if p.process, err = host.Start(ctx, p.program, p.log); err == nil {
		p.knobs = p.process.Description().Knobs
	}
	return err
}

func (p *policy) stop() {
	if p.process != nil {
		p.process.Stop()
		p.process = nil
	}
}

func (p *policy) propose(ctx context.Context, snapshot in.Snapshot) ([]plugins.Proposal, error) {
	if p.process == nil {
		if snapshot.TakenAt.Before(p.retryAt) {
			return nil, p.failure
		}
		if err := p.launch(ctx); err != nil {
			return nil, p.fail(err, snapshot.TakenAt)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	proposals, err := p.process.Propose(ctx, snapshot)
	if errors.Is(err, host.ErrUnresponsive) {
		return nil, p.fail(err, snapshot.TakenAt)
	}
	p.backoff = 0
	return proposals, err
}

func (p *policy) fail(err error, now time.Time) error {
	p.stop()
	p.backoff = min(max(2*p.backoff, firstBackoff), lastBackoff)
	p.failure, p.retryAt = err, now.Add(p.backoff)
	return err
}
