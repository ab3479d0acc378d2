package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// DecodeSnapshot reverses EncodeSnapshot.
func DecodeSnapshot(carrier *Snapshot) (instrumentation.Snapshot, error) {
	r, s := reader{names: map[string]string{}}, &Snapshot{}
	topologies := r.unmarshalExcept(carrier.ProtoReflect().GetUnknown(), topologiesField, s)
	out := instrumentation.Snapshot{TakenAt: time.Unix(0, s.TakenAt), Nodes: Each(s.Nodes, decodeNode), Local: s.Local}
	out.Topologies = Each(topologies, func(data []byte) instrumentation.Topology {
		t := &Topology{}
		components := r.unmarshalExcept(data, componentsField, t)
		options, err := DecodeOptions(t.Options)
		if err != nil {
			r.err = fmt.Errorf("topology %s: %w", t.Name, err)
		}
		topology := decodeTopology(t, options)
		topology.Components = Each(components, func(data []byte) instrumentation.Component {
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
func DecodeOptions(o *Options) (instrumentation.Options, error) {
	var options instrumentation.Options
	if o.GetJson() != "" {
		if err := json.Unmarshal([]byte(o.Json), &options); err != nil {
			return nil, fmt.Errorf("options: %w", err)
		}
	}
	return options, nil
}

func decodeNode(n *Node) instrumentation.Node {
	return instrumentation.Node{
		ID: n.Id, Host: n.Host, Machine: n.Machine, Cores: DecodeFloat(n.Cores),
		Slots: int(n.Slots), FreeSlots: int(n.FreeSlots), WorkerCPU: DecodeFloat(n.WorkerCpu), Labels: n.Labels,
		IdleCPU: DecodeFloat(n.IdleCpu), Unreserved: decodeResources(n.Unreserved),
		MachineCores: DecodeFloat(n.MachineCores),
	}
}

func decodeResources(r *Resources) *instrumentation.Resources {
	if r == nil {
		return nil
	}
	return &instrumentation.Resources{Cores: r.Cores, MemoryMB: r.MemoryMb}
}

func decodeHistory(h *History) instrumentation.History {
	if h == nil {
		return instrumentation.History{}
	}
	return instrumentation.History{Start: time.Unix(0, h.Start), Step: time.Duration(h.Step), Rates: h.Rates}
}

func decodeTopology(t *Topology, options instrumentation.Options) instrumentation.Topology {
	restart := OrEmpty(t.Restart)
	goal := OrEmpty(t.Goal)
	class := OrEmpty(t.Class)
	limits := OrEmpty(t.Limits)
	return instrumentation.Topology{
		ID: t.Id, Name: t.Name, Fingerprint: t.Fingerprint, Phase: instrumentation.Phase(t.Phase),
		StateByTask:  t.StateByTask,
		WorkerHeapMB: t.WorkerHeapMb, Unscheduled: t.Unscheduled, OnDemand: t.OnDemand, PerWorker: t.PerWorker,
		History:    decodeHistory(t.History),
		MaxWorkers: int(t.MaxWorkers), MaxExecutors: int(t.MaxExecutors), Crashes: Each(t.Crashes, decodeCrash),
		Submitted: instrumentation.Size{Workers: int(t.SubmittedWorkers), Executors: int(t.SubmittedExecutors)},
		Elastic:   instrumentation.Elastic{Max: int(t.MaxExtraWorkers), Assigned: int(t.AssignedExtraWorkers)},
		Edges: Each(t.Edges, func(e *Edge) instrumentation.Edge {
			return instrumentation.Edge{
				From: e.FromComponent, Stream: e.Stream, To: e.ToComponent,
				Grouping:  instrumentation.Grouping(e.Grouping),
				LoadAware: e.LoadAware, LocalOnly: e.LocalOnly,
			}
		}),
		Workers: Each(t.Workers, func(w *Worker) instrumentation.Worker {
			return instrumentation.Worker{
				ID: w.Id, Node: w.Node, PID: DecodeInt[int](w.Pid), CPU: DecodeFloat(w.Cpu),
				Deserializing: DecodeFloat(w.Deserializing), Restartable: w.Restartable,
				Helpers: decodeScheduling(w.Helpers),
				Allotment: instrumentation.Allotment{
					Cap: w.Allotment.GetCap(), Weight: w.Allotment.GetWeight(), Cause: w.Allotment.GetCause(),
				},
				Memory: decodeMemory(w.Memory), Extra: w.Extra,
			}
		}),
		Latency: decodeHistogram(OrEmpty(t.Latency)), Standing: Each(t.Standing, DecodeTarget),
		Knobs: Strings[instrumentation.Knob](t.Knobs),
		Restart: instrumentation.RestartCost{
			Pause: DecodeInt[time.Duration](restart.Pause), Drain: time.Duration(restart.Drain), Loses: restart.Loses,
		},
		Notes: t.Notes,
		Goal: instrumentation.Goal{
			Throughput: goal.Throughput, BacklogAge: time.Duration(goal.BacklogAge),
			Latency: Each(goal.Latency, func(l *LatencyBound) instrumentation.LatencyBound {
				return instrumentation.LatencyBound{Quantile: l.Quantile, Bound: time.Duration(l.Bound)}
			}),
		},
		Class: instrumentation.Class{
			Name: class.Name, Delay: time.Duration(class.Delay), Share: class.Share, Weight: class.Weight,
			Floor: class.Floor,
		},
		Limits: instrumentation.Limits{
			Executors: decodeRange(limits.Executors), Workers: decodeRange(limits.Workers),
			RestartsPerDay: int(limits.RestartsPerDay), RestartsLeft: int(limits.RestartsLeft),
			ShrinkDelay: time.Duration(limits.ShrinkDelay), TrialsLeft: int(limits.TrialsLeft),
			Excluded: limits.Excluded,
			Priority: int(limits.Priority), AdviseOnly: limits.AdviseOnly, FreezeNear: limits.FreezeNear,
			RestartsUsed: Each(limits.RestartsUsed, func(at int64) time.Time { return time.Unix(0, at) }),
		},
		Options: options, Refusal: instrumentation.Refusal{Reason: t.Refusal.GetReason(), Text: t.Refusal.GetText()},
		Settings: Each(t.Settings, func(s *Tunable) instrumentation.Tunable {
			return instrumentation.Tunable{
				Key: s.Key, Value: s.Value, Min: s.Min, Max: s.Max, Whole: s.Whole, Flag: s.Flag,
			}
		}),
		Bars: Each(t.Bars, func(b *Bar) instrumentation.Bar {
			return instrumentation.Bar{
				Tried: Each(b.Tried, DecodeTarget), LargerMayHelp: b.LargerMayHelp, Reason: b.Reason, Text: b.Text,
			}
		}),
		Outcomes: Each(t.Outcomes, func(o *Outcome) instrumentation.Outcome {
			return instrumentation.Outcome{
				At: time.Unix(0, o.At), Targets: Each(o.Targets, DecodeTarget),
				Result: instrumentation.Result(o.Result),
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

func decodeHistogram(h *Histogram) instrumentation.Histogram {
	out := slices.Grow(instrumentation.Histogram(nil), len(h.Latencies))
	for i := range min(len(h.Latencies), len(h.Counts)) {
		out = append(out, instrumentation.Bucket{Latency: time.Duration(h.Latencies[i]), Count: h.Counts[i]})
	}
	return out
}

func decodeRange(r *Range) instrumentation.Range {
	return instrumentation.Range{Min: int(r.GetMin()), Max: int(r.GetMax())}
}

// DecodeTarget reverses EncodeTarget.
func DecodeTarget(t *Target) instrumentation.Target {
	return instrumentation.Target{
		Knob: instrumentation.Knob(t.Knob), Subject: t.Subject, From: t.FromValue, To: t.ToValue, Node: t.Node,
		Fixed: t.Fixed, Grant: decodeGrant(t.Grant),
	}
}

func decodeComponent(c *Component) instrumentation.Component {
	source := OrEmpty(c.Source)
	return instrumentation.Component{
		PerExtraWorker: int(c.PerExtraWorker), Keys: decodeKeys(c.Keys),
		Name: c.Name, Role: instrumentation.Role(c.Role), Tasks: int(c.Tasks), Unmeasurable: c.Unmeasurable,
		Stateful: c.Stateful, Single: c.Single,
		Reserves: *decodeResources(OrEmpty(c.Reserves)), HeapMB: c.HeapMb, Timing: decodeTiming(c.Timing),
		Spare: c.Spare, Narrowable: c.Narrowable, MaxPending: int(c.MaxPending),
		Intake: instrumentation.Intake{Rate: c.Intake.GetRate(), InFlight: int(c.Intake.GetInFlight())},
		Source: instrumentation.Source{
			Offered: DecodeFloat(source.Offered), Backlog: DecodeFloat(source.Backlog),
			BacklogAtMost: DecodeFloat(source.BacklogAtMost),
			BacklogAge:    DecodeInt[time.Duration](source.BacklogAge), Partitions: DecodeInt[int](source.Partitions),
			Fault: source.Fault,
		},
	}
}

func decodeKeys(k *KeyBalance) instrumentation.KeyBalance {
	if k == nil {
		return instrumentation.KeyBalance{}
	}
	return instrumentation.KeyBalance{
		Routed: k.Routed, Movable: k.Movable, Moves: int(k.Moves), Tuples: int(k.Tuples),
		Busiest: k.Busiest, Evened: k.Evened, Hottest: k.Hottest, Fault: k.Fault,
	}
}

func decodeMemory(m *Memory) instrumentation.Memory {
	if m == nil {
		return instrumentation.Memory{}
	}
	return instrumentation.Memory{LiveMB: DecodeFloat(m.LiveMb), LimitMB: DecodeFloat(m.LimitMb), GC: DecodeFloat(m.Gc)}
}

func decodeCrash(c *Crash) instrumentation.Crash {
	return instrumentation.Crash{At: time.Unix(0, c.At), Worker: c.Worker, Cause: c.Cause}
}
