package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// DecodeSnapshot reverses EncodeSnapshot.
func DecodeSnapshot(carrier *Snapshot) (in.Snapshot, error) {
	r, s := reader{names: map[string]string{}}, &Snapshot{}
	topologies := r.unmarshalExcept(carrier.ProtoReflect().GetUnknown(), topologiesField, s)
	out := in.Snapshot{TakenAt: time.Unix(0, s.TakenAt), Nodes: Each(s.Nodes, decodeNode), Local: s.Local}
	out.Topologies = Each(topologies, func(data []byte) in.Topology {
		t := &Topology{}
		components := r.unmarshalExcept(data, componentsField, t)
		options, err := DecodeOptions(t.Options)
		if err != nil {
			r.err = fmt.Errorf("topology %s: %w", t.Name, err)
		}
		topology := decodeTopology(t, options)
		topology.Components = Each(components, func(data []byte) in.Component {
			c := &Component{}
			executors := r.unmarshalExcept(data, executorsField, c)
			component := decodeComponent(c)
			component.Executors = Each(executors, r.executor)
			return component
		})
		return topology
	})
	return out, r.err
}

// DecodeOptions reverses EncodeOptions.
func DecodeOptions(o *Options) (in.Options, error) {
	var options in.Options
	if o.GetJson() != "" {
		if err := json.Unmarshal([]byte(o.Json), &options); err != nil {
			return nil, fmt.Errorf("options: %w", err)
		}
	}
	return options, nil
}

func decodeNode(n *Node) in.Node {
	return in.Node{
		ID: n.Id, Host: n.Host, Machine: n.Machine, Cores: DecodeFloat(n.Cores),
		Slots: int(n.Slots), FreeSlots: int(n.FreeSlots), WorkerCPU: DecodeFloat(n.WorkerCpu), Labels: n.Labels,
		IdleCPU: DecodeFloat(n.IdleCpu), Unreserved: decodeResources(n.Unreserved), MachineCores: DecodeFloat(n.MachineCores),
	}
}

func decodeResources(r *Resources) *in.Resources {
	if r == nil {
		return nil
	}
	return &in.Resources{Cores: r.Cores, MemoryMB: r.MemoryMb}
}

func decodeHistory(h *History) in.History {
	if h == nil {
		return in.History{}
	}
	return in.History{Start: time.Unix(0, h.Start), Step: time.Duration(h.Step), Rates: h.Rates}
}

