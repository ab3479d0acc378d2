package cli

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

	"github.com/spf13/cobra"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// contender is a policy named on the command line, with its share of the options.
type contender struct {
	label    string
	program  host.Program
	options  in.Options
	builtins []plugins.Policy
}

// addContenderFlags returns what finds the contenders, once the flags are parsed.
func addContenderFlags(parts wiring.Parts, cmd *cobra.Command) func() ([]contender, error) {
	names := cmd.Flags().StringSlice("policy", []string{"auto"}, "built-in policies' `NAMES`, or paths of executables")
	settings := cmd.Flags().StringArray("set", nil, "an option, as `KEY=VALUE`, for each policy that has it")
	return func() ([]contender, error) {
		contenders, err := findContenders(cmd.Context(), parts, *names, *settings)
		if err != nil {
			return nil, usageError{err}
		}
		return contenders, nil
	}
}

// enter makes it the policy of every topology.
func (c contender) enter(options *sidecar.Options) {
	if c.program.Path == "" {
		options.Builtins = c.builtins
	} else {
		options.Config.PluginDir = filepath.Dir(c.program.Path)
	}
	for i := range options.Config.Topologies {
		entry := &options.Config.Topologies[i]
		// A policy that is replayed over its own recording keeps the options that are not set anew.
		merged := in.Options{}
		if entry.Policy == c.program.Name {
			maps.Copy(merged, entry.Options)
		}
		maps.Copy(merged, c.options)
		entry.Policy, entry.Options, entry.Shadow, entry.Also = c.program.Name, merged, nil, nil
	}
}

func parseSettings(settings []string) (in.Options, error) {
	given := in.Options{}
	for _, setting := range settings {
		key, text, ok := strings.Cut(setting, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--set %s: want KEY=VALUE", setting)
		}
		// A list or a map is written as in the configuration. The policy's description types the rest.
		given[key] = text
		if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
			var value struct {
				Value any `yaml:"value"`
			}
			doc, err := strictyaml.Decode("--set "+key, []byte("value: "+text), &value)
			if err == nil {
				err = doc.Err()
			}
			if err != nil {
				return nil, err
			}
			given[key] = value.Value
		}
	}
	return given, nil
}

// findContenders starts each policy briefly, so that a mistake shows before any long run.
func findContenders(ctx context.Context, parts wiring.Parts, names, settings []string) ([]contender, error) {
	given, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("--policy: no policy is given")
	}

	var contenders []contender
	known := map[string]bool{}
	for _, name := range names {
		c := contender{label: name, builtins: parts.Policies, options: in.Options{}}
		var err error
		if c.program, err = findProgram(parts, name); err == nil {
			err = c.takeOptions(ctx, given, known)
		}
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, c)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(known) == 0 {
			return nil, fmt.Errorf("--set %s: %s has no options", key, strings.Join(names, " or "))
		} else if err := strictyaml.OneOf(key, slices.Sorted(maps.Keys(known))); err != nil {
			return nil, fmt.Errorf("--set: no policy has this option: %w", err)
		}
	}
	return contenders, nil
}

func findProgram(parts wiring.Parts, name string) (host.Program, error) {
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
func (c contender) takeOptions(ctx context.Context, given in.Options, known map[string]bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	process, err := host.Start(ctx, c.program, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer process.Stop()
	for _, option := range process.Description().Options {
		known[option.Name] = true
		if value, ok := given[option.Name]; ok {
			c.options[option.Name] = value
		}
	}
	var faults []plugins.OptionFault
	_, faults, err = process.CheckOptions(ctx, c.options)
	for _, f := range faults {
		err = errors.Join(err, fmt.Errorf("--set %s, for %s: %s", f.Option, c.label, f.Message))
	}
	return err
}
