package policyset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// handOverTimeout is how long a policy that is to be replaced has to hand out its state.
const handOverTimeout = 3 * time.Second

// The latest state of a policy is kept under its name, and that of a file that has been
// replaced under its name and digest, for a rollback.
func keyOfFile(p state.Program) string { return p.Name + "/" + p.Digest }

func (s *Set) stateKey(r *Runner) string {
	if s.Installed[r.Name] == r.Program {
		return r.Name
	}
	return keyOfFile(r.Program)
}

// States returns what policies have learned.
func (l *Library) States() map[string][]byte {
	l.statesMu.Lock()
	defer l.statesMu.Unlock()
	return maps.Clone(l.states)
}

// AddStates takes in states, such as those that were stored.
func (l *Library) AddStates(states map[string][]byte) {
	l.statesMu.Lock()
	defer l.statesMu.Unlock()
	for key, state := range states {
		if len(state) > 0 {
			l.states[key] = state
		}
	}
}

// CollectStates takes in what a set's runners last handed out.
func (l *Library) CollectStates(set *Set) {
	for _, r := range set.runners {
		if state := r.lastState(); len(state) > 0 {
			l.AddStates(map[string][]byte{set.stateKey(r): state})
		}
	}
}

func (l *Library) pruneStates(keep map[string]bool) {
	l.statesMu.Lock()
	defer l.statesMu.Unlock()
	maps.DeleteFunc(l.states, func(key string, _ []byte) bool {
		_, digest, ofFile := strings.Cut(key, "/")
		return ofFile && !keep[digest]
	})
}

// HandOver offers each new runner the state of a running policy that gives itself the same
// name, and then its own from before. One that takes neither starts afresh, which a note
// says. One that dies of it is an error.
func (l *Library) HandOver(ctx context.Context, old, next *Set) (notes []string, _ error) {
	stored := l.States()
	for _, r := range next.runnersNotIn(old) {
		var offers [][]byte
		if from := old.predecessorOf(r); from != nil {
			if err := from.export(ctx, handOverTimeout); err != nil {
				notes = append(notes, fmt.Sprintf("The latest state of %s could not be had: %v.", from.Name, err))
			}
			offers = append(offers, from.lastState())
		}
		if next.stateKey(r) == r.Name && len(offers) == 0 {
			offers = append(offers, stored[r.Name])
		}
		note, err := offer(ctx, r, append(offers, stored[keyOfFile(r.Program)], stored[r.Name]))
		if err != nil {
			return notes, err
		} else if note != "" {
			notes = append(notes, note)
		}
	}
	return notes, nil
}

// predecessorOf returns a runner whose policy gives itself the same name as next, or nil. It prefers the installed one.
func (s *Set) predecessorOf(next *Runner) *Runner {
	hasOtherName := func(r *Runner) bool { return r.Description.Name != next.Description.Name }
	sameName := slices.DeleteFunc(s.Runners(), hasOtherName)
	if len(sameName) == 0 {
		return nil
	}
	installed := slices.IndexFunc(sameName, func(r *Runner) bool { return r.Program == s.Installed[next.Name] })
	return sameName[max(installed, 0)]
}

func offer(ctx context.Context, r *Runner, states [][]byte) (note string, _ error) {
	for _, state := range states {
		if len(state) == 0 {
			continue
		}
		switch err := r.takeState(ctx, state); {
		case err == nil:
			return fmt.Sprintf("%s took over %d bytes of state.", r.Name, len(state)), nil
		case errors.Is(err, host.ErrUnresponsive):
			return "", fmt.Errorf("hand over state: %w", err)
		default:
			note = fmt.Sprintf("It starts afresh, as it did not take the earlier state: %v.", err)
		}
	}
	return note, nil
}

// Retire stops the runners that the next set does not need, and keeps what they have learned.
func (l *Library) Retire(old, next *Set) {
	old.stop(next, func(r *Runner) {
		// One that hangs is not waited for.
		if r.Health().Calling.IsZero() {
			_ = r.export(context.Background(), time.Second)
		}
		state := r.lastState()
		if program, replaced := next.Installed[r.Name]; !replaced || program == r.Program {
			l.AddStates(map[string][]byte{old.stateKey(r): state})
		}
		if r.Digest != "" && len(next.runners) > 0 {
			l.AddStates(map[string][]byte{keyOfFile(r.Program): state})
		}
	})
}
