package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

type checkReport struct {
	Valid    bool         `json:"valid"`
	Faults   []checkFault `json:"faults"`
	Warnings []checkFault `json:"warnings"`
}

type checkFault struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Path    string `json:"key"`
	Message string `json:"message"`
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check {FILE | -c FILE}",
		Short:   "Validate a configuration, without connecting to anything",
		Example: "  weir check weir.yaml",
	}
	path := cmd.Flags().StringP("config", "c", "", "the configuration `FILE`")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 || (len(args) == 1) == (*path != "") {
			return errors.New("name one configuration file")
		}
		return nil
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			*path = args[0]
		}
		c, err := sidecar.LoadConfig(cmd.Context(), *path, builtins(), capabilities)
		if err == nil {
			err = checkIdentity(c, *path)
		}
		if err == nil && c.Engine.Simulator != nil {
			var simulated *scenario.Scenario
			if simulated, err = scenario.Load(c.Engine.Simulator.Scenario); err == nil {
				c.Warnings = append(c.Warnings, simulated.Warnings...)
			}
		}
		var faults, warnings []config.Fault
		if invalid, ok := errors.AsType[*config.Error](err); ok {
			faults = invalid.Faults
		} else if err == nil {
			warnings = c.Warnings
		}
		if *asJSON {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), checkReport{err == nil, listFaults(faults), listFaults(warnings)}))
		}
		if err != nil {
			return err
		}
		printWarnings(cmd.ErrOrStderr(), warnings)
		fmt.Fprintln(cmd.OutOrStdout(), *path, "is valid.")
		return nil
	}
	return cmd
}

func listFaults(faults []config.Fault) []checkFault {
	list := make([]checkFault, len(faults))
	for i, f := range faults {
		list[i] = checkFault(f)
	}
	return list
}
