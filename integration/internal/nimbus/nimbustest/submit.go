package nimbustest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// uploadedJar is where the latest upload of a connection is.
const uploadedJar = "inbox/stormjar.jar"

func (h *handler) GetUserTopology(_ context.Context, id string) (*wire.Graph, error) {
	return answerFor(h, MethodUserTopology, id, func(t Topology) (*wire.Graph, error) {
		graph, err := encodeDefinition(t.Definition)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(graph.Bolts, func(name string, _ *wire.Stage) bool { return strings.HasPrefix(name, "__") })
		graph.DependencyJars = slices.Clone(t.DependencyJars)
		return graph, nil
	})
}

func (h *handler) BeginFileUpload(context.Context) (string, error) {
	h.transfer = nil
	return answer(h, MethodBeginFileUpload, func(*State) (string, error) { return uploadedJar, nil })
}

func (h *handler) UploadChunk(_ context.Context, _ string, chunk []byte) error {
	h.transfer = append(h.transfer, chunk...)
	return nil
}

func (h *handler) FinishFileUpload(context.Context, string) error { return nil }

// SubmitTopologyWithOpts makes Nimbus's checks, in its order.
func (h *handler) SubmitTopologyWithOpts(
	_ context.Context, name, jar, settings string, graph *wire.Graph, _ *wire.Start,
) error {
	t := Topology{Jar: h.transfer, DependencyJars: graph.DependencyJars}
	var err error
	if t.Definition, err = nimbus.DecodeDefinition(graph); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(settings), &t.Settings); err != nil {
		return err
	}
	_, err = answer(h, MethodSubmit, func(state *State) (none struct{}, _ error) {
		if slices.ContainsFunc(state.Topologies, func(other Topology) bool { return other.Info.Name == name }) {
			return none, &wire.Taken{Message: name + " is already alive"}
		}
		if _, isMap := t.Settings["topology.kryo.register"].(map[string]any); isMap {
			return none, &wire.Rejected{Message: "Field TOPOLOGY_KRYO_REGISTER must be an Iterable"}
		}
		t.Info = nimbus.Info{Name: name, ID: fmt.Sprintf("%s-submit-%d", name, h.server.calls[MethodSubmit])}
		if state.Validate != nil {
			if err := state.Validate(&t); err != nil {
				return none, &wire.Rejected{Message: err.Error()}
			}
		}
		if jar != uploadedJar {
			return none, errUntyped
		}
		state.Topologies = append(state.Topologies, t)
		return none, nil
	})
	return err
}

func (h *handler) KillTopologyWithOpts(_ context.Context, name string, stop *wire.Stop) error {
	_, err := answer(h, MethodKill, func(state *State) (none struct{}, _ error) {
		i := slices.IndexFunc(state.Topologies, func(t Topology) bool { return t.Info.Name == name })
		if i < 0 {
			return none, &wire.Gone{Message: name}
		}
		state.Topologies[i].Info.Status = nimbus.Killed
		state.Topologies[i].KillWait = time.Duration(stop.GetWaitSeconds()) * time.Second
		return none, nil
	})
	return err
}
