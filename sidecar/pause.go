package sidecar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
)

const (
	sharePatience = 2 * time.Second
	// pausePatience allows for a change that is on its way to the engine.
	pausePatience = 6 * time.Second
)

// setPaused runs beside the loop. A pause is in force before anything is stored,
// and no change begins once it has returned.
func (s *Sidecar) setPaused(ctx context.Context, c caller, name string, paused bool) (state api.PauseState, err error) {
	if name == "" && c.tenant != "" {
		return state, errOperatorOnly
	}
	edit := journal.PauseEdit{ID: rand.Text(), Topology: name, Resume: !paused, ByTenant: c.tenant != ""}
	known, complete := describePauses(s.pauses()).Topologies, unread(s.latest()) == nil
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
		warnings = append(warnings, "It is not known yet which topologies there are, so the name was not checked.")
	}
	if edit.Resume && !edit.ByTenant {
		_ = os.Remove(journal.PauseFilePath(s.options.Config.StateDir, name))
	}
	write := s.applyPause(edit)
	s.showPauses()
	if s.peers != nil {
		more, err := s.peers.setPaused(ctx, edit, write)
		if c.tenant != "" && len(more) > 0 {
			more = []string{"Not all of Weir's hosts could be told yet."}
		}
		if warnings = append(warnings, more...); err != nil && c.tenant != "" {
			return state, errors.New("a pause cannot be lifted just now")
		} else if err != nil {
			return state, err
		}
	} else if err := write.Wait(); errors.Is(err, journal.ErrStillWriting) {
		warnings = append(warnings, fmt.Sprintf("It is in force, but not stored yet: %v.", err))
	} else if err != nil {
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

// applyPause puts an edit in force on this host. In a cluster, a resume counts only once the coordinator has it.
func (c *common) applyPause(edit journal.PauseEdit) *journal.PauseWrite {
	if c.peers != nil {
		return c.peers.pauses.Add(edit)
	}
	return c.host.journal.EditPauses(func(p journal.Pauses) journal.Pauses { return p.With(edit) })
}

// showPauses puts the pauses into the status, and lifts the live knobs that they cover.
func (s *Sidecar) showPauses() {
	s.publishing.Lock()
	status := s.latest()
	status.Paused = describePauses(s.pauses())
	s.status.Store(&status)
	s.publishing.Unlock()
	s.hold(nil)
}

// awaitAction shows the pauses, and returns once no change is on its way that they would have stopped.
func (s *Sidecar) awaitAction() {
	s.showPauses()
	s.acting.Lock()
	defer s.acting.Unlock()
}

// setPaused tells the coordinator, and each sidecar too: one may be cut off from it, or about to act.
func (p *peers) setPaused(ctx context.Context, edit journal.PauseEdit, write *journal.PauseWrite) ([]string, error) {
	if edit.Resume {
		if err := p.sharePauses(ctx, edit); err != nil {
			return nil, fmt.Errorf("a pause can be lifted only through the coordinator: %w", err)
		}
		p.tellOthers(ctx, edit, p.Line().Cards)
		return nil, nil
	}
	line := p.Line()
	cards := slices.Clone(line.Cards)
	for _, departed := range line.Departed {
		cards = append(cards, departed.Card)
	}
	// The sidecars are told meanwhile, so that none goes on acting while the coordinator is slow.
	var sharing conc.WaitGroup
	var shareErr error
	sharing.Go(func() { shareErr = p.sharePauses(ctx, edit) })
	warnings := p.tellOthers(ctx, edit, cards)
	sharing.Wait()
	if shareErr == nil {
		return warnings, nil
	}
	warning := fmt.Sprintf("The coordinator will be told once it can be: %v.", shareErr)
	if err := write.Wait(); err != nil {
		warning = fmt.Sprintf("The coordinator has not been told (%v), nor has this host stored it: %v.", shareErr, err)
	}
	return append([]string{warning}, warnings...), nil
}

// tellOthers returns a warning for each sidecar that did not answer.
func (p *peers) tellOthers(ctx context.Context, edit journal.PauseEdit, cards []cluster.Card) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, pausePatience)
	defer cancel()
	for _, a := range callOthers[struct{}](ctx, p, cards, pausePath, edit) {
		if a.err != nil {
			warnings = append(warnings, fmt.Sprintf("%s may not know yet: %v.", a.from.Name, a.err))
		}
	}
	if leader := p.leader.Load(); leader != nil {
		leader.awaitAction()
	}
	return warnings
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
	p.pauses.Add(edit)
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
