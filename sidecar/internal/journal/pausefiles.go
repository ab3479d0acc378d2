package journal

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const pauseFilePrefix = "pause-"

// PauseFile is a pause that was set without a sidecar. It waits in the state directory until a journal has it.
// Unlike the journal it needs no lock, and any kind of sidecar can read it.
type PauseFile struct {
	Path string
	Edit state.PauseEdit
}

// PauseFilePath returns where the pause of a topology, or with no name of all, waits.
func PauseFilePath(dir, topology string) string {
	return filepath.Join(dir, fmt.Sprintf("%s%.8x", pauseFilePrefix, sha256.Sum256([]byte(topology))))
}

// WritePauseFile returns once the pause is on the disk. Anyone may read the file, as root may be writing it.
func WritePauseFile(dir string, edit state.PauseEdit) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return fmt.Errorf("use the state directory: %w", err)
	}
	data, err := json.Marshal(edit)
	if err != nil {
		return err
	}
	path := PauseFilePath(dir, edit.Topology)
	err = renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o644))
	if err != nil {
		return err
	}
	// renameio does not sync the folder. Not every file system can, and the file is in place either way.
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// ReadPauseFiles returns the pauses that wait in a folder. A file that cannot be read pauses all topologies.
func ReadPauseFiles(dir string) (files []PauseFile) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), pauseFilePrefix) {
			continue
		}
		file := PauseFile{Path: filepath.Join(dir, entry.Name())}
		data, err := os.ReadFile(file.Path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil || json.Unmarshal(data, &file.Edit) != nil || file.Edit.ID == "" || file.Edit.Resume {
			file.Edit = state.PauseEdit{ID: rand.Text()}
		}
		files = append(files, file)
	}
	return files
}
