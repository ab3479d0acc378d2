package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/streams"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newSchemaCommand(parts wiring.Parts) *cobra.Command {
	schemas := map[string]func() strictyaml.Schema{
		"config":   func() strictyaml.Schema { return config.Schema(parts.Drivers) },
		"scenario": scenario.Schema,
		"streams":  streams.Schema,
	}
	formats := slices.Sorted(maps.Keys(schemas))
	return &cobra.Command{
		Use:   "schema {config | scenario | streams}",
		Short: "Print the JSON Schema of a file format",
		Long: "Print the JSON Schema of a file format, with which an editor completes and checks keys. " +
			"It knows keys, types\n" +
			"and choices. Ranges, contradictions and policies' options are checked when Weir reads the file.",
		Example:   "  weir schema config > weir.schema.json",
		ValidArgs: formats,
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
			return strictyaml.OneOf(args[0], formats)
		}),
		RunE: func(cmd *cobra.Command, args []string) error { return printJSON(cmd.OutOrStdout(), schemas[args[0]]()) },
	}
}
