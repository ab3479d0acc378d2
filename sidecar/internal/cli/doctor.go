package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/doctor"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newDoctorCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor {-c FILE | " + clusterUsage(parts) + "}",
		Short: "Check how a cluster is set up for Weir, and say what to fix",
		Long: "Check how a cluster is set up for Weir, and say what to fix. It changes nothing, " +
			"and exits 1 if a check fails.\n" +
			"Run it on a sidecar's host and as its user. With -c it also checks the policies, " +
			"ZooKeeper and the sidecar itself.",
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
		options := doctor.Options{Parts: parts, Config: c, Path: cmd.Flag("config").Value.String(), Token: token}
		done := showWait(cmd.ErrOrStderr(), "Checking")
		report, err := doctor.Examine(cmd.Context(), options)
		done()
		if err != nil {
			return err
		}
		if !report.Healthy {
			err = errors.New("not all checks passed")
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), report), err)
		}
		printChecks(cmd.OutOrStdout(), report)
		return err
	}
	return cmd
}

func printChecks(w io.Writer, report doctor.Report) {
	for _, c := range report.Checks {
		line(w, "%-8s %s: %s", c.Grade, strings.TrimSpace(c.Topology+" "+c.Name), c.Text)
		for text := range strings.Lines(c.Remedy) {
			line(w, "%-8s %s", "", strings.TrimSuffix(text, "\n"))
		}
	}
	fmt.Fprintf(
		w,
		"\nPassed: %d. Warnings: %d. Failed: %d.\n",
		report.Count(engine.Passed),
		report.Count(engine.Warning),
		report.Count(engine.Failed),
	)
}
