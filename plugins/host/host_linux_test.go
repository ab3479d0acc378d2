package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// ended counts a zombie, since not every container has a process that reaps orphans.
func ended(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

// leaveNoFolder fails the test if it leaves anything in the temporary folder.
func leaveNoFolder(t *testing.T) {
	folder, err := os.MkdirTemp("/tmp", "weir")
	must(t, err)
	t.Setenv("TMPDIR", folder)
	t.Cleanup(func() {
		if err := os.Remove(folder); err != nil {
			t.Error(err)
			os.RemoveAll(folder)
		}
	})
}

func TestStopEndsAFrozenPolicy(t *testing.T) {
	leaveNoFolder(t)
	p := start(t, "puppet")
	must(t, syscall.Kill(p.PID(), syscall.SIGSTOP))
	if p.Stop(); !ended(p.PID()) {
		t.Error("it outlived Stop")
	}
}

func TestStopEndsWhatThePolicyStarted(t *testing.T) {
	p := start(t, "puppet")
	proposal, err := command(t.Context(), p, "spawn")
	must(t, err)
	pid, err := strconv.Atoi(proposal.Text)
	must(t, err)
	p.Stop()
	eventually(t, "the policy's child to end", func() bool { return ended(pid) })
}

func TestAPolicyDiesWithItsHost(t *testing.T) {
	leaveNoFolder(t)
	host := exec.CommandContext(t.Context(), "/proc/self/exe")
	host.Env = append(os.Environ(), hostVariable+"=1")
	_, err := host.StdinPipe()
	must(t, err)
	output, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	var pid int
	_, err = fmt.Fscan(output, &pid)
	must(t, err)
	if ended(pid) {
		t.Fatal("the policy is not running")
	}
	must(t, host.Process.Kill())
	wantError(t, host.Wait(), "killed")
	eventually(t, "the policy to end", func() bool { return ended(pid) })
}

func TestWhatIsNotAPolicyFailsToStart(t *testing.T) {
	folder := t.TempDir()
	file := func(name, content string, mode os.FileMode) Program {
		path := filepath.Join(folder, name)
		must(t, os.WriteFile(path, []byte(content), mode))
		return Program{Name: name, Path: path}
	}
	leaveNoFolder(t)
	for program, cause := range map[Program]string{
		file("chatty", "#!/bin/sh\necho hello\nsleep 120\n", 0o700): "not a Weir policy",
		file("brief", "#!/bin/sh\n", 0o700):                         "not a Weir policy",
		file("text", "hello", 0o700):                                "exec format error",
		file("locked", "#!/bin/sh\n", 0o600):                        "permission denied",
		{Name: "absent", Path: filepath.Join(folder, "absent")}:     "no such file",
		{Name: "unheard of"}:                                        "not a Weir policy",
	} {
		_, err := Start(t.Context(), program, quiet)
		wantError(t, err, cause)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := Start(ctx, file("silent", "#!/bin/sh\nsleep 120\n", 0o700), quiet)
	wantError(t, err, "did not begin to serve")
}
