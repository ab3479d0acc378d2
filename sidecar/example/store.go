package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
)

// fileStore stands in for a service's database.
type fileStore struct {
	path   string
	values map[string][]byte
}

func (s *fileStore) Load(context.Context) (map[string][]byte, error) {
	s.values = map[string][]byte{}
	data, err := os.ReadFile(s.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.values, json.Unmarshal(data, &s.values)
}

func (s *fileStore) Write(_ context.Context, changes map[string][]byte) error {
	maps.Copy(s.values, changes)
	maps.DeleteFunc(s.values, func(_ string, value []byte) bool { return value == nil })
	draft, err := os.Create(s.path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(s.values), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), s.path)
}
