// Package journal stores what the sidecar must not forget: each action from intent to
// verdict, the budgets, the blocked actions and the pauses.
package journal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// version is that of the types of package state, as JSON. In a cluster an older leader drops the fields
// that it does not know. What must outlast that goes under a new key of the store, which it keeps.
const version = "1"

// The keys of the store. A name follows each prefix, after a number for an action.
const (
	pausesKey    = "pauses"
	aheadKey     = "clock_ahead"
	statePrefix  = "state/"
	recordPrefix = "topology/"
	actionPrefix = "action/"
	nodePrefix   = "node/"
)

// Contents are all that a journal holds, but for the pauses.
type Contents struct {
	Records state.Records
	// PolicyStates are what policies have learned.
	PolicyStates map[string][]byte
	// ClockAhead is how far a cluster's time was last ahead of this host's.
	ClockAhead time.Duration
}

func emptyContents() Contents {
	return Contents{Records: state.NewRecords(), PolicyStates: map[string][]byte{}}
}

// Journal stores the records, the pauses and the policies' state. Only Pauses and EditPauses
// may be called from more than one goroutine.
type Journal struct {
	// Contents are what was stored when the journal was opened.
	Contents
	// foreign are the entries of a newer Weir, which may lead again after this one.
	foreign map[string][]byte
	lock    *flock.Flock

	// pausesMu is never held during a write.
	pausesMu sync.Mutex
	pauses   state.Pauses
	// queuedWrite will store the latest pauses, and has not begun.
	queuedWrite *PauseWrite

	// mu is held during each write.
	mu sync.Mutex
	// store is nil for a journal that is only in memory, or that could not be opened.
	store    *store
	unusable error
}

// InMemory returns a journal that stores nothing.
func InMemory() *Journal {
	return &Journal{Contents: emptyContents(), foreign: map[string][]byte{}}
}

// Open takes a folder for this process alone, and reads the journal in it, or in a store outside.
// A journal that cannot be read is left as it is: the result is then empty, and refuses to Save.
func Open(dir string, outside Store) (*Journal, error) { return open(dir, ownFile, outside) }

func open(dir, file string, outside Store) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("use the state directory: %w", err)
	}
	j := InMemory()
	j.lock = flock.New(filepath.Join(dir, "lock"))
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the state directory: %w", err)
	} else if !locked {
		const text = "another sidecar is using the state directory %s; stop it, or give this one its own state_dir"
		return nil, fmt.Errorf(text, dir)
	}
	if outside == nil {
		j.read(openStore(filepath.Join(dir, file)))
		return j, nil
	}
	s, err := openOutside(outside)
	if err != nil {
		// Unlike damage, this may pass by itself.
		return nil, errors.Join(err, j.Close())
	}
	j.read(s, nil)
	return j, nil
}

// read loads a store, unless it could not be opened.
func (j *Journal) read(s *store, openErr error) {
	j.store, j.unusable = s, openErr
	if openErr != nil {
		return
	}
	// In the order of their keys, actions are in the order of their numbers.
	for _, key := range slices.Sorted(maps.Keys(s.values)) {
		if err := j.decode(key, s.values[key]); err != nil {
			j.unusable = damaged(s.path, fmt.Errorf("entry %.60q: %w", key, err))
			j.store, j.Records = nil, state.NewRecords()
			return
		}
	}
}

func (j *Journal) decode(key string, value []byte) error {
	kind, name, _ := strings.Cut(key, "/")
	switch {
	case key == pausesKey:
		return json.Unmarshal(value, &j.pauses)
	case key == aheadKey:
		return json.Unmarshal(value, &j.ClockAhead)
	case kind+"/" == statePrefix:
		j.PolicyStates[name] = value
	case kind+"/" == recordPrefix:
		return json.Unmarshal(value, j.Records.Of(name))
	case kind+"/" == actionPrefix:
		_, topology, _ := strings.Cut(name, "/")
		record, action := j.Records.Of(topology), &state.Action{}
		record.Actions = append(record.Actions, action)
		return json.Unmarshal(value, action)
	case kind+"/" == nodePrefix:
		j.Records.Nodes[name] = &state.Action{}
		return json.Unmarshal(value, j.Records.Nodes[name])
	default:
		j.foreign[key] = value
	}
	return nil
}

// Close gives up the folder.
func (j *Journal) Close() (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.store != nil {
		err, j.store, j.unusable = j.store.close(), nil, errors.New("the journal is closed")
	}
	if j.lock != nil {
		err = errors.Join(err, j.lock.Close())
	}
	return err
}

// Unusable reports whether what was stored could not be read.
func (j *Journal) Unusable() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.unusable != nil
}

// Save writes what has changed, all or nothing, and returns once it is on the disk.
func (j *Journal) Save(contents Contents) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.store == nil {
		return j.unusable
	}
	var failure error
	checked := func(data []byte, err error) []byte {
		failure = cmp.Or(failure, err)
		return data
	}
	values := make(map[string][]byte, len(j.store.values))
	maps.Copy(values, j.foreign)
	values[pausesKey] = checked(json.Marshal(j.Pauses()))
	if contents.ClockAhead != 0 {
		values[aheadKey] = checked(json.Marshal(contents.ClockAhead))
	}
	for name, learned := range contents.PolicyStates {
		values[statePrefix+name] = learned
	}
	for name, r := range contents.Records.Topologies {
		values[recordPrefix+name] = checked(json.Marshal(r))
		for _, a := range r.Actions {
			values[fmt.Sprintf("%s%020d/%s", actionPrefix, a.Number, name)] = checked(a.Encode())
		}
	}
	for id, a := range contents.Records.Nodes {
		values[nodePrefix+id] = checked(a.Encode())
	}
	if failure != nil {
		return fmt.Errorf("write the journal: %w", failure)
	}
	return j.store.replace(values)
}
