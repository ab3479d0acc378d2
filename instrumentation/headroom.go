package instrumentation

// MaxBusy is how busy the busiest executor of a topology without a goal may be at the expected
// load. No goal means: keep up, with the rest as headroom.
const MaxBusy = 0.85

// IsZero reports whether the goal asks for nothing.
func (g Goal) IsZero() bool { return g.Throughput == 0 && g.BacklogAge == 0 && len(g.Latency) == 0 }

// HasGoal reports whether the operator has set a goal, or a class with a delay. If not, see [MaxBusy].
func (t *Topology) HasGoal() bool { return !t.Goal.IsZero() || t.Class.Delay > 0 }
