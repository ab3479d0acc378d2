package mpc

import (
	"math"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/internal/budget"
	"github.com/weir-sidecar/weir/policies/internal/sharing"
)

const (
	// usable leaves a machine a little room, so that the highest class seldom waits for a core.
	usable = 0.95
	// looseness is the share of a machine by which estimates of what is left may be out.
	looseness = 0.2
	// units is how finely a machine is divided.
	units = 64
	// topWeight is that of the highest class. The others' fall with the cube of their own weights,
	// so the kernel keeps nearly the order of the division between two cycles.
	topWeight = 8
	// minWeight leaves a worker its heartbeats beside one of the highest class on each core.
	minWeight = topWeight * instrumentation.MinCap
)

// host is what has been learned of one machine, in cores.
type host struct {
	// foreign is what other processes use. unclaimed is what was given out while it was short, and stayed idle.
	foreign, unclaimed float64
	// used is what the workers take now.
	used  float64
	short bool
}

func (h *host) observe(machine sharing.Machine, plans []*model) {
	h.used = 0
	for _, class := range machine.Classes {
		for _, ref := range class.Workers {
			h.used += plans[ref.Topology].workers[ref.Worker].used
		}
	}
	if machine.Cores == 0 {
		return
	}
	idle := machine.Idle.Or(max(0, machine.Cores-h.used))
	h.foreign += newsWeight * (max(0, machine.Cores-idle-h.used) - h.foreign)
	if h.short {
		h.unclaimed = min(max(h.unclaimed+(idle-(1-usable)*machine.Cores)/2, 0), machine.Cores/2)
	} else {
		h.unclaimed *= 1 - newsWeight
	}
	for _, class := range machine.Classes {
		for _, ref := range class.Workers {
			m := plans[ref.Topology]
			w := &m.workers[ref.Worker]
			w.neighbours = (h.used - w.used) / machine.Cores
			m.crowded = m.crowded || idle < 2*(1-usable)*machine.Cores
		}
	}
}

// demand is what a class claims of a machine.
type demand struct{ claim, whole, floor float64 }

// divide sets the weight of each worker, and the share of its claim that it gets.
func (h *host) divide(machine sharing.Machine, plans []*model) {
	demands := make([]demand, len(machine.Classes))
	// Other processes lose CPU to the workers too, so at most half is set aside for them.
	cores := max(usable*machine.Cores-h.foreign, machine.Cores/2) + h.unclaimed
	total := 0.0
	for c, class := range machine.Classes {
		var squares float64
		for _, ref := range class.Workers {
			w := &plans[ref.Topology].workers[ref.Worker]
			demands[c].claim += w.claim
			squares += w.margin * w.margin
			cores -= w.fixed
			if top := machine.Classes[0].Weight; len(machine.Classes) > 1 {
				ratio := class.Weight / top
				w.weight = max(topWeight*ratio*ratio*ratio, minWeight)
			}
		}
		// The workers' errors are independent, so their margins partly cancel.
		d := &demands[c]
		d.whole = d.claim + math.Sqrt(squares)
		d.floor = min(class.Floor*machine.Cores, d.whole)
		total += d.whole
	}
	h.short = machine.Cores > 0 && total > cores
	if machine.Cores == 0 {
		return
	}
	quiet := h.quietEnough(machine, plans, demands)
	if !h.short && total <= quiet {
		return
	}
	h.short = h.short && cores <= quiet
	grants := apportion(max(min(cores, quiet), 0), machine.Classes, demands)
	if h.short && weightsInForce(machine, plans) {
		leaveToWeights(machine, plans, demands, grants)
	}
	for c, granted := range grants {
		if granted >= demands[c].claim {
			continue
		}
		workers := make([]*worker, len(machine.Classes[c].Workers))
		for i, ref := range machine.Classes[c].Workers {
			workers[i] = &plans[ref.Topology].workers[ref.Worker]
			workers[i].machine = machine.Name
			workers[i].protecting = quiet < cores
		}
		shareAmong(workers, granted)
	}
}

