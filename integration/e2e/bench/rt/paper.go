package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// overhead times one hop, from an emit until the next bolt has the tuple, as a share of the period.
func (b *bench) overhead(ctx context.Context) error {
	const entry = "[{match: 'weir-*', mode: apply, policy: rt, realtime: {beat: {release: sporadic, period: 100us, " +
		"jitter: 1ms, cost: 25us, deadline: 1s}, step-1: {cost: 20us}}}]"
	if err := b.sidecar.Rewrite(ctx, entry); err != nil {
		return err
	}
	for _, layout := range []struct{ name, flags string }{
		{"within", ""}, {"between", "--workers 2 --pin " + first + " --pin " + second},
	} {
		var pair [2]stream
		for i, kind := range []string{"stock", "weir"} {
			var err error
			pair[i], err = b.start(
				ctx,
				kind,
				layout.name,
				samples.Beat,
				"--from-emit --bolts 1 --work 0 --period 1ms "+layout.flags,
			)
			if err != nil {
				return err
			}
		}
		// From the highest frequency down, so that the code is compiled by the lowest.
		for _, load := range []struct{ hertz, tuples, strings int }{
			{1000, 1, 1}, {500, 1, 1}, {100, 8, 100}, {100, 1, 1}, {10, 1, 1}, {1, 1, 1},
		} {
			period := time.Second / time.Duration(load.hertz)
			hops, err := timeHops(ctx, pair, period, load.tuples, load.strings)
			if err != nil {
				return err
			}
			show := func(hop time.Duration) string {
				return fmt.Sprintf("%d µs, %.3g%%", hop.Microseconds(), 100*hop.Seconds()/period.Seconds())
			}
			b.Report(
				fmt.Sprintf("a hop %s workers at %d Hz, %d × %d strings",
					layout.name, load.hertz, load.tuples, load.strings),
				show(hops[1]),
				show(hops[0])+" on stock Storm",
			)
		}
		if err := errors.Join(b.Cluster.Kill(ctx, pair[0].name), b.Cluster.Kill(ctx, pair[1].name)); err != nil {
			return err
		}
	}
	return nil
}

func timeHops(
	ctx context.Context,
	pair [2]stream,
	period time.Duration,
	tuples, strings int,
) (medians [2]time.Duration, err error) {
	var before [2]samples.Reading
	err = errors.Join(pair[0].SetBeat(period, tuples, strings), pair[1].SetBeat(period, tuples, strings),
		rig.Pause(ctx, time.Second))
	for i := range pair {
		reading, failure := pair[i].Read()
		before[i], err = reading, errors.Join(err, failure)
	}
	err = errors.Join(err, rig.Pause(ctx, max(3*time.Second, 11*period)))
	for i := range pair {
		reading, failure := pair[i].Read()
		medians[i], err = quantile(reading.Since(before[i]).Latency, 0.5), errors.Join(err, failure)
	}
	return medians, err
}

// trend is one layout of trending topics, with the paper's deadline in periods of the whole input.
type trend struct {
	inputs   int
	twoSteps bool
	periods  int
}

// components returns the stages of each path, with their periods in those of the input, and their predecessors.
func (t trend) components() (names []string, periods map[string]int, after map[string][]string) {
	periods, after = map[string]int{"aggregator": 1}, map[string][]string{}
	for n := 1; n <= t.inputs; n++ {
		source, counter, next := fmt.Sprint("source-", n), fmt.Sprint("counter-", n), "aggregator"
		names = append(names, source, counter)
		if t.twoSteps {
			next = fmt.Sprint("partial-", (n+1)/2)
			if n%2 == 1 {
				names, after["aggregator"] = append(names, next), append(after["aggregator"], next)
			}
			periods[next], periods["aggregator"] = t.inputs/2, 2
		}
		periods[source], periods[counter] = t.inputs, t.inputs
		after[counter] = []string{source}
		after[next] = append(after[next], counter)
	}
	return append(names, "aggregator"), periods, after
}

// entry leaves the bolts without a least gap, which would keep them from catching up.
func (t trend) entry(period time.Duration, costs map[string]time.Duration) string {
	names, _, _ := t.components()
	var timing []string
	for _, name := range names {
		paced := ""
		if strings.HasPrefix(name, "source") {
			paced = fmt.Sprintf(", period: %s, deadline: %s",
				period*time.Duration(t.inputs), period*time.Duration(t.periods))
		}
		timing = append(timing, fmt.Sprintf("%s: {cost: %s%s}", name, costs[name], paced))
	}
	return fmt.Sprintf(
		"[{match: 'weir-*', mode: apply, policy: rt, allow_lossy_restart: true, options: {max_utilization: 0.85, "+
			"ack_cost: 2us, nodes: [%s]}, realtime: {%s}}]",
		first+", "+second,
		strings.Join(timing, ", "),
	)
}

