package nimbustest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// Replies share no memory with the state: they are written after its lock is released.

func seconds(d time.Duration) int32 { return int32(d / time.Second) }

func encodeMember(n nimbus.Nimbus) *wire.Member {
	return &wire.Member{
		Host:    n.Host,
		Port:    int32(n.Port),
		TLSPort: new(int32(n.TLSPort)),
		Leader:  n.Leader,
		Version: n.Version,
	}
}

func encodeCluster(state *State) *wire.Overview {
	w := &wire.Overview{}
	for _, n := range state.Nimbuses {
		w.Members = append(w.Members, encodeMember(n))
	}
	for _, s := range state.Supervisors {
		w.Nodes = append(w.Nodes, &wire.Node{
			ID:             s.ID,
			Host:           s.Host,
			Slots:          int32(s.Slots),
			UsedSlots:      int32(s.UsedSlots),
			Resources:      maps.Clone(s.Resources),
			Blacklisted:    new(s.Blacklisted),
			ReservedMemory: new(s.ReservedMemoryMB),
			ReservedCPU:    new(s.ReservedCPU),
		})
	}
	for _, t := range state.Topologies {
		tasks, workers := 0, map[string]bool{}
		for _, e := range t.Info.Executors {
			tasks += e.LastTask - e.FirstTask + 1
			workers[fmt.Sprint(e.Host, ":", e.Port)] = true
		}
		w.Topologies = append(w.Topologies, &wire.Listing{
			ID: t.Info.ID, Name: t.Info.Name, Uptime: seconds(t.Info.Uptime),
			Status: string(cmp.Or(t.Info.Status, nimbus.Active)), SchedulerStatus: new(t.Info.SchedulerStatus),
			Tasks: int32(tasks), Executors: int32(len(t.Info.Executors)), Workers: int32(len(workers)),
		})
	}
	return w
}

func encodeInfo(info nimbus.Info) *wire.Running {
	w := &wire.Running{
		ID: info.ID, Name: info.Name, Uptime: seconds(info.Uptime),
		Status: string(cmp.Or(info.Status, nimbus.Active)), SchedulerStatus: new(info.SchedulerStatus),
	}
	for _, e := range info.Executors {
		w.Threads = append(w.Threads, &wire.Thread{
			Tasks:     &wire.TaskRange{First: int32(e.FirstTask), Last: int32(e.LastTask)},
			Component: e.Component, Host: e.Host, Port: int32(e.Port), Uptime: seconds(e.Uptime),
			Counts: encodeStats(e.Stats),
		})
	}
	return w
}

func encodeFailures(failures map[string]nimbus.Failure) map[string][]*wire.Failure {
	w := map[string][]*wire.Failure{}
	for component, f := range failures {
		w[component] = []*wire.Failure{
			{Trace: f.Trace, Time: int32(f.At.Unix()), Host: new(f.Host), Port: new(int32(f.Port))},
		}
	}
	return w
}

func encodeStats(s *nimbus.Stats) *wire.Counts {
	if s == nil {
		return nil
	}
	role := &wire.RoleCounts{}
	if b := s.Bolt; b != nil {
		role.Bolt = &wire.BoltCounts{
			Acked: byInput(b.Acked), Failed: byInput(b.Failed), Executed: byInput(b.Executed),
			ProcessMillis: byInput(b.ProcessMillis), ExecuteMillis: byInput(b.ExecuteMillis),
		}
	}
	if p := s.Spout; p != nil {
		role.Spout = &wire.SpoutCounts{
			Acked: byOutput(p.Acked), Failed: byOutput(p.Failed), CompleteMillis: byOutput(p.CompleteMillis),
		}
	}
	return &wire.Counts{Emitted: byOutput(s.Emitted), Transferred: byOutput(s.Transferred), Rate: s.Rate, Role: role}
}

func byOutput[V any](windows map[nimbus.Window]map[string]V) map[string]map[string]V {
	out := map[string]map[string]V{}
	for window, values := range windows {
		out[string(window)] = maps.Clone(values)
	}
	return out
}

func byInput[V any](windows map[nimbus.Window]map[nimbus.Stream]V) map[string]map[*wire.Source]V {
	out := map[string]map[*wire.Source]V{}
	for window, values := range windows {
		sources := map[*wire.Source]V{}
		for stream, v := range values {
			sources[&wire.Source{Component: stream.Component, Stream: stream.Name}] = v
		}
		out[string(window)] = sources
	}
	return out
}

func encodeDefinition(d nimbus.Definition) (*wire.Graph, error) {
	spouts, err := encodeComponents(d.Spouts)
	if err != nil {
		return nil, err
	}
	bolts, err := encodeComponents(d.Bolts)
	if err != nil {
		return nil, err
	}
	return &wire.Graph{Spouts: spouts, Bolts: bolts}, nil
}

func encodeComponents(components map[string]nimbus.Component) (map[string]*wire.Stage, error) {
	stages := map[string]*wire.Stage{}
	for name, c := range components {
		w := &wire.Wiring{
			Inputs: map[*wire.Source]*wire.Routing{}, Outputs: map[string]*wire.Outlet{}, Hint: new(int32(c.Hint)),
		}
		for _, in := range c.Inputs {
			w.Inputs[&wire.Source{Component: in.Stream.Component, Stream: in.Stream.Name}] = encodeGrouping(in)
		}
		for stream, out := range c.Outputs {
			w.Outputs[stream] = &wire.Outlet{Columns: slices.Clone(out.Fields), Addressed: out.Direct}
		}
		if c.Settings != nil {
			text, err := encodeSettings(c.Settings)
			if err != nil {
				return nil, err
			}
			w.Settings = &text
		}
		stages[name] = &wire.Stage{Program: encodeCode(c.Code), Wiring: w}
	}
	return stages, nil
}

func encodeCode(c nimbus.Code) *wire.Program {
	switch {
	case c.Shell != nil:
		return &wire.Program{Subprocess: &wire.Subprocess{Command: c.Shell.Command, Script: c.Shell.Script}}
	case c.Class != "":
		return &wire.Program{Constructed: &wire.Constructor{ClassName: c.Class}}
	}
	return &wire.Program{Serialized: slices.Clone(c.Serialized)}
}

func encodeGrouping(in nimbus.Input) *wire.Routing {
	r, mark := &wire.Routing{}, &wire.Mark{}
	switch in.Grouping {
	case nimbus.GroupingFields, nimbus.GroupingGlobal:
		r.Keys = append([]string{}, in.Fields...)
	case nimbus.GroupingShuffle:
		r.Shuffled = mark
	case nimbus.GroupingLocalOrShuffle:
		r.Nearby = mark
	case nimbus.GroupingAll:
		r.Broadcast = mark
	case nimbus.GroupingNone:
		r.Indifferent = mark
	case nimbus.GroupingDirect:
		r.Addressed = mark
	case nimbus.GroupingPartialKey:
		r.CustomSerialized = []byte("\xac\xed\x00\x05sr\x00,org.apache.storm.grouping.PartialKeyGrouping")
	case nimbus.GroupingCustom:
		r.CustomSerialized = []byte{0xac, 0xed}
	}
	return r
}

func encodeSettings(settings map[string]any) (string, error) {
	if settings == nil {
		return "{}", nil
	}
	text, err := json.Marshal(settings)
	return string(text), err
}
