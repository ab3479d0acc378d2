package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// remote completes a command that asks a running sidecar. It returns show's error even with --json.
func remote[Answer any](cmd *cobra.Command, ask func(context.Context, api.Client, []string) (Answer, error), show func(io.Writer, Answer) error) *cobra.Command {
	path := cmd.Flags().StringP("config", "c", "", "the sidecar's configuration `FILE`; without it, "+config.Default().Listen+" is asked")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := findSidecar(*path)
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

func findSidecar(path string) (api.Client, error) {
	c := new(config.Default())
	if path != "" {
		var err error
		if c, err = config.Load(path, nil); err != nil {
			return api.Client{}, err
		}
	}
	return api.Locate(c.Listen, c.StateDir)
}

func explainRefusal(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case ok && refusal.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w: give its configuration with -c, as a user who may read the file %q there", err, api.TokenFile)
	case ok && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusNotFound):
		return usageError{err}
	default:
		return err
	}
}
