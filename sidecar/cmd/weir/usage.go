package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// addSection lists commands under a heading in the help.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// sharpenUsage has a wrong count of arguments say which are meant, and help on no command fail.
func sharpenUsage(root *cobra.Command) {
	eachCommand(root, func(cmd *cobra.Command) {
		switch accepts := cmd.Args; {
		case cmd.Name() == "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case accepts != nil && !cmd.HasSubCommands():
			cmd.Args = func(cmd *cobra.Command, args []string) error {
				if err := accepts(cmd, args); err != nil {
					return fmt.Errorf("%w\nUsage: %s", err, strings.TrimSuffix(cmd.UseLine(), " [flags]"))
				}
				return nil
			}
		}
	})
}
