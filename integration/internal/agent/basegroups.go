package agent

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// baseGroups holds the cgroup that each worker on this host was started in.
type baseGroups map[collector.Slot]baseGroup

type baseGroup struct {
	cgroup string
	heard  time.Time
}

func (h baseGroups) forgetSilent(now time.Time) {
	maps.DeleteFunc(h, func(_ collector.Slot, worker baseGroup) bool { return now.Sub(worker.heard) > releaseAfter })
}

// checkWeight reports a worker's weight as not in force unless all workers share its cgroup, since
// the kernel weighs only siblings against each other. Caps and the weights of stages hold anywhere.
func (h baseGroups) checkWeight(worker collector.Slot, got instrumentation.Allotment) instrumentation.Allotment {
	own, known := h[worker]
	if got.Weight == 0 || !known {
		return got
	}
	for _, other := range h {
		if other.cgroup != own.cgroup {
			const cause = "a weight counts only within its cgroup %s, and other workers on its host are outside that"
			return instrumentation.Allotment{Cap: got.Cap, Cause: cmp.Or(got.Cause, fmt.Sprintf(cause, own.cgroup))}
		}
	}
	return got
}
