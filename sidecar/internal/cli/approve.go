package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newApproveCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve TOPOLOGY",
		Short: "Show the change that is advised for a topology, ask, and carry it out",
		Long: `Show the change that is advised for a topology in mode advise, ask, and carry it out
through the guard. It exits 3 if there is no advice, you decline, the advice has changed since it was shown,
or the guard refuses it.`,
		Example: "  weir approve -c weir.yaml wordcount",
		Args:    cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return remote(parts, cmd, func(ctx context.Context, client api.Client, args []string) (api.Scaled, error) {
		detail, err := client.Detail(ctx, args[0])
		if err != nil {
			return api.Scaled{}, err
		}
		var advice api.Decision
		if detail.Topology.Mode == string(config.Advise) {
			advice = advised(detail.Topology)
		}
		// If nothing can be approved, there is no need to ask: the sidecar does nothing, and says why.
		if slices.ContainsFunc(advice.Targets, isApprovable) {
			printApproval(cmd.ErrOrStderr(), args[0], advice, detail.Topology.RestartLoses)
			if !*yes && !confirm(ctx, cmd.InOrStdin(), cmd.ErrOrStderr()) {
				return api.Scaled{}, refusedError{errors.New("nothing was changed; in a script, give --yes")}
			}
		}
		return client.Approve(ctx, api.Approve{Topology: args[0], Targets: advice.Targets})
	}, printScaled)
}

func isApprovable(t api.Target) bool { return targets.IsApprovable(t.Knob) }

// advised returns the decision of the first policy that advises a size or a restart, and else the main one's.
func advised(t api.Topology) api.Decision {
	for _, delegate := range append([]api.Delegate{{Decision: t.Decision}}, t.Also...) {
		if d := delegate.Decision; d != nil && slices.ContainsFunc(d.Targets, isApprovable) {
			return *d
		}
	}
	return *cmp.Or(t.Decision, &api.Decision{})
}

func printApproval(w io.Writer, topology string, advice api.Decision, losses []string) {
	changes := slices.DeleteFunc(slices.Clone(advice.Targets), func(t api.Target) bool { return !isApprovable(t) })
	line(w, "[%s] %s", advice.Reason, advice.Text)
	if !slices.ContainsFunc(changes, func(t api.Target) bool { return t.Knob.Spec().Disruption.Restarts() }) {
		line(w, "The change of %s: %s. That restarts nothing.", topology, listTargets(changes))
		return
	}
	line(w, "The change of %s: %s. That restarts workers.", topology, listTargets(changes))
	for _, loss := range losses {
		line(w, "It would lose %s.", loss)
	}
}
