package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/internal/filltest"
)

const hostVariable = "WEIR_TEST_HOST"

var quiet = slog.New(slog.DiscardHandler)

// The test binary is also the policies, and a host for tests to kill.
func TestMain(m *testing.M) {
	wrongDefault := plugins.Option{Name: "wait", Kind: plugins.Duration, Default: time.Minute}
	if plugins.ServeBuiltin(&puppet{}, plain{filltest.Full[plugins.Description]()},
		plain{plugins.Description{Name: "sloppy", Options: []plugins.Option{wrongDefault}}}) {
		syscall.Exit(0) // os.Exit sleeps for a second under the race detector.
	}
	if os.Args[0] == "weir-policy-puppet" {
		plugins.Serve(&puppet{})
		syscall.Exit(0)
	}
	if os.Getenv(hostVariable) != "" {
		p, err := Start(context.Background(), Program{Name: "puppet"}, quiet)
		if err != nil {
			panic(err)
		}
		fmt.Println(p.PID())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	goleak.VerifyTestMain(m)
}

// plain has none of the optional methods.
type plain struct{ description plugins.Description }

func (p plain) Describe() plugins.Description { return p.description }

func (plain) Propose(_ context.Context, s instrumentation.Snapshot) ([]plugins.Proposal, error) {
	if diff := filltest.Diff(filltest.Full[instrumentation.Snapshot](), s); diff != "" {
		return nil, errors.New(diff)
	}
	return filltest.Full[[]plugins.Proposal](), nil
}

// puppet does what the first topology's name says.
type puppet struct{ state []byte }

func (*puppet) Describe() plugins.Description {
	return plugins.Description{Name: "puppet", Options: []plugins.Option{
		{
			Name: "target", Kind: plugins.Number, Default: 0.8, Min: instrumentation.Known(0.1),
			Max: instrumentation.Known(1.0),
		},
		{Name: "steps", Kind: plugins.Integer},
		{Name: "catch_up", Kind: plugins.Duration, Default: "5m", Max: instrumentation.Known(3600.0)},
		{Name: "eager", Kind: plugins.Flag},
		{Name: "label", Kind: plugins.Text},
		{Name: "table", Kind: plugins.Any},
	}}
}

func (*puppet) Propose(_ context.Context, s instrumentation.Snapshot) ([]plugins.Proposal, error) {
	text := s.Topologies[0].Name
	switch text {
	case "fail":
		return nil, errors.New("no idea")
	case "panic":
		panic("out of range")
	case "crash":
		syscall.Exit(3)
	case "hang":
		select {}
	case "garble":
		text = "\xff"
	case "environment":
		text = strings.Join(os.Environ(), "\n")
	case "input":
		text, _ = os.Readlink("/proc/self/fd/0")
	case "spawn", "daemon":
		child := exec.Command("sleep", "120")
		if text == "daemon" {
			child.SysProcAttr, child.Stderr = &syscall.SysProcAttr{Setsid: true}, os.NewFile(2, "stderr")
		}
		if err := child.Start(); err != nil {
			return nil, err
		}
		text = fmt.Sprint(child.Process.Pid)
	}
	return []plugins.Proposal{plugins.Hold("id", plugins.Steady, "%s", text)}, nil
}

func (*puppet) CheckOptions(o instrumentation.Options) []plugins.OptionFault {
	if o.Flag("eager") && o.Duration("catch_up") > 0 {
		return []plugins.OptionFault{{Option: "eager", Message: "needs a catch_up of 0s"}}
	}
	return nil
}

func (p *puppet) ExportState(context.Context) ([]byte, error) { return p.state, nil }

func (p *puppet) ImportState(_ context.Context, state []byte) error {
	if string(state) == "corrupt" {
		return errors.New("unknown format")
	}
	p.state = state
	return nil
}

func start(t *testing.T, name string) *Process {
	t.Helper()
	p, err := Start(t.Context(), Program{Name: name}, quiet)
	must(t, err)
	t.Cleanup(p.Stop)
	return p
}

func command(ctx context.Context, p *Process, what string) (plugins.Proposal, error) {
	proposals, err := p.Propose(ctx, instrumentation.Snapshot{Topologies: []instrumentation.Topology{{Name: what}}})
	if err != nil {
		return plugins.Proposal{}, err
	}
	return proposals[0], nil
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, text)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
