package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc64"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/sourcegraph/conc/panics"
	bolt "go.etcd.io/bbolt"
)

// The file has these two buckets. The first holds the format's version, and a checksum
// of the second: bbolt itself would hand back a damaged value without a word.
const (
	aboutBucket   = "about"
	entriesBucket = "entries"
	versionKey    = "version"
	checksumKey   = "checksum"
)

const lockTimeout = 5 * time.Second

// store is a map on the disk, which it mirrors in memory. The file that it finds is only
// read. Its first write puts a new one in its place, so that no damage in the parts that
// reading does not touch can spread, and the space of old entries is given back.
type store struct {
	path   string
	values map[string][]byte
	sum    uint64
	// doubtful are the keys of writes that failed, which may have taken effect all the same.
	doubtful []string
	// outside, unless nil, takes the place of the file.
	outside Store
	// db is nil until the first write, and file is the one that it has open.
	db   *bolt.DB
	file os.FileInfo
	// broken is set for good once the file is not to be written any more.
	broken error
}

func damaged(path string, cause error) error {
	const text = "the journal %s is damaged (%w). It is left as it is: " +
		"put back a copy, or move it aside to start a new one, and restart Weir"
	return fmt.Errorf(text, path, cause)
}

func openStore(path string) (*store, error) {
	s := &store{path: path, values: map[string][]byte{}}
	var found string
	switch err := surviving(func() (err error) { found, err = s.read(); return err }); {
	case errors.Is(err, os.ErrNotExist):
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("cannot read the journal (%w); fix that, and restart Weir", err)
	case err != nil:
		return nil, damaged(path, err)
	case found != version:
		const text = "the journal %s is of version %s, and this Weir reads version %s. " +
			"It is left as it is: upgrade Weir"
		return nil, fmt.Errorf(text, path, found, version)
	}
	return s, nil
}

// read returns the file's version, and takes in its entries if that is ours.
func (s *store) read() (found string, err error) {
	s.file, err = os.Stat(s.path)
	if err != nil {
		return "", err
	}
	if s.file.Size() == 0 {
		return "", errors.New("it is empty")
	}
	db, err := bolt.Open(s.path, 0, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return "", err
	}
	defer db.Close()
	err = db.View(func(tx *bolt.Tx) error {
		if tx.Size() > s.file.Size() {
			return errors.New("it is cut short")
		}
		about, entries := tx.Bucket([]byte(aboutBucket)), tx.Bucket([]byte(entriesBucket))
		if about != nil {
			found = string(about.Get([]byte(versionKey)))
		}
		if _, err := strconv.Atoi(found); err != nil || found == version && entries == nil {
			return errors.New("a part of it is missing")
		} else if found != version {
			return nil
		}
		if err := entries.ForEach(s.takeIn); err != nil {
			return err
		}
		if !bytes.Equal(about.Get([]byte(checksumKey)), formatSum(s.sum)) {
			return errors.New("its checksum is wrong")
		}
		return nil
	})
	return found, err
}

func (s *store) takeIn(key, value []byte) error {
	if _, again := s.values[string(key)]; again || int64(len(key)+len(value)) > s.file.Size() {
		return errors.New("its pages are out of order")
	}
	s.values[string(key)] = bytes.Clone(value)
	s.sum ^= checksum(string(key), value)
	return nil
}

func checksum(key string, value []byte) uint64 {
	table := crc64.MakeTable(crc64.ECMA)
	return crc64.Update(crc64.Checksum([]byte(key), table), table, value)
}

func formatSum(sum uint64) []byte { return strconv.AppendUint(nil, sum, 16) }

// replace makes the file hold exactly these values.
func (s *store) replace(values map[string][]byte) error {
	if file, err := os.Stat(s.path); s.db != nil && s.broken == nil && (err != nil || !os.SameFile(file, s.file)) {
		s.broken = fmt.Errorf("the journal %s was moved, removed or replaced; restart Weir", s.path)
	}
	if s.broken != nil {
		return s.broken
	}
	changes, sum := s.difference(values)
	var err error
	switch {
	case s.outside != nil:
		err = s.writeOutside(changes)
	case s.db == nil:
		err = s.create(values, sum)
	case len(changes) > 0:
		if crash := surviving(func() error { err = write(s.db, changes, sum); return nil }); crash != nil {
			s.broken = damaged(s.path, crash)
			return s.broken
		}
	}
	if err != nil {
		s.doubtful = slices.Collect(maps.Keys(changes))
		return fmt.Errorf("cannot write the journal %s: %w", s.path, err)
	}
	s.values, s.sum, s.doubtful = values, sum, nil
	return nil
}

// difference returns the entries to write, with nil for those to delete, and the new checksum.
func (s *store) difference(values map[string][]byte) (changes map[string][]byte, sum uint64) {
	changes, sum = map[string][]byte{}, s.sum
	for key, old := range s.values {
		if !bytes.Equal(old, values[key]) {
			changes[key], sum = nil, sum^checksum(key, old)
		}
	}
	for key, value := range values {
		if !bytes.Equal(s.values[key], value) {
			changes[key], sum = value, sum^checksum(key, value)
		}
	}
	for _, key := range s.doubtful {
		changes[key] = values[key]
	}
	return changes, sum
}

// create gives the file its name only once it is whole.
func (s *store) create(values map[string][]byte, sum uint64) error {
	draft := s.path + ".new"
	_ = os.Remove(draft)
	defer os.Remove(draft)
	db, err := bolt.Open(draft, 0o600, &bolt.Options{Timeout: lockTimeout})
	if err != nil {
		return err
	}
	// bbolt keeps the commit before the last to fall back on, which must not be an empty one.
	if err = write(db, values, sum); err == nil {
		err = write(db, nil, sum)
	}
	if err = cmp.Or(err, db.Close()); err == nil {
		err = os.Rename(draft, s.path)
	}
	if err == nil {
		err = syncFolder(filepath.Dir(s.path))
	}
	if err == nil {
		s.file, err = os.Stat(s.path)
	}
	if err == nil {
		s.db, err = bolt.Open(s.path, 0o600, &bolt.Options{Timeout: lockTimeout})
	}
	return err
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

func write(db *bolt.DB, changes map[string][]byte, sum uint64) error {
	return db.Update(func(tx *bolt.Tx) error {
		about, aboutErr := tx.CreateBucketIfNotExists([]byte(aboutBucket))
		entries, err := tx.CreateBucketIfNotExists([]byte(entriesBucket))
		if err = errors.Join(aboutErr, err); err != nil {
			return err
		}
		err = errors.Join(
			about.Put([]byte(versionKey), []byte(version)),
			about.Put([]byte(checksumKey), formatSum(sum)),
		)
		for key, value := range changes {
			if value == nil {
				err = errors.Join(err, entries.Delete([]byte(key)))
			} else {
				err = errors.Join(err, entries.Put([]byte(key), value))
			}
		}
		return err
	})
}

func (s *store) close() error {
	// After a panic, bbolt may still hold the locks that closing waits for.
	if s.db != nil && s.broken == nil {
		return s.db.Close()
	}
	return nil
}

// surviving turns bbolt's answers to a damaged file, a panic or a bad address, into errors.
func surviving(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	if recovered := panics.Try(func() { err = work() }); recovered != nil {
		return fmt.Errorf("%.200v", recovered.Value)
	}
	return err
}
