package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/plugins/engine"
)

type diagnosis struct {
	Healthy bool           `json:"healthy"`
	Checks  []engine.Check `json:"checks"`
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor {-c FILE | --nimbus HOST:PORT | --tracker URL}",
		Short: "Check how a cluster is set up for Weir, and say what to mend",
		Long:  "Check how a cluster is set up for Weir, and say what to mend. It changes nothing, and exits 1 if a check fails.",
		Example: `  weir doctor -c weir.yaml
  weir doctor --tracker http://localhost:8888`,
		Args: cobra.NoArgs,
	}
	findCluster, asJSON := addClusterFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := findCluster()
		if err != nil {
			return err
		}
		return withEngine(c, nil, func(e engine.Engine) (err error) {
			d := diagnosis{Checks: e.(engine.Examiner).Examine(cmd.Context())}
			if d.Healthy = !slices.ContainsFunc(d.Checks, func(c engine.Check) bool { return c.Grade == engine.Failed }); !d.Healthy {
				err = errors.New("not all checks passed")
			}
			if *asJSON {
				return errors.Join(printJSON(cmd.OutOrStdout(), d), err)
			}
			printChecks(cmd.OutOrStdout(), d.Checks)
			return err
		})
	}
	return cmd
}

func printChecks(w io.Writer, checks []engine.Check) {
	for _, c := range checks {
		line(w, "%-8s %s: %s", c.Grade, strings.TrimSpace(c.Topology+" "+c.Name), c.Text)
		for text := range strings.Lines(c.Remedy) {
			line(w, "%-8s %s", "", strings.TrimSuffix(text, "\n"))
		}
	}
}
