package cli

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// addCompletion must be called after all other commands are added, as it finds their flags by name.
func addCompletion(parts wiring.Parts, root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"help":                  "weir help policy set",
		"completion":            "weir completion bash > ~/.local/share/bash-completion/completions/weir",
		"completion bash":       "weir completion bash > ~/.local/share/bash-completion/completions/weir",
		"completion zsh":        `weir completion zsh > "${fpath[1]}/_weir"`,
		"completion fish":       "weir completion fish > ~/.config/fish/completions/weir.fish",
		"completion powershell": "weir completion powershell > weir.ps1",
	}
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	flagValues := map[string]cobra.CompletionFunc{
		"policy": completePolicyList(parts),
		"home":   folders,
		"dir":    folders,
		"method": cobra.FixedCompletions(tuning.Methods(), cobra.ShellCompDirectiveNoFileComp),
	}
	eachCommand(root, func(cmd *cobra.Command) {
		if example, ok := examples[strings.TrimPrefix(cmd.CommandPath(), "weir ")]; ok {
			cmd.Example = "  " + example
		}
		if cmd.Name() == "completion" {
			// Otherwise an unknown shell would get the help for its script, and exit 0.
			group(cmd)
		}
		// Otherwise the shell would offer files to a command that takes no argument.
		if cmd.ValidArgsFunction == nil && cmd.ValidateArgs(nil) == nil && cmd.ValidateArgs([]string{""}) != nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		for name, complete := range flagValues {
			if cmd.LocalFlags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete)
			}
		}
	})
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, member := range cmd.Commands() {
		eachCommand(member, visit)
	}
}

// completePolicyList completes the last of A,B. A path is left to the shell.
func completePolicyList(parts wiring.Parts) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		names := offer(parts.PolicyNames(), typed[len(before):])
		for i := range names {
			names[i] = before + names[i]
		}
		return names, cobra.ShellCompDirectiveDefault
	}
}

// completeFromSidecar asks the sidecar for names. The placeholder in the command's usage, such as
// TOPOLOGY, says which kind an argument takes.
func completeFromSidecar(parts wiring.Parts, find func() (api.Client, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words := strings.Fields(cmd.Use)[1:]
		if len(words) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		word := words[min(len(args), len(words)-1)]
		if len(args) >= len(words) && !strings.HasSuffix(word, "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		// The shell is blocked meanwhile, so give up soon and offer fewer names.
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		topologies := func() map[string]api.Topology { return askQuietly(ctx, find, api.Client.Status).Topologies }
		var names []string
		switch strings.Trim(word, "[].") {
		case "TOPOLOGY":
			names = slices.Collect(maps.Keys(topologies()))
		case "POLICY":
			names = parts.PolicyNames()
			for _, p := range askQuietly(ctx, find, api.Client.Policies).Policies {
				names = append(names, p.Name)
			}
		case "COMPONENT=EXECUTORS":
			for name := range topologies()[args[0]].Executors {
				names = append(names, name+"=")
			}
			return offer(names, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return offer(names, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func askQuietly[Answer any](
	ctx context.Context,
	find func() (api.Client, error),
	ask func(api.Client, context.Context) (Answer, error),
) (answer Answer) {
	if client, err := find(); err == nil {
		answer, _ = ask(client, ctx)
	}
	return answer
}

// offer leaves out whatever a shell might expand, as names come from tenants.
func offer(names []string, typed string) []string {
	plain := regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*=?$`)
	names = slices.DeleteFunc(
		names,
		func(name string) bool { return !strings.HasPrefix(name, typed) || !plain.MatchString(name) },
	)
	slices.Sort(names)
	return slices.Compact(names)
}
