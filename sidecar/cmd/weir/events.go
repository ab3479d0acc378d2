package main

import (
	"time"

	"github.com/spf13/cobra"
)

func newEventsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "events", Short: "Follow what a running sidecar decides and does, until interrupted", Args: cobra.NoArgs}
	findSidecar := addSidecarFlags(cmd)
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
			if err != nil && cmd.Context().Err() == nil {
				return err
			} else if err == nil {
				if e.Sidecar != "" {
					e.Text += " (" + e.Sidecar + ")"
				}
				line(cmd.OutOrStdout(), "%s %s %s [%s] %s", e.At.Local().Format(time.TimeOnly), e.Kind, e.Topology, e.Reason, e.Text)
			}
		}
		return nil
	}
	return cmd
}
