package collector

import (
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// CPULimit is what a worker's container may use. It is zero for a probe that does not say.
type CPULimit struct {
	Cores float64
	// ID is the same for workers of one machine that share the limit.
	ID string
}

type limitTotals struct {
	CPULimit
	throttled, throttledPeriods instrumentation.Maybe[int64]
}

func limitOf(l *probewire.CpuLimit) limitTotals {
	// No kernel grants less, and the comparison also turns away what is not a number.
	const minCores = 0.001
	if l == nil || !(l.Cores >= minCores) {
		return limitTotals{}
	}
	return limitTotals{CPULimit{l.Cores, l.Id}, optional[int64](l.Throttled), optional[int64](l.ThrottledPeriods)}
}

// throttledShare returns for how much of a window CPU caps held a worker back. The sidecar and the
// probe may both have read the same cgroup, so their figures are not added.
func throttledShare(from, to *totals, span window) (share float64, known bool) {
	share, known = span.shareIfKnown(from.throttled, to.throttled).Get()
	own, reported := span.shareIfKnown(from.limit.throttled, to.limit.throttled).Get()
	if reported && from.limit.ID == to.limit.ID {
		// The kernel adds the time up over all cores, so one burst on a large machine could fill the window.
		periods := span.shareIfKnown(from.limit.throttledPeriods, to.limit.throttledPeriods)
		share, known = max(share, min(own, periods.Or(own))), true
	}
	return min(share, 1), known
}

// UsableCores is what the worker could use if it were alone.
func (w *Worker) UsableCores() float64 {
	if w.Limit.Cores > 0 {
		return min(w.Limit.Cores, float64(w.Cores))
	}
	return float64(w.Cores)
}

// DescribeCores fills in each node's Cores, MachineCores and IdleCPU, the last since the previous call.
// The nodes must have their Machine and WorkerCPU. heard has a worker of each node that has one, by node ID.
func (r *Reader) DescribeCores(nodes []instrumentation.Node, heard map[string]*Worker) {
	idle, byMachine := r.idleCores(), map[string][]*instrumentation.Node{}
	for i := range nodes {
		byMachine[nodes[i].Machine] = append(byMachine[nodes[i].Machine], &nodes[i])
	}
	for name, own := range byMachine {
		unused, known := idle[name]
		describeMachine(own, heard, float64(r.machines[name].GetCores()))
		for _, n := range own {
			if known && n.Limited() {
				n.IdleCPU = instrumentation.Known(min(unused, max(0, n.Cores.Or(0)-n.WorkerCPU.Or(0))))
			} else if known {
				n.IdleCPU = instrumentation.Known(unused)
			}
		}
	}
}

// describeMachine gives nodes cores of their own only if they have limits of their own. Otherwise
// they share what the largest has, which is then all of the machine that workers can use.
func describeMachine(nodes []*instrumentation.Node, heard map[string]*Worker, kernelCores float64) {
	var limits []CPULimit
	var largest float64
	for _, n := range nodes {
		if w := heard[n.ID]; w != nil {
			limits = append(limits, w.Limit)
			largest = max(largest, w.UsableCores())
		}
	}
	if largest == 0 {
		return
	}
	limited := slices.ContainsFunc(limits, func(l CPULimit) bool { return l.Cores > 0 && l.Cores < kernelCores })
	separate := len(nodes) == 1 || slices.ContainsFunc(limits, func(l CPULimit) bool { return l.ID != limits[0].ID })
	for _, n := range nodes {
		n.Cores, n.MachineCores = instrumentation.Known(largest), instrumentation.Known(largest)
		if !limited || !separate {
			continue
		}
		n.MachineCores = instrumentation.Known(max(kernelCores, largest))
		if w := heard[n.ID]; w != nil {
			n.Cores = instrumentation.Known(w.UsableCores())
		}
	}
}