// weightsInForce reports whether each worker of a machine is seen to have a weight. Advice assumes so.
func weightsInForce(machine sharing.Machine, plans []*model) bool {
	for _, class := range machine.Classes {
		for _, ref := range class.Workers {
			m := plans[ref.Topology]
			if m.Workers[ref.Worker].Allotment.Weight == 0 && !m.Limits.AdviseOnly {
				return false
			}
		}
	}
	return true
}

// leaveToWeights loosens the grant of a class that is short although all below it are at their floors.
// Under a cap that class would pay for all margins and errors, whereas weights waste nothing.
func leaveToWeights(machine sharing.Machine, plans []*model, demands []demand, grants []float64) {
	weightOf := func(ref sharing.WorkerRef) *float64 { return &plans[ref.Topology].workers[ref.Worker].weight }
	lowest := machine.Classes[len(grants)-1].Weight
	for c, class := range machine.Classes {
		if grants[c] >= demands[c].claim || grants[c] == 0 || class.Weight == lowest {
			continue
		}
		// The lower classes must then weigh enough to get their floors.
		perCore := *weightOf(class.Workers[0]) * float64(len(class.Workers)) / grants[c]
		for lower := c + 1; lower < len(grants); lower++ {
			refs := machine.Classes[lower].Workers
			for _, ref := range refs {
				*weightOf(ref) = max(*weightOf(ref),
					min(perCore*grants[lower]/float64(len(refs)), *weightOf(class.Workers[0])))
			}
		}
		for peer := c; machine.Classes[peer].Weight == class.Weight; peer++ {
			grants[peer] += looseness * machine.Cores
		}
		return
	}
}

// shareAmong serves new input before any backlog, and modest claims whole, so that one hog does not make
// its class late.
func shareAmong(workers []*worker, cores float64) {
	steady := make([]float64, len(workers))
	backlog := make([]float64, len(workers))
	for i, w := range workers {
		steady[i], backlog[i] = w.steady, w.claim-w.steady
	}
	sharing.Fill(backlog, sharing.Fill(steady, cores))
	for i, w := range workers {
		if granted := steady[i] + backlog[i]; granted < w.claim*(1-1e-9) {
			w.passes = granted / w.claim
		}
	}
}

// quietEnough returns the most cores that may be in use, for the sake of topologies that their
// neighbours slow down. Only lower classes pay for that.
func (h *host) quietEnough(machine sharing.Machine, plans []*model, demands []demand) float64 {
	most := math.Inf(1)
	for c, class := range machine.Classes {
		var untouched, working float64
		for other, d := range demands {
			if machine.Classes[other].Weight >= class.Weight {
				d.floor = d.whole
			}
			untouched += d.floor
			for _, ref := range machine.Classes[other].Workers {
				working += plans[ref.Topology].workers[ref.Worker].working
			}
		}
		for _, ref := range machine.Classes[c].Workers {
			m := plans[ref.Topology]
			if w := &m.workers[ref.Worker]; m.slope > 0 {
				most = min(most,
					max(untouched, working-w.working+w.claim+(m.bearable(m.reach)-w.neighbours)*machine.Cores))
			}
		}
	}
	return most
}

// apportion gives the classes their floors, and the rest so that the weighted shortfall is least.
func apportion(cores float64, classes []sharing.Class, demands []demand) []float64 {
	granted := make([]float64, len(demands))
	for c, d := range demands {
		granted[c], cores = d.floor, cores-d.floor
	}
	if cores <= 0 {
		return granted
	}
	unit, claims := cores/units, make([][]budget.Option, len(demands))
	for c, d := range demands {
		wanted := int(min(math.Ceil((d.whole-d.floor)/unit), units))
		claims[c] = make([]budget.Option, wanted+1)
		for u := range claims[c] {
			// The cost is slightly convex, so that classes of equal weight get equal shares.
			got := min(d.floor+float64(u)*unit, d.whole)
			claims[c][u] = budget.Option{
				Units: u, Reward: classes[c].Weight * (got - d.whole) * (1 + 1e-3*(d.whole-got)/max(d.whole, 1e-9)),
			}
		}
	}
	for c, u := range budget.Divide(units, claims) {
		granted[c] += float64(u) * unit
	}
	return granted
}
