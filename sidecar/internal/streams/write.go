package streams

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// Write returns the file for a profile. Each executor is a stage, whose cost is a quantile of its
// component's, and whose period is the mean time between its tuples.
func Write(p api.Profile, quantile float64, networkDelay time.Duration) ([]byte, error) {
	// An idle component is no stage.
	busy := slices.DeleteFunc(
		slices.Clone(p.Components),
		func(c api.ComponentProfile) bool { return c.Costs.Count() == 0 },
	)
	if len(busy) == 0 {
		return nil, errors.New("no tuple was measured")
	}
	var out, declared bytes.Buffer
	fmt.Fprintf(
		&out,
		"# Measured over %.0fs. A cost is the CPU time of %g%% of the tuples, and a period their mean gap.\n"+
			"version: %d\nnodes:\n",
		p.Seconds,
		100*quantile,
		version,
	)
	for _, n := range p.Nodes {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(n.Labels)) {
			labels = append(labels, fmt.Sprintf("%q: %q", key, n.Labels[key]))
		}
		fmt.Fprintf(
			&out,
			"  - {name: %q, cores: %d, labels: {%s}}\n",
			n.Name,
			n.Cores.Or(1),
			strings.Join(labels, ", "),
		)
	}
	var stages bytes.Buffer
	var period time.Duration
	for _, c := range busy {
		cost := roundUp(max(c.Costs.Quantile(quantile).Or(0), time.Microsecond))
		gap := time.Duration(float64(time.Second) / c.Rate)
		var after []string
		var offered float64
		for _, source := range busy {
			if slices.Contains(c.Inputs, source.Name) {
				after, offered = append(after, stageNames(source)...), offered+source.Rate*float64(source.Executors)
			}
		}
		gap = gap.Round(digit(gap) * 10)
		for _, name := range stageNames(c) {
			fmt.Fprintf(
				&stages,
				"      - {name: %s, after: [%s], cost: %s, period: %s}\n",
				name,
				strings.Join(after, ", "),
				ascii(cost),
				ascii(gap),
			)
		}
		if c.Role == instrumentation.Spout {
			period = max(period, gap)
			fmt.Fprintf(
				&declared,
				"#   %q: {release: sporadic, period: %s, cost: %s}\n",
				c.Name,
				ascii(gap),
				ascii(cost),
			)
		} else {
			// The policy counts on one tuple for each of its inputs', and those may be split.
			pieces := 1.0
			if offered > 0 {
				pieces = max(1, math.Ceil(c.Rate*float64(c.Executors)/offered-0.1))
			}
			fmt.Fprintf(&declared, "#   %q: {cost: %s}\n", c.Name, ascii(cost*time.Duration(pieces)))
		}
	}
	if period == 0 {
		return nil, errors.New("no spout emitted anything")
	}
	fmt.Fprintf(
		&out,
		"network_delay: %s\nstreams:\n  - name: %q\n    release: sporadic\n    period: %s\n    stages:\n%s",
		ascii(networkDelay),
		p.Topology,
		ascii(period),
		&stages,
	)
	fmt.Fprintf(
		&out,
		"\n# For its entry in weir.yaml. A sporadic spout is held to its period, "+
			"so shorten that to allow for peaks.\n# realtime:\n%s",
		&declared,
	)
	return out.Bytes(), nil
}

func stageNames(c api.ComponentProfile) (names []string) {
	if c.Executors == 1 {
		return []string{strconv.Quote(c.Name)}
	}
	for i := range c.Executors {
		names = append(names, strconv.Quote(fmt.Sprintf("%s/%d", c.Name, i+1)))
	}
	return names
}

func ascii(d time.Duration) string { return strings.Replace(d.String(), "µ", "u", 1) }
