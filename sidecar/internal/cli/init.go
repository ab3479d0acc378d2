package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/starter"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newInitCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init {" + clusterUsage(parts) + " | -c FILE} [NEW_FILE]",
		Short: "Write a starting configuration from a running cluster",
		Long: "Write a starting configuration from a running cluster, to weir.yaml unless another file is named, " +
			"or with \"-\" to\n" +
			"standard output. Each topology gets an entry that only advises. It never writes over a file. " +
			"For a secured\n" +
			"cluster, give -c a file with just the key engine.",
		Example: `  weir init --nimbus localhost:6627
  weir init --tracker http://localhost:8888 --state-dir /var/lib/weir service.yaml`,
		Args: cobra.MaximumNArgs(1),
	}
	findCluster, asJSON := addClusterFlags(parts, cmd), addJSONFlag(cmd)
	stateDir := cmd.Flags().String("state-dir", config.Default().StateDir,
		"the `DIR` for the journal; the systemd service can write only to /var/lib/weir")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := cmp.Or(strings.Join(args, ""), "weir.yaml")
		c, err := findCluster()
		if err != nil {
			return err
		} else if _, err := os.Lstat(path); err == nil && path != "-" {
			return usageError{
				fmt.Errorf(
					`%s exists, and is left as it is; name another file, or "-" to see what would be written`,
					path,
				),
			}
		}
		var snapshot instrumentation.Snapshot
		done := showWait(cmd.ErrOrStderr(), "Reading the cluster")
		err = wiring.WithEngine(c, func(e engine.Engine) (err error) {
			snapshot, err = e.Observe(cmd.Context())
			return err
		})
		done()
		if err != nil {
			return err
		}
		c.StateDir = *stateDir
		text, err := starter.Configuration(c, parts.Driver(c.Engine.Name), snapshot)
		if err == nil && path != "-" {
			err = createConfiguration(parts, path, text)
		}
		switch out := cmd.OutOrStdout(); {
		case err != nil:
		case *asJSON:
			err = printJSON(out, map[string]any{"file": path, "topologies": len(snapshot.Topologies), "text": text})
		case path == "-":
			_, err = fmt.Fprint(out, text)
		default:
			line(
				out,
				"Wrote %s. Topologies: %d. It only advises until an entry says \"mode: apply\".\n",
				path,
				len(snapshot.Topologies),
			)
			line(out, "Next:\n  weir doctor -c %s\n  weir run -c %[1]s", path)
		}
		return err
	}
	return cmd
}

// createConfiguration writes the file only if it is valid, and never over another.
func createConfiguration(parts wiring.Parts, path, text string) error {
	dir := filepath.Dir(path)
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o644))
	if err != nil {
		err = fmt.Errorf("cannot write in %s: %w", dir, withoutPath(err))
		if errors.Is(err, fs.ErrNotExist) {
			return usageError{err}
		}
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	_, err = draft.WriteString(text)
	if err = cmp.Or(err, draft.Sync()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
	}
	if _, err := parts.Load(draft.Name()); err != nil {
		faults := strings.ReplaceAll(err.Error(), draft.Name(), path)
		return fmt.Errorf("nothing is written, as it would not be valid: %s", faults)
	}
	// Unlike a rename, a link fails if the file has appeared meanwhile.
	if err := os.Link(draft.Name(), path); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
	}
	return nil
}

// withoutPath drops the temporary file's name from an error of package os.
func withoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }
