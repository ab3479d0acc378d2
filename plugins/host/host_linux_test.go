package host

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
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
	p.Stop()
	if !ended(p.PID()) {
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

func TestAPolicyRunsAsAnotherUser(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	// In a folder that only its owner may enter.
	code, err := os.ReadFile(self)
	must(t, err)
	program := Program{Name: "puppet", Path: filepath.Join(t.TempDir(), "puppet"), User: "nobody"}
	must(t, os.WriteFile(program.Path, code, 0o755))
	leaveNoFolder(t)
	p, err := Start(t.Context(), program, quiet)
	if os.Geteuid() != 0 {
		wantError(t, err, "only root")
		return
	}
	must(t, err)
	defer p.Stop()
	if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())); strings.Contains(string(status), "Uid:\t0") ||
		!strings.Contains(string(status), "Uid:") {
		t.Errorf("%s", status)
	}
	program.User = "nobody at all"
	_, err = Start(t.Context(), program, quiet)
	wantError(t, err, "there is no user")
}

func TestOnlyItsHostCanCallAPolicy(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
	cmd.Args = []string{"weir-policy-puppet"}
	// The environment of a real start, whose key nobody else has.
	environment, err := command(t.Context(), start(t, "puppet"), "environment")
	must(t, err)
	_, certificate, _ := strings.Cut(environment.Text, "PLUGIN_CLIENT_CERT=")
	cmd.Env = []string{
		"WEIR_PLUGIN=policy", "PLUGIN_PROTOCOL_VERSIONS=1", "PLUGIN_CLIENT_CERT=" + certificate,
		"PLUGIN_UNIX_SOCKET_DIR=" + t.TempDir(),
	}
	output, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var handshake string
	_, err = fmt.Fscan(output, &handshake)
	must(t, err)
	conn, err := tls.Dial("unix", strings.Split(handshake, "|")[3],
		&tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
	must(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	wantError(t, err, "certificate required")
}

func TestASnapshotMayBeLargerThanGRPCsDefault(t *testing.T) {
	_, err := start(t, "puppet").Propose(t.Context(),
		instrumentation.Snapshot{Topologies: []instrumentation.Topology{{Notes: []string{strings.Repeat("x", 5<<20)}}}})
	must(t, err)
}

// The kernel's signal on a parent's death goes by the thread that started the child.
func TestAPolicyOutlivesTheThreadThatAskedForIt(t *testing.T) {
	started := make(chan *Process)
	var thread int
	go func() {
		runtime.LockOSThread()
		thread = syscall.Gettid()
		p, _ := Start(t.Context(), Program{Name: "puppet"}, quiet)
		started <- p
	}()
	p := <-started
	defer p.Stop()
	eventually(t, "the thread to end", func() bool { return thread == os.Getpid() || ended(thread) })
	_, err := command(t.Context(), p, "hold")
	must(t, err)
}

func TestStopDoesNotWaitForADaemonThatHoldsItsOutput(t *testing.T) {
	p := start(t, "puppet")
	proposal, err := command(t.Context(), p, "daemon")
	must(t, err)
	pid, err := strconv.Atoi(proposal.Text)
	must(t, err)
	p.Stop()
	if ended(pid) {
		t.Fatal("it waited until the daemon ended")
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestAPolicyDoesNotShareItsHostsInput(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, errors.Join(err, writer.Close()))
	defer func(usual *os.File) { os.Stdin, _ = usual, reader.Close() }(os.Stdin)
	os.Stdin = reader
	if proposal, err := command(t.Context(), start(t, "puppet"), "input"); proposal.Text != os.DevNull {
		t.Errorf("it reads %q, %v", proposal.Text, err)
	}
}
