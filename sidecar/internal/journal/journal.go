// Package journal is what the sidecar must not forget: each action from intent to
// verdict, the budgets, the lessons and the pauses.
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
)

// The bounds on its size.
const (
	actionsKept     = 100
	adjustmentsKept = 10
	actionBytes     = 8 << 20
	namesKept       = 30 * 24 * time.Hour
)

// The keys of the store. A name follows each prefix, after a number for an action.
const (
	pausesKey    = "pauses"
	aheadKey     = "clock_ahead"
	statePrefix  = "state/"
	recordPrefix = "topology/"
	actionPrefix = "action/"
)

// Journal is changed in memory, and made durable by Save. Only Pauses and EditPauses
// may be called from more than one goroutine.
type Journal struct {
	Records map[string]*Record
	// States are what policies have learned.
	States map[string][]byte
	// ClockAhead is how far a cluster's time was last ahead of this host's.
	ClockAhead time.Duration
	// foreign are the entries of a newer Weir, which may lead again after this one.
	foreign map[string][]byte
	last    uint64
	lock    *flock.Flock

	// pausesMu is never held during a write.
	pausesMu sync.Mutex
	pauses   Pauses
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
	return &Journal{Records: map[string]*Record{}, States: map[string][]byte{}, foreign: map[string][]byte{}}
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
		return nil, fmt.Errorf("another sidecar is using the state directory %s; stop it, or give this one its own state_dir", dir)
	}
	if outside == nil {
		j.take(openStore(filepath.Join(dir, file)))
		return j, nil
	}
	s, err := openOutside(outside)
	if err != nil {
		// Unlike damage, this may pass by itself.
		return nil, errors.Join(err, j.Close())
	}
	j.take(s, nil)
	return j, nil
}

func (j *Journal) take(s *store, err error) {
	if j.store, j.unusable = s, err; err == nil {
		if err := j.load(); err != nil {
			j.unusable, j.store, j.Records = damaged(s.path, err), nil, map[string]*Record{}
		}
	}
}

func (j *Journal) load() error {
	// In the order of their keys, actions are in the order of their numbers.
	for _, key := range slices.Sorted(maps.Keys(j.store.values)) {
		var into any = &j.pauses
		if name, ok := strings.CutPrefix(key, statePrefix); ok {
			j.States[name] = j.store.values[key]
			continue
		} else if name, ok := strings.CutPrefix(key, recordPrefix); ok {
			into = j.Record(name)
		} else if rest, ok := strings.CutPrefix(key, actionPrefix); ok {
			_, name, _ := strings.Cut(rest, "/")
			record, action := j.Record(name), &Action{}
			record.Actions, into = append(record.Actions, action), action
		} else if key == aheadKey {
			into = &j.ClockAhead
		} else if key != pausesKey {
			j.foreign[key] = j.store.values[key]
			continue
		}
		if err := json.Unmarshal(j.store.values[key], into); err != nil {
			return fmt.Errorf("entry %.60q: %w", key, err)
		}
		if action, ok := into.(*Action); ok {
			j.last = max(j.last, action.Number)
		} else if record, ok := into.(*Record); ok && len(record.Adjustments) > 0 {
			j.last = max(j.last, record.Adjustments[len(record.Adjustments)-1].Number)
		}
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

// Record returns the record of a name, which may be a new one.
func (j *Journal) Record(name string) *Record {
	if j.Records[name] == nil {
		j.Records[name] = &Record{}
	}
	return j.Records[name]
}

// Add makes an action a record's last.
func (j *Journal) Add(r *Record, a *Action) {
	j.last++
	a.Number, r.Actions = j.last, append(r.Actions, a)
}

// Adjust is Add for a change that restarts nothing. It leaves the record's former list as it was.
func (j *Journal) Adjust(r *Record, a *Action) {
	j.last++
	a.Number, r.Adjustments = j.last, slices.Concat(r.Adjustments[max(0, len(r.Adjustments)-adjustmentsKept+1):], []*Action{a})
}

// Prune forgets the oldest actions, and the names that have long been gone.
func (j *Journal) Prune(now time.Time) {
	maps.DeleteFunc(j.Records, func(_ string, r *Record) bool { return now.Sub(r.Seen) > namesKept })
	total := 0
	for _, r := range j.Records {
		r.Actions = slices.Delete(r.Actions, 0, max(0, len(r.Actions)-actionsKept))
		for _, a := range r.Actions {
			total += len(a.sealed)
		}
	}
	for total > actionBytes {
		var oldest *Record
		for _, r := range j.Records {
			if len(r.Actions) > 1 && (oldest == nil || r.Actions[0].Number < oldest.Actions[0].Number) {
				oldest = r
			}
		}
		total -= len(oldest.Actions[0].sealed)
		oldest.Actions = slices.Delete(oldest.Actions, 0, 1)
	}
}

// Save writes what has changed, all or nothing, and returns once it is on the disk.
func (j *Journal) Save() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.store == nil {
		return j.unusable
	}
	var failure error
	encode := func(value any) []byte {
		data, err := json.Marshal(value)
		failure = cmp.Or(failure, err)
		return data
	}
	values := make(map[string][]byte, len(j.store.values))
	maps.Copy(values, j.foreign)
	if values[pausesKey] = encode(j.Pauses()); j.ClockAhead != 0 {
		values[aheadKey] = encode(j.ClockAhead)
	}
	for name, state := range j.States {
		values[statePrefix+name] = state
	}
	for name, r := range j.Records {
		values[recordPrefix+name] = encode(r)
		for i, a := range r.Actions {
			data := a.sealed
			if i == len(r.Actions)-1 {
				// An intent that could not be saved is taken back, which makes this the last again.
				data, a.sealed = encode(a), nil
			} else if data == nil {
				data = encode(a)
				a.sealed = data
			}
			values[fmt.Sprintf("%s%020d/%s", actionPrefix, a.Number, name)] = data
		}
	}
	if failure != nil {
		return fmt.Errorf("write the journal: %w", failure)
	}
	return j.store.replace(values)
}
