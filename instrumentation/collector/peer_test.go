package collector

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
)

// roleVariable has a copy of the test binary report as a worker, in the way that it says.
const (
	roleVariable = "WEIR_TEST_ROLE"
	nobody       = 65534
)

func playIfAsked() {
	way, path, asked := strings.Cut(os.Getenv(roleVariable), " ")
	if !asked {
		return
	}
	if way == "nobody" && syscall.Setuid(nobody) != nil {
		syscall.Exit(1)
	}
	var out io.Writer
	file, _ := os.OpenFile(path+".d/x.report", os.O_CREATE|os.O_RDWR, 0o644)
	if way == "file" {
		_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	} else {
		out, _ = net.Dial("unix", path)
		if out != nil {
			_, _ = io.WriteString(out, greeting)
		}
	}
	for n := int64(1); ; n++ {
		// Its ids are those that it sees itself.
		r := steady(n)
		r.Pid, r.MayExit = new(int64(os.Getpid())), true
		if len(os.Args) > 1 {
			r.Topology = os.Args[1]
		}
		body, _ := proto.Marshal(r)
		if data := append([]byte(greeting), framed(body)...); way == "file" {
			_, _ = file.WriteAt(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0)
		} else {
			_, _ = out.Write(framed(body))
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func startWorker(t *testing.T, role string, namespaces uintptr, args ...string) *os.Process {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd.Process
}

func (c rig) awaitReading(t *testing.T) (w Worker) {
	t.Helper()
	eventually(t, "a reading", func() bool {
		for _, w = range c.Take(time.Now()) {
			return w.Executors[0].Reading != nil
		}
		return false
	})
	return w
}

func (c rig) wantRefused(t *testing.T, cause string) {
	t.Helper()
	eventually(t, "a refusal", func() bool { return c.Refusal() != nil })
	if got := c.Refusal().Error(); !strings.Contains(got, cause) || len(c.Take(time.Now())) > 0 {
		t.Errorf("got %q, want %q and no reading", got, cause)
	}
}

func TestAWorkerSpeaksOnlyForItsOwnSlotAndThreads(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	foreign := steady(1)
	foreign.Topology = "other-1"
	connect(t, path, greeting+frame(t, foreign))
	c.wantRefused(t, `is a worker of "words-1" on port 6700, and reports for "other-1"`)

	conn, later := connect(t, path, greeting), steady(2)
	later.Executors[0].ThreadId = new(int64(os.Getppid()))
	send(t, c, conn, steady(1))
	if r := c.Take(send(t, c, conn, later))[0].Executors[0].Reading; r.ThreadID != (instrumentation.Maybe[int]{}) {
		t.Errorf("another's thread is believed: %v", r.ThreadID)
	}
}

func TestAWorkersChildCannotPassForAnother(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	startWorker(t, "socket "+path, 0, "other-1")
	c.wantRefused(t, `passes for a worker of "other-1", and was started by one of "words-1"`)
}

func TestWhatIsNoWorkerIsNotHeard(t *testing.T) {
	path, c := socketPath(t), newCollector()
	c.options.Identify = func([]string) (Slot, bool) { return Slot{}, false }
	c.serve(t, path)
	connect(t, path, greeting+frame(t, steady(1)))
	c.wantRefused(t, "is not a worker")
}

func TestAWorkerOfAnotherUserInAnotherPIDNamespaceGetsThisHostsIDs(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can become another user")
	}
	path := socketPath(t)
	must(t, os.Chmod(filepath.Dir(path), 0o755))
	c, _ := serve(t, path)
	pid := instrumentation.Known(startWorker(t, "nobody "+path, syscall.CLONE_NEWPID).Pid)
	w := c.awaitReading(t)
	if w.PID != pid || w.Executors[0].Reading.ThreadID != pid || w.Owner != ownerOf(nobody) || w.Privileged {
		t.Errorf("got %+v, with the thread %v", w, w.Executors[0].Reading.ThreadID)
	}
}

func TestAFileCountsWhileItsWorkerHoldsIt(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	process := startWorker(t, "file "+path, 0)
	w := c.awaitReading(t)
	must(t, c.Exit(w))
	command, err := os.ReadFile(path + ".d/x.report.commands")
	if w.PID != instrumentation.Known(process.Pid) || string(command) != "\x00\x00\x00\x02\x08\x01" {
		t.Errorf("process %v got %q, %v", w.PID, command, err)
	}
	must(t, process.Kill())
	eventually(t, "its files to go", func() bool {
		left, _ := os.ReadDir(path + ".d")
		return len(left)+len(c.Take(time.Now())) == 0
	})
}
