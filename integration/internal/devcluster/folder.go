package devcluster

import (
	_ "embed" // for the logging settings
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// lockFile also marks a folder as ours, and so as safe to clear.
	lockFile = "weir-dev.lock"
	// maxSocketPath leaves room, within the kernel's 108 bytes, for a suffix such as ".lock".
	maxSocketPath = 96
)

var (
	//go:embed assets/console.xml
	consoleLogging []byte
	//go:embed assets/worker.xml
	workerLogging []byte
)

// DefaultDir is the folder of the current user's cluster.
func DefaultDir() (string, error) { return cachePath("dev-cluster") }

func cachePath(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the user's cache folder: %w", err)
	}
	return filepath.Join(cache, "weir", name), nil
}

// claim reserves dir for a new cluster until unlock is called.
func claim(dir string) (unlock func(), err error) {
	if strings.ContainsAny(dir, ":,") {
		return nil, invalidf("the cluster's folder %s contains ':' or ',', which Java reads as separators", dir)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, invalidf("cannot use %s as the cluster's folder: %w", dir, err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, lockFile)
	if _, err := os.Stat(path); err != nil && len(entries) > 0 {
		return nil, invalidf("%s is not empty and has never held a cluster: choose an empty folder", dir)
	}
	lock, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another command is starting a cluster in %s", dir)
	} else if err == nil {
		err = clearPrevious(dir)
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// clearPrevious tidies up after a cluster that died without being stopped.
func clearPrevious(dir string) error {
	old, err := recorded(dir)
	if errors.Is(err, ErrNotUp) {
		return nil
	} else if err != nil {
		return err
	}
	if up, err := old.state.Session.alive(); err != nil {
		return err
	} else if up {
		return fmt.Errorf("%w in %s, with Nimbus at %s", ErrUp, dir, old.Nimbus)
	}
	for _, tmp := range old.state.Temporary {
		if tmp != dir {
			if err := os.RemoveAll(tmp); err != nil {
				return err
			}
		}
	}
	return old.state.forget(dir)
}

// home is a path under the storm.home of Nimbus and of clients.
func (c *Cluster) home(parts ...string) string {
	return filepath.Join(c.Dir, "storm", filepath.Join(parts...))
}

// supervisorHome is the storm.home of the supervisors, and so of all workers.
func (c *Cluster) supervisorHome() string { return filepath.Join(c.Dir, "supervisor-storm") }

// writeHomes leaves the probe's jar out of the supervisors' home, as on a machine that was never set up.
func (c *Cluster) writeHomes(storm string, jars []string) error {
	isProbe := func(jar string) bool { return filepath.Base(jar) == probeJar }
	withoutProbe := slices.DeleteFunc(slices.Clone(jars), isProbe)
	return errors.Join(writeHome(c.home(), storm, jars), writeHome(c.supervisorHome(), storm, withoutProbe))
}

// writeHome lays out a Storm home from the fetched jars and Weir's own.
func writeHome(home, storm string, jars []string) error {
	if err := recreate(home, "conf", "extlib", "log4j2"); err != nil {
		return err
	}
	for _, lib := range stormRelease.libs {
		if err := os.Symlink(filepath.Join(storm, lib), filepath.Join(home, lib)); err != nil {
			return err
		}
	}
	files := map[string][]byte{
		filepath.Join(home, "log4j2", "console.xml"): consoleLogging,
		filepath.Join(home, "log4j2", "worker.xml"):  workerLogging,
	}
	// Copied rather than linked, so that a rebuild cannot change a jar under a running JVM.
	for _, jar := range jars {
		data, err := os.ReadFile(jar)
		if err != nil {
			return err
		}
		files[filepath.Join(home, "extlib", filepath.Base(jar))] = data
	}
	return writeFiles(files)
}

func (c *Cluster) placeProbeSocket() error {
	c.ProbeSocket = filepath.Join(c.Dir, "run", "probe.sock")
	if len(c.ProbeSocket) <= maxSocketPath {
		return recreate(filepath.Dir(c.ProbeSocket))
	}
	// Not os.TempDir: it may be the very reason why the path is too long.
	short, err := os.MkdirTemp("/tmp", "weir-probe-")
	if err != nil {
		return fmt.Errorf("make a folder for the probe's socket: %w", err)
	}
	c.state.Temporary = append(c.state.Temporary, short)
	c.ProbeSocket = filepath.Join(short, "probe.sock")
	return nil
}

// recreate makes dir a private folder that holds only the given empty subfolders.
func recreate(dir string, subdirs ...string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, sub := range append([]string{"."}, subdirs...) {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func writeFiles(files map[string][]byte) error {
	for path, data := range files {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
