package devcluster

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Listener is a socket on which a process of the cluster accepts traffic.
type Listener struct {
	PID      int
	Protocol string // "tcp" or "udp"
	Address  netip.AddrPort
}

// Listeners asks the kernel where the cluster's processes are listening, workers included.
func (c *Cluster) Listeners() ([]Listener, error) {
	members, err := c.state.Session.members()
	if err != nil {
		return nil, err
	}
	return listenersOf(members)
}

// CheckConfined fails if any process of the cluster listens beyond loopback. A worker does so for
// an instant as it starts, so call this once tuples flow.
func (c *Cluster) CheckConfined() error {
	listeners, err := c.Listeners()
	if err != nil {
		return err
	}
	return confined(listeners)
}

func confined(listeners []Listener) error {
	if len(listeners) == 0 {
		return errors.New("cannot confirm that the cluster is confined to loopback: none of its sockets is visible")
	}
	var errs []error
	for _, l := range listeners {
		if !l.Address.Addr().IsLoopback() {
			errs = append(errs,
				fmt.Errorf("process %d of the cluster listens on %s %s, beyond loopback", l.PID, l.Protocol, l.Address))
		}
	}
	return errors.Join(errs...)
}

func listenersOf(processes []process) ([]Listener, error) {
	owners := map[string]int{} // socket inode to process id
	for _, p := range processes {
		// Descriptors and processes come and go while we look.
		fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.pid))
		for _, fd := range fds {
			target, _ := os.Readlink(fd)
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				owners[strings.TrimSuffix(inode, "]")] = p.pid
			}
		}
	}
	var all []Listener
	for _, name := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, err := os.ReadFile("/proc/net/" + name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // a kernel without IPv6
		} else if err != nil {
			return nil, err
		}
		found, err := parseSockets(strings.TrimSuffix(name, "6"), string(table), owners)
		if err != nil {
			return nil, fmt.Errorf("read /proc/net/%s: %w", name, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func parseSockets(protocol, table string, owners map[string]int) ([]Listener, error) {
	const addressAt, stateAt, inodeAt = 1, 3, 9
	open := map[string]string{"tcp": "0A", "udp": "07"}[protocol] // listening; not connected
	var found []Listener
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inodeAt || fields[stateAt] != open {
			continue
		}
		if pid, ours := owners[fields[inodeAt]]; ours {
			address, ok := parseAddress(fields[addressAt])
			if !ok {
				return nil, fmt.Errorf("malformed address %q", fields[addressAt])
			}
			found = append(found, Listener{PID: pid, Protocol: protocol, Address: address})
		}
	}
	return found, nil
}

// parseAddress reads the kernel's notation, in which each 32-bit word is in host byte order.
func parseAddress(text string) (netip.AddrPort, bool) {
	hostText, portText, _ := strings.Cut(text, ":")
	raw, err1 := hex.DecodeString(hostText)
	port, err2 := strconv.ParseUint(portText, 16, 16)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	host, ok := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(host.Unmap(), uint16(port)), ok && err1 == nil && err2 == nil
}
