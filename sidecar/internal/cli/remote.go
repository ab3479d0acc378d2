package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// remote completes a command that asks a running sidecar. It returns show's error even with --json.
func remote[Answer any](
	parts wiring.Parts,
	cmd *cobra.Command,
	ask func(context.Context, api.Client, []string) (Answer, error),
	show func(io.Writer, Answer) error,
) *cobra.Command {
	findSidecar := addSidecarFlags(parts, cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := findSidecar()
		if err != nil {
			return err
		}
		answer, err := ask(cmd.Context(), client, args)
		if err != nil {
			return explainRefusal(err)
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), answer), show(io.Discard, answer))
		}
		return show(cmd.OutOrStdout(), answer)
	}
	return cmd
}

func explainRefusal(err error) error {
	badInput := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case ok && refusal.Status == http.StatusUnauthorized:
		return fmt.Errorf(
			"%w: give --token-file or $%s, or its configuration with -c as a user who may read the file %q there",
			err,
			wiring.TokenVariable,
			api.TokenFile,
		)
	case ok && slices.Contains(badInput, refusal.Status):
		return usageError{err}
	default:
		return err
	}
}
