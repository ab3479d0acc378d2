package roster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sourcegraph/conc"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// Selection is a policy and its options as they were given. The journal stores it.
type Selection struct {
	Program
	Options in.Options `json:"options,omitempty"`
}

// Seat is a policy that is ready to decide.
type Seat struct {
	Selection
	Runner *Runner
	// Complete are the options with their defaults.
	Complete in.Options
}

// Cast is the policies of one topology.
type Cast struct {
	Seat
	Shadows []Seat
	// Chosen is set if the policy was chosen through the API.
	Chosen bool
	// Err is why a stored choice cannot be honoured. There is then no runner.
	Err error
}

// Lineup is the policies of all topologies, running. It never changes: a swap builds
// the next one in full, which shares the runners that both need.
type Lineup struct {
	Config  config.Config
	Choices map[string]Choice
	// Installed is the program that each name in use stands for, and Stamps its file's then.
	Installed map[string]Program
	Stamps    map[string]string

	byEntry, byTopology map[string]Cast
	runners             map[runnerKey]*Runner
}

type runnerKey struct {
	Program
	launch  host.Program
	timeout int64
}

// For returns the cast of a topology that matches an entry.
func (l *Lineup) For(name string, entry config.Topology) Cast {
	if cast, ok := l.byTopology[name]; ok {
		return cast
	}
	return l.byEntry[entry.Match]
}

// Runners returns all of them, in a fixed order.
func (l *Lineup) Runners() []*Runner {
	return slices.SortedFunc(maps.Values(l.runners), func(a, b *Runner) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
}

func (l *Lineup) runnersNotIn(other *Lineup) []*Runner {
	return slices.DeleteFunc(l.Runners(), func(r *Runner) bool { return slices.Contains(other.Runners(), r) })
}

// Retire stops the runners that another lineup does not need.
func (l *Lineup) Retire(keep *Lineup) {
	var stops conc.WaitGroup
	for _, r := range l.runnersNotIn(keep) {
		stops.Go(r.Stop)
	}
	stops.Wait()
}

// Learned adds to states what the runners have learned that another lineup does not need.
// State goes by the name that a policy gives itself, whatever its file is called.
func (l *Lineup) Learned(ctx context.Context, keep *Lineup, states map[string][]byte) {
	for _, r := range l.Runners() {
		heir := slices.ContainsFunc(keep.runnersNotIn(l), func(next *Runner) bool { return next.Description.Name == r.Description.Name })
		if !heir && slices.Contains(keep.Runners(), r) {
			continue
		}
		if state := r.Export(ctx); len(state) > 0 {
			states[r.Description.Name] = state
		}
	}
}

// Teach hands states to the runners that an earlier lineup did not have. One that cannot
// take its state starts afresh, which a note says. One that dies of it is an error.
func (l *Lineup) Teach(ctx context.Context, earlier *Lineup, states map[string][]byte) (notes []string, fatal error) {
	for _, r := range l.runnersNotIn(earlier) {
		state := states[r.Description.Name]
		if len(state) == 0 {
			continue
		}
		switch err := r.Import(ctx, state); {
		case errors.Is(err, host.ErrUnresponsive):
			fatal = errors.Join(fatal, fmt.Errorf("hand over state: %w", err))
		case err != nil:
			notes = append(notes, fmt.Sprintf("It starts afresh, as it did not take the earlier state: %v.", err))
		default:
			notes = append(notes, fmt.Sprintf("%s took over %d bytes of state.", r.Name, len(state)))
		}
	}
	return notes, fatal
}
