// Package cli is the command line: its flags, what it prints, and its exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitRefused = 3
)

// usageError marks bad input or usage.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// refusedError marks a valid question whose answer is no.
type refusedError struct{ error }

// useOneCore is for a process that alternates with another, call by call. Waking an
// idle core for each switch between goroutines costs more than the work does.
func useOneCore(gcPercent int) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(gcPercent)
}

// newRootCommand sets began once the command line has been parsed and validated.
func newRootCommand(parts wiring.Parts, began *bool) *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Weir measures Apache Storm and Heron topologies and gives them the size that they need",
		Example: `  weir advise --nimbus localhost:6627
  weir run -c weir.yaml`,
		SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		*began = err == nil
		return err
	}
	addSection(
		root,
		"Set up and run:",
		newSetupCommand(parts),
		newInitCommand(parts),
		newCertsCommand(),
		newCheckCommand(parts),
		newSchemaCommand(parts),
		newDoctorCommand(parts),
		newAdviseCommand(parts),
		newRunCommand(parts),
	)
	addSection(
		root,
		"Watch a running sidecar:",
		newStatusCommand(parts),
		newExplainCommand(parts),
		newHistoryCommand(parts),
		newEventsCommand(parts),
	)
	addSection(
		root,
		"Steer it:",
		newScaleCommand(parts),
		newResetCommand(parts),
		newApproveCommand(parts),
		newGoalCommand(parts),
		newPauseCommand(parts),
		newResumeCommand(parts),
		newPolicyCommand(parts),
		newReloadCommand(parts),
		newActivateCommand(
			parts,
			false,
		),
		newActivateCommand(parts, true),
		newEnableCommand(parts),
		newAttachCommand(parts, false),
		newAttachCommand(parts, true),
		newUncapCommand(),
	)
	addSection(
		root,
		"Try and analyse:",
		newSimulateCommand(parts),
		newReplayCommand(parts),
		newRealtimeCommand(parts),
		newTuneCommand(parts),
		newDevCommand(),
	)
	addVersion(root)
	addCompletion(parts, root)
	improveUsageErrors(root)
	return root
}

// Main runs this process as the command, or as a built-in policy if it was started as one.
// It returns the exit status.
func Main(parts wiring.Parts) int {
	if strings.HasPrefix(os.Args[0], "weir-policy-") {
		// Each 100 adds 4 MB to the minimum heap, and a policy runs for as long as the sidecar.
		useOneCore(150)
	}
	if plugins.ServeBuiltin(parts.Policies...) {
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return Run(ctx, parts, os.Args[1:], os.Stdout, os.Stderr)
}

// Run carries out one command line, and returns its exit status.
func Run(ctx context.Context, parts wiring.Parts, args []string, stdout, stderr io.Writer) int {
	// Whatever fails before a command begins to run is a fault in the command line.
	began := false
	root := newRootCommand(parts, &began)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	_, badConfig := errors.AsType[*config.Error](err)
	_, badInput := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case badConfig:
		// Each line starts with the file, as editors expect.
		fmt.Fprintln(stderr, err)
		return exitUsage
	case !began:
		fmt.Fprintf(stderr, "weir: %v\nSee \"%s --help\".\n", err, cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintln(stderr, "weir:", err)
	if badInput {
		return exitUsage
	}
	if _, refused := errors.AsType[refusedError](err); refused {
		return exitRefused
	}
	return exitFailure
}

// group completes a command that only holds others.
func group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(members...)
	return cmd
}
