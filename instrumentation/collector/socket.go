package collector

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/sourcegraph/conc"
)

const (
	// A probe greets at once and reports every second; the rest is for a long GC pause.
	greetingTimeout = 5 * time.Second
	reportTimeout   = 2 * time.Minute
	// frameGap bounds the CPU that a flooding connection can take.
	frameGap    = 5 * time.Millisecond
	socketCheck = 5 * time.Second
)

// Serve takes probes' connections on a Unix socket, and their files in a folder beside it,
// and calls listening once it does. It returns nil when ctx ends, or why it cannot listen.
func (c *Collector) Serve(ctx context.Context, path string, listening func()) error {
	listener, err := listen(path)
	if err != nil {
		return err
	}
	var connections conc.WaitGroup
	defer connections.Wait()
	defer listener.close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, listener.close)
	spool, err := c.openSpool(path + ".d")
	if err != nil {
		return err
	}
	connections.Go(func() { spool.watch(ctx) })
	listening()

	for {
		_ = listener.SetDeadline(time.Now().Add(socketCheck))
		conn, err := listener.AcceptUnix()
		switch {
		case err == nil:
			connections.Go(func() { c.serveConnection(ctx, conn) })
		case ctx.Err() != nil:
			return nil
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case !listener.ownsPath():
			// Cleaners of temporary folders remove sockets, and then no probe can connect.
			return errors.New("the socket was removed")
		}
	}
}

// socket is a listener that knows its file from a later one at the same path.
type socket struct {
	*net.UnixListener
	file    fs.FileInfo
	closing sync.Once
}

func (s *socket) ownsPath() bool {
	present, err := os.Lstat(s.Addr().String())
	return err == nil && os.SameFile(present, s.file)
}

func (s *socket) close() {
	s.closing.Do(func() {
		s.SetUnlinkOnClose(s.ownsPath())
		_ = s.Close()
	})
}

func listen(path string) (*socket, error) {
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return nil, fmt.Errorf("a socket's path can have at most %d bytes, and this has %d", limit, len(path))
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		// Whatever the umask, workers of other users must reach it.
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.Chmod(filepath.Dir(path), 0o755)); err != nil {
			return nil, err
		}
	}
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, errors.New("a file that is not a socket is in the way")
		}
		conn, err := net.DialTimeout("unix", path, time.Second)
		if err == nil {
			_ = conn.Close()
			return nil, errors.New("another sidecar is listening there")
		}
		// Only a refusal proves that the socket is left over from a crash.
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return nil, err
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	file, err := os.Lstat(path)
	if err == nil {
		// Workers may run as other users. The kernel says who each is.
		err = os.Chmod(path, 0o666)
	}
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	return &socket{UnixListener: listener, file: file}, nil
}

func (c *Collector) serveConnection(ctx context.Context, conn *net.UnixConn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.CloseRead() })()
	f := &feed{command: func(command []byte) error { return sendFrame(conn, command) }}
	f.steering = f.command
	defer c.forget(f)
	err := c.receive(conn, f)
	workerEnded := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	if ctx.Err() != nil {
		f.releaseControls()
	} else if !workerEnded {
		c.refuse(err)
	}
}

func (c *Collector) receive(conn *net.UnixConn, f *feed) error {
	pid, uid, err := peerCredentials(conn)
	if err != nil {
		return err
	}
	process, release, err := c.admit(pid, uid)
	if err != nil {
		return err
	}
	defer release()
	reader := bufio.NewReader(conn)
	_ = conn.SetReadDeadline(time.Now().Add(greetingTimeout))
	if err := readGreeting(reader); err != nil {
		return err
	}
	if f.owner, err = c.identify(process); err != nil {
		return err
	}
	var buffer bytes.Buffer
	for {
		_ = conn.SetReadDeadline(time.Now().Add(reportTimeout))
		report, err := readReport(reader, &buffer)
		if err == nil {
			err = process.verify(report)
		}
		if err != nil {
			return err
		}
		c.steer(f, process, report)
		c.record(f, report, time.Now())
		time.Sleep(frameGap)
	}
}
