package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weir-sidecar/weir/integration/storm/setup"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// setupReport is what set-up does to a home, and what is then left to the operator.
type setupReport struct {
	Jar       string          `json:"jar"`
	JarChange setup.JarChange `json:"jar_fate"`
	Settings  string          `json:"settings"`
	Diff      string          `json:"diff"`
	Changed   bool            `json:"changed"`
	// NeededBy are the topologies for which an undo keeps the jar.
	NeededBy []string `json:"needed_by"`
	Steps    []string `json:"steps"`
}

type setupFlags struct {
	parts              wiring.Parts
	home, conf, config string
	nimbus             []string
	options            setup.InstallOptions
	undo, dryRun, yes  bool
	asJSON             *bool
}

func newSetupCommand(parts wiring.Parts) *cobra.Command {
	return group(
		&cobra.Command{
			Use:     "setup",
			Short:   "Install Weir's jar and settings into an engine",
			Example: "  weir setup storm --home /opt/storm",
		},
		newSetupStormCommand(parts),
	)
}

func newSetupStormCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "storm --home DIR",
		Short: "Put the probe into a Storm home, or take it out",
		Long: "Put the probe's jar into a Storm home, and name it in storm.yaml. It shows the change first, asks\n" +
			"if it has a terminal, and restarts nothing. Run it on each Nimbus host. Nimbus ships the probe with\n" +
			"each topology, so supervisors need nothing.\n\n" +
			"--undo gives storm.yaml back as it was. It removes the jar only once Nimbus says that nothing " +
			"needs it,\n" +
			"and exits 3 while something does.",
		Example: `  weir setup storm --home /opt/storm --dry-run
  weir setup storm --home /opt/storm
  weir setup storm --home /opt/storm --undo --nimbus localhost:6627`,
		Args: cobra.NoArgs,
	}
	f, flags := setupFlags{parts: parts, asJSON: addJSONFlag(cmd)}, cmd.Flags()
	flags.StringVar(&f.home, "home", "", "the `DIR` in which Storm is installed")
	flags.StringVar(
		&f.conf,
		"conf",
		"",
		"the storm.yaml `FILE`, if it is not in $STORM_CONF_DIR or else the home's conf",
	)
	flags.StringVar(&f.options.Jar, "jar", "", "Weir's jar `FILE`, if it is not in ../lib/weir beside this program")
	flags.BoolVar(&f.options.JarOnly, "jar-only", false, "only add or remove the jar, and leave storm.yaml alone")
	flags.BoolVar(&f.options.Scheduler, "scheduler", false, "also install the scheduler that places real-time streams")
	flags.BoolVar(&f.undo, "undo", false, "take Weir out again")
	flags.StringSliceVar(
		&f.nimbus,
		"nimbus",
		nil,
		"with --undo, the `HOST:PORT` at which to ask what still needs the jar",
	)
	flags.StringVarP(&f.config, "config", "c", "", "in place of --nimbus, a sidecar's configuration `FILE`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show the change")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	_ = cmd.MarkFlagRequired("home")
	for _, pair := range [][]string{
		{"nimbus", "config"},
		{"scheduler", "jar-only"},
		{"undo", "scheduler"},
		{"undo", "jar"},
	} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if folder := os.Getenv("STORM_CONF_DIR"); f.conf == "" && folder != "" {
			f.conf = filepath.Join(folder, "storm.yaml")
		}
		home, err := setup.Open(f.home, f.conf)
		if err != nil {
			return usageError{fmt.Errorf("--home: %w", err)}
		} else if f.undo {
			return f.uninstall(cmd, home)
		}
		return f.install(cmd, home)
	}
	return cmd
}

func (f setupFlags) install(cmd *cobra.Command, home setup.Home) error {
	if len(f.nimbus) > 0 || f.config != "" {
		return usageError{errors.New("--nimbus and --config go with --undo")}
	}
	if f.options.Jar == "" {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		f.options.Jar = filepath.Join(filepath.Dir(program), "..", "lib", "weir", setup.JarName)
	}
	if home.UntestedVersion != "" {
		line(
			cmd.ErrOrStderr(),
			"warning: this is Storm %s, and Weir has been run on 2.4 to 2.8 only",
			home.UntestedVersion,
		)
	}
	plan, err := home.PlanInstall(f.options)
	if err != nil {
		return usageError{err}
	}
	return f.applyPlan(cmd, home, plan, setupReport{Steps: setup.StepsAfterInstall(plan, f.options.JarOnly)})
}

// applyPlan shows the plan before anything is written.
func (f setupFlags) applyPlan(cmd *cobra.Command, home setup.Home, plan setup.Plan, r setupReport) error {
	r.Jar, r.JarChange, r.Settings, r.Diff = home.Jar, plan.Jar, home.Settings, plan.Diff()
	r.NeededBy, r.Steps = append([]string{}, r.NeededBy...), append([]string{}, r.Steps...)
	r.Changed = !f.dryRun && !plan.IsEmpty()
	asks, out := r.Changed && !f.yes && term.IsTerminal(int(os.Stdin.Fd())), cmd.OutOrStdout()
	if !*f.asJSON {
		printPlan(out, r)
	} else if asks {
		printPlan(cmd.ErrOrStderr(), r)
	}
	if asks && !confirm(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr()) {
		return refusedError{errors.New("nothing was changed")}
	}
	if r.Changed {
		if err := plan.Apply(); errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%w; run this as the owner of Storm's files, or with sudo", err)
		} else if err != nil {
			return err
		}
	}
	switch {
	case *f.asJSON:
		return printJSON(out, r)
	case plan.IsEmpty():
		line(out, "There is nothing to change.")
	case f.dryRun:
		line(out, "Nothing was changed, as this is a dry run.")
	default:
		line(out, "Done.")
	}
	if len(r.Steps) > 0 {
		line(out, "\nNext, in this order:")
	}
	for i, step := range r.Steps {
		line(out, "%d. %s", i+1, step)
	}
	return nil
}

func printPlan(w io.Writer, r setupReport) {
	line(w, map[setup.JarChange]string{
		setup.JarAdded: "Add %s", setup.JarReplaced: "Replace %s", setup.JarUnchanged: "%s is up to date.",
		setup.JarKept: "Keep %s for now.", setup.JarRemoved: "Remove %s", setup.JarAbsent: "%s is not there.",
	}[r.JarChange], r.Jar)
	for text := range strings.Lines(r.Diff) {
		line(w, "%s", strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", " "))
	}
	line(w, "")
}

func confirm(ctx context.Context, in io.Reader, out io.Writer) bool {
	fmt.Fprint(out, "Make this change? [y/N] ")
	// A read of the terminal cannot be cancelled, and ends with the process.
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return false
	case answer := <-answers:
		return slices.Contains([]string{"y", "yes"}, answer)
	}
}
