package cli

import (
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newEventsCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use: "events", Short: "Follow what a running sidecar decides and does, until interrupted", Args: cobra.NoArgs,
		Example: `  weir events -c weir.yaml
  weir events -c weir.yaml --json`,
	}
	findSidecar := addSidecarFlags(parts, cmd)
	asJSON := cmd.Flags().Bool("json", false, "print one line of JSON for each event")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := findSidecar()
		if err != nil {
			return err
		}
		events, err := client.Events(cmd.Context())
		if err != nil {
			return explainRefusal(err)
		}
		for e, err := range events {
			switch {
			case err != nil && cmd.Context().Err() == nil:
				return err
			case err == nil && *asJSON:
				if err := json.NewEncoder(cmd.OutOrStdout()).Encode(e); err != nil {
					return err
				}
			case err == nil:
				if e.Sidecar != "" {
					e.Text += " (" + e.Sidecar + ")"
				}
				line(
					cmd.OutOrStdout(),
					"%s %s %s [%s] %s",
					e.At.Local().Format(time.TimeOnly),
					e.Kind,
					e.Topology,
					e.Reason,
					e.Text,
				)
			}
		}
		return nil
	}
	return cmd
}
