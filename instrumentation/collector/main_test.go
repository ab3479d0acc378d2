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
	timeout  = 30 * time.Second
)

var words = Slot{"words-1", 6700}

func TestMain(m *testing.M) {
	playIfAsked()
	goleak.VerifyTestMain(m)
}

// rig is a collector with a reader.
type rig struct {
	*Collector
	*Reader
}

// newCollector takes this program for a worker of words, unless its one argument names another topology.
func newCollector() rig {
	c := New(Options{
		Log:       slog.New(slog.DiscardHandler),
		IsControl: func(stream string) bool { return strings.HasPrefix(stream, "__") },
		Identify: func(args []string) (Slot, bool) {
			if len(args) == 2 && args[1] == "other-1" {
				return Slot{args[1], 6700}, true
			}
			return words, args[0] == os.Args[0]
		},
	})
	return rig{c, c.All()}
}

// socketPath avoids t.TempDir, whose paths can be too long for a socket.
func socketPath(t *testing.T) string {
	folder, err := os.MkdirTemp("", "weir")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	return filepath.Join(folder, "s")
}

func serve(t *testing.T, path string) (c rig, stop func()) {
	t.Helper()
	c = newCollector()
	return c, c.serve(t, path)
}

func (c rig) serve(t *testing.T, path string) (stop func()) {
	t.Helper()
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
	return stop
}

func connect(t *testing.T, path, first string) *net.UnixConn {
	t.Helper()
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(timeout)))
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
func send(t *testing.T, c rig, conn net.Conn, r *probewire.Report) (at time.Time) {
	t.Helper()
	_, err := conn.Write([]byte(frame(t, r)))
	must(t, err)
	eventually(t, "the report to arrive", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		for f := range c.feeds {
			if got := f.latest.report; got.Clock == r.Clock && got.MayExit == r.MayExit {
				at = f.latest.at
			}
		}
		return !at.IsZero()
	})
	return at
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(time.Millisecond) {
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
