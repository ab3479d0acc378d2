package main

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
)

// phases are fixed beforehand, and lie clear of the restarts that the steps should cause.
var phases = []struct {
	name     string
	from, to time.Duration
}{
	{"quiet", 0, 60 * time.Second},
	{"overloaded", 60 * time.Second, 80 * time.Second},
	{"catching up", 110 * time.Second, 160 * time.Second},
	{"busy", 220 * time.Second, 270 * time.Second},
	{"too large", 280 * time.Second, 340 * time.Second},
	{"quiet again", 410 * time.Second, duration},
}

func compare(w io.Writer, measured, simulated, predicted series) error {
	fmt.Fprintln(w, "\n   AT    THROUGHPUT/S        BACKLOG         P99 MS   (real, then simulated)")
	for i, p := range measured.points {
		q := simulated.points[i]
		if !q.known {
			fmt.Fprintf(w, "%4.0fs %7.0f %7s %7.0f %7s %7.0f %7s\n",
				float64(i+1)*interval.Seconds(), p.throughput, "-", p.backlog, "-", p.p99, "-")
			continue
		}
		fmt.Fprintf(w, "%4.0fs %7.0f %7.0f %7.0f %7.0f %7.0f %7.0f\n",
			float64(i+1)*interval.Seconds(), p.throughput, q.throughput, p.backlog, q.backlog, p.p99, q.p99)
	}

	var board scoreboard.Board
	board.Judge("Decisions", "simulated: "+simulated.decisions(), "real: "+measured.decisions(), "the same",
		simulated.decisions() == measured.decisions())
	board.Report("Their times", "simulated: "+simulated.times(), "real: "+measured.times())
	near := func(what string, simulated, measured float64) {
		board.Judge(what, fmt.Sprintf("simulated: %.0f", simulated), fmt.Sprintf("real: %.0f", measured), "within 10%",
			math.Abs(simulated-measured) <= measured/10)
	}
	near("Backlog, peak", simulated.peakBacklog, measured.peakBacklog)
	near("Backlog, mean", simulated.meanBacklog(simulated), measured.meanBacklog(simulated))
	board.Report(fmt.Sprintf("  with another deployment's pause, %s", predicted.meanPause()),
		fmt.Sprintf("simulated: peak %.0f, mean %.0f", predicted.peakBacklog, predicted.meanBacklog(predicted)),
		fmt.Sprintf("real: peak %.0f, mean %.0f", measured.peakBacklog, measured.meanBacklog(predicted)))
	for _, phase := range phases {
		p, q := measured.mean(phase.from, phase.to), simulated.mean(phase.from, phase.to)
		near("Throughput/s, "+phase.name, q.throughput, p.throughput)
		board.Judge(
			"p99, "+phase.name,
			fmt.Sprintf("simulated: %.0f ms", q.p99),
			fmt.Sprintf("real: %.0f ms", p.p99),
			"within 2x",
			q.p99 <= 2*p.p99 && p.p99 <= 2*q.p99,
		)
	}
	return board.Print(w)
}

func (s series) mean(from, to time.Duration) (mean point) {
	points := s.points[from/interval : to/interval]
	for _, p := range points {
		mean.throughput += p.throughput / float64(len(points))
		mean.p99 += p.p99 / float64(len(points))
	}
	return mean
}

// meanBacklog covers the points that a simulated run has.
func (s series) meanBacklog(simulated series) float64 {
	var sum, count float64
	for i, p := range s.points {
		if simulated.points[i].known {
			sum, count = sum+p.backlog, count+1
		}
	}
	return sum / count
}

func (s series) decisions() string {
	var words []string
	for _, a := range s.actions {
		for _, t := range a.Targets {
			words = append(words, fmt.Sprintf("%s %v>%v", t.Subject, t.From, t.To))
		}
		words = append(words, fmt.Sprintf("(%s, %s)", a.Reason, a.Verdict))
	}
	return strings.Join(words, " ")
}

func (s series) times() string {
	var times []string
	for _, a := range s.actions {
		times = append(times, fmt.Sprintf("%.0f s, pausing %.1f s", a.At.Sub(s.start).Seconds(), a.Pause.Or(0)))
	}
	return strings.Join(times, "; ")
}
