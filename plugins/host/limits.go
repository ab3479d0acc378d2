package host

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/time/rate"
)

const (
	// These limit the rate at which a policy's output is logged. Each line is cut to maxLineBytes.
	linesPerSecond, linesAtOnce, maxLineBytes = 10, 100, 1000
	// Beyond this, just reading its output would slow the host.
	bytesPerSecond, bytesAtOnce = 1 << 20, 4 << 20
)

// output logs what a policy prints.
type output struct {
	log          *slog.Logger
	lines, bytes *rate.Limiter
	flooded      func()

	mu      sync.Mutex
	printed int
	last    string
}

func newOutput(log *slog.Logger, flooded func()) *output {
	return &output{
		log: log, flooded: flooded, lines: rate.NewLimiter(linesPerSecond, linesAtOnce),
		bytes: rate.NewLimiter(bytesPerSecond, bytesAtOnce),
	}
}

func (o *output) Write(data []byte) (int, error) {
	// Each write is charged a little extra, for the cost of handling a line.
	if !o.bytes.AllowN(time.Now(), len(data)+20) {
		o.flooded()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		o.printed++
		o.last = strings.Clone(line[:min(len(line), maxLineBytes)])
		if o.lines.Allow() {
			o.log.Info("policy printed", "line", o.last)
		}
	}
	return len(data), nil
}

func (o *output) lastLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.last
}

// Printed returns how many lines the subprocess has printed.
func (p *Process) Printed() int {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.printed
}

// Memory returns the subprocess's resident size in bytes, where that can be read.
func (p *Process) Memory() (bytes int64, known bool) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0, false
	}
	stat, err := proc.Stat()
	return int64(stat.ResidentMemory()), err == nil
}

func (p *Process) end(killReason string) {
	p.killReason.CompareAndSwap(nil, &killReason)
	p.abort()
}

func (p *Process) watchMemory(ctx context.Context, limit int64) {
	if limit == 0 {
		return
	}
	// If its memory grows between two checks, the kernel should kill it before any worker.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", p.PID()), []byte("1000"), 0)
	for tick := time.Tick(time.Second); !p.Exited(); {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if used, _ := p.Memory(); used > limit && !p.Exited() {
			p.end(fmt.Sprintf("it used %d MB, over its limit of %d", used>>20, limit>>20))
		}
	}
}

func (p *Process) runAs(program Program) error {
	account, err := user.Lookup(program.User)
	if err != nil {
		if account, err = user.LookupId(program.User); err != nil {
			return fmt.Errorf("there is no user %q", program.User)
		}
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	if err := os.Chown(p.sockets, uid, gid); err != nil {
		return fmt.Errorf("only root can run it as %s: %w", program.User, err)
	}
	p.cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	p.cmd.Dir = "/"
	if program.Path == "" {
		return nil
	}
	// Run the file by its descriptor, as that user may have no access to its parent folders.
	file, err := os.Open(program.Path)
	if err == nil {
		p.cmd.Path, p.cmd.ExtraFiles = "/dev/fd/3", []*os.File{file}
	}
	return err
}
