package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	rowEvery  = 3 * time.Second
	rowFormat = "%5s  %9s  %11s  %7s  %8s  %7s  %5s\n"
	textWidth = 100
)

// show prints the run. Rates and backlog are the topology's own figures, so
// that Weir does not judge itself; the p99, sizes and sentences are Weir's.
type show struct {
	out     io.Writer
	sidecar *rig.Sidecar
	driver  *samples.Driver
	started time.Time

	figures samples.Reading
	reason  string
	ended   int
}

// play sets a load, and prints until the topology is resized as expected and keeps up.
func (s *show) play(
	ctx context.Context,
	rate int,
	headline string,
	resized func(api.Topology) bool,
) (api.Topology, error) {
	fmt.Fprintf(s.out, "\n"+headline+"\n", rate)
	fmt.Fprintf(s.out, rowFormat, "time", "offered/s", "processed/s", "backlog", "p99", "workers", "split")
	err := s.driver.SetRate(float64(rate))
	if err == nil {
		s.figures, err = s.driver.Read()
	}
	var t api.Topology
	for behindAt := time.Now(); err == nil; {
		var keepsUp bool
		t, keepsUp, err = s.row(ctx)
		if !keepsUp || !resized(t) || rig.Reason(t) != string(plugins.Steady) {
			behindAt = time.Now()
		} else if time.Since(behindAt) >= keptUpFor {
			return t, nil
		}
	}
	return t, fmt.Errorf("the topology did not keep up with %d a second: %w", rate, err)
}

func (s *show) row(ctx context.Context) (t api.Topology, keepsUp bool, err error) {
	for due := time.Now().Add(rowEvery); time.Now().Before(due); {
		if err := rig.Pause(ctx, 250*time.Millisecond); err != nil {
			return t, false, err
		}
		status, err := s.sidecar.Status(ctx)
		if err != nil {
			return t, false, err
		}
		t = status.Topologies[name]
		s.narrate(t)
	}
	figures, err := s.driver.Read()
	if err != nil {
		return t, false, err
	}
	span := figures.Since(s.figures)
	s.figures = figures
	p99 := "-"
	if millis, known := t.P99.Get(); known {
		p99 = fmt.Sprintf("%.0f ms", millis)
	}
	fmt.Fprintf(s.out, rowFormat, fmt.Sprintf("%.0fs", time.Since(s.started).Seconds()),
		fmt.Sprintf("%.0f", span.OfferedRate), fmt.Sprintf("%.0f", span.AckRate), fmt.Sprint(span.Backlog), p99,
		fmt.Sprint(len(t.Workers)), fmt.Sprint(widthOf(t, "split")))
	return t, span.AckRate > 0 && float64(span.Backlog) < span.OfferedRate/2, nil
}

// widthOf returns how many executors of a stage get tuples.
func widthOf(t api.Topology, stage string) int {
	for _, c := range t.Components {
		if c.Name == stage {
			return c.Width
		}
	}
	return 0
}

// narrate prints each new decision and outcome.
func (s *show) narrate(t api.Topology) {
	for ; s.ended < len(t.Actions) && t.Actions[s.ended].Result != instrumentation.Pending; s.ended++ {
		s.say(string(t.Actions[s.ended].Result), t.Actions[s.ended].Outcome)
	}
	if reason := rig.Reason(t); reason != "" && reason != s.reason {
		s.reason = reason
		s.say(reason, t.Decision.Text)
	}
}

func (s *show) say(label, text string) {
	line := "       Weir [" + label + "]"
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > textWidth {
			fmt.Fprintln(s.out, line)
			line = "           "
		}
		line += " " + word
	}
	fmt.Fprintln(s.out, line)
}
