// Package host runs policies as go-plugin subprocesses and talks to them.
package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"github.com/sourcegraph/conc"
	"google.golang.org/grpc"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/internal/wire"
)

const (
	startTimeout = 20 * time.Second
	// stopTimeout is for the polite request to stop, which go-plugin sends with no deadline.
	stopTimeout = 2 * time.Second
)

// Program is where a policy's code is.
type Program struct {
	// Path is an executable. If it is empty, the policy is one of this program's
	// own, which must call [plugins.ServeBuiltin].
	Path string
	// Name is the policy's name, by which a built-in one is found.
	Name string
	// User, unless empty, is the name or number of the user to run it as. That takes root.
	User string
	// MemoryLimit, unless zero, is the resident size in bytes beyond which it is ended. It works on Linux.
	MemoryLimit int64
}

// Process is a running policy.
type Process struct {
	name        string
	cmd         *exec.Cmd
	client      *plugin.Client
	rpc         wire.PolicyClient
	description plugins.Description

	output *output
	// killReason is why the host ended it, if it did.
	killReason atomic.Pointer[string]

	sockets string
	abort   context.CancelFunc
	release context.CancelFunc
	parent  conc.WaitGroup
}

// Start runs a policy and asks it to describe itself. The caller must Stop it.
func Start(ctx context.Context, program Program, log *slog.Logger) (*Process, error) {
	p := &Process{name: program.Name}
	if err := p.prepare(program, log); err != nil {
		return nil, errors.Join(fmt.Errorf("start policy %s: %w", program.Name, err), os.RemoveAll(p.sockets))
	}
	for _, file := range p.cmd.ExtraFiles {
		defer file.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	released, release := context.WithCancel(context.Background())
	p.release = release
	var connectErr error
	connected := make(chan struct{})
	p.parent.Go(func() {
		// The kernel kills the child when the thread that started it ends, so
		// that thread is held for the child's whole life.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		connectErr = p.connect()
		close(connected)
		if connectErr == nil {
			p.watchMemory(released, program.MemoryLimit)
		}
		<-released.Done()
	})
	var err error
	select {
	case <-connected:
		err = connectErr
	case <-ctx.Done():
		// go-plugin's start takes no context; ending the child ends it.
		p.abort()
		<-connected
		err = fmt.Errorf("it did not begin to serve: %w", ctx.Err())
	}
	if err == nil {
		err = p.describe(ctx)
	}
	if err != nil {
		p.Stop()
		if said := p.output.lastLine(); said != "" {
			err = fmt.Errorf("%w; it last printed %.200q", err, said)
		}
		return nil, fmt.Errorf("start policy %s: %w", program.Name, err)
	}
	// Remove the socket now: the only connection is made, and a host that is killed could not clean up later.
	_ = os.RemoveAll(p.sockets)
	return p, nil
}

func (p *Process) prepare(program Program, log *slog.Logger) (err error) {
	// Nothing else of the environment is passed on, as it may hold credentials.
	env := []string{"PATH=" + os.Getenv("PATH")}
	path := program.Path
	if path == "" {
		if path, err = ownExecutable(); err != nil {
			return err
		}
		env = append(env, wire.BuiltinVariable+"="+program.Name)
	}
	if p.sockets, err = socketFolder(program.User != ""); err != nil {
		return err
	}
	running, abort := context.WithCancel(context.Background())
	p.abort = abort
	p.cmd = exec.CommandContext(running, path)
	p.cmd.Args = []string{"weir-policy-" + program.Name}
	env = append(env, plugin.EnvUnixSocketDir+"="+p.sockets)
	p.cmd.Env = env
	p.cmd.SysProcAttr = tiedToParent()
	p.cmd.Cancel = p.killGroup
	if program.User != "" {
		if err := p.runAs(program); err != nil {
			abort()
			return err
		}
	}
	p.output = newOutput(log.With("policy", program.Name), func() { p.end("it floods its output") })
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: wire.Handshake(), VersionedPlugins: wire.Plugins(nil),
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, _ string) (runner.Runner, error) {
			return newChild(p).withEnvironment(spec), nil
		},
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: p.sockets},
		SkipHostEnv:      true, AutoMTLS: true, StartTimeout: startTimeout,
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		// An idle connection must stay open, as its socket's file is removed after the start.
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithIdleTimeout(0), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxReply)),
			grpc.WithStaticStreamWindowSize(wire.Window), grpc.WithStaticConnWindowSize(wire.Window),
		},
		Logger: hclog.NewNullLogger(), SyncStdout: p.output, SyncStderr: p.output,
	})
	return nil
}

// socketFolder returns a private folder whose path leaves room for a socket's name.
// Another user may not be able to enter ours.
func socketFolder(forAnother bool) (string, error) {
	parent := os.TempDir()
	if len(parent) > 60 || forAnother {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "weir-policy-")
}

func (p *Process) connect() error {
	protocol, err := p.client.Client()
	if err != nil {
		// Only the first line of go-plugin's message is the error. The rest lists possible causes.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		if strings.HasPrefix(cause, "Unrecognized remote plugin message") {
			cause = "it is not a Weir policy, or it printed or exited before serving"
		} else if _, versions, ok := strings.Cut(cause, "Plugin version: "); ok {
			theirs, _, _ := strings.Cut(versions, ",")
			cause = fmt.Sprintf("it speaks version %s of the protocol, and this Weir speaks version %d", theirs,
				wire.Version)
		}
		return errors.New(cause)
	}
	dispensed, err := protocol.Dispense(wire.PluginName)
	if err != nil {
		return err
	}
	p.rpc = dispensed.(wire.PolicyClient)
	return nil
}

// PID returns the subprocess's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the subprocess has ended.
func (p *Process) Exited() bool { return p.client.Exited() }

// Stop ends the subprocess, by force if it must, and waits for it.
func (p *Process) Stop() {
	force := time.AfterFunc(stopTimeout, p.abort)
	defer force.Stop()
	p.client.Kill()
	p.abort()
	p.release()
	p.parent.Wait()
	_ = os.RemoveAll(p.sockets)
}

// killGroup ends the subprocess and whatever it started.
func (p *Process) killGroup() error { return syscall.Kill(-p.PID(), syscall.SIGKILL) }
