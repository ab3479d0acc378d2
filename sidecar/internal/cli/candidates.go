package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/internal/offline"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// addCandidateFlags returns what finds the policies to compare, once the flags are parsed.
func addCandidateFlags(parts wiring.Parts, cmd *cobra.Command) func() ([]offline.Candidate, error) {
	names := cmd.Flags().StringSlice("policy", []string{"auto"}, "built-in policies' `NAMES`, or paths of executables")
	settings := cmd.Flags().StringArray("set", nil, "an option, as `KEY=VALUE`, for each policy that has it")
	return func() ([]offline.Candidate, error) {
		options, err := parseSettings(*settings)
		if err != nil {
			return nil, usageError{err}
		}
		candidates, err := offline.FindCandidates(cmd.Context(), parts, *names, options)
		if err != nil {
			return nil, usageError{err}
		}
		return candidates, nil
	}
}

func parseSettings(settings []string) (instrumentation.Options, error) {
	given := instrumentation.Options{}
	for _, setting := range settings {
		key, text, ok := strings.Cut(setting, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--set %s: want KEY=VALUE", setting)
		}
		// A list or a map is written as in the configuration. The policy's description types the rest.
		given[key] = text
		if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
			var value struct {
				Value any `yaml:"value"`
			}
			doc, err := strictyaml.Decode("--set "+key, []byte("value: "+text), &value)
			if err == nil {
				err = doc.Err()
			}
			if err != nil {
				return nil, err
			}
			given[key] = value.Value
		}
	}
	return given, nil
}
