package tuning

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/internal/stored"
)

const (
	stateVersion = 1
	// keptFor is how long the trials of a topology outlast its last use of the policy.
	keptFor = 90 * 24 * time.Hour
)

// Policies returns one for each method.
func Policies() (list []plugins.Policy) {
	for _, m := range methods {
		list = append(list, &policy{method: m, sessions: map[string]*session{}})
	}
	return list
}

type policy struct {
	method
	// sessions go by the topology's name.
	sessions map[string]*session
}

func (p *policy) Describe() plugins.Description {
	return plugins.Description{
		Name: "tune-" + p.name, Version: "1",
		Summary: "Searches for the best settings in trials, by " + p.summary + ".",
		Knobs: []instrumentation.Knob{
			instrumentation.Executors, instrumentation.Workers, instrumentation.Width, instrumentation.InFlight,
			instrumentation.Setting,
		}, Exclusive: true, Options: describeOptions(p.name),
	}
}

func (p *policy) CheckOptions(given instrumentation.Options) []plugins.OptionFault {
	_, faults := readOptions(p.name, given)
	return faults
}

func (p *policy) Propose(_ context.Context, snapshot instrumentation.Snapshot) (proposals []plugins.Proposal, _ error) {
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if p.sessions[t.Name] == nil {
			p.sessions[t.Name] = &session{}
		}
		o, _ := readOptions(p.name, t.Options)
		c := &cycle{
			session: p.sessions[t.Name], Topology: t, method: p.name, options: o, nodes: snapshot.Nodes,
			now: snapshot.TakenAt,
		}
		proposal := c.propose()
		details, err := json.Marshal(c.progress)
		if err != nil {
			return nil, fmt.Errorf("describe the trials of %s: %w", t.Name, err)
		}
		proposal.Kind, proposal.Details = plugins.Trial, details
		proposals = append(proposals, proposal)
	}
	maps.DeleteFunc(p.sessions, func(_ string, s *session) bool { return snapshot.TakenAt.Sub(s.Seen) > keptFor })
	return proposals, nil
}

type state struct {
	Version    int                 `json:"version"`
	Topologies map[string]*session `json:"topologies"`
}

func (p *policy) ExportState(context.Context) ([]byte, error) {
	return json.Marshal(state{stateVersion, p.sessions})
}

func (p *policy) ImportState(_ context.Context, data []byte) error {
	sessions, err := readSessions(p.name, data)
	if err == nil {
		p.sessions = sessions
	}
	return err
}

func readSessions(method string, data []byte) (map[string]*session, error) {
	var s state
	if err := stored.Read(data, stateVersion, &s); err != nil {
		return nil, err
	}
	sessions := map[string]*session{}
	for name, session := range s.Topologies {
		if session == nil ||
			slices.ContainsFunc(session.Runs, func(r keyedRun) bool { return r.Run == nil || r.Method != method }) {
			return nil, fmt.Errorf("the trials of %.100q are damaged, or another method's", name)
		}
		sessions[name] = session
	}
	return sessions, nil
}
