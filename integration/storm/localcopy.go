package storm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/plugins/engine"
)

const (
	// copiesFolder is in the sidecar's state_dir, and has a folder for each local copy.
	copiesFolder = "resubmit"
	// A folder without its record is an unfinished copy, whose topology has not been touched.
	recordFile, jarFile = "record.json", "topology.jar"
	recordVersion       = 1
)

// localCopy is all that it takes to submit a topology again, and how far that has got. It holds the
// topology's secrets, so its files are for the sidecar's user alone. Its JSON is the record's format.
type localCopy struct {
	folder string

	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Name    string    `json:"name"`
	// ID is that of the original deployment.
	ID         string             `json:"id"`
	Settings   nimbus.RawSettings `json:"settings"`
	Definition []byte             `json:"definition"`
	// Executors and Workers are the sizes with which the original ran.
	Executors map[string]int `json:"executors"`
	Workers   int            `json:"workers"`
	// Spares are the executors that bolts are to have.
	Spares       map[string]int `json:"spares"`
	ExtraWorkers int            `json:"extra_workers"`

	// Successor is the ID of the new deployment, once that has been seen. If it vanishes, someone meant that.
	Successor string `json:"successor,omitempty"`
	// RestoreBecause, a clause, is set once the original is to be submitted in place of the changed topology.
	RestoreBecause string `json:"restore_because,omitempty"`
	// GivenUp, a sentence, is set once nothing more is submitted. The copy stays until a topology of its name runs.
	GivenUp string `json:"given_up,omitempty"`
}

// takeCopy copies a topology from Nimbus, which keeps one for some minutes after it is killed.
func takeCopy(
	ctx context.Context, client nimbus.Deployer, root string, of engine.PendingResubmit, now time.Time,
) (*localCopy, error) {
	// An ID is the submitter's text, and no name for a folder.
	hash := sha256.Sum256([]byte(of.ID))
	c := &localCopy{
		folder: filepath.Join(root, fmt.Sprintf("%x", hash[:8])), Version: recordVersion, At: now,
		Name: of.Name, ID: of.ID, Executors: of.Sizes.Executors, Workers: of.Sizes.Workers,
	}
	c.Spares, c.ExtraWorkers = readResubmitTargets(of.Targets)
	if err := c.download(ctx, client); err != nil {
		return nil, errors.Join(fmt.Errorf("keep a copy of it: %w", err), c.remove())
	}
	return c, nil
}

func (c *localCopy) download(ctx context.Context, client nimbus.Deployer) (err error) {
	if c.Settings, err = client.RawTopologySettings(ctx, c.ID); err != nil {
		return err
	}
	if c.Definition, err = client.UserTopology(ctx, c.ID); err != nil {
		return err
	}
	topology, err := nimbus.ParseUserTopology(c.Definition)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return err
	}
	if err := c.write(jarFile, func(w io.Writer) error { return client.ReadJar(ctx, c.ID, w) }); err != nil {
		return err
	}
	for i, key := range topology.DependencyJars() {
		err := c.write(dependencyFile(i), func(w io.Writer) error { return client.ReadDependency(ctx, key, w) })
		if errors.Is(err, nimbus.ErrNotAlive) {
			return fmt.Errorf("its dependency %q is not in the blob store", key)
		}
		if err != nil {
			return err
		}
	}
	if err := prepareChangedJar(c); err != nil {
		return err
	}
	if err := c.save(); err != nil {
		return err
	}
	root := filepath.Dir(c.folder)
	return errors.Join(syncFolder(root), syncFolder(filepath.Dir(root)))
}

func dependencyFile(index int) string { return fmt.Sprintf("dependency-%d.jar", index+1) }

func (c *localCopy) path(file string) string { return filepath.Join(c.folder, file) }

func (c *localCopy) save() error {
	return c.write(recordFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })
}

// write replaces a file whole or not at all, and returns once it would outlast a loss of power.
func (c *localCopy) write(name string, fill func(io.Writer) error) error {
	file, err := os.CreateTemp(c.folder, name+".*") // with mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), c.path(name)); err != nil {
		return err
	}
	return syncFolder(c.folder)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// remove takes the record first, so that what a crash leaves is an unfinished copy.
func (c *localCopy) remove() error {
	if err := os.Remove(c.path(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(c.folder)
}

// loadCopies removes the unfinished ones. Those that it cannot read are left as they are, each with a fault.
func loadCopies(root string) (copies []*localCopy, faults []error) {
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		faults = append(faults, err)
	}
	for _, entry := range entries {
		c := &localCopy{folder: filepath.Join(root, entry.Name())}
		data, err := os.ReadFile(c.path(recordFile))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = c.remove()
		case err != nil:
		case json.Unmarshal(data, c) != nil || c.Version != recordVersion || c.Settings == nil:
			// The parser's own message may quote a password.
			err = fmt.Errorf("%s is damaged, or of a newer version", c.path(recordFile))
		default:
			copies = append(copies, c)
		}
		if err != nil {
			faults = append(faults, err)
		}
	}
	return copies, faults
}

// seconds returns one of the timers in the topology's settings, which include Nimbus's.
func (c *localCopy) seconds(key string, usual int) time.Duration {
	var seconds int
	if !c.Settings.Get(key, &seconds) || seconds <= 0 {
		seconds = usual
	}
	return time.Duration(seconds) * time.Second
}
