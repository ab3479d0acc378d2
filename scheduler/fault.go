package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Fault is why a stream does not fit.
type Fault struct {
	// Request and Stage are where a deadline would be missed. That may be in a request
	// that was admitted before.
	Request, Stage string
	// Text is a clause, without a full stop. Anonymous is the same without the names of streams and stages.
	Text, Anonymous string
}

func (f *Fault) Error() string { return f.Text }

// fault takes a format whose first verb is for the stage's name.
func (s *slot) fault(format string, args ...any) *Fault {
	about := func(name string) string { return fmt.Sprintf(format, append([]any{name}, args...)...) }
	return &Fault{s.owner.Name, s.Name, about(s.Name), about("a stage")}
}

func (s *slot) where() string {
	if s.seat.Node == "" {
		return "on any core"
	}
	return fmt.Sprintf("on core %d of %s", s.seat.Core, s.seat.Node)
}

// faultOf may be asked before all stages are placed, since more of them only lengthen responses.
func (c *Cluster) faultOf(p *placement, index int) *Fault {
	stream, loads := &p.Streams[index], map[coreID]float64{}
	for _, s := range p.slots[index] {
		response, bounded := s.response.Get()
		if _, known := loads[s.core]; !known {
			loads[s.core] = c.load(s.core)
		}
		switch load := loads[s.core]; {
		case stream.Aperiodic && max(stream.Deadline, s.Deadline) > 0:
			return s.fault("nothing bounds the input of %s, so it can be given no deadline")
		case s.Period == 0:
		case s.Cost > s.Period:
			return s.fault("%s costs %s, more than its period of %s", s.Cost, s.Period)
		case !bounded &&
			slices.ContainsFunc(c.cores[s.core], func(o *slot) bool {
				return o.Period == 0 && o.priority >= s.priority
			}):
			return s.fault("%s has no bound %s, where background work has a priority as high", s.where())
		case !bounded:
			return s.fault("%s has no bound %s, which is asked for %.4g%% of its time", s.where(), 100*load)
		case p.Capacity > 0 && load > p.Capacity+1e-9:
			return s.fault("%s runs %s, which is asked for %.4g%% of its time, and %.4g%% is allowed",
				s.where(), 100*load, 100*p.Capacity)
		case p.Reserved && s.seat.Node != "" && !c.keepsReservations(s):
			return s.fault("%s would have more reserved on %s than its cores can be sure to give in time", s.seat.Node)
		case s.Deadline > 0 && response > s.Deadline:
			return s.fault("%s takes up to %s %s, over its own deadline of %s", response, s.where(), s.Deadline)
		}
	}
	if response, slowest := p.response(index); stream.Deadline > 0 && response.Or(0) > stream.Deadline {
		return slowest.fault("%s takes up to %s %s, and its stream up to %s, over the deadline of %s",
			slowest.response.Or(0), slowest.where(), response.Or(0), stream.Deadline)
	}
	return nil
}

func (c *Cluster) load(core coreID) (sum float64) {
	for _, s := range c.cores[core] {
		sum += s.share()
	}
	return sum
}

// keepsReservations is the test for a machine whose cores all take the earliest deadline
// (Goossens, Funk and Baruah, 2003).
func (c *Cluster) keepsReservations(beside *slot) bool {
	var sum, largest float64
	for core := range beside.cores {
		for _, s := range c.cores[coreID{beside.core.machine, core}] {
			reservation := instrumentation.Grant{Cost: s.Cost, Period: s.Period}.Reservation()
			share := float64(reservation) / float64(max(s.Period, 1))
			sum, largest = sum+share, max(largest, share)
		}
	}
	return sum <= float64(beside.cores)-float64(beside.cores-1)*largest
}

// faultAfterPlacing checks all that a stage which was just placed could have delayed, its own stream first.
func (c *Cluster) faultAfterPlacing(s *slot) *Fault {
	type stream struct {
		owner *placement
		index int
	}
	var checked []stream
	for _, other := range append([]*slot{s}, c.cores[s.core]...) {
		for i := range other.owner.Streams {
			theirs := stream{other.owner, (other.stream + i) % len(other.owner.Streams)}
			if (i == 0 || other.owner.Streams[other.stream].Acks) && !slices.Contains(checked, theirs) {
				if fault := c.faultOf(theirs.owner, theirs.index); fault != nil {
					return fault
				}
				checked = append(checked, theirs)
			}
		}
	}
	return nil
}

func (s *slot) noNodeFault() *Fault {
	var pins []string
	if s.Node != "" {
		pins = append(pins, "is named "+s.Node)
	}
	if s.Label != "" {
		pins = append(pins, "has the label "+s.Label)
	}
	if len(pins) == 0 {
		return s.fault("no node is left that %s may use")
	}
	return s.fault("no node that %s may use %s", strings.Join(pins, " and "))
}
