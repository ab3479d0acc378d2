package main

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func newExplainCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:     "explain TOPOLOGY",
		Short:   "Say why a topology has its size, and what would change it",
		Example: "  weir explain -c weir.yaml wordcount",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, client api.Client, args []string) (api.Explanation, error) {
		return client.Explain(ctx, args[0])
	}, printExplanation)
}

func printExplanation(w io.Writer, e api.Explanation) error {
	line(w, "%s: mode %s, policy %s\n", e.Topology, e.Mode, cmp.Or(e.Policy, "none"))
	var causes []*api.Action
	columns := newColumns(w)
	line(columns, "  WHAT\tSIZE\tSET BY\tNOW")
	for _, size := range e.Sizes {
		if size.SetBy == nil {
			line(columns, "  %s\t%d\tas found\t%s", cmp.Or(size.Subject, size.Knob), size.Value, size.Finding)
			continue
		}
		line(columns, "  %s\t%d\taction %d\t%s", cmp.Or(size.Subject, size.Knob), size.Value, size.SetBy.Number, size.Finding)
		if !slices.ContainsFunc(causes, func(a *api.Action) bool { return a.Number == size.SetBy.Number }) {
			causes = append(causes, size.SetBy)
		}
	}
	_ = columns.Flush()
	for _, a := range causes {
		line(w, "")
		printAction(w, *a)
	}
	if d := e.Decision; d != nil {
		line(w, "\nThe latest decision:\n  [%s] %s", d.Reason, d.Text)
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

func newHistoryCommand() *cobra.Command {
	return remote(&cobra.Command{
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
	line(w, "Action %d, %s, by %s: %s", a.Number, a.At.Local().Format(time.DateTime+" MST"), cmp.Or(a.Policy, a.By), listTargets(a.Targets))
	line(w, "  [%s] %s", a.Reason, a.Text)
	line(w, "  [%s] %s", string(a.Result), a.Outcome)
	if a.Verdict != "" {
		line(w, "  [%s] %s", a.Verdict, a.VerdictText)
	}
}
