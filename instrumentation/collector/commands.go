package collector

import (
	"errors"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// commandTimeout is ample, as a command fits any socket's buffer.
const commandTimeout = time.Second

// Exit asks a worker that was read to end its process, which it does within about a second. An
// error means that no worker was asked. One that has taken its place since is spared.
func (c *Collector) Exit(worker Worker) error {
	command, err := proto.Marshal(&probewire.Command{Exit: true})
	if err != nil {
		return err
	}
	asked := false
	for _, f := range c.feedsOf(worker, func(t *totals) bool { return t.mayExit }) {
		asked = f.command(command) == nil || asked
	}
	if !asked {
		return errors.New("its probe is not connected")
	}
	return nil
}

// feedsOf returns the connections of a worker that was read, if their latest reports say that it would obey.
func (c *Collector) feedsOf(w Worker, obeys func(*totals) bool) (found []*feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.feeds {
		if r := f.latest; obeys(r.totals) && r.Slot == w.Slot && r.pid == w.PID && f.via.machineID() == w.Machine {
			found = append(found, f)
		}
	}
	return found
}

func sendFrame(conn net.Conn, body []byte) error {
	_ = conn.SetWriteDeadline(time.Now().Add(commandTimeout))
	_, err := conn.Write(framed(body))
	if err != nil {
		// Half a frame would garble the next.
		_ = conn.Close()
	}
	return err
}
