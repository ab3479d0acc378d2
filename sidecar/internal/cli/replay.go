package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const replayCaveat = "A replay cannot show the consequences of its decisions: every snapshot is what followed from those that were taken. " +
	`"weir simulate" can, in a model.`

// replay is what "weir replay --json" prints.
type replay struct {
	Caveat string        `json:"caveat"`
	Runs   []replayedRun `json:"runs"`
}

type replayedRun struct {
	Policy string `json:"policy"`
	// Compared counts each topology's cycles, and Differing those in which the targets differ.
	Compared  int                `json:"compared"`
	Differing int                `json:"differing"`
	Decisions []replayedDecision `json:"decisions"`
}

// replayedDecision stands for all that follow it with the same reasons and targets.
type replayedDecision struct {
	Topology string             `json:"topology"`
	Taken    recording.Decision `json:"taken"`
	Replayed api.Decision       `json:"replayed"`
	Differs  bool               `json:"differs"`
}

func newReplayCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay RECORDING --policy A[,B]",
		Short: "Run policies over recorded snapshots, and show their decisions beside the ones taken",
		Long: "Run policies over recorded snapshots, through the real loop and guard, and show their decisions beside the ones taken.\n" +
			"RECORDING is a sidecar's state_dir, the folder \"recording\" in it, or one of its files.\n\n" + replayCaveat,
		Example: "  weir replay ./state --policy ds2 --set target_utilization=0.6",
		Args:    cobra.ExactArgs(1),
	}
	findContenders := addContenderFlags(parts, cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		contenders, err := findContenders()
		if err != nil {
			return err
		}
		takeTurns(300)
		result := replay{Caveat: replayCaveat}
		for _, c := range contenders {
			done := showWait(cmd.ErrOrStderr(), "Replaying with "+c.label)
			run, err := replayWith(cmd.Context(), args[0], c)
			if done(); err != nil {
				return err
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

// tape is an engine that plays a recording.
type tape struct {
	pull  func() (recording.Entry, error, bool)
	entry recording.Entry
	err   error
}

func (t *tape) advance() (more bool) {
	t.entry, t.err, more = t.pull()
	return more && t.err == nil
}

func (t *tape) Observe(context.Context) (in.Snapshot, error) { return t.entry.Snapshot, nil }

func (*tape) Apply(context.Context, engine.Change) error {
	return errors.New("a recording cannot be changed")
}

func replayWith(ctx context.Context, path string, c contender) (replayedRun, error) {
	run, latest := replayedRun{Policy: c.label, Decisions: []replayedDecision{}}, map[string]replayedDecision{}
	pull, stop := iter.Pull2(recording.Read(path))
	defer stop()
	t := &tape{pull: pull}
	// The loop starts afresh where the settings changed.
	for more := t.advance(); more; {
		header := t.entry.Header
		options := sidecar.Options{Config: replayConfig(header), Engine: t}
		c.enter(&options)
		loop, err := sidecar.New(options)
		if err == nil {
			err = loop.Drive(ctx, func(status api.Status) bool {
				run.compare(t.entry.Decisions, status, latest)
				more = t.advance()
				return more && (header == t.entry.Header || reflect.DeepEqual(header, t.entry.Header))
			})
		}
		if err != nil {
			return run, err
		}
	}
	if t.err != nil {
		return run, usageError{t.err}
	}
	return run, nil
}

func replayConfig(header *recording.Header) config.Config {
	c := config.Default()
	c.Interval, c.WarmUp, c.Topologies = header.Interval, header.WarmUp, slices.Clone(header.Entries)
	c.Tenants, c.Classes = header.Tenants, header.Classes
	for _, name := range slices.Sorted(maps.Keys(header.Chosen)) {
		entry, _ := c.For(name)
		chosen := header.Chosen[name]
		if entry.Match, entry.Goal = name, *cmp.Or(chosen.Goal, &entry.Goal); chosen.Policy != "" {
			entry.Policy, entry.Options, entry.Shadow = chosen.Policy, chosen.Options, nil
		}
		own := c
		own.Topologies = append([]config.Topology{entry}, slices.DeleteFunc(slices.Clone(c.Topologies), func(t config.Topology) bool { return t.Match == name })...)
		// Not every name is a valid pattern.
		if own.Validate() == nil {
			c = own
		}
	}
	for i := range c.Topologies {
		// To this loop every recorded resize is someone else's, and it is free to disagree.
		c.Topologies[i].Mode, c.Topologies[i].Limits.HandsOff = config.Advise, 0
	}
	return c
}

func (run *replayedRun) compare(taken map[string]recording.Decision, status api.Status, latest map[string]replayedDecision) {
	same := func(a, b api.Decision) bool { return a.Reason == b.Reason && slices.Equal(a.Targets, b.Targets) }
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		replayed := status.Topologies[name].Decision
		if replayed == nil {
			continue
		}
		d := replayedDecision{Topology: name, Taken: taken[name], Replayed: *replayed}
		d.Differs = len(d.Taken.Targets) != len(replayed.Targets) ||
			slices.ContainsFunc(replayed.Targets, func(t api.Target) bool { return !slices.Contains(d.Taken.Targets, t) })
		if run.Compared++; d.Differs {
			run.Differing++
		}
		if last := latest[name]; !same(last.Taken.Decision, d.Taken.Decision) || !same(last.Replayed, d.Replayed) {
			latest[name], run.Decisions = d, append(run.Decisions, d)
		}
	}
}

func printReplay(w io.Writer, result replay) {
	brief := func(d api.Decision) string { return fmt.Sprintf("[%s] %s", d.Reason, listTargets(d.Targets)) }
	for _, run := range result.Runs {
		columns := newColumns(w)
		line(columns, "FROM\tTOPOLOGY\tTAKEN\tREPLAYED WITH %s\t", run.Policy)
		for _, d := range run.Decisions {
			line(columns, "%s\t%s\t%s %s\t%s\t%s", d.Taken.At.Local().Format(time.DateTime), d.Topology, d.Taken.Policy, brief(d.Taken.Decision),
				brief(d.Replayed), map[bool]string{true: "differs"}[d.Differs])
		}
		_ = columns.Flush()
		line(w, "%s differs in %d of %d decisions.\n", run.Policy, run.Differing, run.Compared)
	}
	line(w, "%s", result.Caveat)
}
