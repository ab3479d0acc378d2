// Package keygroups decides which executor of a keyed stage has which keys. Keys are hashed into
// key groups, and a group moves as a whole.
package keygroups

import (
	"cmp"
	"slices"
)

// slack is how far above the mean an executor may be before any of its groups has to move.
const slack = 1.02

// Stage is a keyed stage as it was measured. Its lists are by key group.
type Stage struct {
	// Owners are the executors that have the groups, by any numbers.
	Owners []int
	// Tuples are those that each group got, over any one span of time.
	Tuples []int64
}

// Balance returns owners that even out the load over some executors, of which there must be at
// least one. Groups stay where they are if they can, since a bolt may have a cache.
func (s Stage) Balance(executors []int) []int {
	var busy, silent []int
	for group, tuples := range s.Tuples {
		if tuples > 0 {
			busy = append(busy, group)
		} else {
			silent = append(silent, group)
		}
	}
	slices.SortStableFunc(busy, func(a, b int) int { return cmp.Compare(s.Tuples[b], s.Tuples[a]) })
	owners := slices.Clone(s.Owners)
	s.deal(busy, executors, owners)
	// A group that got no tuple may get the next. These go by themselves, or they would move in place of the rest.
	s.deal(silent, executors, owners)
	return owners
}

// deal evens out some groups, which come heaviest first, by changing their owners.
func (s Stage) deal(groups, executors, owners []int) {
	weight := func(group int) float64 { return float64(max(s.Tuples[group], 1)) }
	places := make(map[int]int, len(executors))
	for place, executor := range executors {
		places[executor] = place
	}
	// waiting is the load of the groups that each executor has, and that are still to be placed.
	waiting, total := make([]float64, len(executors)), 0.0
	for _, group := range groups {
		total += weight(group)
		if place, stays := places[owners[group]]; stays {
			waiting[place] += weight(group)
		}
	}
	loads, limit := make([]float64, len(executors)), slack*total/float64(len(executors))
	for _, group := range groups {
		place, stays := places[owners[group]]
		if stays {
			waiting[place] -= weight(group)
		}
		if !stays || !fits(loads[place], weight(group), limit) {
			place = newPlace(loads, waiting, weight(group), limit)
		}
		loads[place] += weight(group)
		owners[group] = executors[place]
	}
}

// fits lets a group that is above the limit by itself have an executor of its own.
func fits(load, weight, limit float64) bool { return load == 0 || load+weight <= limit }

// newPlace returns the executor with room that would displace the least, or else the least loaded one.
func newPlace(loads, waiting []float64, weight, limit float64) int {
	best := -1
	for place, load := range loads {
		if fits(load, weight, limit) && (best < 0 || load+waiting[place] < loads[best]+waiting[best]) {
			best = place
		}
	}
	if best < 0 {
		return slices.Index(loads, slices.Min(loads))
	}
	return best
}

// Total returns the tuples of all groups.
func (s Stage) Total() (tuples int64) {
	for _, own := range s.Tuples {
		tuples += own
	}
	return tuples
}

// Busiest returns the most tuples that any one executor gets under some owners.
func (s Stage) Busiest(owners []int) (tuples int64) {
	loads := map[int]int64{}
	for group, owner := range owners {
		loads[owner] += s.Tuples[group]
		tuples = max(tuples, loads[owner])
	}
	return tuples
}
