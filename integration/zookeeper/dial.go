package zookeeper

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/secure"
)

var saslServer = secure.Server{DigestURI: "zookeeper/zk-sasl-md5", Service: "zookeeper"}

const (
	// handshakeTimeout lets a server that hangs cost only a part of a session's time.
	handshakeTimeout = 3 * time.Second
	maxGreeting      = 64 << 10

	opAuth, opSASL = 100, 102
	// The ids of requests: the first is ZooKeeper's rule, and the library's own never reach the second.
	authID, saslID = -4, 1<<31 - 1
)

func (c *Coordinator) dial(network, address string, _ time.Duration) (_ net.Conn, err error) {
	defer func() { c.recordError(address, err) }()
	host, _, _ := net.SplitHostPort(address)
	g := &loginConn{report: func(err error) { c.recordError(address, err) }}
	if g.logIn, err = c.prepareLogin(host); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return nil, failed.Err
	}
	g.Conn = socket
	if err == nil && c.options.TLS != nil {
		if g.Conn, err = secure.Handshake(ctx, socket, host, *c.options.TLS); err != nil {
			_ = socket.Close()
		}
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dialed = socket.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	return g, nil
}

func (c *Coordinator) recordError(address string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && len(c.options.Servers) > 1 {
		err = fmt.Errorf("%s: %w", address, err)
	}
	if err != nil {
		c.lastErr = err
	}
}

// prepareLogin comes before the connection, which would not wait for a slow KDC.
func (c *Coordinator) prepareLogin(host string) (func(net.Conn) error, error) {
	switch digest, err := c.options.digestLogin(); {
	case err != nil:
		return nil, err
	case digest != "":
		return func(conn net.Conn) error {
			body := slices.Concat(make([]byte, 4), lengthPrefixed([]byte("digest")), lengthPrefixed([]byte(digest)))
			_, err := request(conn, authID, opAuth, body)
			return err
		}, nil
	case c.login != nil:
		conversation, err := c.login.Begin(host)
		return func(conn net.Conn) error {
			if err := exchangeSASL(conn, conversation); err != nil {
				return fmt.Errorf("log in as %s by %s: %w", c.login.Name(), c.login.Mechanism(), err)
			}
			return nil
		}, err
	}
	return func(net.Conn) error { return nil }, nil
}

// loginConn logs in between the server's first reply and the library's reading of it. The library
// has no SASL, and this way no request of its own can come before a login.
type loginConn struct {
	net.Conn
	logIn  func(net.Conn) error
	report func(error)
	// first is what the library has yet to read of that reply.
	first *bytes.Reader
}

func (g *loginConn) Read(p []byte) (int, error) {
	if g.first == nil {
		if err := g.handshake(); err != nil {
			g.report(err)
			return 0, err
		}
	}
	if g.first.Len() > 0 {
		return g.first.Read(p)
	}
	return g.Conn.Read(p)
}

func (g *loginConn) handshake() error {
	_ = g.SetDeadline(time.Now().Add(handshakeTimeout))
	defer g.SetDeadline(time.Time{}) //nolint:errcheck // The next read fails too.
	// The protocol's version, the timeout and the session's id, which is zero if it has expired.
	reply, err := readPacket(g.Conn)
	if err != nil || len(reply) < 16 {
		return errors.New("it gave no session; it has no quorum, has just lost data, is not ZooKeeper, or expects TLS")
	}
	g.first = bytes.NewReader(lengthPrefixed(reply))
	if binary.BigEndian.Uint64(reply[8:]) == 0 {
		return nil
	}
	return g.logIn(g.Conn)
}

func exchangeSASL(conn net.Conn, conversation secure.Conversation) error {
	for token := []byte(nil); ; {
		answer, done, err := conversation.Step(token)
		if err != nil || done && answer == nil {
			return err
		}
		reply, err := request(conn, saslID, opSASL, lengthPrefixed(answer))
		if err != nil || done {
			return err
		} else if len(reply) < 4 {
			return errors.New("it has no SASL")
		}
		token = reply[4:]
	}
}

func request(conn net.Conn, id, op int32, body []byte) ([]byte, error) {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(id)), uint32(op))
	if _, err := conn.Write(lengthPrefixed(append(header, body...))); err != nil {
		return nil, err
	}
	// A reply starts with the request's id, a transaction's, and an error's code.
	reply, err := readPacket(conn)
	if err != nil || len(reply) < 16 || binary.BigEndian.Uint32(reply[12:]) != 0 {
		return nil, errors.New("it refuses; its log says why")
	}
	return reply[16:], nil
}

func lengthPrefixed(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func readPacket(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	} else if size > maxGreeting {
		return nil, errors.New("the reply is too large")
	}
	packet := make([]byte, size)
	_, err := io.ReadFull(r, packet)
	return packet, err
}
