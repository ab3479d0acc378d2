package sidecar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

const (
	sharePatience = 2 * time.Second
	// pausePatience allows for a change that is on its way to the engine.
	pausePatience = 6 * time.Second
)

// setPaused runs beside the loop. No change begins once it has returned.
func (s *Sidecar) setPaused(ctx context.Context, c caller, name string, paused bool) (state api.PauseState, err error) {
	if name == "" && c.tenant != "" {
		return state, errOperatorOnly
	}
	edit := journal.PauseEdit{ID: rand.Text(), Topology: name, Resume: !paused, ByTenant: c.tenant != ""}
	known, complete := describePauses(s.pauses()).Topologies, true
	if s.peers != nil {
		names := s.peers.topologies()
		known, complete = append(known, names...), len(names) > 0
	}
	// A misspelt emergency stop must not seem to have worked.
	var warnings []string
	if err := s.checkKnown(c, name, known); name != "" && err != nil {
		if complete || !paused || !s.sees(c, name) {
			return state, err
		}
		warnings = append(warnings, "No leader has said which topologies there are, so the name was not checked.")
	}
	if s.peers != nil {
		more, err := s.peers.setPaused(ctx, edit)
		if c.tenant != "" && len(more) > 0 {
			more = []string{"Not all of Weir's hosts could be told yet."}
		}
		if warnings = append(warnings, more...); err != nil && c.tenant != "" {
			return state, errors.New("a pause cannot be lifted just now")
		} else if err != nil {
			return state, err
		}
	} else if err := s.journal.EditPauses(func(p journal.Pauses) journal.Pauses { return p.With(edit) }); err != nil {
		warnings = append(warnings, fmt.Sprintf("This lasts only while the sidecar runs: %v.", err))
	}
	if name != "" && !paused && s.pauses().Covers(name) {
		warnings = append(warnings, "It stays paused, as an operator's pause still covers it.")
	}
	word := map[bool]string{true: "paused", false: "resumed"}[paused]
	s.log.Warn(word, "event", "pause", "reason", word, "topology", name)
	s.awaitAction()
	return api.PauseState{Pauses: s.statusFor(c).Paused, Warning: strings.Join(warnings, " ")}, nil
}

// awaitAction shows the pauses, and returns once no change is on its way that they would have stopped.
func (s *Sidecar) awaitAction() {
	s.publishing.Lock()
	status := s.latest()
	status.Paused = describePauses(s.pauses())
	s.status.Store(&status)
	s.publishing.Unlock()
	s.hold(nil)
	s.acting.Lock()
	defer s.acting.Unlock()
}

// setPaused tells the coordinator, and each sidecar too: one may be cut off from it, or about to act.
func (p *peers) setPaused(ctx context.Context, edit journal.PauseEdit) (warnings []string, _ error) {
	stored := p.pauses.Add(edit)
	shared := p.sharePauses(ctx, edit)
	switch {
	case shared != nil && edit.Resume:
		return nil, fmt.Errorf("a pause can be lifted only through the coordinator: %w", shared)
	case shared != nil && stored != nil:
		warnings = append(warnings, fmt.Sprintf("The coordinator has not been told (%v), nor can this host store it: %v.", shared, stored))
	case shared != nil:
		warnings = append(warnings, fmt.Sprintf("The coordinator will be told once it can be: %v.", shared))
	}
	ctx, cancel := context.WithTimeout(ctx, pausePatience)
	defer cancel()
	line := p.Line()
	cards := slices.Clone(line.Cards)
	for _, departed := range line.Departed {
		if !edit.Resume {
			cards = append(cards, departed.Card)
		}
	}
	for _, a := range callOthers[struct{}](ctx, p, cards, pausePath, edit) {
		if a.err != nil && !edit.Resume {
			warnings = append(warnings, fmt.Sprintf("%s may not know yet: %v.", a.from.Name, a.err))
		}
	}
	if leader := p.leader.Load(); leader != nil {
		leader.awaitAction()
	}
	return warnings, nil
}

func (p *peers) sharePauses(ctx context.Context, edits ...journal.PauseEdit) error {
	line := p.Line()
	if line.Session == nil {
		return line.Trouble
	}
	ctx, cancel := context.WithTimeout(ctx, sharePatience)
	defer cancel()
	return p.pauses.Share(ctx, line.Session, edits...)
}

// hearPause is the other end of setPaused.
func (p *peers) hearPause(ctx context.Context, edit journal.PauseEdit) (struct{}, error) {
	if edit.Resume {
		return struct{}{}, p.sharePauses(ctx)
	}
	// It is in force here even if it cannot be stored.
	_ = p.pauses.Add(edit)
	p.host.awaitAction()
	if leader := p.leader.Load(); leader != nil {
		leader.awaitAction()
	}
	return struct{}{}, nil
}

func describePauses(p journal.Pauses) api.Pauses {
	names := append(append([]string{}, p.Topologies...), p.ByTenants...)
	slices.Sort(names)
	return api.Pauses{All: p.All, Topologies: slices.Compact(names)}
}