func (b *bench) trending(ctx context.Context) error {
	for _, t := range []trend{{1, false, 3}, {2, false, 5}, {4, false, 9}, {2, true, 7}, {4, true, 12}} {
		if err := b.findHighest(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) findHighest(ctx context.Context, t trend) error {
	const startHertz, steps = 1000.0, 5
	names, _, _ := t.components()
	costs := map[string]time.Duration{}
	flags := fmt.Sprint("--inputs ", t.inputs)
	label := fmt.Sprintf("trending topics, %d inputs", t.inputs)
	for _, name := range names {
		costs[name] = 40 * time.Microsecond
	}
	if t.twoSteps {
		flags, label = flags+" --two-step", label+", two steps"
	}
	if err := b.sidecar.Rewrite(ctx, t.entry(time.Second/startHertz, costs)); err != nil {
		return err
	}
	s, err := b.start(ctx, "weir", fmt.Sprint("trending-", t.periods), samples.Trending, flags)
	if err == nil {
		costs, err = b.profile(ctx, s)
	}
	// The frequency is found to within 14%, between 500 Hz and 32 kHz.
	low, high, stoppedBy := 500.0, 32_000.0, "the end of the search"
	for step := 0; err == nil && step < steps; step++ {
		hertz, failure := math.Sqrt(low*high), ""
		failure, err = b.tryFrequency(ctx, s, t, hertz, costs)
		if failure == "" {
			low = hertz
		} else {
			high, stoppedBy = hertz, failure
		}
	}
	if err != nil {
		return err
	}
	onOne, err := b.analyse(ctx, t, costs, 1)
	onMany, failure := b.analyse(ctx, t, costs, 16)
	figure := fmt.Sprintf("%.1f kHz, then %s", low/1000, stoppedBy)
	if low == 500 {
		figure = "none: " + stoppedBy
	}
	b.Report(label, figure, fmt.Sprintf("by analysis %.1f kHz on a core, %.1f on 16", onOne/1000, onMany/1000))
	return errors.Join(err, failure, b.Cluster.Kill(ctx, s.name))
}

func (b *bench) profile(ctx context.Context, s stream) (map[string]time.Duration, error) {
	var profile struct {
		Components map[string]struct {
			Cost float64 `json:"cost_ms"`
		}
	}
	output, _ := b.sidecar.Command(ctx, "rt", "profile", s.name, "--for", "5s", "--percentile", "95", "--json")
	if err := json.Unmarshal([]byte(output), &profile); err != nil {
		return nil, fmt.Errorf("weir rt profile: %s", output)
	}
	// Whichever of a kind wakes an idle core costs the most, and they take turns at that.
	costs := map[string]time.Duration{}
	for name := range profile.Components {
		kind, _, _ := strings.Cut(name, "-")
		for peer, c := range profile.Components {
			if strings.HasPrefix(peer, kind) {
				costs[name] = max(costs[name], time.Duration(c.Cost*float64(time.Millisecond)))
			}
		}
	}
	fmt.Println(s.name, "costs", costs)
	return costs, nil
}

// tryFrequency returns what failed, if anything: the admission, the rate, or the deadline of over 1% of the tuples.
func (b *bench) tryFrequency(
	ctx context.Context,
	s stream,
	t trend,
	hertz float64,
	costs map[string]time.Duration,
) (failure string, err error) {
	// The new terms reach the probes within three of their reports.
	const settle, span = 3500 * time.Millisecond, 4 * time.Second
	look := func(after time.Duration) api.Topology {
		err = errors.Join(err, rig.Pause(ctx, after))
		status, failure := b.sidecar.Status(ctx)
		err = errors.Join(err, failure)
		return status.Topologies[s.name]
	}
	err = b.sidecar.Rewrite(ctx, t.entry(time.Duration(float64(time.Second)/hertz), costs))
	if rig.Reason(look(settle)) == "refused" {
		return "refused", err
	} else if b.awaitPriorities(ctx, s, 30*time.Second) != nil {
		return "demoted", errors.Join(err, ctx.Err())
	}
	before, after := look(0), look(span)
	releases, misses := after.Realtime.Releases-before.Realtime.Releases, after.Realtime.Misses-before.Realtime.Misses
	fmt.Printf("%s at %.0f Hz: %.0f a second, %d misses in %d releases\n",
		s.name, hertz, after.Emitted.Or(0), misses, releases)
	switch {
	case !rig.Scheduled(instrumentation.FIFO)(after):
		return "demoted", err
	case 100*misses > releases:
		return "late", err
	case after.Emitted.Or(0) < 0.98*hertz:
		return "behind", err
	}
	return "", err
}

// analyse returns the highest frequency that fits on nodes of one core, with no delay between them.
func (b *bench) analyse(ctx context.Context, t trend, costs map[string]time.Duration, nodes int) (float64, error) {
	file := "nodes:\n"
	for n := range nodes {
		file += fmt.Sprintf("  - {name: n%d}\n", n)
	}
	file += fmt.Sprintf("streams:\n  - name: s\n    period: 1ms\n    deadline_periods: %d\n    stages:\n", t.periods)
	names, periods, after := t.components()
	for _, name := range names {
		file += fmt.Sprintf("      - {name: %s, cost: %s, period: %dms, after: [%s]}\n",
			name, costs[name], periods[name], strings.Join(after[name], ", "))
	}
	path := filepath.Join(b.Dir, "streams.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		return 0, err
	}
	var report struct {
		Streams map[string]struct {
			Highest float64 `json:"max_frequency_hz"`
		}
	}
	output, err := exec.CommandContext(ctx, b.Weir, "rt", "analyze", "--json", path).Output()
	err = errors.Join(err, json.Unmarshal(output, &report))
	return report.Streams["s"].Highest, err
}
