package sidecar

import (
	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/recording"
)

// beginFrame keeps the topologies as they are before anything is decided.
func (s *Sidecar) beginFrame() (frame recording.Frame) {
	if s.recorder == nil {
		return frame
	}
	frame = recording.Frame{Snapshot: in.Snapshot{TakenAt: s.look.now, Nodes: s.look.nodes}, Decisions: map[string]recording.Decision{}}
	for _, t := range s.look.subjects {
		// A replay has outcomes of its own.
		seen := *t.Topology
		seen.Outcomes, seen.Bars = nil, nil
		frame.Snapshot.Topologies = append(frame.Snapshot.Topologies, seen)
	}
	return frame
}

func (s *Sidecar) record(frame recording.Frame) {
	if len(frame.Snapshot.Topologies) == 0 {
		return
	}
	for _, t := range s.look.subjects {
		if t.managed {
			frame.Decisions[t.Name] = recording.Decision{Decision: *t.decision, Policy: t.cast.Name, Shadows: t.shadows}
		}
	}
	// The decisions need not wait for it.
	s.recording.Go(func() { s.recordErr.Store(new(s.recorder.Write(frame))) })
}

func (s *Sidecar) configureRecorder() {
	if s.recorder == nil {
		return
	}
	s.recording.Wait()
	chosen := map[string]recording.Chosen{}
	for name, choice := range s.lineup.Load().Choices {
		if p := choice.Policy; p != nil {
			chosen[name] = recording.Chosen{Policy: p.Name, Options: p.Options, Goal: choice.Goal}
		} else if choice.Goal != nil {
			chosen[name] = recording.Chosen{Goal: choice.Goal}
		}
	}
	s.recorder.Configure(s.config, chosen)
}
