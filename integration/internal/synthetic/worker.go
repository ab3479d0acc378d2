// Package synthetic stands in for Storm's workers, in tests and benchmarks. It speaks the probe's
// protocol to a real collector, from processes that pass its checks.
package synthetic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	socketVariable = "WEIR_SYNTHETIC_SOCKET"
	sharedSocket   = 3
)

// Worker is a connection that the kernel credits to a process with a worker's command line.
// That process only waits, so thousands are cheap.
type Worker struct {
	PID    int
	socket *os.File
	holder *exec.Cmd
	stay   io.Closer
}

// Hold must come first in the main or TestMain of a program that calls [Connect].
// It does not return in the processes which that starts.
func Hold() {
	path := os.Getenv(socketVariable)
	if path == "" {
		return
	}
	err := syscall.Connect(sharedSocket, &syscall.SockaddrUnix{Name: path})
	if err == nil {
		syscall.CloseOnExec(sharedSocket)
		err = syscall.Exec("/bin/sh", append([]string{"sh", "-c", "echo; read x"}, os.Args[1:]...), nil)
	}
	fmt.Println(err)
	os.Exit(1)
}

// Connect greets the collector at a socket as the worker in a slot.
func Connect(socket, topology string, port int) (*Worker, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	holder := exec.Command("/proc/self/exe",
		"org.apache.storm.daemon.worker.Worker", topology, "supervisor", "6628", strconv.Itoa(port), "worker")
	w := &Worker{socket: os.NewFile(uintptr(fd), socket), holder: holder}
	holder.Env = []string{socketVariable + "=" + socket}
	holder.ExtraFiles = []*os.File{w.socket}
	said, outErr := holder.StdoutPipe()
	w.stay, err = holder.StdinPipe()
	if err = errors.Join(err, outErr, holder.Start()); err != nil {
		return nil, errors.Join(err, w.socket.Close())
	}
	w.PID = holder.Process.Pid
	answer := make([]byte, 200)
	n, _ := said.Read(answer)
	_ = said.Close()
	if string(answer[:n]) != "\n" {
		w.Close()
		return nil, fmt.Errorf("connect to %s: %s", socket, bytes.TrimSpace(answer[:n]))
	}
	_, err = w.socket.WriteString("WEIR\x01")
	return w, err
}

// Send writes a Report.
func (w *Worker) Send(report Message) error {
	_, err := w.socket.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(report))), report...))
	return err
}

// Close ends the connection and its process.
func (w *Worker) Close() {
	_, _, _ = w.socket.Close(), w.stay.Close(), w.holder.Wait()
}

// Message is built from the fields of report.proto by number, as in the probe.
type Message []byte

// Number adds an integer.
func (m Message) Number(field protowire.Number, value int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

// Child adds a message or a string.
func (m Message) Child(field protowire.Number, value Message) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// Emitted adds the count of an Executor's outgoing stream.
func (m Message) Emitted(stream string, tuples int64) Message {
	return m.Child(7, Message{}.Child(2, Message(stream)).Number(3, tuples))
}

// Executed adds the count of an Executor's incoming stream.
func (m Message) Executed(component, stream string, tuples int64) Message {
	return m.Child(6, Message{}.Child(1, Message(component)).Child(2, Message(stream)).Number(3, tuples))
}
