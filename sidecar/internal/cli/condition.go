package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// printCondition says how a topology is doing, alike in status, advise and explain.
func printCondition(w io.Writer, t api.Topology, now time.Time) {
	rate := func(m instrumentation.Maybe[float64]) string { return figure("%.0f/s", m) }
	backlog := figure("%.0f", t.Backlog)
	if age, known := t.BacklogAge.Get(); known {
		backlog += fmt.Sprintf(" (%s old)", wholeSeconds(age))
	}
	if most, known := t.BacklogAtMost.Get(); known {
		backlog += fmt.Sprintf(" at the last commit and at most %.0f now", most)
	}
	line(w, "  offered %s, emitted %s, acked %s, failed %s, backlog %s, p50 %s, p99 %s", rate(t.Offered),
		rate(t.Emitted), rate(t.Acked), rate(t.Failed), backlog, figure("%.1f ms", t.P50), figure("%.1f ms", t.P99))
	line(w, "  %s\n", strings.Join(verdictsOn(t, now), " "))
}

func verdictsOn(t api.Topology, now time.Time) (sentences []string) {
	if t.FaultyReading != "" {
		sentences = append(sentences, "Warning: there is no verdict, and nothing shrinks, while "+t.FaultyReading+".")
	}
	if met, known := t.GoalMet.Get(); met {
		sentences = append(sentences, "The goal is met.")
	} else if known {
		sentences = append(sentences, "The goal is missed: "+t.Shortfall+".")
	}
	switch seconds, catchingUp := t.CatchUp.Get(); {
	case catchingUp:
		left := wholeSeconds(seconds)
		by := now.Add(left).Local().Format("Mon 15:04")
		sentences = append(sentences, fmt.Sprintf("It is behind, and catches up in about %s, by %s.", left, by))
	case !t.Behind.Or(false):
	case t.Decision != nil && t.Decision.Reason == string(plugins.CatchingUp):
		sentences = append(sentences, "It is behind, and the backlog has yet to fall.")
	default:
		sentences = append(sentences, "It cannot keep up.")
	}
	readAt, read := t.ReadAt.Get()
	if !read {
		return append(sentences, "There are no readings yet.")
	}
	return append(sentences, fmt.Sprintf("The readings are %s old.", max(now.Sub(readAt), 0).Round(time.Second)))
}
