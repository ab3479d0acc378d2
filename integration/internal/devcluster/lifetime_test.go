//go:build cluster && slow

package devcluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/samples"
)

// installWeir builds the command with the jars where it looks for them.
func installWeir(t *testing.T) string {
	t.Helper()
	prefix := t.TempDir()
	lib, err := filepath.Abs(filepath.Dir(jarDir))
	must(t, err)
	must(t, os.Symlink(lib, filepath.Join(prefix, "lib")))
	weir := filepath.Join(prefix, "bin", "weir")
	if out, err := exec.Command("go", "build", "-o", weir, "../../../sidecar/cmd/weir").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return weir
}

// clusterDir is a folder whose cluster is stopped when the test ends.
func clusterDir(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		if err := Down(dir); err != nil && !errors.Is(err, ErrNotUp) {
			t.Error(err)
		}
	})
	return dir
}

// awaitCluster waits for a cluster that someone else is starting to have this many listeners.
func awaitCluster(t *testing.T, dir string, listeners int) *Cluster {
	t.Helper()
	var c *Cluster
	eventually(t, "listeners", func() (_ bool, err error) {
		c, err = recorded(dir)
		if errors.Is(err, ErrNotUp) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		found, err := c.Listeners()
		return len(found) >= listeners, err
	})
	return c
}

func TestTheCommandsLeaveNothing(t *testing.T) {
	weir := installWeir(t)

	t.Run("up then submit then down", func(t *testing.T) {
		dir := clusterDir(t)
		dev := func(status int, want string, args ...string) {
			t.Helper()
			cmd := exec.Command(weir, append([]string{"dev", "--dir", dir}, args...)...)
			out, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) {
				t.Fatalf("%v: %v, want status %d and %q in:\n%s", args, err, status, want, out)
			}
		}
		jar := filepath.Join(jarDir, samples.Jar)
		dev(1, "no cluster is up", "submit", jar, samples.WordCount)
		dev(0, `"nimbus"`, "up", "--no-probe", "--json")
		dev(1, "already up", "up", "--no-probe")
		dev(2, "has no class", "submit", jar, "weir.samples.Missing")
		dev(1, "unknown flag --json", "submit", jar, samples.WordCount, "--json")
		dev(0, "Submitted", "submit", "-c", "topology.workers=2", jar, samples.WordCount, "--rate", "10")
		c := awaitCluster(t, dir, 2+supervisorCount+2)
		dev(0, "is down", "down")
		wantGone(t, c.state.Session)
		dev(0, "No cluster is up", "down")
	})

	t.Run("Ctrl-C during up", func(t *testing.T) {
		dir := clusterDir(t)
		cmd := exec.CommandContext(t.Context(), weir, "dev", "up", "--no-probe", "--dir", dir)
		must(t, cmd.Start())
		c := awaitCluster(t, dir, 1)
		must(t, cmd.Process.Signal(syscall.SIGINT))
		if cmd.Wait() == nil {
			t.Error("an interrupted start succeeded")
		}
		wantGone(t, c.state.Session)
	})
}

func TestAFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	dir := clusterDir(t)
	failed := make(chan error, 1)
	go func() {
		settings := map[string]any{"storm.scheduler": "no.such.Scheduler"}
		_, err := Start(t.Context(), Options{Dir: dir, JarDir: jarDir, NoProbe: true, Settings: settings})
		failed <- err
	}()
	c := awaitCluster(t, dir, 1)
	err := <-failed
	wantError(t, err, "nimbus exited")
	wantError(t, err, "no.such.Scheduler")
	wantGone(t, c.state.Session)
}

func TestAClusterDiesWithItsKilledOwner(t *testing.T) {
	const ownerEnv = "WEIR_TEST_CLUSTER_OWNER"
	if dir := os.Getenv(ownerEnv); dir != "" {
		_, err := Start(t.Context(), Options{Dir: dir, JarDir: jarDir, NoProbe: true})
		must(t, err)
		time.Sleep(10 * time.Minute) // until killed
		return
	}
	dir := clusterDir(t)
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), ownerEnv+"="+dir)
	must(t, owner.Start())
	var c *Cluster
	eventually(t, "the cluster", func() (bool, error) {
		c, _ = Attach(dir)
		return c != nil, nil
	})
	runWordCount(t, c)

	must(t, owner.Process.Kill())
	wantError(t, owner.Wait(), "killed")
	eventually(t, "the cluster to end", gone(c.state.Session))
}
