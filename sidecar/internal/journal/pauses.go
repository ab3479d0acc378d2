package journal

import (
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// Pauses returns what is paused. It never waits for storage.
func (j *Journal) Pauses() state.Pauses {
	j.pausesMu.Lock()
	defer j.pausesMu.Unlock()
	return j.pauses
}

// EditPauses takes effect at once, and stores the result in the background.
// Edits that wait for the store share a write.
func (j *Journal) EditPauses(edit func(state.Pauses) state.Pauses) *PauseWrite {
	j.pausesMu.Lock()
	defer j.pausesMu.Unlock()
	j.pauses = edit(j.pauses)
	if j.queuedWrite == nil {
		j.queuedWrite = &PauseWrite{done: make(chan struct{})}
		go j.writePauses(j.queuedWrite)
	}
	return j.queuedWrite
}

func (j *Journal) writePauses(w *PauseWrite) {
	j.mu.Lock()
	defer j.mu.Unlock()
	defer close(w.done)
	j.pausesMu.Lock()
	pauses := j.pauses
	j.queuedWrite = nil
	j.pausesMu.Unlock()
	if j.store == nil {
		w.err = j.unusable
		return
	}
	values := maps.Clone(j.store.values)
	values[pausesKey], _ = json.Marshal(pauses)
	w.err = j.store.replace(values)
}

// pauseWriteTimeout is ample for a healthy store, and short enough for an emergency stop.
const pauseWriteTimeout = time.Second

// ErrStillWriting means that a write has neither failed nor ended.
var ErrStillWriting = errors.New("the journal's storage is slow")

// PauseWrite is a write of the pauses.
type PauseWrite struct {
	done chan struct{}
	err  error
}

// Wait returns how the write ended, or after a second [ErrStillWriting].
func (w *PauseWrite) Wait() error {
	select {
	case <-w.done:
		return w.err
	case <-time.After(pauseWriteTimeout):
		return ErrStillWriting
	}
}
