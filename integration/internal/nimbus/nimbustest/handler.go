package nimbustest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// errUntyped reaches the client as Thrift's internal error.
var errUntyped = errors.New("internal error")

// handler answers the calls of one connection.
type handler struct {
	server *Server
	conn   net.Conn
	// transfer is what is left of a download, or what has come of an upload.
	transfer []byte
}

// answer applies the method's next fault, and builds the reply under the lock.
func answer[T any](h *handler, method Method, reply func(*State) (T, error)) (T, error) {
	s := h.server
	s.mu.Lock()
	s.calls[method]++
	var fault Fault
	if queue := s.faults[method]; len(queue) > 0 {
		fault, s.faults[method] = queue[0], queue[1:]
	}
	s.mu.Unlock()

	var none T
	switch fault {
	case Hang:
		_, _ = io.Copy(io.Discard, h.conn) // until either side gives up
		fallthrough
	case LoseRequest:
		h.conn.Close()
		return none, errUntyped
	case Untyped:
		return none, errUntyped
	case Deny:
		return none, &wire.Denied{Message: fmt.Sprintf("%s is not authorized", method)}
	case LoseReply:
		defer h.conn.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return reply(&s.state)
}

func answerFor[T any](h *handler, method Method, id string, reply func(Topology) (T, error)) (T, error) {
	return answer(h, method, func(state *State) (T, error) {
		known := state.Topologies
		if method != MethodInfo {
			known = slices.Concat(known, state.Removed)
		}
		for _, t := range known {
			if t.Info.ID == id {
				return reply(t)
			}
		}
		var none T
		return none, &wire.Gone{Message: id}
	})
}

func (h *handler) GetLeader(context.Context) (*wire.Member, error) {
	return answer(h, MethodLeader, func(state *State) (*wire.Member, error) {
		for _, n := range state.Nimbuses {
			if n.Leader {
				return encodeMember(n), nil
			}
		}
		return nil, nil // Nimbus sends an empty result too
	})
}

func (h *handler) GetNimbusConf(context.Context) (string, error) {
	return answer(h, MethodSettings, func(state *State) (string, error) { return encodeSettings(state.Settings) })
}

func (h *handler) GetClusterInfo(context.Context) (*wire.Overview, error) {
	return answer(h, MethodCluster, func(state *State) (*wire.Overview, error) { return encodeCluster(state), nil })
}

func (h *handler) GetTopologyInfoWithOpts(_ context.Context, id string, _ *wire.Detail) (*wire.Running, error) {
	return answerFor(h, MethodInfo, id, func(t Topology) (*wire.Running, error) {
		w := encodeInfo(t.Info)
		w.Failures = encodeFailures(t.Failures)
		return w, nil
	})
}

func (h *handler) GetTopology(_ context.Context, id string) (*wire.Graph, error) {
	return answerFor(h, MethodDefinition, id, func(t Topology) (*wire.Graph, error) {
		return encodeDefinition(t.Definition)
	})
}

func (h *handler) GetTopologyConf(_ context.Context, id string) (string, error) {
	return answerFor(h, MethodTopologySettings, id, func(t Topology) (string, error) {
		return encodeSettings(t.Settings)
	})
}

func (h *handler) Rebalance(_ context.Context, name string, resize *wire.Resize) error {
	r := Rebalance{Name: name}
	r.Wait = time.Duration(resize.GetWaitSeconds()) * time.Second
	r.Workers = int(resize.GetWorkers())
	if resize.WaitSeconds == nil {
		r.Wait = 30 * time.Second // Storm's default message timeout
	}
	if resize.Executors != nil {
		r.Executors = map[string]int{}
	}
	for component, n := range resize.Executors {
		r.Executors[component] = int(n)
	}
	if resize.Settings != nil && json.Unmarshal([]byte(*resize.Settings), &r.Settings) != nil {
		return errUntyped
	}
	_, err := answer(h, MethodRebalance, func(state *State) (struct{}, error) {
		err := refusal(state, r)
		if err == nil {
			h.server.rebalances = append(h.server.rebalances, r)
		}
		return struct{}{}, err
	})
	return err
}

// refusal makes Nimbus's checks, in its order.
func refusal(state *State, r Rebalance) error {
	for _, t := range state.Topologies {
		if t.Info.Name != r.Name {
			continue
		}
		for component := range r.Executors {
			_, spout := t.Definition.Spouts[component]
			_, bolt := t.Definition.Bolts[component]
			if !spout && !bolt && !strings.HasPrefix(component, "__") {
				return &wire.Rejected{Message: fmt.Sprintf("%s has no component %s", r.Name, component)}
			}
		}
		leading := len(state.Nimbuses) > 0 && state.Nimbuses[0].Leader
		if !leading || t.Info.Status == nimbus.Rebalancing || t.Info.Status == nimbus.Killed {
			return errUntyped
		}
		return nil
	}
	return &wire.Gone{Message: r.Name}
}
