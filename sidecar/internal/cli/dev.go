package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/integration/devcluster"
)

func newDevCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a real Storm cluster on this machine",
		Long: `Run ZooKeeper, Nimbus and two supervisors as ordinary processes that listen on loopback.
It needs Linux, a JDK (17 or later) and Maven. Any user of this machine can submit code to it.`,
		Example: `  weir dev up
  weir dev submit lib/weir/weir-samples.jar weir.samples.WordCount --rate 100
  weir dev down`,
	}
	cmd.PersistentFlags().String("dir", "",
		"the cluster's `FOLDER` (default: weir/dev-cluster in the user's cache folder)")
	return group(cmd, newDevUpCommand(), newDevSubmitCommand(), newDevLoadCommand(), newDevDownCommand())
}

func newDevUpCommand() *cobra.Command {
	var (
		opts     devcluster.Options
		settings []string
		asJSON   *bool
	)
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start the cluster, and return once it is ready",
		Long:  "Start the cluster on free ports and leave it running. The first start fetches Storm with Maven.",
		Example: `  weir dev up
  weir dev up --json --no-probe --set topology.message.timeout.secs=30`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			opts.Dir, err = devDir(cmd)
			if err != nil {
				return err
			}
			opts.Settings, err = parseStormSettings(settings)
			if err != nil {
				return err
			}
			opts.Progress = cmd.ErrOrStderr()
			cluster, err := devcluster.Start(cmd.Context(), opts)
			if err != nil {
				return explainDevError(cmd, err)
			}
			// Detach last: a cluster whose address could not be reported is of no use.
			if err = printDevCluster(cmd, cluster, *asJSON); err == nil {
				err = cluster.Detach()
			}
			if err != nil {
				return errors.Join(err, cluster.Stop())
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&settings, "set", nil,
		"add `KEY=VALUE` to storm.yaml; the value is JSON or plain text (repeatable)")
	cmd.Flags().BoolVar(&opts.NoProbe, "no-probe", false, "leave Weir's probe out")
	cmd.Flags().BoolVar(&opts.Stock, "stock", false, "keep Storm's own timers in place of the short ones")
	cmd.Flags().BoolVar(&opts.Scheduler, "scheduler", false, "install Weir's scheduler in Nimbus")
	cmd.Flags().BoolVar(&opts.Kafka, "kafka", false, "add a Kafka broker")
	asJSON = addJSONFlag(cmd)
	return cmd
}

func printDevCluster(cmd *cobra.Command, c *devcluster.Cluster, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), struct {
			Nimbus      string `json:"nimbus"`
			ProbeSocket string `json:"probe_socket,omitempty"`
			Kafka       string `json:"kafka,omitempty"`
			Dir         string `json:"dir"`
		}{c.Nimbus, c.ProbeSocket, c.Kafka, c.Dir})
	}
	_, err := fmt.Fprintf(
		cmd.OutOrStdout(),
		"The cluster is up, on loopback only.\n  Nimbus        %s\n  Probe socket  %s\n  Kafka         %s\n"+
			"  Logs          %s\nStop it with: %s\n",
		c.Nimbus,
		cmp.Or(c.ProbeSocket, "none"),
		cmp.Or(c.Kafka, "none"),
		c.Dir,
		devCommandLine(cmd, "down"),
	)
	return err
}

func newDevSubmitCommand() *cobra.Command {
	var settings []string
	cmd := &cobra.Command{
		Use:   "submit [flags] JAR CLASS [ARGS...]",
		Short: "Submit a topology to the cluster",
		Long: `Run a topology's main class as "storm jar" does. Flags go before JAR; ` +
			`all that follows CLASS is the class's.`,
		Example: `  weir dev submit lib/weir/weir-samples.jar weir.samples.WordCount --rate 100
  weir dev submit --set topology.workers=2 app.jar org.apache.storm.flux.Flux --remote topology.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("submit needs a jar and its main class: weir dev submit JAR CLASS [ARGS...]")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := devDir(cmd)
			if err != nil {
				return err
			}
			s := devcluster.Submission{Jar: args[0], Class: args[1], Args: args[2:], Output: cmd.OutOrStdout()}
			s.Settings, err = parseStormSettings(settings)
			if err != nil {
				return err
			}
			cluster, err := devcluster.Attach(dir)
			if err == nil {
				err = cluster.Submit(cmd.Context(), s)
			}
			return explainDevError(cmd, err)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringArrayVar(&settings, "set", nil,
		"override the topology's setting `KEY=VALUE`; the value is JSON or plain text (repeatable)")
	// For command lines that are pasted from "storm jar".
	cmd.Flags().VarPF(cmd.Flag("set").Value, "conf", "c", "").Hidden = true
	return cmd
}

func newDevDownCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop the cluster and its workers",
		Long: "Stop every process of the cluster. Its logs stay until the next start. With no cluster up, " +
			"do nothing.",
		Example: "  weir dev down",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := devDir(cmd)
			if err != nil {
				return err
			}
			switch err = devcluster.Down(dir); {
			case errors.Is(err, devcluster.ErrNotUp):
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "No cluster is up in %s.\n", dir)
			case err == nil:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "The cluster is down. Its logs are in %s.\n", dir)
			}
			return err
		},
	}
}

func devDir(cmd *cobra.Command) (string, error) {
	if dir := cmd.Flag("dir").Value.String(); dir != "" {
		return dir, nil
	}
	return devcluster.DefaultDir()
}

// devCommandLine spells out another dev command for the same cluster.
func devCommandLine(cmd *cobra.Command, verb string) string {
	if dir := cmd.Flag("dir").Value.String(); dir != "" {
		return fmt.Sprintf("weir dev %s --dir %q", verb, dir)
	}
	return "weir dev " + verb
}

func explainDevError(cmd *cobra.Command, err error) error {
	switch {
	case errors.Is(err, devcluster.ErrInvalid):
		return usageError{err}
	case errors.Is(err, devcluster.ErrUp):
		return fmt.Errorf("%w; stop it with: %s", err, devCommandLine(cmd, "down"))
	case errors.Is(err, devcluster.ErrNotUp):
		return fmt.Errorf("%w; start one with: %s", err, devCommandLine(cmd, "up"))
	}
	return err
}

// parseStormSettings reads key=value pairs as Storm's command line does: a value is JSON if it
// parses as such, and otherwise text.
func parseStormSettings(pairs []string) (map[string]any, error) {
	settings := map[string]any{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, usageError{fmt.Errorf("--set %q: expected key=value", pair)}
		}
		settings[key] = text
		if json.Valid([]byte(text)) {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			var value any
			if err := decoder.Decode(&value); err != nil {
				return nil, usageError{fmt.Errorf("--set %q: %w", pair, err)}
			}
			settings[key] = withIntegers(value)
		}
	}
	return settings, nil
}

// withIntegers keeps whole numbers whole: Storm rejects 1e+06 where it expects an integer.
func withIntegers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if f, err := v.Float64(); err == nil {
			return f
		}
	case []any:
		for i := range v {
			v[i] = withIntegers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withIntegers(v[key])
		}
	}
	return value
}
