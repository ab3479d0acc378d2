package outcome

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

const (
	// Probation is how long all of a change can be blamed for harm. After that, only what it took away can.
	Probation = health.LongMemory
	// clearlyLess is the share of its former throughput below which a topology that is behind has been harmed.
	clearlyLess = 0.85
	// sameLoad is how far the load may rise before it explains a longer latency by itself.
	sameLoad = 1.25
)

// Suspects returns the part of a harmful change that is barred afterwards, so that the rest can be tried
// without it: a change of workers, or else what shrank, or else all.
func Suspects(tried []instrumentation.Target) []instrumentation.Target {
	for _, kind := range []func(instrumentation.Target) bool{targets.IsWorkers, targets.Shrinks} {
		if slices.ContainsFunc(tried, kind) {
			return targets.Only(tried, kind)
		}
	}
	return tried
}

// CarriesLess says, in a clause, how a topology now gets through clearly less than before, although
// there is input for it. It returns "" if it does not, or if the run is too short to tell.
func CarriesLess(before health.Sample, run []health.Sample) string {
	if len(run) < 2 {
		return ""
	}
	after, expected := health.Typical(run), before.Throughput
	if after.Gauged {
		expected = min(expected, after.Load)
	}
	struggles := after.Behind || failsMore(before, run)
	// A new JVM is slow at first, so the latest reading must be low too.
	if !struggles || max(after.Throughput, run[len(run)-1].Throughput) >= clearlyLess*expected {
		return ""
	}
	return fmt.Sprintf("it gets through %.0f/s, and got through %.0f/s before", after.Throughput, before.Throughput)
}

func failsMore(before health.Sample, run []health.Sample) bool {
	n := len(run)
	return min(run[n-1].Failing, run[n-2].Failing) > before.Failing+realGain-1
}

// multipliesLatency says, in a clause, how p99 has multiplied at about the same load, or returns "".
func multipliesLatency(before health.Sample, run []health.Sample) string {
	n := len(run)
	p99 := min(run[n-1].P99, run[n-2].P99)
	loadRose := run[n-1].Load > sameLoad*before.Load
	if loadRose || before.P99 == 0 || p99 <= health.TolerableP99(max(before.P99, before.UsualP99)) {
		return ""
	}
	const precision = 100 * time.Microsecond
	return fmt.Sprintf("p99 went from %s to %s", before.P99.Round(precision), p99.Round(precision))
}

// Slowdown is the verdict on an action after which the topology carries clearly less, once it has settled.
func (c Case) Slowdown() (v Verdict, found bool) {
	run := c.Trend.Run(5)
	if !slices.ContainsFunc(c.Targets, targets.IsReversible) || c.Before == nil || c.SharedOutage ||
		c.Now.Before(c.Settled) {
		return Verdict{}, false
	}
	harm := CarriesLess(*c.Before, run)
	if harm == "" || c.isWarmingUp(run) {
		return Verdict{}, false
	}
	after := health.Typical(run)
	block := &state.BlockedAction{
		At:          c.Now,
		Reason:      plugins.RolledBack,
		Text:        "The last change made it worse: " + harm + ".",
		Fingerprint: c.Topology.Fingerprint,
		Tried:       Suspects(c.Targets),
		Load:        max(after.Load, c.Before.Load),
		Throughput:  c.Before.Throughput,
		Behind:      true,
	}
	return Verdict{Reason: plugins.RolledBack, Text: block.Text, Undo: c.Targets, Block: block, CarriesLess: true}, true
}

// Narrowing is the verdict on smaller widths, in force since Resized, if they have done harm.
func (c Case) Narrowing() (v Verdict, harmed bool) {
	// The first reading covers the old widths too.
	isEarlier := func(s health.Sample) bool { return !s.End.After(c.Resized) }
	run := slices.DeleteFunc(slices.Clone(c.Trend.Run(5)), isEarlier)
	if len(run) < 3 || c.SharedOutage || c.Now.Sub(c.Resized) > verdictTimeout {
		return Verdict{}, false
	}
	run = run[1:]
	after := health.Typical(run)
	stage, saturated := after.Bottleneck(c.Topology)
	narrowsStage := func(t instrumentation.Target) bool { return t.Subject == stage.Name }
	harm := ""
	switch {
	case saturated && after.Behind && slices.ContainsFunc(c.Targets, narrowsStage):
		before := *c.Before
		if before.Behind {
			// A passing fault may have held it back just then.
			before.Throughput = max(before.Throughput, c.Trend.PeakThroughput())
		}
		harm = CarriesLess(before, run)
	case !after.Behind && c.Topology.Goal.IsZero():
		harm = multipliesLatency(*c.Before, run)
	}
	if harm == "" {
		return Verdict{}, false
	}
	return c.reversal(harm, run), true
}
