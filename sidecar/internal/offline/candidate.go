// Package offline runs policies without a cluster, through the real loop and guard: over a recording,
// or against the simulator.
package offline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// Candidate is a policy to be tried, with the options that it takes.
type Candidate struct {
	// Label is its name as it was given.
	Label   string
	Program host.Program
	Options instrumentation.Options
	// Builtins are needed if Program has no path.
	Builtins []plugins.Policy
}

// assignTo makes it the policy of every topology.
func (c Candidate) assignTo(options *sidecar.Options) {
	if c.Program.Path == "" {
		options.Builtins = c.Builtins
	} else {
		options.Config.PluginDir = filepath.Dir(c.Program.Path)
	}
	for i := range options.Config.Topologies {
		entry := &options.Config.Topologies[i]
		// A policy that is replayed over its own recording keeps the options that are not set anew.
		merged := instrumentation.Options{}
		if entry.Policy == c.Program.Name {
			maps.Copy(merged, entry.Options)
		}
		maps.Copy(merged, c.Options)
		entry.Policy, entry.Options, entry.Shadow, entry.Also = c.Program.Name, merged, nil, nil
	}
}

// FindCandidates starts each policy briefly, so that a mistake shows before any long run.
// Each gets those of the given options that it has.
func FindCandidates(
	ctx context.Context,
	parts wiring.Parts,
	names []string,
	given instrumentation.Options,
) ([]Candidate, error) {
	if len(names) == 0 {
		return nil, errors.New("--policy: no policy is given")
	}

	var candidates []Candidate
	known := map[string]bool{}
	for _, name := range names {
		c := Candidate{Label: name, Builtins: parts.Policies, Options: instrumentation.Options{}}
		var err error
		c.Program, err = FindProgram(parts, name)
		if err == nil {
			err = c.takeOptions(ctx, given, known)
		}
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, c)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(known) == 0 {
			return nil, fmt.Errorf("--set %s: %s has no options", key, strings.Join(names, " or "))
		} else if err := strictyaml.OneOf(key, slices.Sorted(maps.Keys(known))); err != nil {
			return nil, fmt.Errorf("--set: no policy has this option: %w", err)
		}
	}
	return candidates, nil
}

// FindProgram takes a name with a slash for a file, and any other for a built-in policy.
func FindProgram(parts wiring.Parts, name string) (host.Program, error) {
	if strings.ContainsRune(name, filepath.Separator) {
		path, err := filepath.Abs(name)
		return host.Program{Name: filepath.Base(path), Path: path}, err
	}
	if err := strictyaml.OneOf(name, parts.PolicyNames()); err != nil {
		return host.Program{}, fmt.Errorf("policy %w (for a file, write ./%s)", err, name)
	}
	return host.Program{Name: name}, nil
}

// takeOptions keeps those that the policy has, and adds the names of all that it has to known.
func (c Candidate) takeOptions(ctx context.Context, given instrumentation.Options, known map[string]bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	process, err := host.Start(ctx, c.Program, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer process.Stop()
	for _, option := range process.Description().Options {
		known[option.Name] = true
		if value, ok := given[option.Name]; ok {
			c.Options[option.Name] = value
		}
	}
	var faults []plugins.OptionFault
	_, faults, err = process.CheckOptions(ctx, c.Options)
	for _, f := range faults {
		err = errors.Join(err, fmt.Errorf("--set %s, for %s: %s", f.Option, c.Label, f.Message))
	}
	return err
}
