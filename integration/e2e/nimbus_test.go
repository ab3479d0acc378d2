//go:build cluster

package e2e

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func closedPort(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	return listener.Addr().String()
}

// daemons returns Nimbus's process, and the other ports of the cluster: ZooKeeper's and the supervisors'.
func daemons(t *testing.T) (nimbusPID int, others []string) {
	for _, l := range must(shared.Cluster.Listeners())(t) {
		if address := l.Address.String(); address == shared.Cluster.Nimbus {
			nimbusPID = l.PID
		} else if l.Protocol == "tcp" {
			others = append(others, address)
		}
	}
	if nimbusPID == 0 || len(others) < 3 {
		t.Fatalf("Nimbus is process %d, and the others listen on %v", nimbusPID, others)
	}
	return nimbusPID, others
}

func TestAPortThatIsNotNimbusGivesOneLine(t *testing.T) {
	_, wrong := daemons(t)
	wrong = append(wrong, closedPort(t))
	for _, address := range wrong {
		output, status := weir(t, "advise", "--nimbus", address)
		if status != 1 || strings.Count(output, "\n") != 1 || !strings.Contains(output, address) {
			t.Errorf("exit status %d:\n%s", status, output)
		}
	}
	seeds := strings.Join(append(wrong, shared.Cluster.Nimbus), ",")
	if output, status := weir(t, "advise", "--nimbus", seeds); status != 0 {
		t.Errorf("the leader was not found among the seeds:\n%s", output)
	}
}

// relay forwards an address to Nimbus until the function that it returns is called.
// If it is given loseReply, that sees each request and says whether to drop the answer.
func relay(t *testing.T, address string, loseReply func(request []byte) bool) (cut func()) {
	listener := must(net.Listen("tcp", address))(t)
	ctx, cancel := context.WithCancel(t.Context())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var copies conc.WaitGroup
	copies.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", shared.Cluster.Nimbus)
			if err != nil {
				_ = near.Close()
				continue
			}
			context.AfterFunc(ctx, func() { _, _ = near.Close(), far.Close() })
			copies.Go(func() { forward(near, far, loseReply) })
		}
	})
	cut = sync.OnceFunc(func() { cancel(); copies.Wait() })
	t.Cleanup(cut)
	return cut
}

func forward(near, far net.Conn, loseReply func([]byte) bool) {
	defer near.Close()
	defer far.Close()
	for {
		request := readFrame(near)
		if _, err := far.Write(request); request == nil || err != nil {
			return
		}
		reply := readFrame(far)
		if reply == nil || loseReply != nil && loseReply(request) {
			return
		}
		_, _ = near.Write(reply)
	}
}

func readFrame(from io.Reader) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(from, frame[4:]); err != nil {
		return nil
	}
	return frame
}

func TestRunKeepsTryingThroughRefusalsCutsAndHangs(t *testing.T) {
	address := closedPort(t)
	sidecar := stopAtEnd(
		t,
		must(shared.StartSidecarFor(
			bounded(t), fmt.Sprintf("{nimbus: %q, timeout: 2s}", address), "interval: 1s\n",
		))(t),
	)
	await := func(what string, failing bool) api.Status {
		t.Helper()
		return must(rig.Await(
			bounded(t),
			what,
			func() (api.Status, error) { return sidecar.Status(t.Context()) },
			func(s api.Status) bool {
				_, read := s.TakenAt.Get()
				return (s.EngineError != "") == failing && (failing || read)
			},
		))(t)
	}

	wantText(t, await("the refusal", true).EngineError, address)
	cut := relay(t, address, nil)
	await("the first contact", false)
	cut()
	await("the cut", true)
	relay(t, address, nil)
	await("the reconnection", false)

	nimbus, _ := daemons(t)
	check(t, syscall.Kill(nimbus, syscall.SIGSTOP))
	resume := sync.OnceFunc(func() { check(t, syscall.Kill(nimbus, syscall.SIGCONT)) })
	defer resume()
	if cause := await("the timeout", true).EngineError; strings.Contains(cause, "\n") {
		t.Errorf("more than a line: %s", cause)
	}
	resume()
	await("the recovery", false)
}
