package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/streams"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

func newRealtimeCommand(parts wiring.Parts) *cobra.Command {
	return group(&cobra.Command{
		Use: "rt", Short: "Analyse real-time streams, and measure their costs",
		Example: `  weir rt profile -c weir.yaml sensors -o streams.yaml
  weir rt analyze streams.yaml`,
	}, newAnalyzeCommand(), newProfileCommand(parts))
}

func newAnalyzeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "analyze FILE",
		Aliases: []string{"analyse"},
		Short:   "Work out response times, placement and the number of nodes",
		Long: "Place the streams of a file, and work out their longest response times. " +
			"The exit status is 3 if one does not fit.",
		Example: "  weir rt analyze streams.yaml",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		model, err := streams.Load(args[0])
		if err != nil {
			return err
		}
		printWarnings(cmd.ErrOrStderr(), model.Warnings)
		bar := newProgressBar(cmd.ErrOrStderr(), "Analysing")
		report, err := model.Analyze(cmd.Context(), bar.show)
		bar.clear()
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			printAnalysis(cmd.OutOrStdout(), report)
		}
		for _, name := range report.Order {
			if s := report.Streams[name]; err == nil && !s.Schedulable {
				err = refusedError{fmt.Errorf("stream %q does not fit, at stage %q", name, s.Stage)}
			}
		}
		return err
	}
	return cmd
}

func printAnalysis(w io.Writer, report streams.Report) {
	for _, name := range report.Order {
		s := report.Streams[name]
		response := "its response has no bound"
		if ms, bounded := s.Response.Get(); bounded {
			response = fmt.Sprintf("responds within %g ms", ms)
		}
		line(
			w,
			"%s: %s, %s%s\n",
			name,
			string(s.Release),
			response,
			strings.TrimPrefix(figure(", deadline %g ms", s.Deadline), "-"),
		)
		columns := newColumns(w)
		line(columns, "  STAGE\tNODE\tCORE\tPRIORITY\tRESPONSE")
		for _, stage := range s.Order {
			own := s.Stages[stage]
			line(
				columns,
				"  %s\t%s\t%d\t%d\t%s",
				stage,
				own.Node,
				own.Core,
				own.Priority,
				figure("%g ms", own.Response),
			)
		}
		_ = columns.Flush()
		line(w, "")
		if !s.Schedulable {
			line(w, "  It does not fit: %s.\n  What would help:", s.Problem)
			for _, remedy := range s.Remedies {
				line(w, "    - %s", remedy)
			}
			line(w, "")
		} else if highest, known := s.MaxFrequency.Get(); known {
			line(w, "  Up to %.5g Hz would fit, which is %.5g Hz a core.\n", highest, s.FrequencyPerCore.Or(0))
		}
	}
	line(
		w,
		"Utilization: %.4g. Nodes used: %d. Nodes of one core by the utilization bound: %s.",
		report.Utilization,
		report.NodesUsed,
		figure("%d", report.NodesNeeded),
	)
}

type profileReport struct {
	// File is the text of the streams file.
	File       string                     `json:"file"`
	Seconds    float64                    `json:"seconds"`
	Components map[string]profiledFigures `json:"components"`
}

type profiledFigures struct {
	Tuples  int64   `json:"tuples"`
	Median  float64 `json:"p50_ms"`
	Cost    float64 `json:"cost_ms"`
	Longest float64 `json:"max_ms"`
}

func newProfileCommand(parts wiring.Parts) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile TOPOLOGY",
		Short: "Measure what a topology's tuples cost, and write its streams file",
		Long: "Have the probes time each tuple of a running topology for a while, " +
			"and print the streams file for \"weir rt analyze\".",
		Example: `  weir rt profile -c weir.yaml sensors -o streams.yaml
  weir rt profile -c weir.yaml sensors --for 5m --percentile 99.9`,
		Args: cobra.ExactArgs(1),
	}
	span := cmd.Flags().Duration("for", 30*time.Second, "the `DURATION` for which to measure")
	percentile := cmd.Flags().Float64("percentile", 99,
		"the `PERCENTILE` of CPU time that counts as a stage's cost; 100 is the longest")
	output := cmd.Flags().StringP("output", "o", "", "a new `FILE` to write, in place of standard output")
	return remote(
		parts,
		cmd,
		func(ctx context.Context, client api.Client, args []string) (report profileReport, err error) {
			if *span < time.Second || !(*percentile >= 50 && *percentile <= 100) {
				return report, usageError{errors.New("--for must be at least 1s, and --percentile from 50 to 100")}
			} else if _, err := os.Lstat(*output); *output != "" && !errors.Is(err, fs.ErrNotExist) {
				return report, usageError{fmt.Errorf("--output: %s is there already, or cannot be reached", *output)}
			}
			profile, err := measureCosts(ctx, client, args[0], *span, newProgressBar(cmd.ErrOrStderr(), "Measuring"))
			if err != nil {
				return report, err
			}
			const defaultHop = time.Millisecond
			text, err := streams.Write(profile, *percentile/100, defaultHop)
			if err == nil && *output != "" {
				if err = os.WriteFile(*output, text, 0o644); err != nil {
					_, _ = cmd.ErrOrStderr().Write(text)
				}
			}
			report = profileReport{
				File:       string(text),
				Seconds:    profile.Seconds,
				Components: map[string]profiledFigures{},
			}
			for _, c := range profile.Components {
				at := func(q float64) float64 { return float64(c.Costs.Quantile(q).Or(0)) / float64(time.Millisecond) }
				report.Components[c.Name] = profiledFigures{c.Costs.Count(), at(0.5), at(*percentile / 100), at(1)}
			}
			return report, err
		},
		func(w io.Writer, report profileReport) (err error) {
			if *output == "" {
				_, err = io.WriteString(w, report.File)
			} else {
				line(w, "Wrote %s, from %.0fs of tuples.", *output, report.Seconds)
			}
			return err
		},
	)
}

func measureCosts(
	ctx context.Context,
	client api.Client,
	topology string,
	span time.Duration,
	bar *progressBar,
) (api.Profile, error) {
	// It takes a while until the probes get the request, and their first readings are discarded.
	const silenceTimeout = 2 * time.Minute
	defer bar.clear()
	gained := time.Now()
	profile, err := client.Profile(ctx, api.AskProfile{Topology: topology, Afresh: true})
	for tick := time.Tick(time.Second); err == nil && profile.Seconds < span.Seconds(); {
		select {
		case <-ctx.Done():
			return profile, ctx.Err()
		case <-tick:
		}
		before := profile.Seconds
		profile, err = client.Profile(ctx, api.AskProfile{Topology: topology})
		if profile.Seconds > before {
			gained = time.Now()
		} else if err == nil && time.Since(gained) > silenceTimeout {
			err = fmt.Errorf(
				"not all executors of %s have been measured for %s; \"weir status\" shows their readings",
				topology,
				silenceTimeout,
			)
		}
		bar.show(profile.Seconds / span.Seconds())
	}
	return profile, err
}
