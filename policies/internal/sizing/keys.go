package sizing

import (
	"fmt"
	"math"
	"slices"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

const (
	// Keys are evened out before their busiest executor is a bottleneck.
	moveKeysAt = 0.6
	// A keyed stage gives up a worker only if its busiest executor would then stay under this.
	removeKeyedAt = 0.7
)

// workersForKeys returns the extra workers that the stages with movable keys need, and says which needs the most.
func workersForKeys(t *instrumentation.Topology) (workers int, cause string) {
	for i := range t.Components {
		c := &t.Components[i]
		if !c.Keys.Routed || !c.IsSpread() {
			continue
		}
		own, work := t.Elastic.Assigned, usefulTime(c)*demandFactor(t)
		if c.Keys.Movable && c.Unmeasurable == "" {
			for own = 0; own < t.Elastic.Max && !carriesKeys(t, c, work, own); {
				own++
			}
		}
		if own > workers {
			workers, cause = own, fmt.Sprintf("for the keys of %s, which keep %.1f executors busy", c.Name, work)
		}
	}
	return workers, cause
}

// carriesKeys reports whether so many extra workers are enough for some work, or no more would help.
func carriesKeys(t *instrumentation.Topology, c *instrumentation.Component, work float64, extraWorkers int) bool {
	share, hottest := 1/float64(max(t.ExecutorsWith(c, extraWorkers), 1)), c.Keys.Hottest
	switch {
	case c.Keys.Tuples == 0:
	case extraWorkers == t.ExtraWorkersUp():
		share = c.Keys.Evened
	default:
		// At another size it is not measured, so every group is taken to be as large as the largest.
		share = hottest * math.Ceil(share/hottest)
	}
	limit := instrumentation.MaxBusy
	if extraWorkers < t.ExtraWorkersUp() {
		limit = removeKeyedAt
	}
	return work*share <= limit || share < standsOut*hottest
}

// evenKeys moves the keys of the stages that would gain by it, in place of any restart or removal of workers.
func evenKeys(t *instrumentation.Topology, p *plugins.Proposal) {
	// New workers get their keys with no move of its own, unless the guard holds them back.
	addsWorkers := slices.ContainsFunc(p.Targets, func(target instrumentation.Target) bool {
		return target.Knob == instrumentation.ExtraWorkers && target.To > target.From
	})
	if !slices.Contains(t.Knobs, instrumentation.Keys) || MissingReadings(t) != "" ||
		p.Reason == plugins.MemoryPressure || addsWorkers && t.Refusal.Reason == "" {
		return
	}
	for i := range t.Components {
		c := &t.Components[i]
		if !gainsByMove(c) || slices.Contains(t.Limits.Excluded, c.Name) {
			continue
		}
		p.Targets = slices.DeleteFunc(p.Targets, func(target instrumentation.Target) bool {
			return Restarts(target) || target.Knob == instrumentation.ExtraWorkers
		})
		moves := float64(c.Keys.Moves)
		target := instrumentation.Target{Knob: instrumentation.Keys, Subject: c.Name, From: moves, To: moves + 1}
		addTarget(p, target, plugins.DataSkew)
		p.Kind, p.Expect = plugins.Corrective, plugins.Effect{}
		addSentence(p, "Move the keys of %s: its busiest executor has %.0f%% of its tuples, and would have %.0f%%.",
			c.Name, 100*c.Keys.Busiest, 100*c.Keys.Evened)
	}
}

func gainsByMove(c *instrumentation.Component) bool {
	busiest, evened := c.Keys.Busiest*float64(c.Keys.Tuples), c.Keys.Evened*float64(c.Keys.Tuples)
	isBeyondChance := busiest-evened > 4*math.Sqrt(evened)+4
	return c.Keys.Movable && isBeyondChance && busiest >= standsOut*evened &&
		(c.Activity().Busiest.Or(0) > moveKeysAt || hasWorkerWithoutInput(c))
}

func hasWorkerWithoutInput(c *instrumentation.Component) bool {
	inputs := map[string]float64{}
	for _, e := range c.Executors {
		inputs[e.Worker] += Input(e.Reading)
	}
	return slices.ContainsFunc(c.Executors, func(e instrumentation.Executor) bool { return inputs[e.Worker] == 0 })
}
