package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/scheduler/cgroups"
)

func newUncapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uncap",
		Short: "Lift the CPU caps and weights that a killed sidecar has left on this host",
		Long: "Lift the CPU caps and weights of sidecars that have died. Workers run on, and a running sidecar's\n" +
			"caps stay. It needs no configuration, only the right to write to the workers' cgroups.",
		Example: "  weir uncap\n  weir uncap --all",
		Args:    cobra.NoArgs,
	}
	all := cmd.Flags().Bool("all", false, "also lift those of a frozen sidecar; one that runs sets them again")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		release := cgroups.ReleaseOrphans
		if *all {
			release = cgroups.ReleaseAll
		}
		removed, err := release()
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; run this as root", err)
		}
		w := cmd.OutOrStdout()
		if *asJSON {
			return errors.Join(err, printJSON(w, map[string][]string{"removed": append([]string{}, removed...)}))
		}
		for _, group := range removed {
			line(w, "Removed %s.", group)
		}
		if len(removed) == 0 && err == nil {
			line(w, "Found no cap or weight to lift.")
		}
		return err
	}
	return cmd
}
