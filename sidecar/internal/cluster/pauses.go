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

// maxAppliedIDs bounds the IDs that are kept to detect repeated edits. Only pauses are ever sent again,
// so an older edit that is applied twice cannot resume anything.
const maxAppliedIDs = 256

// sharedPauses is the key "pauses" of the JSON object that the coordinator holds as its shared value.
// Other keys are kept as they are.
type sharedPauses struct {
	state.Pauses
	// Revision rises with each change.
	Revision   uint64   `json:"revision"`
	AppliedIDs []string `json:"counted"`
}

// Pauses mirrors the cluster's pauses in this host's journal, along with local ones that the coordinator
// does not have yet. They thus stay in force without a leader or a coordinator.
type Pauses struct {
	journal  *journal.Journal
	unshared chan struct{}

	mu sync.Mutex
	// latest is the newest revision seen, value its encoding, and session the last that gave one.
	latest  sharedPauses
	value   []byte
	session coordinator.Session
}

// NewPauses returns a mirror that is stored in j.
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

// Share sends the coordinator this host's unshared edits and then more, and applies the result here.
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
		revision := shared.Revision
		edits := slices.Concat(shared.lostEdits(own), own.Unshared, more)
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

// ApplyFromLeader is for a sidecar that reaches the leader but not the coordinator.
func (p *Pauses) ApplyFromLeader(value json.RawMessage) { _ = p.apply(nil, value) }

// apply stores a shared value in the journal, unless a newer one is there. session is nil if the value came from
// the leader. A new session's first value always counts, since a wiped coordinator starts its revisions again.
func (p *Pauses) apply(session coordinator.Session, value []byte) error {
	_, shared, err := decodeShared(value)
	p.mu.Lock()
	defer p.mu.Unlock()
	// The coordinator has lost pauses that this host has yet to restore. Keep them.
	if session == nil && shared.hasLost(p.journal.Pauses().Seen) {
		return err
	}
	// Answers may arrive out of order.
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
	whole = map[string]json.RawMessage{}
	if len(value) > 0 {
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
