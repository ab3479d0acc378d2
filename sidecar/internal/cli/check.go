package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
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

func newCheckCommand(parts wiring.Parts) *cobra.Command {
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
		c, err := parts.LoadAndCheckPolicies(cmd.Context(), *path)
		if err == nil {
			err = wiring.CheckIdentity(c, *path)
		}
		if err == nil {
			err = checkScenario(c)
		}
		var faults, warnings []config.Fault
		if invalid, ok := errors.AsType[*config.Error](err); ok {
			faults = invalid.Faults
		} else if err == nil {
			warnings = c.Warnings
		}
		if *asJSON {
			return errors.Join(
				err,
				printJSON(cmd.OutOrStdout(), checkReport{err == nil, listFaults(faults), listFaults(warnings)}),
			)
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

// checkScenario reads the simulator's scenario, if there is one, and adds its warnings to c.
func checkScenario(c *config.Config) error {
	simulator, ok := c.Engine.Config.(*scenario.Config)
	if !ok {
		return nil
	}
	s, err := scenario.Load(simulator.Scenario)
	if err != nil {
		return err
	}
	c.Warnings = append(c.Warnings, s.Warnings...)
	return nil
}
