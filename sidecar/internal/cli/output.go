package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print one JSON document")
}

func printJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// line prints one line. Names come from tenants, so no argument may steer the terminal.
func line(w io.Writer, format string, args ...any) {
	plain := slices.Clone(args)
	for i, arg := range plain {
		if text, ok := arg.(string); ok {
			plain[i] = strings.Map(func(r rune) rune {
				if unicode.IsControl(r) {
					return unicode.ReplacementChar
				}
				return r
			}, text)
		}
	}
	fmt.Fprintln(w, highlight(w, fmt.Sprintf(format, plain...)))
}

func figure[T any](format string, m instrumentation.Maybe[T]) string {
	if value, known := m.Get(); known {
		return fmt.Sprintf(format, value)
	}
	return "-"
}

func percent(share instrumentation.Maybe[float64]) string {
	if value, known := share.Get(); known {
		return fmt.Sprintf("%.0f%%", 100*value)
	}
	return "-"
}

func printLines(w io.Writer, lines []string) {
	for _, text := range lines {
		line(w, "%s", text)
	}
}

func newColumns(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func printWarnings(w io.Writer, warnings []config.Fault) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
}

// checkOutput finds out before long work whether its result can be written. The path may be empty.
func checkOutput(path string, inputs ...string) error {
	if path == "" {
		return nil
	}
	info, statErr := os.Stat(path)
	if statErr == nil && slices.ContainsFunc(inputs, func(input string) bool {
		other, err := os.Stat(input)
		return err == nil && os.SameFile(info, other)
	}) {
		return fmt.Errorf("%s is an input, and is not overwritten", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_ = file.Close()
	if statErr != nil {
		_ = os.Remove(path)
	}
	return nil
}
