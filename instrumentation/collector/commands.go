package collector

import (
	"encoding/binary"
	"errors"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// commandPatience is ample, as a command fits any socket's buffer.
const commandPatience = time.Second

// Exit asks a worker to end its process, which it does within about a second. An error
// means that no worker was asked. A worker that has started since pid was heard is spared.
func (c *Collector) Exit(topology string, port, pid int) error {
	body, err := proto.Marshal(&probewire.Command{Exit: true})
	if err != nil {
		return err
	}
	frame, asked := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), false
	for _, conn := range c.connectionsOf(topology, port, pid) {
		_ = conn.SetWriteDeadline(time.Now().Add(commandPatience))
		if _, err := conn.Write(frame); err != nil {
			// Half a frame would garble the next.
			_ = conn.Close()
		} else {
			asked = true
		}
	}
	if !asked {
		return errors.New("its probe is not connected")
	}
	return nil
}

func (c *Collector) connectionsOf(topology string, port, pid int) (found []net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.feeds {
		if r := f.latest.report; r.MayExit && r.Topology == topology && int(r.Port) == port && int(r.GetPid()) == pid {
			found = append(found, f.conn)
		}
	}
	return found
}
