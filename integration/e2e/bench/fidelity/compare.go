package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
)

// compare prints the two runs side by side, every ten seconds, and judges them.
func (e experiment) compare(board *scoreboard.Board, measured, simulated series) {
	fmt.Println("\n   AT    THROUGHPUT/S        BACKLOG         P99 MS   (real, then simulated)")
	for i, p := range measured.points {
		switch q, at := simulated.points[i], time.Duration(i+1)*e.interval; {
		case at%(10*time.Second) != 0:
		case q.known:
			fmt.Printf("%4.0fs %7.0f %7.0f %7.0f %7.0f %7.0f %7.0f\n",
				at.Seconds(), p.throughput, q.throughput, p.backlog, q.backlog, p.p99, q.p99)
		default:
			fmt.Printf("%4.0fs %7.0f %7s %7.0f %7s %7.0f %7s\n",
				at.Seconds(), p.throughput, "-", p.backlog, "-", p.p99, "-")
		}
	}

	board.Judge("Decisions, "+e.name, "simulated: "+simulated.decisions(), "real: "+measured.decisions(),
		"the same", simulated.decisions() == measured.decisions())
	board.Report("Their times", "simulated: "+simulated.times(), "real: "+measured.times())
	near := func(what string, simulated, measured float64) {
		board.Judge(what, fmt.Sprintf("simulated: %.0f", simulated), fmt.Sprintf("real: %.0f", measured), "within 10%",
			math.Abs(simulated-measured) <= measured/10)
	}
	near("Backlog, peak", simulated.peakBacklog, measured.peakBacklog)
	near("Backlog, mean", simulated.meanBacklog(simulated), measured.meanBacklog(simulated))
	for _, phase := range e.phases {
		p, q := e.mean(measured, phase), e.mean(simulated, phase)
		near("Throughput/s, "+phase.name, q.throughput, p.throughput)
		board.Judge(
			"p99, "+phase.name,
			fmt.Sprintf("simulated: %.0f ms", q.p99),
			fmt.Sprintf("real: %.0f ms", p.p99),
			"within 2x",
			q.p99 <= 2*p.p99 && p.p99 <= 2*q.p99,
		)
	}
}

func (e experiment) mean(s series, of phase) (mean point) {
	points := s.points[of.from/e.interval : of.to/e.interval]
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
			words = append(words, fmt.Sprintf("%s %v>%v", cmp.Or(t.Subject, t.Knob.Label()), t.From, t.To))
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
