package steward

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// homes holds the cgroup that each worker on this host was started in.
type homes map[collector.Slot]home

type home struct {
	cgroup string
	heard  time.Time
}

func (h homes) forgetSilent(now time.Time) {
	maps.DeleteFunc(h, func(_ collector.Slot, worker home) bool { return now.Sub(worker.heard) > releaseAfter })
}

// checkWeight reports a worker's weight as not in force unless all workers share its cgroup, since
// the kernel weighs only siblings against each other. Caps and the weights of stages hold anywhere.
func (h homes) checkWeight(worker collector.Slot, got in.Allotment) in.Allotment {
	own, known := h[worker]
	if got.Weight == 0 || !known {
		return got
	}
	for _, other := range h {
		if other.cgroup != own.cgroup {
			const cause = "a weight counts only within its cgroup %s, and other workers on its host are outside that"
			return in.Allotment{Cap: got.Cap, Cause: cmp.Or(got.Cause, fmt.Sprintf(cause, own.cgroup))}
		}
	}
	return got
}
