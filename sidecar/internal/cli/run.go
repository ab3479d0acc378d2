package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/sourcegraph/conc"
	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// sidecarGCPercent is below Go's 100, as a sidecar shares its host's memory with workers and has CPU time to spare.
const sidecarGCPercent = 70

func newRunCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -c FILE",
		Short: "Run the sidecar",
		Long: "Run the sidecar until it is interrupted. It changes only the topologies whose entry has " +
			"\"mode: apply\",\n" +
			"and logs each change of decision to standard error. SIGHUP has it read the configuration again.",
		Example: "  weir run -c weir.yaml",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().StringP("config", "c", "", "the configuration `FILE`")
	_ = cmd.MarkFlagRequired("config")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(sidecarGCPercent)
		}
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		c, err := parts.LoadAndCheckPolicies(cmd.Context(), *path)
		if err == nil {
			err = wiring.CheckIdentity(c, *path)
		}
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		for _, warning := range c.Warnings {
			log.Warn(warning.String())
		}
		options := sidecar.Options{
			Config: *c,
			Log:    log,
			Reread: func(context.Context) (*config.Config, error) { return parts.Load(*path) },
		}
		return parts.WithSidecar(
			options,
			func(s *sidecar.Sidecar) error { return runAndReload(cmd.Context(), s, hangups) },
		)
	}
	return cmd
}

func runAndReload(ctx context.Context, s *sidecar.Sidecar, hangups <-chan os.Signal) error {
	var reloads conc.WaitGroup
	defer reloads.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reloads.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				// The sidecar logs how it ended.
				_, _ = s.Reload(ctx)
			}
		}
	})
	return s.Run(ctx)
}
