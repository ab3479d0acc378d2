package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func executorsOf(c api.Component) string {
	if c.Width > 0 && c.Width < c.Executors {
		return fmt.Sprintf("%d of %d", c.Width, c.Executors)
	}
	return fmt.Sprint(c.Executors)
}

func wholeSeconds(s float64) time.Duration { return time.Duration(s+0.5) * time.Second }

// printRestrictions shows the class, and the live knobs that the table of components does not.
func printRestrictions(w io.Writer, t api.Topology) {
	if c := t.Class; c != nil {
		line(
			w,
			"  Class %s: %.4g%% within %gs; now %s; missed for %s in all.",
			c.Name,
			100*c.Share,
			c.Delay,
			figure("%.2fs", c.Measured),
			wholeSeconds(c.Violation),
		)
	}
	show := func(subject string, clauses map[string]float64) {
		var set []string
		for _, format := range slices.Sorted(maps.Keys(clauses)) {
			if clauses[format] > 0 {
				set = append(set, fmt.Sprintf(format, clauses[format]))
			}
		}
		if len(set) > 0 {
			line(w, "  %s: %s.", subject, strings.Join(set, ", "))
		}
	}
	for _, c := range t.Components {
		show(
			c.Name,
			map[string]float64{
				"at most %.0f/s":                   c.RateLimit,
				"at most %.0f in flight":           float64(c.InFlightLimit),
				"throttled for %.0f%% of the time": float64(int(100 * c.Throttled.Or(0))),
			},
		)
	}
	for _, worker := range t.Workers {
		show("Worker "+worker.ID, map[string]float64{"capped at %.2f cores": worker.Cap, "weight %.3g": worker.Weight})
		if worker.Cause != "" {
			line(
				w,
				"  Warning: worker %s does not have the cap or weight that was asked for: %s.",
				worker.ID,
				worker.Cause,
			)
		}
	}
}

func printViolations(w io.Writer, status api.Status) {
	missed := map[string]float64{}
	for _, t := range status.Topologies {
		if t.Class != nil {
			missed[t.Class.Name] += t.Class.Violation
		}
	}
	var clauses []string
	for _, class := range slices.Sorted(maps.Keys(missed)) {
		clauses = append(clauses, fmt.Sprint(class, " ", wholeSeconds(missed[class])))
	}
	if len(clauses) > 0 && len(status.Topologies) > 1 {
		line(w, "\nDelays missed, by class: %s.", strings.Join(clauses, ", "))
	}
}
