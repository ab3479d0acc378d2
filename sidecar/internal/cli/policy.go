package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/conformance"
	"github.com/weir-sidecar/weir/sidecar/internal/offline"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newPolicyCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy", Short: "List, swap, shadow and test policies",
		Example: `  weir policy list -c weir.yaml
  weir policy set -c weir.yaml wordcount ds2`,
	}
	return group(
		cmd,
		newPolicyListCommand(parts),
		newPolicySetCommand(parts),
		newPolicyShadowCommand(parts),
		newPolicyRollbackCommand(parts),
		newPolicyTestCommand(parts),
	)
}

func newPolicyListCommand(parts wiring.Parts) *cobra.Command {
	return remote(
		parts,
		&cobra.Command{
			Use:     "list",
			Short:   "Show each policy's version, health and options",
			Example: "  weir policy list -c weir.yaml",
			Args:    cobra.NoArgs,
		},
		func(ctx context.Context, client api.Client, _ []string) (api.Policies, error) {
			return client.Policies(ctx)
		},
		func(w io.Writer, list api.Policies) error {
			for i, p := range list.Policies {
				if i > 0 {
					line(w, "")
				}
				printPolicy(w, p)
			}
			return nil
		},
	)
}

func printPolicy(w io.Writer, p api.Policy) {
	line(w, "%s, version %s, %.12s: %s", p.Name, cmp.Or(p.Version, "unknown"), cmp.Or(p.SHA256, "built in"), p.Health)
	process := ""
	if memory, runs := p.MemoryMB.Get(); runs {
		process = fmt.Sprintf(
			"%.0f MB, %d restarts, %d lines printed, the last call took %.1f ms",
			memory,
			p.Restarts,
			p.Printed,
			1000*p.CallSeconds,
		)
	}
	if p.LastError == p.Error {
		p.LastError = ""
	}
	for _, detail := range [][2]string{
		{"", p.Summary},
		{"Process: ", process},
		{"Error: ", p.Error},
		{"Earlier: ", p.LastError},
		{"Its new file is not used: ", p.FileError},
	} {
		if detail[1] != "" {
			line(w, "  %s%s", detail[0], detail[1])
		}
	}
	columns := newColumns(w)
	for _, o := range p.Options {
		line(columns, "    %s\t%s\t%s\t%s", o.Name, o.Kind, compact(o.Default), o.Summary)
	}
	_ = columns.Flush()
	for _, use := range p.Uses {
		role := "Decides for"
		if use.Shadow {
			role = "Shadows"
		} else if use.Chosen {
			role = "Was chosen for"
		}
		line(w, "  %s %s, with %s", role, use.Topology, compact(use.Options))
	}
}

func compact(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// addChoice returns what reads a topology, a policy and its options from the command line.
func addChoice(cmd *cobra.Command) func(args []string) (api.SetPolicy, error) {
	cmd.Args = cobra.ExactArgs(2)
	settings := cmd.Flags().StringArray("set", nil, "an option of the policy, as `KEY=VALUE`")
	reset := cmd.Flags().Bool("reset", false, "drop the options that it last had, for the entry's or its defaults")
	return func(args []string) (api.SetPolicy, error) {
		options, err := parseSettings(*settings)
		if err != nil {
			err = usageError{err}
		}
		return api.SetPolicy{Topology: args[0], Policy: args[1], Options: options, Reset: *reset}, err
	}
}

func newPolicySetCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set TOPOLOGY POLICY",
		Short: "Swap a topology's policy, with no restart of anything",
		Long: "Swap a topology's policy for a built-in or a file in plugin_dir. The choice outlasts the sidecar, " +
			"and holds\n" +
			"until the entry's policy or options change in the configuration.\n" +
			"Without --set, the policy keeps the options that it last had for the topology.",
		Example: "  weir policy set -c weir.yaml wordcount ds2 --set target_utilization=0.7",
	}
	choice := addChoice(cmd)
	return remote(parts, cmd, func(ctx context.Context, client api.Client, args []string) (api.Swapped, error) {
		request, err := choice(args)
		if err != nil {
			return api.Swapped{}, err
		}
		return client.SetPolicy(ctx, request)
	}, printSwapped)
}

func newPolicyShadowCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "shadow TOPOLOGY POLICY",
		Short:   "Have a policy see a topology's snapshots, and never apply what it proposes",
		Example: "  weir policy shadow -c weir.yaml wordcount mine",
	}
	choice, remove := addChoice(cmd), cmd.Flags().Bool("remove", false, "take the shadow away")
	return remote(parts, cmd, func(ctx context.Context, client api.Client, args []string) (api.Swapped, error) {
		request, err := choice(args)
		if err != nil {
			return api.Swapped{}, err
		}
		return client.SetShadow(ctx, api.SetShadow{SetPolicy: request, Remove: *remove})
	}, printSwapped)
}

func newPolicyRollbackCommand(parts wiring.Parts) *cobra.Command {
	return remote(parts, &cobra.Command{
		Use:     "rollback TOPOLOGY",
		Short:   "Go back to a topology's previous policy, file and options",
		Example: "  weir policy rollback -c weir.yaml wordcount",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.Swapped, error) {
		return client.Rollback(ctx, args[0])
	}, printSwapped)
}

func printSwapped(w io.Writer, s api.Swapped) error {
	line(
		w,
		"%s: policy %s, version %s, %.12s, with %s",
		s.Topology,
		s.Policy,
		cmp.Or(s.Version, "unknown"),
		cmp.Or(s.SHA256, "built in"),
		compact(s.Options),
	)
	if len(s.Shadows) > 0 {
		line(w, "Shadows: %s", strings.Join(s.Shadows, ", "))
	}
	printLines(w, s.Notes)
	return nil
}

func newPolicyTestCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test PATH",
		Short: "Check that an executable keeps a policy's contract",
		Long: "Check that an executable, or a built-in, keeps a policy's contract. It needs no sidecar, " +
			"and exits 3 if a check fails.",
		Example: "  weir policy test ./my-policy --set target=0.6",
		Args:    cobra.ExactArgs(1),
	}
	settings := cmd.Flags().StringArray("set", nil, "an option of the policy, as `KEY=VALUE`")
	timeout := cmd.Flags().Duration("timeout", 5*time.Second,
		"the `DURATION` that each call may take, as plugins.NAME.timeout gives it in a sidecar")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout <= 0 {
			return usageError{errors.New("--timeout must be above 0")}
		}
		options, err := parseSettings(*settings)
		program, findErr := offline.FindProgram(parts, args[0])
		if err = cmp.Or(err, findErr); err != nil {
			return usageError{err}
		}
		done := showWait(cmd.ErrOrStderr(), "Testing")
		report := conformance.Run(cmd.Context(), program, options, *timeout)
		done()
		if !report.Passed {
			err = refusedError{errors.New("it does not keep the contract")}
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), report), err)
		}
		for _, c := range report.Checks {
			if c.Fault == "" {
				line(cmd.OutOrStdout(), "ok      It %s.", c.Name)
			} else {
				line(cmd.OutOrStdout(), "FAILED  It %s: %s", c.Name, c.Fault)
			}
		}
		return err
	}
	return cmd
}

func newReloadCommand(parts wiring.Parts) *cobra.Command {
	return remote(parts, &cobra.Command{
		Use:   "reload",
		Short: "Have the sidecar read its configuration again",
		Long: "Have the sidecar read its configuration again. All of it takes effect between two cycles, " +
			"or none does.",
		Example: "  weir reload -c weir.yaml",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, client api.Client, _ []string) (api.Reloaded, error) {
		return client.Reload(ctx)
	},
		func(w io.Writer, answer api.Reloaded) error {
			printLines(w, append([]string{"The configuration is in force."}, answer.Notes...))
			return nil
		})
}
