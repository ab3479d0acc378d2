package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sourcegraph/conc/iter"

	"github.com/weir-sidecar/weir/instrumentation"
)

// EncodeSnapshot fails only if some options are not JSON values. The result only carries the encoded
// snapshot, as fields that it does not know.
func EncodeSnapshot(s instrumentation.Snapshot) (*Snapshot, error) {
	// A large one is encoded on all cores.
	const topologiesPerPart = 64
	head := writer{}
	head.fieldsOf(&Snapshot{TakenAt: s.TakenAt.UnixNano(), Nodes: Each(s.Nodes, encodeNode), Local: s.Local})
	parts, err := [][]byte{head.data}, head.err
	for _, w := range iter.Map(slices.Collect(slices.Chunk(s.Topologies, topologiesPerPart)), encodeTopologies) {
		parts, err = append(parts, w.data), cmp.Or(err, w.err)
	}
	return &Snapshot{unknownFields: bytes.Join(parts, nil)}, err
}

func encodeTopologies(list *[]instrumentation.Topology) (w writer) {
	const usualExecutor = 320
	executors := 0
	for i := range *list {
		for _, c := range (*list)[i].Components {
			executors += len(c.Executors)
		}
	}
	w.data = make([]byte, 0, (executors+2*len(*list))*usualExecutor)
	for i := range *list {
		t := &(*list)[i]
		options, err := EncodeOptions(t.Options)
		if err != nil {
			return writer{err: fmt.Errorf("topology %s: %w", t.Name, err)}
		}
		topology := w.begin(topologiesField)
		w.fieldsOf(encodeTopology(t, options))
		for j := range t.Components {
			component := w.begin(componentsField)
			w.fieldsOf(encodeComponent(&t.Components[j]))
			for k := range t.Components[j].Executors {
				w.executor(&t.Components[j].Executors[k])
			}
			w.end(component)
		}
		w.end(topology)
	}
	return w
}

// EncodeOptions writes options as a JSON object.
func EncodeOptions(options instrumentation.Options) (*Options, error) {
	if len(options) == 0 {
		return &Options{}, nil
	}
	text, err := json.Marshal(options)
	if err != nil {
		return nil, fmt.Errorf("options: %w", err)
	}
	return &Options{Json: string(text)}, nil
}

// Text keeps one badly encoded name from failing the call for every topology,
// as protobuf refuses strings that are not UTF-8.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func encodeNode(n instrumentation.Node) *Node {
	labels := make(map[string]string, len(n.Labels))
	for key, value := range n.Labels {
		labels[Text(key)] = Text(value)
	}
	return &Node{
		Id: Text(n.ID), Host: Text(n.Host), Machine: Text(n.Machine), Cores: EncodeFloat(n.Cores),
		Slots: int64(n.Slots), FreeSlots: int64(n.FreeSlots), WorkerCpu: EncodeFloat(n.WorkerCPU), Labels: labels,
		IdleCpu: EncodeFloat(n.IdleCPU), Unreserved: encodeResources(n.Unreserved),
		MachineCores: EncodeFloat(n.MachineCores),
	}
}

func encodeResources(r *instrumentation.Resources) *Resources {
	if r == nil {
		return nil
	}
	return &Resources{Cores: r.Cores, MemoryMb: r.MemoryMB}
}

func encodeHistory(h instrumentation.History) *History {
	if len(h.Rates) == 0 {
		return nil
	}
	return &History{Start: h.Start.UnixNano(), Step: int64(h.Step), Rates: h.Rates}
}

func encodeTopology(t *instrumentation.Topology, options *Options) *Topology {
	return &Topology{
		Id: Text(t.ID), Name: Text(t.Name), Fingerprint: t.Fingerprint, Phase: string(t.Phase),
		StateByTask:  t.StateByTask,
		WorkerHeapMb: t.WorkerHeapMB, Unscheduled: t.Unscheduled, OnDemand: t.OnDemand, PerWorker: t.PerWorker,
		History:    encodeHistory(t.History),
		MaxWorkers: int64(t.MaxWorkers), MaxExecutors: int64(t.MaxExecutors), Crashes: Each(t.Crashes, encodeCrash),
		SubmittedWorkers: int64(t.Submitted.Workers), SubmittedExecutors: int64(t.Submitted.Executors),
		MaxExtraWorkers: int64(t.Elastic.Max), AssignedExtraWorkers: int64(t.Elastic.Assigned),
		Edges: Each(t.Edges, func(e instrumentation.Edge) *Edge {
			return &Edge{
				FromComponent: Text(e.From), Stream: Text(e.Stream), ToComponent: Text(e.To),
				Grouping:  string(e.Grouping),
				LoadAware: e.LoadAware, LocalOnly: Text(e.LocalOnly),
			}
		}),
		Workers: Each(t.Workers, func(w instrumentation.Worker) *Worker {
			return &Worker{
				Id: Text(w.ID), Node: Text(w.Node), Pid: EncodeInt(w.PID), Cpu: EncodeFloat(w.CPU),
				Deserializing: EncodeFloat(w.Deserializing), Restartable: w.Restartable,
				Helpers: encodeScheduling(w.Helpers), Allotment: encodeAllotment(w.Allotment),
				Memory: encodeMemory(w.Memory), Extra: w.Extra,
			}
		}),
		Latency: encodeHistogram(t.Latency), Standing: Each(t.Standing, EncodeTarget),
		Knobs: Strings[string](t.Knobs),
		Restart: &RestartCost{
			Pause: EncodeInt(t.Restart.Pause), Drain: int64(t.Restart.Drain), Loses: Each(t.Restart.Loses, Text),
		},
		Notes: Each(t.Notes, Text),
		Goal: &Goal{
			Throughput: t.Goal.Throughput, BacklogAge: int64(t.Goal.BacklogAge),
			Latency: Each(t.Goal.Latency, func(l instrumentation.LatencyBound) *LatencyBound {
				return &LatencyBound{Quantile: l.Quantile, Bound: int64(l.Bound)}
			}),
		},
		Class: &Class{
			Name: Text(t.Class.Name), Delay: int64(t.Class.Delay), Share: t.Class.Share, Weight: t.Class.Weight,
			Floor: t.Class.Floor,
		},
		Limits: &Limits{
			Executors: encodeRange(t.Limits.Executors), Workers: encodeRange(t.Limits.Workers),
			RestartsPerDay: int64(t.Limits.RestartsPerDay), RestartsLeft: int64(t.Limits.RestartsLeft),
			ShrinkDelay: int64(t.Limits.ShrinkDelay), TrialsLeft: int64(t.Limits.TrialsLeft),
			Excluded: Each(t.Limits.Excluded, Text),
			Priority: int64(t.Limits.Priority), AdviseOnly: t.Limits.AdviseOnly, FreezeNear: t.Limits.FreezeNear,
			RestartsUsed: Each(t.Limits.RestartsUsed, time.Time.UnixNano),
		},
		Options: options, Refusal: encodeRefusal(t.Refusal),
		Settings: Each(t.Settings, func(s instrumentation.Tunable) *Tunable {
			return &Tunable{Key: Text(s.Key), Value: s.Value, Min: s.Min, Max: s.Max, Whole: s.Whole, Flag: s.Flag}
		}),
		Bars: Each(t.Bars, func(b instrumentation.Bar) *Bar {
			return &Bar{
				Tried: Each(b.Tried, EncodeTarget), LargerMayHelp: b.LargerMayHelp, Reason: b.Reason,
				Text: Text(b.Text),
			}
		}),
		Outcomes: Each(t.Outcomes, func(o instrumentation.Outcome) *Outcome {
			return &Outcome{
				At: o.At.UnixNano(), Targets: Each(o.Targets, EncodeTarget), Result: string(o.Result),
				Reason: o.Reason, Text: Text(o.Text), Pause: EncodeInt(o.Pause), Verdict: o.Verdict,
			}
		}),
	}
}

