package rig

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

// Tap stands between the sidecars and their ZooKeeper. It has an address of its own, from which
// a host can be cut off while its supervisor is not, and it learns what it takes to end a session.
type Tap struct {
	Address   string
	zooKeeper string
	// sessions holds, for each host, ZooKeeper's greeting to the session that has its place in the election.
	// A greeting has the session's id and password.
	sessions sync.Map
	// traps holds a trap for some hosts.
	traps sync.Map
}

func (r *Rig) startTap() (*Tap, error) {
	listener, err := net.Listen("tcp", tapAddress+":0")
	if err != nil {
		return nil, err
	}
	r.stops = append(r.stops, func() { _ = listener.Close() })
	t := &Tap{Address: listener.Addr().String(), zooKeeper: r.Cluster.ZooKeeper}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go t.pass(client)
		}
	}()
	return t, nil
}

func (t *Tap) pass(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", t.zooKeeper)
	if err != nil {
		return
	}
	host := client.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	var greeting atomic.Value
	go func() {
		defer server.Close()
		for {
			request, err := readSized(client)
			if err != nil {
				return
			}
			if bytes.Contains(request, []byte("/line")) {
				t.sessions.Store(host, greeting.Load())
			}
			t.spring(host, request)
			_, _ = server.Write(sized(request))
		}
	}()
	if reply, err := readSized(server); err == nil {
		greeting.Store(reply)
		_, _ = io.Copy(client, io.MultiReader(bytes.NewReader(sized(reply)), server))
	}
}

type trap struct {
	paths  []string
	strike func()
}

// Before calls strike once a host's requests have named each of some paths in turn, and before the last is passed on.
func (t *Tap) Before(host netip.Addr, paths []string, strike func()) {
	t.traps.Store(host, trap{paths, strike})
}

func (t *Tap) spring(host netip.Addr, request []byte) {
	stored, _ := t.traps.Load(host)
	if set, _ := stored.(trap); len(set.paths) > 0 && bytes.Contains(request, []byte(set.paths[0])) {
		t.Before(host, set.paths[1:], set.strike)
		if len(set.paths) == 1 {
			set.strike()
		}
	}
}

func sized(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func readSized(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return body, err
}

// Expire ends a host's session at once, by taking it over and closing it.
func (t *Tap) Expire(ctx context.Context, host netip.Addr) error {
	greeting, found := t.sessions.Load(host)
	if !found {
		return errors.New("there is no session to end")
	}
	// Its owner may take it back in between.
	_, err := Await(
		ctx,
		"the session to end",
		func() (bool, error) { return t.closeSession(greeting.([]byte)) },
		func(ended bool) bool { return ended },
	)
	return err
}

func (t *Tap) closeSession(greeting []byte) (wasGone bool, _ error) {
	conn, err := net.Dial("tcp", t.zooKeeper)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	// A request for a session is a greeting with the last transaction's id after the protocol's version.
	const versionAndTransaction, closing = 12, "\x00\x00\x00\x08\x00\x00\x00\x01\xff\xff\xff\xf5"
	request := append(make([]byte, versionAndTransaction), greeting[4:]...)
	_, _ = conn.Write(sized(request))
	answer, err := readSized(conn)
	if err != nil {
		return false, err
	}
	_, _ = io.WriteString(conn, closing)
	_, _ = readSized(conn)
	return binary.BigEndian.Uint64(answer[8:]) == 0, nil
}
