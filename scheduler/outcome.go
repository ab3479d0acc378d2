package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
)

// Outcome is what the analysis says of a stream where it is placed.
type Outcome struct {
	// Response is from a release to the end of the last stage, or to its ack. It is unknown if it has no bound.
	Response    instrumentation.Maybe[time.Duration]
	PeriodBound time.Duration
	// Stages are in the stream's order.
	Stages []StageOutcome
	// Fault is nil if all of its deadlines hold.
	Fault *Fault
}

// StageOutcome is one stage's part.
type StageOutcome struct {
	Seat
	Priority int
	Response instrumentation.Maybe[time.Duration]
}

// Outcomes returns one for each stream of a request, or nil if that is not placed.
func (c *Cluster) Outcomes(name string) (outcomes []Outcome) {
	p := c.placed[name]
	if p == nil {
		return nil
	}
	for i, slots := range p.slots {
		o := Outcome{PeriodBound: p.Streams[i].PeriodBound(p.hop(i)), Fault: c.faultOf(p, i)}
		o.Response, _ = p.response(i)
		for _, s := range slots {
			o.Stages = append(o.Stages, StageOutcome{s.seat, s.priority, s.response})
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

// NodesOf returns the nodes that a request uses.
func (c *Cluster) NodesOf(name string) []string {
	if p := c.placed[name]; p != nil {
		return slices.Sorted(maps.Keys(p.nodesUsed()))
	}
	return nil
}

func (p *placement) nodesUsed() map[string]bool {
	used := map[string]bool{}
	for _, slots := range p.slots {
		for _, s := range slots {
			if s.seat.Node != "" {
				used[s.seat.Node] = true
			}
		}
	}
	return used
}

func (p *placement) hop(stream int) func(from, to int) time.Duration {
	return func(from, to int) time.Duration {
		return p.delay(p.slots[stream][from], p.slots[stream][to])
	}
}

func (p *placement) delay(from, to *slot) time.Duration {
	if a, b := from.seat, to.seat; a.Node != "" && b.Node != "" && (a.Node != b.Node || a.Worker != b.Worker) {
		return p.NetworkDelay
	}
	return 0
}

// response also returns the stage that takes the most of it.
func (p *placement) response(stream int) (instrumentation.Maybe[time.Duration], *slot) {
	slots, ackers := p.slots[stream], p.ackersOf(stream)
	for _, s := range slices.Concat(slots, ackers) {
		if _, bounded := s.response.Get(); !bounded || p.Streams[stream].Aperiodic {
			return instrumentation.Maybe[time.Duration]{}, s
		}
	}
	total, path := p.Streams[stream].Longest(func(i int) time.Duration { return slots[i].response.Or(0) },
		p.hop(stream))
	slowest := slices.MaxFunc(path, func(a, b int) int {
		return cmp.Compare(slots[a].response.Or(0), slots[b].response.Or(0))
	})
	return instrumentation.Known(p.untilAck(total, slots, ackers)), slots[slowest]
}

func (p *placement) ackersOf(stream int) []*slot {
	if i := slices.IndexFunc(p.Streams, func(s rtstorm.Stream) bool { return s.Acks }); i >= 0 && i != stream {
		return p.slots[i]
	}
	return nil
}

// untilAck adds the way back to a stream's own response: through an acker, to a stage that is a source.
func (p *placement) untilAck(own time.Duration, slots, ackers []*slot) time.Duration {
	if len(ackers) == 0 {
		return own
	} else if busy, whole := p.busyPeriod(slices.Concat(slots, ackers)); whole {
		return max(own, busy)
	}
	var longest time.Duration
	for _, acker := range ackers {
		var there, back time.Duration
		for _, s := range slots {
			there = max(there, p.delay(s, acker))
			if len(s.After) == 0 {
				back = max(back, p.delay(acker, s)+s.response.Or(0))
			}
		}
		longest = max(longest, there+acker.response.Or(0)+back)
	}
	return own + longest
}

// busyPeriod bounds stages that wake each other on one core, which is not idle until all have ended.
// That takes as long as the lowest of them does, if that is within its period.
func (p *placement) busyPeriod(slots []*slot) (_ time.Duration, whole bool) {
	var lowest *slot
	for _, s := range slots {
		switch {
		case s.seat.Node == "":
		case p.Reserved || lowest != nil && s.seat != lowest.seat:
			return 0, false
		case lowest == nil || s.priority < lowest.priority:
			lowest = s
		}
	}
	if lowest == nil {
		return 0, true
	}
	// Until all are placed, no more may be said than will hold then.
	unplaced := slices.ContainsFunc(slots, func(s *slot) bool { return s.seat.Node == "" })
	response := lowest.response.Or(0)
	return response, response <= lowest.Period || unplaced
}
