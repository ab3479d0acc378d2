package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Goal is what a topology should achieve. A zero field asks for nothing.
type Goal struct {
	// Throughput is in tuples per second over all spouts.
	Throughput float64 `yaml:"throughput"`
	// Latency maps percentiles such as "p99.9" to their bounds.
	Latency map[string]time.Duration `yaml:"latency"`
	// BacklogAge is the longest that input may wait at the source.
	BacklogAge time.Duration `yaml:"backlog_age"`
}

type latencyBound struct {
	Name     string  // as written, such as "p99"
	Quantile float64 // between 0 and 1
	Bound    time.Duration
}

// latencyBounds returns Latency by rising quantile, without keys that are not percentiles.
func (g Goal) latencyBounds() []latencyBound {
	var bounds []latencyBound
	for name, bound := range g.Latency {
		if q, err := parsePercentile(name); err == nil {
			bounds = append(bounds, latencyBound{Name: name, Quantile: q, Bound: bound})
		}
	}
	slices.SortFunc(bounds, func(a, b latencyBound) int {
		return cmp.Or(cmp.Compare(a.Quantile, b.Quantile), cmp.Compare(a.Name, b.Name))
	})
	return bounds
}

// ForPolicy returns the goal as a snapshot carries it.
func (g Goal) ForPolicy() instrumentation.Goal {
	goal := instrumentation.Goal{Throughput: g.Throughput, BacklogAge: g.BacklogAge}
	for _, l := range g.latencyBounds() {
		goal.Latency = append(goal.Latency, instrumentation.LatencyBound{Quantile: l.Quantile, Bound: l.Bound})
	}
	return goal
}

func parsePercentile(name string) (float64, error) {
	digits, ok := strings.CutPrefix(strings.ToLower(name), "p")
	// Shifting the exponent gives 0.999 for p99.9, which a division would miss.
	q, err := strconv.ParseFloat(digits+"e-2", 64)
	switch {
	case !ok || err != nil:
		return 0, fmt.Errorf("%q is not a percentile; write one such as p50, p99 or p99.9", name)
	case q >= 1 && strings.HasPrefix(digits, "99") && !strings.Contains(digits, "."):
		return 0, fmt.Errorf("%q is not a percentile; did you mean \"p99.%s\"?", name, digits[2:])
	case q <= 0 || q >= 1:
		return 0, fmt.Errorf("%q is out of range; a percentile is above p0 and below p100", name)
	}
	return q, nil
}

func validateGoal(v validator, path string, g Goal) {
	// Written so that NaN, which only code can supply, fails too.
	if positive := g.Throughput > 0; !positive && (g.Throughput != 0 || v.Has(path+".throughput")) {
		v.Faultf(path+".throughput", "must be above 0; leave it out to set no such goal")
	}
	if g.BacklogAge < 0 || g.BacklogAge == 0 && v.Has(path+".backlog_age") {
		v.Faultf(path+".backlog_age", "must be above 0s; leave it out to set no such goal")
	}

	path += ".latency."
	for _, name := range slices.Sorted(maps.Keys(g.Latency)) {
		if _, err := parsePercentile(name); err != nil {
			v.Faultf(path+name, "%v", err)
		} else if g.Latency[name] <= 0 {
			v.Faultf(path+name, "must be above 0s")
		}
	}
	bounds := slices.DeleteFunc(g.latencyBounds(), func(b latencyBound) bool { return b.Bound <= 0 })
	for i := 1; i < len(bounds); i++ {
		switch lower, higher := bounds[i-1], bounds[i]; {
		case lower.Quantile == higher.Quantile:
			v.Faultf(path+higher.Name, "is the same percentile as %s", lower.Name)
		case lower.Bound > higher.Bound:
			v.Faultf(
				path+higher.Name,
				"%s is below the %s of %s; a higher percentile is never faster",
				higher.Bound,
				lower.Bound,
				lower.Name,
			)
		}
	}
}
