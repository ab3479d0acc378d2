package wire

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Most topologies have none of these, so a zero one is left out.

func encodeTiming(t *instrumentation.Timing) *Timing {
	if t == nil {
		return nil
	}
	return &Timing{
		Release: Text(string(t.Release)), Period: int64(t.Period), Cost: int64(t.Cost), Deadline: int64(t.Deadline),
		Budget:   int64(t.Budget),
		Blocking: int64(t.Blocking), Jitter: int64(t.Jitter), Priority: int64(t.Priority), Node: Text(t.Node),
		Label: Text(t.Label),
	}
}

func decodeTiming(t *Timing) *instrumentation.Timing {
	if t == nil {
		return nil
	}
	return &instrumentation.Timing{
		Release: instrumentation.Release(t.Release), Period: time.Duration(t.Period), Cost: time.Duration(t.Cost),
		Deadline: time.Duration(t.Deadline), Budget: time.Duration(t.Budget),
		Blocking: time.Duration(t.Blocking), Jitter: time.Duration(t.Jitter), Priority: int(t.Priority), Node: t.Node,
		Label: t.Label,
	}
}

func encodeGrant(g instrumentation.Grant) *Grant {
	if g == (instrumentation.Grant{}) {
		return nil
	}
	return &Grant{Core: EncodeInt(g.Core), Cost: int64(g.Cost), Period: int64(g.Period), Reserved: g.Reserved}
}

func decodeGrant(g *Grant) instrumentation.Grant {
	if g == nil {
		return instrumentation.Grant{}
	}
	return instrumentation.Grant{
		Core: DecodeInt[int](g.Core), Cost: time.Duration(g.Cost), Period: time.Duration(g.Period),
		Reserved: g.Reserved,
	}
}

func encodeScheduling(s instrumentation.Scheduling) *Scheduling {
	if s == (instrumentation.Scheduling{}) {
		return nil
	}
	return &Scheduling{
		SchedulingClass: Text(string(s.Class)), Priority: int64(s.Priority), Cpu: EncodeInt(s.CPU),
		Cause: Text(s.Cause),
	}
}

func decodeScheduling(s *Scheduling) instrumentation.Scheduling {
	if s == nil {
		return instrumentation.Scheduling{}
	}
	return instrumentation.Scheduling{
		Class: instrumentation.SchedulingClass(s.SchedulingClass), Priority: int(s.Priority),
		CPU: DecodeInt[int](s.Cpu), Cause: s.Cause,
	}
}

func encodeRealtime(r *instrumentation.Realtime) *Realtime {
	return &Realtime{
		Woken: r.Woken, Profiled: r.Profiled, InForce: encodeScheduling(r.InForce), Costs: encodeHistogram(r.Costs),
		Releases: r.Releases, Overruns: r.Overruns, Early: r.Early, Misses: r.Misses,
	}
}

func decodeRealtime(r *Realtime) *instrumentation.Realtime {
	return &instrumentation.Realtime{
		Woken: r.Woken, Profiled: r.Profiled, InForce: decodeScheduling(r.InForce),
		Costs:    decodeHistogram(OrEmpty(r.Costs)),
		Releases: r.Releases, Overruns: r.Overruns, Early: r.Early, Misses: r.Misses,
	}
}
