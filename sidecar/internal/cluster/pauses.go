package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// maxAppliedIDs is how many edits are known to have counted. An older one that comes again can only pause.
const maxAppliedIDs = 256

// The coordinator's shared value is a JSON object, of which this is the part under "pauses".
// Other keys are kept as they are.
type sharedPauses struct {
	state.Pauses
	// Revision rises with each change.
	Revision   uint64   `json:"revision"`
	AppliedIDs []string `json:"counted"`
}

// Pauses keeps those in a sidecar's own journal equal to the cluster's, plus any that the
// coordinator has yet to hear of. So they hold with no leader, and with no coordinator.
type Pauses struct {
	journal  *journal.Journal
	unshared chan struct{}

	mu sync.Mutex
	// latest is the newest that was seen in a session.
	latest  sharedPauses
	value   []byte
	session coordinator.Session
}

// NewPauses returns those of a journal.
func NewPauses(j *journal.Journal) *Pauses {
	return &Pauses{journal: j, unshared: make(chan struct{}, 1)}
}

// Add pauses at once on this host, and has the coordinator told when it can be.
func (p *Pauses) Add(edit state.PauseEdit) *journal.PauseWrite {
	p.mu.Lock()
	defer p.mu.Unlock()
	write := p.journal.EditPauses(func(own state.Pauses) state.Pauses {
		if edit.Resume || slices.Contains(p.latest.AppliedIDs, edit.ID) {
			return own
		}
		// Pausing again and again while the coordinator is away must not fill the journal.
		own.Unshared = slices.DeleteFunc(slices.Clone(own.Unshared), func(other state.PauseEdit) bool {
			return other.Topology == edit.Topology && other.ByTenant == edit.ByTenant
		})
		own.Unshared = append(own.Unshared, edit)
		return own.With(edit)
	})
	select {
	case p.unshared <- struct{}{}:
	default:
	}
	return write
}

// Share tells the coordinator of all that it has not heard and then of more edits, and takes what it has.
func (p *Pauses) Share(ctx context.Context, session coordinator.Session, more ...state.PauseEdit) error {
	value, err := SharePauses(ctx, session, p.journal.Pauses(), more...)
	if err != nil {
		return err
	}
	return p.apply(session, value)
}

// SharePauses adds to the coordinator's shared value what it lacks of a host's pauses, and more edits.
// It returns that value.
func SharePauses(
	ctx context.Context, editor coordinator.SharedEditor, own state.Pauses, more ...state.PauseEdit,
) ([]byte, error) {
	return editor.EditShared(ctx, func(was []byte) ([]byte, error) {
		whole, shared, err := decodeShared(was)
		revision, edits := shared.Revision, slices.Concat(shared.lostEdits(own), own.Unshared, more)
		for _, edit := range edits {
			if !slices.Contains(shared.AppliedIDs, edit.ID) {
				shared = sharedPauses{shared.With(edit), revision + 1, append(shared.AppliedIDs, edit.ID)}
			}
		}
		if err != nil || shared.Revision == revision {
			return was, err
		}
		shared.AppliedIDs = shared.AppliedIDs[max(0, len(shared.AppliedIDs)-max(maxAppliedIDs, len(edits))):]
		whole["pauses"], _ = json.Marshal(shared)
		return json.Marshal(whole)
	})
}

func (p *Pauses) syncWith(ctx context.Context, session coordinator.Session, value []byte) error {
	// A damaged value is reported by apply.
	_, shared, _ := decodeShared(value)
	if own := p.journal.Pauses(); len(own.Unshared) > 0 || shared.hasLost(own.Seen) {
		return p.Share(ctx, session)
	}
	return p.apply(session, value)
}

// Latest returns the cluster's pauses as they were last seen, for [Pauses.ApplyFromLeader].
func (p *Pauses) Latest() json.RawMessage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.value
}

// ApplyFromLeader takes them from the leader, which a sidecar may reach when it cannot reach the coordinator.
func (p *Pauses) ApplyFromLeader(value json.RawMessage) { _ = p.apply(nil, value) }

// apply counts revisions afresh with each session, in case the coordinator was wiped.
func (p *Pauses) apply(session coordinator.Session, value []byte) error {
	_, shared, err := decodeShared(value)
	p.mu.Lock()
	defer p.mu.Unlock()
	// The leader may tell of a coordinator that has lost data, before this host could mend that.
	if session == nil && shared.hasLost(p.journal.Pauses().Seen) {
		return err
	}
	// Answers may overtake each other.
	if err != nil || (session == nil || session == p.session) && shared.Revision <= p.latest.Revision {
		return err
	}
	p.latest, p.value, p.session = shared, value, cmp.Or(session, p.session)
	// They are in force even if they cannot be stored, and the status says so.
	p.journal.EditPauses(func(own state.Pauses) state.Pauses {
		next := shared.Pauses
		next.Seen = shared.mark()
		for _, edit := range own.Unshared {
			if !slices.Contains(shared.AppliedIDs, edit.ID) {
				next = next.With(edit)
				next.Unshared = append(next.Unshared, edit)
			}
		}
		return next
	})
	return nil
}

func decodeShared(value []byte) (whole map[string]json.RawMessage, shared sharedPauses, err error) {
	if whole = (map[string]json.RawMessage{}); len(value) > 0 {
		err = json.Unmarshal(value, &whole)
	}
	if part := whole["pauses"]; err == nil && part != nil {
		err = json.Unmarshal(part, &shared)
	}
	if err != nil || whole == nil {
		return nil, shared, fmt.Errorf("the pauses that the coordinator holds are damaged: %.200q", value)
	}
	return whole, shared, nil
}
