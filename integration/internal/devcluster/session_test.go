package devcluster

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, done func() (bool, error)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := poll(ctx, done); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func gone(s session) func() (bool, error) {
	return func() (bool, error) {
		left, err := processesIn(s.Leader)
		return len(left) == 0, err
	}
}

// startFamily starts a reaper whose one daemon has a child, as a supervisor has a worker.
func startFamily(t *testing.T) *reaper {
	t.Helper()
	dir := t.TempDir()
	must(t, recreate(dir, "daemon"))
	script := "sleep 600 &\n: >started\nexec sleep 600\n"
	must(t, os.WriteFile(filepath.Join(dir, "daemon", "run.sh"), []byte(script), 0o600))
	k, err := startReaper(dir, t.Name())
	must(t, err)
	t.Cleanup(func() { must(t, k.session.kill()) })
	must(t, k.send("daemon"))
	eventually(t, "the daemon", func() (bool, error) {
		_, err := os.Stat(filepath.Join(dir, "daemon", "started"))
		return err == nil, nil
	})
	return k
}

func TestTheFamilyDiesWhenItsStarterGoes(t *testing.T) {
	k := startFamily(t)
	must(t, k.commands.(io.Closer).Close())
	eventually(t, "the family to end", gone(k.session))
}

func TestOrphansAreStillFoundAndKilled(t *testing.T) {
	k := startFamily(t)
	must(t, syscall.Kill(k.session.Leader, syscall.SIGKILL))
	<-k.done
	if up, err := k.session.alive(); !up || err != nil {
		t.Fatalf("alive: %v, %v", up, err)
	}
	must(t, k.session.kill())
	if ok, err := gone(k.session)(); !ok || err != nil {
		t.Errorf("gone: %v, %v", ok, err)
	}
}

func TestAReusedProcessIDIsLeftAlone(t *testing.T) {
	k := startFamily(t)
	earlier := k.session
	earlier.Started--
	earlier.Mark += "-earlier"
	must(t, earlier.kill())
	if up, err := k.session.alive(); !up || err != nil {
		t.Errorf("an earlier cluster's record killed this one: %v", err)
	}
}

func TestStatSurvivesAnOddCommandName(t *testing.T) {
	p, ok := parseStat(9, "9 (a) Z (b) S 1 7 8 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 12345 0")
	if want := (process{pid: 9, session: 8, started: 12345}); !ok || p != want {
		t.Errorf("got %+v, want %+v", p, want)
	}
}
