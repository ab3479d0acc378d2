package control

import (
	"fmt"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
)

// An operator's number of workers counts base and extra workers together.

// toExtraWorkers returns the target for so many, or none if the topology has them.
func (t *Topology) toExtraWorkers(count int) []instrumentation.Target {
	return t.fromCurrent([]instrumentation.Target{{Knob: instrumentation.ExtraWorkers, To: float64(count)}})
}

// countsExtraWorkers reports whether extra workers alone can make up the number that is asked for.
func (s Scale) countsExtraWorkers(t *Topology) bool {
	extra := s.Workers - t.BaseWorkers()
	return s.Workers > 0 && slices.Contains(t.Knobs, instrumentation.ExtraWorkers) && extra >= 0 &&
		extra <= t.Elastic.Max
}

// withoutExtraWorkers returns the command for the base workers, with the extra ones left as they are.
func (s Scale) withoutExtraWorkers(t *Topology) (Scale, error) {
	base, extra := t.BaseWorkers(), t.Elastic.Assigned
	switch {
	case s.Workers <= 0 || t.Elastic.Max == 0:
	case s.countsExtraWorkers(t) && s.Workers != base+extra:
		return s, fmt.Errorf("the extra workers of %s change in a command of their own", t.Name)
	case s.Workers < base && extra > 0:
		return s, fmt.Errorf(
			"%s has %d base workers; first remove its extra ones, by asking for that many",
			t.Name,
			base,
		)
	default:
		s.Workers -= extra
	}
	return s, nil
}
