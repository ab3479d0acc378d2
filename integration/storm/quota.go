package storm

import "github.com/weir-sidecar/weir/instrumentation"

// quota is Nimbus's limit on the size of one topology. Nimbus checks it at submit, and never in a
// rebalance. Zero is for none.
type quota struct{ workers, executors int }

func readQuota(s settings, resourceAware bool) quota {
	q := quota{executors: max(0, s.number("nimbus.executors.perTopology"))}
	if !resourceAware {
		q.workers = max(0, s.number("nimbus.slots.perTopology"))
	}
	return q
}

// executorsLeft returns the limit for a topology's spouts and bolts. Nimbus counts all components
// that were submitted, such as "$checkpointspout", and none that it adds, such as "__acker".
func (q quota) executorsLeft(components []instrumentation.Component) int {
	if q.executors == 0 {
		return 0
	}
	left := q.executors
	for _, c := range components {
		if c.Role == instrumentation.System && !isControl(c.Name) {
			left -= len(c.Executors)
		}
	}
	return max(1, left)
}
