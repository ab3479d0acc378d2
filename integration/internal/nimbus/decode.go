package nimbus

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func decodeCluster(w *wire.Overview) Cluster {
	var c Cluster
	for _, m := range w.Members {
		c.Nimbuses = append(c.Nimbuses, Nimbus{
			Host: m.Host, Port: int(m.Port), TLSPort: int(m.GetTLSPort()), Leader: m.Leader, Version: m.Version,
		})
	}
	for _, n := range w.Nodes {
		c.Supervisors = append(c.Supervisors, Supervisor{
			ID:               n.ID,
			Host:             n.Host,
			Slots:            int(n.Slots),
			UsedSlots:        int(n.UsedSlots),
			Resources:        n.Resources,
			Blacklisted:      n.GetBlacklisted(),
			ReservedMemoryMB: n.GetReservedMemory(),
			ReservedCPU:      n.GetReservedCPU(),
		})
	}
	for _, t := range w.Topologies {
		c.Topologies = append(c.Topologies, Topology{
			ID: t.ID, Name: t.Name, Status: Status(t.Status), SchedulerStatus: t.GetSchedulerStatus(),
			Tasks: int(t.Tasks), Executors: int(t.Executors), Workers: int(t.Workers), Uptime: seconds(t.Uptime),
		})
	}
	return c
}

func decodeInfo(w *wire.Running) Info {
	info := Info{
		ID: w.ID, Name: w.Name, Status: Status(w.Status),
		SchedulerStatus: w.GetSchedulerStatus(), Uptime: seconds(w.Uptime),
	}
	for _, t := range w.Threads {
		e := Executor{
			Component: t.Component, Host: t.Host, Port: int(t.Port),
			Uptime: seconds(t.Uptime), Stats: decodeStats(t.Counts),
		}
		if t.Tasks != nil {
			e.FirstTask, e.LastTask = int(t.Tasks.First), int(t.Tasks.Last)
		}
		info.Executors = append(info.Executors, e)
	}
	slices.SortStableFunc(info.Executors, func(a, b Executor) int { return cmp.Compare(a.FirstTask, b.FirstTask) })
	return info
}

func decodeStats(w *wire.Counts) *Stats {
	if w == nil {
		return nil
	}
	s := &Stats{Emitted: byOutput(w.Emitted), Transferred: byOutput(w.Transferred), Rate: w.Rate}
	if w.Role == nil {
		return s
	}
	if b := w.Role.Bolt; b != nil {
		s.Bolt = &BoltStats{
			Acked: byInput(b.Acked), Failed: byInput(b.Failed), Executed: byInput(b.Executed),
			ProcessMillis: byInput(b.ProcessMillis), ExecuteMillis: byInput(b.ExecuteMillis),
		}
	}
	if p := w.Role.Spout; p != nil {
		s.Spout = &SpoutStats{
			Acked: byOutput(p.Acked), Failed: byOutput(p.Failed), CompleteMillis: byOutput(p.CompleteMillis),
		}
	}
	return s
}

func byOutput[V any](windows map[string]map[string]V) map[Window]map[string]V {
	if len(windows) == 0 {
		return nil
	}
	out := make(map[Window]map[string]V, len(windows))
	for window, values := range windows {
		out[Window(window)] = values
	}
	return out
}

// byInput replaces the generated code's pointer keys, which cannot be looked up.
func byInput[V any](windows map[string]map[*wire.Source]V) map[Window]map[Stream]V {
	if len(windows) == 0 {
		return nil
	}
	out := make(map[Window]map[Stream]V, len(windows))
	for window, values := range windows {
		streams := make(map[Stream]V, len(values))
		for source, v := range values {
			streams[Stream{Component: source.Component, Name: source.Stream}] = v
		}
		out[Window(window)] = streams
	}
	return out
}

// DecodeDefinition is exported for the fake Nimbus, which receives a definition in a submit.
func DecodeDefinition(w *wire.Graph) (Definition, error) {
	spouts, err := decodeComponents(w.Spouts)
	if err != nil {
		return Definition{}, err
	}
	bolts, err := decodeComponents(w.Bolts)
	if err != nil {
		return Definition{}, err
	}
	return Definition{Spouts: spouts, Bolts: bolts}, nil
}

func decodeComponents(stages map[string]*wire.Stage) (map[string]Component, error) {
	out := make(map[string]Component, len(stages))
	for name, stage := range stages {
		c := Component{Code: decodeCode(stage.Program)}
		if w := stage.Wiring; w != nil {
			c.Inputs = decodeInputs(w.Inputs)
			c.Outputs = decodeOutputs(w.Outputs)
			c.Hint = int(w.GetHint())
			var err error
			if c.Settings, err = decodeSettings(w.GetSettings()); err != nil {
				return nil, fmt.Errorf("component %q: %w", name, err)
			}
		}
		out[name] = c
	}
	return out, nil
}

func decodeCode(p *wire.Program) Code {
	switch {
	case p == nil:
		return Code{}
	case p.Subprocess != nil:
		return Code{Shell: &Shell{Command: p.Subprocess.Command, Script: p.Subprocess.Script}}
	case p.Constructed != nil:
		return Code{Class: p.Constructed.ClassName}
	}
	return Code{Serialized: p.Serialized}
}

func decodeInputs(routes map[*wire.Source]*wire.Routing) []Input {
	var inputs []Input
	for source, r := range routes {
		in := Input{Stream: Stream{Component: source.Component, Name: source.Stream}, Grouping: decodeGrouping(r)}
		if in.Grouping == GroupingFields {
			in.Fields = r.Keys
		}
		inputs = append(inputs, in)
	}
	slices.SortFunc(inputs, func(a, b Input) int {
		return cmp.Or(cmp.Compare(a.Stream.Component, b.Stream.Component), cmp.Compare(a.Stream.Name, b.Stream.Name))
	})
	return inputs
}

// partialKeyClass is a custom grouping to Storm. Java's serial form names it, also for a subclass.
const partialKeyClass = "org.apache.storm.grouping.PartialKeyGrouping"

func decodeGrouping(r *wire.Routing) Grouping {
	switch {
	case len(r.Keys) > 0:
		return GroupingFields
	case r.Keys != nil:
		return GroupingGlobal // Storm spells it as a grouping on no fields
	case r.Shuffled != nil:
		return GroupingShuffle
	case r.Nearby != nil:
		return GroupingLocalOrShuffle
	case r.Broadcast != nil:
		return GroupingAll
	case r.Indifferent != nil:
		return GroupingNone
	case r.Addressed != nil:
		return GroupingDirect
	case bytes.Contains(r.CustomSerialized, []byte(partialKeyClass)),
		r.CustomConstructed != nil && r.CustomConstructed.ClassName == partialKeyClass:
		return GroupingPartialKey
	case r.CustomConstructed != nil, r.CustomSerialized != nil:
		return GroupingCustom
	}
	return GroupingUnknown
}

func decodeOutputs(outlets map[string]*wire.Outlet) map[string]Output {
	if len(outlets) == 0 {
		return nil
	}
	out := make(map[string]Output, len(outlets))
	for name, o := range outlets {
		out[name] = Output{Fields: o.Columns, Direct: o.Addressed}
	}
	return out
}
