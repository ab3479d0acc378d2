package collector

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"
)

func wantRefusal(t *testing.T, path, cause string) {
	t.Helper()
	err := newCollector().Serve(t.Context(), path, func() { t.Fatal("it listens") })
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func wantHeard(t *testing.T, c rig, path string) {
	t.Helper()
	if got := c.Take(send(t, c, connect(t, path, greeting), steady(1))); len(got) != 1 {
		t.Errorf("heard %d workers, want 1", len(got))
	}
}

func TestASocketLeftByACrashIsReplacedAndOursIsRemoved(t *testing.T) {
	path := socketPath(t)
	crashed, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	must(t, err)
	crashed.SetUnlinkOnClose(false)
	crashed.Close()

	c, stop := serve(t, path)
	wantHeard(t, c, path)
	stop()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket is left: %v", err)
	}
}

func TestALiveSocketIsLeftToItsOwner(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	wantRefusal(t, path, "another sidecar")
	wantHeard(t, c, path)
}

func TestAnotherFileIsNeverRemoved(t *testing.T) {
	path := socketPath(t)
	_, stop := serve(t, path)
	must(t, os.Remove(path))
	must(t, os.WriteFile(path, []byte("precious"), 0o600))
	stop()
	wantRefusal(t, path, "not a socket")
	if content, err := os.ReadFile(path); string(content) != "precious" {
		t.Errorf("the file holds %q, %v", content, err)
	}
}

func TestALongPathIsExplained(t *testing.T) {
	wantRefusal(t, socketPath(t)+strings.Repeat("x", 200), "can have at most")
}
