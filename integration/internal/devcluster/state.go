package devcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const (
	stateFile   = "cluster.json"
	stateFormat = 1
)

// state is what another process needs in order to use or stop a cluster.
type state struct {
	Format       int     `json:"format"`
	ID           string  `json:"id"`
	Ready        bool    `json:"ready"`
	Nimbus       string  `json:"nimbus"`
	ProbeSocket  string  `json:"probe_socket,omitempty"`
	Kafka        string  `json:"kafka,omitempty"`
	SecuredKafka string  `json:"secured_kafka,omitempty"`
	Java         string  `json:"java"`
	Session      session `json:"session"`
	// Temporary lists the folders that were made for this cluster and go with it.
	Temporary []string `json:"temporary,omitempty"`
}

func loadState(dir string) (state, error) {
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}, fmt.Errorf("%w in %s", ErrNotUp, dir)
	} else if err != nil {
		return state{}, err
	}
	var s state
	err = json.Unmarshal(data, &s)
	// Another format may not fit our fields, so its number is the better explanation.
	if s.Format != 0 && s.Format != stateFormat {
		return state{}, fmt.Errorf("%s has format %d and this weir reads format %d: use the weir that wrote it",
			path, s.Format, stateFormat)
	}
	if err == nil && (s.Format == 0 || s.ID == "") {
		err = errors.New("it has no format or id")
	}
	if err != nil {
		return state{}, fmt.Errorf("%s does not describe a cluster: %w", path, err)
	}
	return s, nil
}

func (s state) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, stateFile), append(data, '\n'), 0o600, renameio.WithTempDir(dir))
}

// forget removes the state file, unless a later cluster has taken the folder over.
func (s state) forget(dir string) error {
	if current, err := loadState(dir); err == nil && current.ID == s.ID {
		return os.RemoveAll(filepath.Join(dir, stateFile))
	}
	return nil
}

func (s state) removeTemporary() error {
	var errs []error
	for _, dir := range s.Temporary {
		errs = append(errs, os.RemoveAll(dir))
	}
	return errors.Join(errs...)
}
