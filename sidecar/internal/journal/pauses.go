package journal

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"
)

// Pauses are what an operator has stopped.
type Pauses struct {
	All        bool     `json:"all"`
	Topologies []string `json:"topologies,omitempty"`
	ByTenants  []string `json:"by_tenants,omitempty"`
	// Unshared are those of them that a cluster's coordinator has yet to hear of.
	Unshared []PauseEdit `json:"unshared,omitempty"`
	// Seen is the last edit that the coordinator was seen to have. It shows when that has lost data.
	Seen PauseMark `json:"seen,omitzero"`
}

// PauseMark is a place in a cluster's edits of its pauses.
type PauseMark struct {
	Revision uint64 `json:"revision"`
	Edit     string `json:"edit"`
}

// PauseEdit pauses or resumes a topology, or with no name all. A tenant lifts only its own pause.
type PauseEdit struct {
	// ID lets several sidecars pass on one edit, which counts once.
	ID       string `json:"id"`
	Topology string `json:"topology,omitempty"`
	Resume   bool   `json:"resume,omitempty"`
	ByTenant bool   `json:"by_tenant,omitempty"`
}

// Covers reports whether a topology is paused.
func (p Pauses) Covers(name string) bool {
	return p.All || slices.Contains(p.Topologies, name) || slices.Contains(p.ByTenants, name)
}

// With returns the pauses after an edit.
func (p Pauses) With(e PauseEdit) Pauses {
	edited := func(names []string, add bool) []string {
		if names = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == e.Topology }); add {
			return append(names, e.Topology)
		}
		return names
	}
	switch {
	case e.Topology == "":
		p.All = !e.Resume
	case e.ByTenant:
		p.ByTenants = edited(p.ByTenants, !e.Resume)
	default:
		p.Topologies, p.ByTenants = edited(p.Topologies, !e.Resume), edited(p.ByTenants, false)
	}
	return p
}

// Pauses returns what is paused. It never waits for storage.
func (j *Journal) Pauses() Pauses {
	j.pausesMu.Lock()
	defer j.pausesMu.Unlock()
	return j.pauses
}

// EditPauses takes effect at once, and stores the result in the background.
// Edits that wait for the store share a write.
func (j *Journal) EditPauses(edit func(Pauses) Pauses) *PauseWrite {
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
