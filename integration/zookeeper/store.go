package zookeeper

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"
)

// ZooKeeper takes no request over a megabyte, and a write may be many times that. So the store
// is a log. Each entry is a set of changes, gzipped, in one or more children of the journal's
// node. It counts from the moment at which that node's own value, the head, names it.
const (
	maxPart  = 512 << 10
	maxReply = 4 << 20
	// The log is compacted into one entry once it has so many, or they outweigh the first.
	maxEntries         = 128
	minCompactionBytes = 1 << 20
)

// head is JSON. Fields may be added.
type head struct {
	// Entries each list the names of their parts.
	Entries [][]string `json:"entries"`
}

// store mirrors the log.
type store struct {
	mu sync.Mutex
	head
	values map[string][]byte
	// version is that of the head's node.
	version int32
	// first and rest are the sizes of the entries.
	first, rest int
	packer      *gzip.Writer
}

func (s *session) Load(ctx context.Context) (map[string][]byte, error) {
	return call(ctx, s, "read the journal", func() (map[string][]byte, error) {
		st := &s.store
		st.mu.Lock()
		defer st.mu.Unlock()
		// A write comes back only once this server has all that came before it.
		if err := s.fenced(); err != nil {
			return nil, err
		}
		if err := s.readJournal(); err != nil {
			st.values = nil
			return nil, err
		}
		s.recovery.rememberJournal(st.values, st.version)
		s.leads.Store(true)
		return maps.Clone(st.values), s.removeUnusedParts()
	})
}

func (st *store) reset() {
	st.head = head{}
	st.values = map[string][]byte{}
	st.first = 0
	st.rest = 0
}

// read starts afresh from the log under a node.
func (st *store) read(node string, get func(node string) ([]byte, error)) error {
	st.reset()
	data, err := get(node)
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &st.head)
	}
	for _, parts := range st.Entries {
		if err == nil {
			err = st.replay(node, parts, get)
		}
	}
	return err
}

func (st *store) replay(node string, parts []string, get func(node string) ([]byte, error)) error {
	var packed []byte
	for _, name := range parts {
		part, err := get(node + "/" + name)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", node, name, err)
		}
		packed = append(packed, part...)
	}
	changes, err := unpack(packed)
	if err != nil {
		return fmt.Errorf("%s is damaged in %v: %w", node, parts, err)
	}
	st.take(changes, len(packed))
	return nil
}

func (st *store) take(changes map[string][]byte, size int) {
	apply(st.values, changes)
	if st.first == 0 {
		st.first = size
	} else {
		st.rest += size
	}
}

func apply(values, changes map[string][]byte) {
	for key, value := range changes {
		values[key] = value
		if value == nil {
			delete(values, key)
		}
	}
}

// removeUnusedParts removes the parts that the head does not name: compacted ones, and those of a
// leader that died in mid-write.
func (s *session) removeUnusedParts() error {
	names, _, err := s.conn.Children(s.journal())
	inUse := slices.Concat(s.store.Entries...)
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(inUse, name) })
	for batch := range slices.Chunk(names, 2*maxEntries) {
		var removals []any
		for _, name := range batch {
			removals = append(removals, &zk.DeleteRequest{Path: s.journal() + "/" + name, Version: -1})
		}
		err = errors.Join(err, s.fenced(removals...))
	}
	return err
}

func (s *session) Write(ctx context.Context, changes map[string][]byte) error {
	err := do(ctx, s, "write the journal", func() error {
		s.store.mu.Lock()
		defer s.store.mu.Unlock()
		if err := s.append(changes); err != nil {
			return err
		}
		s.recovery.rememberJournal(s.store.values, s.store.version)
		return nil
	})
	if err != nil {
		// It may take effect all the same, and only a new Load can tell.
		s.end(err)
	}
	return err
}

func (s *session) append(changes map[string][]byte) error {
	st := &s.store
	if st.values == nil {
		return errors.New("it has not been read")
	}
	earlier := st.Entries
	compacts := len(st.Entries) >= maxEntries || st.rest > max(st.first, minCompactionBytes)
	if compacts {
		all := maps.Clone(st.values)
		apply(all, changes)
		earlier, changes = nil, all
	}
	packed := st.pack(changes)
	var names []string
	var last []any
	for part := range slices.Chunk(packed, maxPart) {
		if last != nil {
			if err := s.fenced(last...); err != nil {
				return err
			}
		}
		names = append(names, rand.Text())
		last = []any{&zk.CreateRequest{Path: s.journal() + "/" + names[len(names)-1], Data: part, Acl: privateACL()}}
	}
	next := head{Entries: append(slices.Clone(earlier), names)}
	data, err := json.Marshal(next)
	if err == nil {
		err = s.fenced(append(last, &zk.SetDataRequest{Path: s.journal(), Data: data, Version: -1})...)
	}
	if err != nil {
		return err
	}
	st.head = next
	st.version++
	if !compacts {
		st.take(changes, len(packed))
		return nil
	}
	st.values, st.first, st.rest = changes, len(packed), 0
	// The write stands, and the next cleanup takes what this one leaves.
	_ = s.removeUnusedParts()
	return nil
}

// pack writes each change as its key's length, the key, the value's length plus one, and the
// value. The lengths are varints, and a deleted key has zero for the second.
func (st *store) pack(changes map[string][]byte) []byte {
	var packed bytes.Buffer
	if st.packer == nil {
		st.packer, _ = gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	}
	st.packer.Reset(&packed)
	for key, value := range changes {
		size := uint64(len(value))
		if value != nil {
			size++
		}
		_, _ = st.packer.Write(binary.AppendUvarint(append(binary.AppendUvarint(nil, uint64(len(key))), key...), size))
		_, _ = st.packer.Write(value)
	}
	_ = st.packer.Close()
	return packed.Bytes()
}

func unpack(packed []byte) (map[string][]byte, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(unpacker)
	// next takes a length, less some offset, and as many bytes.
	next := func(offset uint64) []byte {
		size, used := binary.Uvarint(rest)
		if used <= 0 || size > uint64(len(rest)-used)+offset {
			err = errors.Join(err, errors.New("an entry is cut short"))
			return nil
		}
		rest = rest[used:]
		if size < offset {
			return nil
		}
		taken := bytes.Clone(rest[:size-offset])
		rest = rest[size-offset:]
		return taken
	}
	changes := map[string][]byte{}
	for err == nil && len(rest) > 0 {
		key := string(next(0))
		changes[key] = next(1)
	}
	return changes, err
}
