package journal

import (
	"context"
	"fmt"
	"maps"
	"time"
)

const outsideTimeout = 10 * time.Second

// Store is an embedder's own place for the journal.
type Store interface {
	Load(ctx context.Context) (map[string][]byte, error)
	Write(ctx context.Context, changes map[string][]byte) error
}

func openOutside(outside Store) (*store, error) {
	ctx, cancel := context.WithTimeout(context.Background(), outsideTimeout)
	defer cancel()
	values, err := outside.Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the journal from its store: %w", err)
	}
	if found := string(values[versionKey]); len(values) > 0 && found != version {
		const text = "the journal in the store is of version %q, and this Weir reads version %s"
		return nil, fmt.Errorf(text, found, version)
	}
	s := &store{path: "in the store", outside: outside, values: map[string][]byte{}}
	maps.Copy(s.values, values)
	delete(s.values, versionKey)
	return s, nil
}

// writeOutside goes on while the sidecar stops, since the last write holds what the policies have learned.
func (s *store) writeOutside(changes map[string][]byte) error {
	if len(changes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), outsideTimeout)
	defer cancel()
	changes = maps.Clone(changes)
	changes[versionKey] = []byte(version)
	return s.outside.Write(ctx, changes)
}
