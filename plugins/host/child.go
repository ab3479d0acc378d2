package host

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// pipeTimeout is how long a descendant may hold the output open after the policy has ended.
	pipeTimeout = 100 * time.Millisecond
	// maxHandshakeBytes is below the line that go-plugin can read.
	maxHandshakeBytes = 32 << 10
)

// child runs the subprocess in go-plugin's place, which would hand it the host's standard
// input, discard its standard output, and wait for any descendant that holds a pipe.
type child struct {
	process   *Process
	handshake *io.PipeReader
	stdout    *stdout
	ended     chan struct{}
}

func newChild(p *Process) *child {
	reader, writer := io.Pipe()
	c := &child{
		process: p, handshake: reader, stdout: &stdout{handshake: writer, rest: p.output}, ended: make(chan struct{}),
	}
	p.cmd.Stdout = c.stdout
	p.cmd.Stderr = p.output
	p.cmd.WaitDelay = pipeTimeout
	return c
}

// withEnvironment takes go-plugin's variables, under those that are set already.
func (c *child) withEnvironment(spec *exec.Cmd) *child {
	c.process.cmd.Env = slices.Concat(spec.Env, c.process.cmd.Env)
	return c
}

func (c *child) Start(context.Context) error {
	p, handshake := c.process, c.stdout.handshake
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		defer close(c.ended)
		_ = p.cmd.Wait()
		_, _ = p.killGroup(), handshake.Close()
	}()
	return nil
}

func (c *child) Wait(context.Context) error {
	<-c.ended
	return nil
}

func (c *child) Kill(context.Context) error {
	c.process.abort()
	return nil
}

func (c *child) ID() string {
	if c.process.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(c.process.PID())
}

func (c *child) Name() string                  { return c.process.name }
func (c *child) Stdout() io.ReadCloser         { return c.handshake }
func (*child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (*child) Diagnose(context.Context) string { return "" }

func (*child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}
func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// stdout gives go-plugin the first line, and the log the rest.
type stdout struct {
	handshake *io.PipeWriter
	rest      io.Writer
	passed    int
}

func (s *stdout) Write(data []byte) (int, error) {
	rest := data
	if s.passed < maxHandshakeBytes {
		line, after, complete := bytes.Cut(data, []byte("\n"))
		_, _ = s.handshake.Write(line[:min(len(line), maxHandshakeBytes-s.passed)])
		rest, s.passed = after, s.passed+len(line)
		if complete || s.passed >= maxHandshakeBytes {
			s.passed = maxHandshakeBytes
			_ = s.handshake.Close()
		}
	}
	if len(rest) > 0 {
		_, _ = s.rest.Write(rest)
	}
	return len(data), nil
}
