package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

// A sidecar of a cluster keeps what it does in node scope in a file of its own. The file that
// it had on its own becomes the cluster's journal, if that has nothing yet.
const (
	ownFile    = "journal.db"
	nodeFile   = "node.db"
	adoptedEnd = ".adopted"
)

// OpenNode is [Open] for a sidecar of a cluster. At first it has the pauses from its time on its own.
func OpenNode(dir string) (*Journal, error) {
	j, err := open(dir, nodeFile, nil)
	if err != nil || j.store == nil || len(j.store.values) > 0 {
		return j, err
	}
	former := InMemory()
	former.read(openStore(filepath.Join(dir, ownFile)))
	if former.unusable != nil {
		return nil, errors.Join(former.unusable, j.Close())
	}
	j.pauses = former.pauses
	add := func(names []string, byTenant bool) {
		for _, name := range names {
			edit := state.PauseEdit{ID: rand.Text(), Topology: name, ByTenant: byTenant}
			j.pauses.Unshared = append(j.pauses.Unshared, edit)
		}
	}
	if j.pauses.All {
		add([]string{""}, false)
	}
	add(j.pauses.Topologies, false)
	add(j.pauses.ByTenants, true)
	return j, nil
}

// OpenShared reads a cluster's journal, for its leader. dir is that sidecar's state directory.
func OpenShared(dir string, shared Store) (*Journal, error) {
	s, err := openOutside(shared)
	if err != nil {
		return nil, err
	}
	if path := filepath.Join(dir, ownFile); len(s.values) == 0 && Unadopted(dir) != "" {
		former, err := openStore(path)
		if err == nil {
			err = s.replace(former.values)
		}
		if err == nil {
			err = os.Rename(path, path+adoptedEnd)
		}
		if err != nil {
			return nil, fmt.Errorf("make %s the cluster's journal: %w", path, err)
		}
	}
	j := InMemory()
	j.read(s, nil)
	return j, nil
}

// Unadopted returns the path of the journal that a sidecar had on its own, if that is still there.
func Unadopted(dir string) string {
	path := filepath.Join(dir, ownFile)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
