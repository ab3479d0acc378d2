package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/offline"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const replayCaveat = "A replay cannot show the consequences of its decisions: " +
	"every snapshot is what followed from those that were taken. " +
	`"weir simulate" can, in a model.`

// replay is what "weir replay --json" prints.
type replay struct {
	Caveat string                `json:"caveat"`
	Runs   []offline.ReplayedRun `json:"runs"`
}

func newReplayCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RECORDING --policy A[,B]",
		Short: "Run policies over recorded snapshots, and show their decisions beside the ones taken",
		Long: "Run policies over recorded snapshots, through the real loop and guard, " +
			"and show their decisions beside the ones taken.\n" +
			"RECORDING is a sidecar's state_dir, the folder \"recording\" in it, or one of its files.\n\n" +
			replayCaveat,
		Example: "  weir replay ./state --policy ds2 --set target_utilization=0.6",
		Args:    cobra.ExactArgs(1),
	}
	findCandidates := addCandidateFlags(parts, cmd)
	path := cmd.Flags().StringP("config", "c", "",
		"a configuration `FILE`, for the engine of a recording that names none")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		candidates, err := findCandidates()
		if err != nil {
			return err
		}
		options := offline.ReplayOptions{Path: args[0], Drivers: parts.Drivers}
		if *path != "" {
			c, err := parts.Load(*path)
			if err != nil {
				return err
			}
			options.Engine = c.Engine
		}
		useOneCore(300)
		result := replay{Caveat: replayCaveat}
		for _, c := range candidates {
			done := showWait(cmd.ErrOrStderr(), "Replaying with "+c.Label)
			run, err := offline.Replay(cmd.Context(), options, c)
			done()
			if _, unreadable := errors.AsType[offline.UnreadableError](err); unreadable {
				return usageError{err}
			}
			if err != nil {
				return err
			}
			// Each run reads the same files.
			if len(result.Runs) == 0 {
				for _, warning := range run.Warnings {
					line(cmd.ErrOrStderr(), "warning: %s", warning)
				}
			}
			result.Runs = append(result.Runs, run)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		printReplay(cmd.OutOrStdout(), result)
		return nil
	}
	return cmd
}

func printReplay(w io.Writer, result replay) {
	brief := func(d api.Decision) string { return fmt.Sprintf("[%s] %s", d.Reason, listTargets(d.Targets)) }
	for _, run := range result.Runs {
		columns := newColumns(w)
		line(columns, "FROM\tTOPOLOGY\tTAKEN\tREPLAYED WITH %s\t", run.Policy)
		for _, d := range run.Decisions {
			line(
				columns,
				"%s\t%s\t%s %s\t%s\t%s",
				d.Taken.At.Local().Format(time.DateTime),
				d.Topology,
				d.Taken.Policy,
				brief(d.Taken.Decision),
				brief(d.Replayed),
				map[bool]string{true: "differs"}[d.Differs],
			)
		}
		_ = columns.Flush()
		line(w, "%s differs in %d of %d decisions.\n", run.Policy, run.Differing, run.Compared)
	}
	line(w, "%s", result.Caveat)
}
