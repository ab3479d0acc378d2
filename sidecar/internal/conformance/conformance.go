// Package conformance checks that an executable keeps a policy's contract.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
)

// A policy that does not stop when asked is killed after two seconds, which every swap then waits for.
const stopTimeout = 1900 * time.Millisecond

// Report is the outcome of all checks.
type Report struct {
	Passed bool    `json:"passed"`
	Checks []Check `json:"checks"`
}

// Check is one part of the contract. Fault is empty if it is kept.
type Check struct {
	Name  string `json:"name"`
	Fault string `json:"fault,omitempty"`
}

// candidate is a running policy, with its options completed.
type candidate struct {
	*host.Process
	program host.Program
	options instrumentation.Options
	// timeout is for each call.
	timeout time.Duration
}

// Run makes each check with a process of its own, so that one fault shows once.
func Run(ctx context.Context, program host.Program, options instrumentation.Options, timeout time.Duration) Report {
	report := Report{Passed: true}
	for i, check := range []struct {
		name string
		run  func(*candidate, context.Context) error
	}{
		{"starts over mutual TLS, and takes its options", func(*candidate, context.Context) error { return nil }},
		{"describes itself", (*candidate).describes},
		{"answers an empty snapshot", (*candidate).answersNothing},
		{"leaves alone a topology that is not running", (*candidate).waitsForReadings},
		{"makes valid proposals and gives reasons, through a rise and a fall of load", (*candidate).proposesValidly},
		{"does not take missing readings for an idle topology", (*candidate).holdsWithoutReadings},
		{"passes over knobs, roles and groupings that it does not know", (*candidate).toleratesUnknownValues},
		{"answers for a thousand topologies in time", (*candidate).copesWithSize},
		{"takes back the state that it hands out", (*candidate).keepsState},
		{"stops when it is asked to", (*candidate).stops},
	} {
		c, err := start(ctx, program, options, timeout)
		if err == nil {
			err = check.run(c, ctx)
			c.Stop()
		}
		report.Checks = append(report.Checks, Check{Name: check.name})
		if err != nil {
			report.Passed, report.Checks[i].Fault = false, err.Error()
		}
		if c == nil {
			break
		}
	}
	return report
}

func start(
	ctx context.Context,
	program host.Program,
	given instrumentation.Options,
	timeout time.Duration,
) (*candidate, error) {
	process, err := host.Start(ctx, program, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options, faults, err := process.CheckOptions(ctx, given)
	if len(faults) > 0 {
		err = fmt.Errorf("option %s: %s", faults[0].Option, faults[0].Message)
	}
	if err != nil {
		process.Stop()
		return nil, err
	}
	return &candidate{process, program, options, timeout}, nil
}

var snakeCase = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

func (c *candidate) describes(context.Context) error {
	d := c.Description()
	if d.Name == "" || d.Version == "" {
		return errors.New("it needs a name, by which its successor is found, and a version")
	}
	kinds := []plugins.OptionKind{
		plugins.Number,
		plugins.Integer,
		plugins.Duration,
		plugins.Text,
		plugins.Flag,
		plugins.Any,
	}
	for i, o := range d.Options {
		sameName := func(other plugins.Option) bool { return other.Name == o.Name }
		switch {
		case o.Name == "" || slices.ContainsFunc(d.Options[:i], sameName):
			return fmt.Errorf("the name of option %q is empty or taken", o.Name)
		case !slices.Contains(kinds, o.Kind):
			return fmt.Errorf("option %s is of the unknown kind %q", o.Name, o.Kind)
		}
	}
	return nil
}

func (c *candidate) keepsState(ctx context.Context) error {
	if err := c.play(ctx, scene{cycles: 12}); errors.Is(err, host.ErrUnresponsive) {
		return err
	}
	next, err := start(ctx, c.program, c.options, c.timeout)
	if err != nil {
		return err
	}
	defer next.Stop()
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	state, err := c.ExportState(limited)
	if err != nil || len(state) == 0 {
		return err
	}
	if err := next.ImportState(limited, state); err != nil {
		return err
	}
	// The policy may refuse or ignore this, but must not crash.
	if err := next.ImportState(limited, []byte("\xffof another version")); errors.Is(err, host.ErrUnresponsive) {
		return fmt.Errorf("given state of another version: %w", err)
	}
	return nil
}

func (c *candidate) stops(context.Context) error {
	began := time.Now()
	c.Stop()
	if time.Since(began) > stopTimeout {
		return errors.New("it had to be killed; serve /plugin.GRPCController/Shutdown, and exit")
	}
	return nil
}
