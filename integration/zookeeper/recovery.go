package zookeeper

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

var errAwaitingLeader = errors.New("its data is gone, and the last leader may still bring the journal back")

// recovery carries the journal over a loss of ZooKeeper's data. The last leader has all of it in
// memory, so the other sidecars let that one go first, and it writes the journal again.
type recovery struct {
	mu sync.Mutex
	// values are the journal as this sidecar last stored it, or nil if another has led since.
	values map[string][]byte
	// version is that of the journal's node then. It only rises, unless data is lost.
	version int32
	// following is set while another sidecar is the last one that was seen to lead.
	following bool
	// waitingSince is when this follower found the data gone.
	waitingSince time.Time
}

func (r *recovery) rememberJournal(values map[string][]byte, version int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = maps.Clone(values)
	r.version = version
	r.following = false
}

func (r *recovery) forgetJournal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.values = nil
	r.following = true
	r.waitingSince = time.Time{}
}

// newerThan returns the journal in memory if the stored one, of that version, is behind it.
func (r *recovery) newerThan(version int32) map[string][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if version < r.version {
		return r.values
	}
	return nil
}

// mustWait reports whether a sidecar that finds the data gone should still wait for the last leader.
func (r *recovery) mustWait(timeout time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.following {
		return false
	}
	if r.waitingSince.IsZero() {
		r.waitingSince = time.Now()
	}
	return time.Since(r.waitingSince) < timeout
}

// awaitLastLeader fails while the journal has never been written, and this sidecar must wait.
func (s *session) awaitLastLeader(timeout time.Duration) error {
	exists, stat, err := s.conn.Exists(s.journal())
	if err == nil && (!exists || stat.Version == 0) && s.recovery.mustWait(timeout) {
		return errAwaitingLeader
	}
	return err
}

// readJournal fills the store from ZooKeeper, or from memory if ZooKeeper has lost writes.
func (s *session) readJournal() error {
	st := &s.store
	exists, stat, err := s.conn.Exists(s.journal())
	if err != nil {
		return err
	}
	if !exists {
		return zk.ErrNoNode
	}
	st.version = stat.Version
	if kept := s.recovery.newerThan(stat.Version); kept != nil {
		st.reset()
		return s.append(kept)
	}
	return st.read(s.journal(), func(node string) ([]byte, error) {
		value, _, err := s.conn.Get(node)
		return value, err
	})
}
