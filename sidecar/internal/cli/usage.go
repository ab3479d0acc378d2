package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addSection lists commands under a heading in the help.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// improveUsageErrors adds the usage line to errors about arguments, and makes help on an unknown command fail.
func improveUsageErrors(root *cobra.Command) {
	eachCommand(root, func(cmd *cobra.Command) {
		switch accepts := cmd.Args; {
		case cmd.Name() == "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case accepts != nil && !cmd.HasSubCommands():
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				if err := cmp.Or(accepts(cmd, args), refuseEmpty(cmd, args)); err != nil {
					return fmt.Errorf("%w\nUsage: %s", err, strings.TrimSuffix(cmd.UseLine(), " [flags]"))
				}
				return nil
			}
		}
	})
}

// refuseEmpty catches an unset shell variable, which would otherwise stand for all topologies, or for the default
// sidecar. What follows "--" is another program's.
func refuseEmpty(cmd *cobra.Command, args []string) (err error) {
	for i, arg := range args {
		forAnother := cmd.Name() == "tune" && cmd.ArgsLenAtDash() >= 0 && i >= cmd.ArgsLenAtDash()
		if strings.TrimSpace(arg) == "" && !forAnother {
			return fmt.Errorf("argument %d is empty", i+1)
		}
	}
	naming := []string{"config", "api", "token-file"}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains(naming, flag.Name) && flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty", flag.Name)
		}
	})
	return err
}
