package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/internal/release"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// addVersion adds the command, and the flag that people try first.
func addVersion(root *cobra.Command) {
	b := build{release.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	root.Version = fmt.Sprintf("%s (%s, %s)", b.Version, b.Go, b.Platform)
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print Weir's version",
		Example: "  weir version --json",
		Args:    cobra.NoArgs,
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), b)
		}
		line(cmd.OutOrStdout(), "weir version %s", root.Version)
		return nil
	}
	root.AddCommand(cmd)
}
