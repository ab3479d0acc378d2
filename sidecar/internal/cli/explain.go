package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newExplainCommand(parts wiring.Parts) *cobra.Command {
	return remote(parts, &cobra.Command{
		Use:     "explain TOPOLOGY",
		Short:   "Say why a topology has its size, and what would change it",
		Example: "  weir explain -c weir.yaml wordcount",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.Explanation, error) {
		return client.Explain(ctx, args[0])
	}, printExplanation)
}

func printExplanation(w io.Writer, e api.Explanation) error {
	line(w, "%s: mode %s, policy %s", e.Topology, e.Mode, cmp.Or(e.Policy, "none"))
	printCondition(w, e.Status, e.Now)
	busy := map[string]string{}
	for _, c := range e.Status.Components {
		busy[c.Name] = percent(c.Busy)
	}
	var causes []*api.Action
	columns := newColumns(w)
	line(columns, "  WHAT\tSIZE\tSET BY\tBUSY\tTHE POLICY SAYS")
	cite := func(a *api.Action) {
		if a != nil && !slices.ContainsFunc(causes, func(cited *api.Action) bool { return cited.Number == a.Number }) {
			causes = append(causes, a)
		}
	}
	for _, size := range e.Sizes {
		if size.Knob == string(instrumentation.Width) {
			size.Subject = "width of " + size.Subject
		}
		setBy := "as found"
		if size.SetBy != nil {
			setBy = fmt.Sprintf("action %d", size.SetBy.Number)
		}
		what := cmp.Or(size.Subject, size.Knob)
		line(columns, "  %s\t%d\t%s\t%s\t%s", what, size.Value, setBy, busy[size.Subject], size.Finding)
		cite(size.SetBy)
	}
	cite(e.LastAction)
	slices.SortFunc(causes, func(a, b *api.Action) int { return cmp.Compare(a.Number, b.Number) })
	_ = columns.Flush()
	for _, a := range causes {
		line(w, "")
		printAction(w, *a)
	}
	if d := e.Decision; d != nil {
		line(w, "\nThe latest decision:\n  [%s] %s", d.Reason, d.Text)
		printDelegates(w, "", e.Also)
		printChain(w, e.Chain)
	}
	line(w, "\nWhat would change it:")
	if e.Outlook != "" {
		line(w, "  %s", e.Outlook)
	}
	for _, o := range e.Obstacles {
		line(w, "  [%s] %s", o.Reason, o.Text)
	}
	for _, limit := range e.Limits {
		line(w, "  %s", limit)
	}
	return nil
}

func newHistoryCommand(parts wiring.Parts) *cobra.Command {
	return remote(parts, &cobra.Command{
		Use:     "history TOPOLOGY",
		Short:   "List what was done to a topology, and what it achieved",
		Example: "  weir history -c weir.yaml wordcount --json",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.History, error) {
		return client.History(ctx, args[0])
	}, func(w io.Writer, history api.History) error {
		if len(history.Actions) == 0 {
			line(w, "Nothing has been done to %s.", history.Topology)
		}
		for i, a := range history.Actions {
			if i > 0 {
				line(w, "")
			}
			printAction(w, a)
		}
		return nil
	})
}

func printAction(w io.Writer, a api.Action) {
	if a.Sidecar != "" {
		a.Policy += " on " + a.Sidecar
	}
	line(
		w,
		"Action %d, %s, by %s: %s",
		a.Number,
		a.At.Local().Format(time.DateTime+" MST"),
		cmp.Or(a.Policy, a.By),
		listTargets(a.Targets),
	)
	line(w, "  [%s] %s", a.Reason, a.Text)
	printChain(w, a.Chain)
	line(w, "  [%s] %s", string(a.Result), a.Outcome)
	if a.Verdict != "" {
		line(w, "  [%s] %s", a.Verdict, a.VerdictText)
	}
}

func printChain(w io.Writer, chain []api.Step) {
	columns := newColumns(w)
	for _, step := range chain {
		line(columns, "    %s\t%s\t%s\t%s", step.Kind, step.Name, step.Component, step.Text)
	}
	_ = columns.Flush()
}