func encodeRefusal(r instrumentation.Refusal) *Refusal {
	if r == (instrumentation.Refusal{}) {
		return nil
	}
	return &Refusal{Reason: Text(r.Reason), Text: Text(r.Text)}
}

func encodeHistogram(h instrumentation.Histogram) *Histogram {
	return &Histogram{
		Latencies: Each(h, func(b instrumentation.Bucket) int64 { return int64(b.Latency) }),
		Counts:    Each(h, func(b instrumentation.Bucket) int64 { return b.Count }),
	}
}

func encodeRange(r instrumentation.Range) *Range { return &Range{Min: int64(r.Min), Max: int64(r.Max)} }

// EncodeTarget converts one target.
func EncodeTarget(t instrumentation.Target) *Target {
	return &Target{
		Knob: string(t.Knob), Subject: Text(t.Subject), FromValue: t.From, ToValue: t.To, Node: Text(t.Node),
		Fixed: t.Fixed, Grant: encodeGrant(t.Grant),
	}
}

func encodeComponent(c *instrumentation.Component) *Component {
	return &Component{
		PerExtraWorker: int64(c.PerExtraWorker), Keys: encodeKeys(c.Keys),
		Name: Text(c.Name), Role: string(c.Role), Tasks: int64(c.Tasks), Unmeasurable: Text(c.Unmeasurable),
		Stateful: Text(c.Stateful), Single: Text(c.Single),
		Reserves: encodeResources(&c.Reserves), HeapMb: c.HeapMB, Timing: encodeTiming(c.Timing),
		Spare: c.Spare, Narrowable: c.Narrowable, MaxPending: int64(c.MaxPending), Intake: encodeIntake(c.Intake),
		Source: &Source{
			Offered: EncodeFloat(c.Source.Offered), Backlog: EncodeFloat(c.Source.Backlog),
			BacklogAtMost: EncodeFloat(c.Source.BacklogAtMost),
			BacklogAge:    EncodeInt(c.Source.BacklogAge), Partitions: EncodeInt(c.Source.Partitions),
			Fault: Text(c.Source.Fault),
		},
	}
}

func encodeKeys(k instrumentation.KeyBalance) *KeyBalance {
	if k == (instrumentation.KeyBalance{}) {
		return nil
	}
	return &KeyBalance{
		Routed: k.Routed, Movable: k.Movable, Moves: int64(k.Moves), Tuples: int64(k.Tuples),
		Busiest: k.Busiest, Evened: k.Evened, Hottest: k.Hottest, Fault: Text(k.Fault),
	}
}

func encodeIntake(i instrumentation.Intake) *Intake {
	if i == (instrumentation.Intake{}) {
		return nil
	}
	return &Intake{Rate: i.Rate, InFlight: int64(i.InFlight)}
}

func encodeAllotment(a instrumentation.Allotment) *Allotment {
	if a == (instrumentation.Allotment{}) {
		return nil
	}
	return &Allotment{Cap: a.Cap, Weight: a.Weight, Cause: Text(a.Cause)}
}

func encodeMemory(m instrumentation.Memory) *Memory {
	if m == (instrumentation.Memory{}) {
		return nil
	}
	return &Memory{LiveMb: EncodeFloat(m.LiveMB), LimitMb: EncodeFloat(m.LimitMB), Gc: EncodeFloat(m.GC)}
}

func encodeCrash(c instrumentation.Crash) *Crash {
	return &Crash{At: c.At.UnixNano(), Worker: Text(c.Worker), Cause: Text(c.Cause)}
}
