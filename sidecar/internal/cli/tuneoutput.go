package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/tune"
)

// tuneOutput is what is to be made of a result.
type tuneOutput struct {
	asJSON      *bool
	csv, html   string
	extrapolate int
	prices      tune.Prices
}

func (o *tuneOutput) addOutputFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	o.asJSON = addJSONFlag(cmd)
	flags.StringVar(&o.csv, "csv", "", "write the trials to this `FILE`")
	flags.StringVar(&o.html, "html", "", "write a report to this `FILE`")
	flags.IntVar(&o.extrapolate, "extrapolate", 0, "also scale the result, untested, to so many `NODES`")
	flags.IntVar(&o.prices.Nodes, "nodes", 0, "the worker `NODES` on which it was tuned (default: the cluster's)")
	flags.Float64Var(
		&o.prices.PerHour,
		"node-price",
		0,
		"the `PRICE` of a node for an hour, to see when tuning pays for itself",
	)
	flags.IntVar(&o.prices.Untuned, "untuned-nodes", 0, "the worker `NODES` that it would need without tuning")
	flags.IntVar(&o.prices.Masters, "masters", 1, "the further `NODES` that are paid for while tuning")
	flags.DurationVar(&o.prices.Time, "tuning-time", 0, "the `DURATION` to pay for (default: that of the trials)")
	cmd.MarkFlagsRequiredTogether("node-price", "untuned-nodes")
}

// checkOutputs finds out before hours of trials whether their result can be had.
func (o *tuneOutput) checkOutputs(table string, otherInputs ...string) error {
	const maxNodes = 1_000_000
	p := o.prices
	negative := min(o.extrapolate, p.Nodes, p.Untuned, p.Masters, int(p.Time)) < 0
	absurd := max(o.extrapolate, p.Nodes, p.Untuned, p.Masters) > maxNodes || !(p.PerHour >= 0 && p.PerHour < 1e12)
	switch {
	case negative || absurd:
		return errors.New("nodes, prices and times must not be negative or absurd")
	case table != "" && p.Nodes == 0 && (o.extrapolate > 0 || p.PerHour > 0):
		return errors.New("--nodes must say on how many nodes the table was measured")
	case o.csv != "" && filepath.Clean(o.csv) == filepath.Clean(o.html):
		return errors.New("--csv and --html name the same file")
	}
	inputs := append([]string{table}, otherInputs...)
	return cmp.Or(checkOutput(o.csv, inputs...), checkOutput(o.html, inputs...))
}

func (o *tuneOutput) report(w io.Writer, r *tune.Result) (err error) {
	o.prices.Nodes = cmp.Or(o.prices.Nodes, r.Nodes(), 1)
	if o.extrapolate > 0 {
		r.Extrapolate(o.prices.Nodes, o.extrapolate)
	}
	if o.prices.PerHour > 0 {
		r.Weigh(o.prices)
	}
	for path, write := range map[string]func(io.Writer) error{o.csv: r.WriteCSV, o.html: r.WriteHTML} {
		if text := new(bytes.Buffer); path != "" {
			err = errors.Join(err, write(text), os.WriteFile(path, text.Bytes(), 0o644))
		}
	}
	if *o.asJSON {
		return errors.Join(err, printJSON(w, r))
	}
	printTuned(w, r)
	return err
}

func printTuned(w io.Writer, r *tune.Result) {
	line(w, "%s\n", r.Headline())
	columns, compared := newColumns(w), r.Columns()
	format, header := "  %s"+strings.Repeat("\t%s", len(compared)), []any{"SETTING"}
	for _, c := range compared {
		header = append(header, strings.ToUpper(c.Title))
	}
	line(columns, format, header...)
	for _, d := range r.Space() {
		row := []any{d.Name}
		for _, c := range compared {
			row = append(row, cmp.Or(tune.Cell(c.Settings, d.Name), "-"))
		}
		line(columns, format, row...)
	}
	_ = columns.Flush()
	for _, snippet := range r.Snippets() {
		line(w, "\n%s:", snippet.Title)
		for _, text := range snippet.Lines {
			line(w, "  %s", text)
		}
	}
	remarks := slices.Clone(r.Notes)
	if r.BreakEven != nil {
		remarks = append(remarks, r.BreakEven.String())
	}
	if r.State != "" {
		remarks = append(remarks, r.State)
	}
	if len(remarks) > 0 {
		line(w, "")
	}
	for _, remark := range remarks {
		line(w, "%s", remark)
	}
}

// printTuning is a topology's latest run, in the status.
func printTuning(w io.Writer, run *api.TuningRun) {
	if run != nil {
		line(w, "  Tuning: %s", strings.TrimSpace(run.Summary+" "+run.State))
	}
}

// trialWatcher shows a search as it goes.
type trialWatcher struct {
	*progressBar
	w           io.Writer
	trialsShown int
	// text is the latest decision. It is printed if it stays the same for long.
	text  string
	since time.Time
}

func newTrialWatcher(w io.Writer) *trialWatcher {
	return &trialWatcher{progressBar: newProgressBar(w, ""), w: w}
}

func (t *trialWatcher) say(text string) {
	t.clear()
	line(t.w, "%s", text)
}

func (t *trialWatcher) showBar(r *tuning.Run) {
	if r == nil || t.terminal == nil {
		return
	}
	t.label = fmt.Sprintf("%d of %d trials", r.Used(), r.Budget)
	if leader, found := r.Leader(); found && r.Meets(leader) {
		t.label += ", leader " + tune.Figure(leader.Latency)
	}
	t.show(float64(r.Used()) / float64(r.Budget))
}

// narrate also gives a line to each trial, and to whatever holds them up.
func (t *trialWatcher) narrate(p tuning.Progress, text string) {
	const stallTimeout = 30 * time.Second
	if text != t.text {
		t.text, t.since = text, time.Now()
	} else if !t.since.IsZero() && time.Since(t.since) > stallTimeout {
		t.say(text)
		t.since = time.Time{}
	}
	for ; p.Run != nil && t.trialsShown < len(p.Run.Trials); t.trialsShown++ {
		trial := tune.Describe(p.Run, p.Run.Trials[t.trialsShown])
		var settings []string
		for _, d := range p.Run.Space {
			settings = append(settings, d.Name+"="+cmp.Or(tune.Cell(trial.Settings, d.Name), "-"))
		}
		outcome := cmp.Or(
			trial.Failure,
			fmt.Sprintf("p%v %s ms at %s/s. %s", p.Run.Percentile, tune.Figure(trial.Latency),
				tune.Figure(trial.Throughput), trial.Remark),
		)
		t.say(
			strings.TrimSpace(
				fmt.Sprintf("%d. %s: %s: %s", t.trialsShown+1, trial.Purpose, strings.Join(settings, " "), outcome),
			),
		)
	}
	t.showBar(p.Run)
}
