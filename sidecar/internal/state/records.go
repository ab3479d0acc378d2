package state

import (
	"maps"
	"slices"
	"time"
)

// The bounds on the size of the records.
const (
	// MaxActions is for each topology, and MaxActionBytes for all together.
	MaxActions     = 100
	MaxActionBytes = 8 << 20
	// Retention is how long a topology that is gone, or an action on a node that has ended, is remembered.
	Retention = 30 * 24 * time.Hour
)

// Records are all that the control core stores.
type Records struct {
	// Topologies are by name.
	Topologies map[string]*Record
	// Nodes hold the latest action on each node, by the node's ID.
	Nodes map[string]*Action
}

// NewRecords returns empty records.
func NewRecords() Records {
	return Records{Topologies: map[string]*Record{}, Nodes: map[string]*Action{}}
}

// Of returns the record of a name, which may be a new one.
func (rs Records) Of(name string) *Record {
	if rs.Topologies[name] == nil {
		rs.Topologies[name] = &Record{}
	}
	return rs.Topologies[name]
}

// LastNumber returns the highest number of any action.
func (rs Records) LastNumber() (highest uint64) {
	latest := slices.Collect(maps.Values(rs.Nodes))
	for _, r := range rs.Topologies {
		latest = append(latest, last(r.Actions), last(r.Adjustments))
	}
	for _, a := range latest {
		if a != nil {
			highest = max(highest, a.Number)
		}
	}
	return highest
}

// LatestTime returns the last time of day that is known to have passed.
func (rs Records) LatestTime() (latest time.Time) {
	for _, r := range rs.Topologies {
		times := []time.Time{latest, r.Deployment.Resized, r.Deployment.ShrinkWindow.LastSeen}
		if a := r.LastAction(); a != nil {
			times = append(times, a.At)
		}
		latest = slices.MaxFunc(times, time.Time.Compare)
	}
	return latest
}

// Prune forgets the oldest actions, and the names that have long been gone.
func (rs Records) Prune(now time.Time) {
	maps.DeleteFunc(rs.Topologies, func(_ string, r *Record) bool { return now.Sub(r.Seen) > Retention })
	endedLongAgo := func(_ string, a *Action) bool { return ifPending(a) == nil && now.Sub(a.At) > Retention }
	maps.DeleteFunc(rs.Nodes, endedLongAgo)
	// An action counts from when it is first stored. The last of each record always stays.
	total := 0
	for _, r := range rs.Topologies {
		r.Actions = slices.Delete(r.Actions, 0, max(0, len(r.Actions)-MaxActions))
		for _, a := range r.Actions[:max(0, len(r.Actions)-1)] {
			total += len(a.encoded)
		}
	}
	for total > MaxActionBytes {
		var oldest *Record
		for _, r := range rs.Topologies {
			if len(r.Actions) > 1 && (oldest == nil || r.Actions[0].Number < oldest.Actions[0].Number) {
				oldest = r
			}
		}
		total -= len(oldest.Actions[0].encoded)
		oldest.Actions = slices.Delete(oldest.Actions, 0, 1)
	}
}
