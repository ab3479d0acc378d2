package collector

import (
	"context"
	"encoding/binary"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

const (
	greeting = "WEIR\x01"
	second   = int64(time.Second)
	patience = 30 * time.Second
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newCollector() *Collector {
	return New(slog.New(slog.DiscardHandler), func(stream string) bool { return strings.HasPrefix(stream, "__") })
}

// socketPath avoids t.TempDir, whose paths can be too long for a socket.
func socketPath(t *testing.T) string {
	folder, err := os.MkdirTemp("", "weir")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	return filepath.Join(folder, "s")
}

func serve(t *testing.T, path string) (c *Collector, stop func()) {
	t.Helper()
	c = newCollector()
	ctx, cancel := context.WithCancel(t.Context())
	listening, done := make(chan struct{}), make(chan error, 1)
	go func() { done <- c.Serve(ctx, path, func() { close(listening) }) }()
	select {
	case <-listening:
	case err := <-done:
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() { cancel(); must(t, <-done) })
	t.Cleanup(stop)
	return c, stop
}

func connect(t *testing.T, path, first string) *net.UnixConn {
	t.Helper()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = conn.Write([]byte(first))
	must(t, err)
	return conn
}

func report(clock int64, executors ...*probewire.Executor) *probewire.Report {
	return &probewire.Report{Topology: "words-1", Port: 6700, Clock: clock, Executors: executors}
}

func frame(t testing.TB, r *probewire.Report) string {
	body, err := proto.Marshal(r)
	must(t, err)
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(body)))) + string(body)
}

// send returns the time at which the collector received the report.
func send(t *testing.T, c *Collector, conn net.Conn, r *probewire.Report) (at time.Time) {
	t.Helper()
	_, err := conn.Write([]byte(frame(t, r)))
	must(t, err)
	eventually(t, "the report to arrive", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		for f := range c.feeds {
			if proto.Equal(f.latest.report, r) {
				at = f.latest.at
			}
		}
		return !at.IsZero()
	})
	return at
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
