package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

type diagnosis struct {
	Healthy bool           `json:"healthy"`
	Checks  []engine.Check `json:"checks"`
}

func newDoctorCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor {-c FILE | " + clusterUsage(parts) + "}",
		Short: "Check how a cluster is set up for Weir, and say what to mend",
		Long: "Check how a cluster is set up for Weir, and say what to mend. It changes nothing, and exits 1 if a check fails.\n" +
			"Run it on a sidecar's host and as its user. With -c it also checks the policies, ZooKeeper and the sidecar itself.",
		Example: `  weir doctor -c weir.yaml
  weir doctor --nimbus localhost:6627
  weir doctor --tracker http://localhost:8888`,
		Args: cobra.NoArgs,
	}
	findCluster, findToken, asJSON := addClusterFlags(parts, cmd), addTokenFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := findCluster()
		if err != nil {
			return err
		}
		token, err := findToken()
		if err != nil {
			return err
		}
		done := showWait(cmd.ErrOrStderr(), "Checking")
		checks, err := examine(cmd.Context(), parts, c, cmd.Flag("config").Value.String(), token)
		if done(); err != nil {
			return err
		}
		d := diagnosis{Healthy: graded(checks, engine.Failed) == 0, Checks: checks}
		if !d.Healthy {
			err = errors.New("not all checks passed")
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), d), err)
		}
		printChecks(cmd.OutOrStdout(), d.Checks)
		return err
	}
	return cmd
}

// examine returns the checks of the whole cluster, and then those of each topology. The path and the token may be empty.
func examine(ctx context.Context, parts wiring.Parts, c config.Config, path, token string) (checks []engine.Check, _ error) {
	if path != "" {
		whole, err := parts.Load(path)
		if err != nil {
			return nil, err
		}
		c = *whole
	}
	err := wiring.WithEngine(c, func(e engine.Engine) error {
		// An engine's first check is of whether it can be read at all.
		if checks = e.(engine.Examiner).Examine(ctx); checks[0].Grade != engine.Failed {
			checks = slices.Concat(checks, examineKafka(ctx, parts, c, e), examineEntries(ctx, c, e), examineWorkers(ctx, parts, c, e, path, token))
		}
		return nil
	})
	if path != "" {
		checks = slices.Concat(checks, examineZooKeeper(ctx, c), examinePolicies(ctx, parts, c, path), examineSidecar(ctx, parts, path, token, checks))
		failWhatPoliciesNeed(parts, checks, c)
	}
	slices.SortStableFunc(checks, func(a, b engine.Check) int { return strings.Compare(a.Topology, b.Topology) })
	return checks, errors.Join(err, ctx.Err())
}

func graded(checks []engine.Check, grade engine.Grade) (n int) {
	for _, c := range checks {
		if c.Grade == grade {
			n++
		}
	}
	return n
}

func printChecks(w io.Writer, checks []engine.Check) {
	for _, c := range checks {
		line(w, "%-8s %s: %s", c.Grade, strings.TrimSpace(c.Topology+" "+c.Name), c.Text)
		for text := range strings.Lines(c.Remedy) {
			line(w, "%-8s %s", "", strings.TrimSuffix(text, "\n"))
		}
	}
	fmt.Fprintf(w, "\nPassed: %d. Warnings: %d. Failed: %d.\n", graded(checks, engine.Passed), graded(checks, engine.Warning), graded(checks, engine.Failed))
}