func decodeTopology(t *Topology, options in.Options) in.Topology {
	restart := OrEmpty(t.Restart)
	goal := OrEmpty(t.Goal)
	class := OrEmpty(t.Class)
	limits := OrEmpty(t.Limits)
	return in.Topology{
		ID: t.Id, Name: t.Name, Fingerprint: t.Fingerprint, Phase: in.Phase(t.Phase), StateByTask: t.StateByTask,
		WorkerHeapMB: t.WorkerHeapMb, Unscheduled: t.Unscheduled, OnDemand: t.OnDemand, PerWorker: t.PerWorker, History: decodeHistory(t.History),
		MaxWorkers: int(t.MaxWorkers), MaxExecutors: int(t.MaxExecutors), Crashes: Each(t.Crashes, decodeCrash),
		Edges: Each(t.Edges, func(e *Edge) in.Edge {
			return in.Edge{
				From: e.FromComponent, Stream: e.Stream, To: e.ToComponent, Grouping: in.Grouping(e.Grouping),
				LoadAware: e.LoadAware, LocalOnly: e.LocalOnly,
			}
		}),
		Workers: Each(t.Workers, func(w *Worker) in.Worker {
			return in.Worker{
				ID: w.Id, Node: w.Node, PID: DecodeInt[int](w.Pid), CPU: DecodeFloat(w.Cpu), Deserializing: DecodeFloat(w.Deserializing), Restartable: w.Restartable,
				Helpers: decodeScheduling(w.Helpers), Allotment: in.Allotment{Cap: w.Allotment.GetCap(), Weight: w.Allotment.GetWeight(), Cause: w.Allotment.GetCause()},
				Memory: decodeMemory(w.Memory),
			}
		}),
		Latency: decodeHistogram(OrEmpty(t.Latency)), Standing: Each(t.Standing, DecodeTarget),
		Knobs:   Strings[in.Knob](t.Knobs),
		Restart: in.RestartCost{Pause: DecodeInt[time.Duration](restart.Pause), Drain: time.Duration(restart.Drain), Loses: restart.Loses},
		Notes:   t.Notes,
		Goal: in.Goal{
			Throughput: goal.Throughput, BacklogAge: time.Duration(goal.BacklogAge),
			Latency: Each(goal.Latency, func(l *LatencyBound) in.LatencyBound {
				return in.LatencyBound{Quantile: l.Quantile, Bound: time.Duration(l.Bound)}
			}),
		},
		Class: in.Class{Name: class.Name, Delay: time.Duration(class.Delay), Share: class.Share, Weight: class.Weight, Floor: class.Floor},
		Limits: in.Limits{
			Executors: decodeRange(limits.Executors), Workers: decodeRange(limits.Workers),
			RestartsPerDay: int(limits.RestartsPerDay), RestartsLeft: int(limits.RestartsLeft),
			ShrinkDelay: time.Duration(limits.ShrinkDelay), TrialsLeft: int(limits.TrialsLeft), Excluded: limits.Excluded,
			Priority: int(limits.Priority), AdviseOnly: limits.AdviseOnly, FreezeNear: limits.FreezeNear,
			RestartsUsed: Each(limits.RestartsUsed, func(at int64) time.Time { return time.Unix(0, at) }),
		},
		Options: options, Refusal: in.Refusal{Reason: t.Refusal.GetReason(), Text: t.Refusal.GetText()},
		Settings: Each(t.Settings, func(s *Tunable) in.Tunable {
			return in.Tunable{Key: s.Key, Value: s.Value, Min: s.Min, Max: s.Max, Whole: s.Whole, Flag: s.Flag}
		}),
		Bars: Each(t.Bars, func(b *Bar) in.Bar {
			return in.Bar{Tried: Each(b.Tried, DecodeTarget), LargerMayHelp: b.LargerMayHelp, Reason: b.Reason, Text: b.Text}
		}),
		Outcomes: Each(t.Outcomes, func(o *Outcome) in.Outcome {
			return in.Outcome{
				At: time.Unix(0, o.At), Targets: Each(o.Targets, DecodeTarget), Result: in.Result(o.Result),
				Reason: o.Reason, Text: o.Text, Pause: DecodeInt[time.Duration](o.Pause), Verdict: o.Verdict,
			}
		}),
	}
}

// OrEmpty stands in for a message that the sender left out.
func OrEmpty[T any](message *T) *T {
	if message == nil {
		return new(T)
	}
	return message
}

func decodeHistogram(h *Histogram) in.Histogram {
	out := slices.Grow(in.Histogram(nil), len(h.Latencies))
	for i := range min(len(h.Latencies), len(h.Counts)) {
		out = append(out, in.Bucket{Latency: time.Duration(h.Latencies[i]), Count: h.Counts[i]})
	}
	return out
}

func decodeRange(r *Range) in.Range { return in.Range{Min: int(r.GetMin()), Max: int(r.GetMax())} }

// DecodeTarget reverses EncodeTarget.
func DecodeTarget(t *Target) in.Target {
	return in.Target{Knob: in.Knob(t.Knob), Subject: t.Subject, From: t.FromValue, To: t.ToValue, Node: t.Node, Fixed: t.Fixed, Grant: decodeGrant(t.Grant)}
}

func decodeComponent(c *Component) in.Component {
	source := OrEmpty(c.Source)
	return in.Component{
		Name: c.Name, Role: in.Role(c.Role), Tasks: int(c.Tasks), Unmeasurable: c.Unmeasurable,
		Stateful: c.Stateful, Single: c.Single,
		Reserves: *decodeResources(OrEmpty(c.Reserves)), HeapMB: c.HeapMb, Timing: decodeTiming(c.Timing),
		Spare: c.Spare, Narrowable: c.Narrowable, MaxPending: int(c.MaxPending), Intake: in.Intake{Rate: c.Intake.GetRate(), InFlight: int(c.Intake.GetInFlight())},
		Source: in.Source{
			Offered: DecodeFloat(source.Offered), Backlog: DecodeFloat(source.Backlog),
			BacklogAge: DecodeInt[time.Duration](source.BacklogAge), Partitions: DecodeInt[int](source.Partitions), Fault: source.Fault,
		},
	}
}

func decodeMemory(m *Memory) in.Memory {
	if m == nil {
		return in.Memory{}
	}
	return in.Memory{LiveMB: DecodeFloat(m.LiveMb), LimitMB: DecodeFloat(m.LimitMb), GC: DecodeFloat(m.Gc)}
}

func decodeCrash(c *Crash) in.Crash {
	return in.Crash{At: time.Unix(0, c.At), Worker: c.Worker, Cause: c.Cause}
}
