package nimbus

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/integration/internal/secure"
)

const (
	// maxReply leaves room for topologies whose components serialize whole data sets.
	maxReply = 128 << 20
	// maxGreeting bounds the first reply, before the peer has shown that it is Nimbus.
	maxGreeting = 64 << 10
	// firstSequence is two line ends. They make an HTTP server answer the first
	// request at once, where it would otherwise wait for the rest of the line.
	firstSequence = 0x0d0a0d0a
	headerSize    = 4
)

// conn is one connection, used by one call at a time. It frames messages itself
// because Thrift's transports cannot be cancelled and do not show what a foreign
// server sent.
type conn struct {
	addr     string
	socket   net.Conn
	limit    *rate.Limiter
	sequence int32
	unframed bool // as on Nimbus's port for TLS
	greeted  bool // a Thrift reply has arrived
	broken   bool
	// lastWord, unless nil, may stop the next request at the last moment.
	lastWord func(context.Context) error
}

func (c *Client) dial(ctx context.Context, addr string) (*conn, error) {
	host, _, _ := net.SplitHostPort(addr)
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, dialCause(ctx, err)
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	link := &conn{addr: addr, socket: socket, limit: c.limit, sequence: firstSequence, unframed: c.tls != nil}
	switch {
	case c.tls != nil:
		link.socket, err = secure.Handshake(ctx, socket, host, *c.tls)
	case c.login != nil:
		var talk secure.Conversation
		if talk, err = c.login.Begin(host); err != nil {
			break
		}
		if ctx.Err() != nil {
			err = fmt.Errorf("get a Kerberos ticket: %w", context.Cause(ctx))
		} else if err = link.logIn(c.login.Mechanism(), talk); err != nil {
			err = fmt.Errorf("log in as %s by %s: %w", c.login.Name(), c.login.Mechanism(), err)
		}
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return link, nil
}

func dialCause(ctx context.Context, err error) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done() // the dialer can notice the deadline before the context does
	}
	if ctx.Err() != nil {
		return fmt.Errorf("cannot connect: %w", context.Cause(ctx))
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("connection refused; is Nimbus running there?")
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot resolve the host: %s", dns.Err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // callers name the address
	}
	return fmt.Errorf("cannot connect: %w", err)
}

func (c *conn) close() {
	c.broken = true
	c.socket.Close()
}

// Call implements thrift.TClient. After a *linkError the connection is closed.
func (c *conn) Call(ctx context.Context, method string, args, result thrift.TStruct) (thrift.ResponseMeta, error) {
	stop := context.AfterFunc(ctx, func() { c.socket.Close() })
	err := c.exchange(ctx, method, args, result)
	if !stop() {
		c.close()
	}
	if link, ok := errors.AsType[*linkError](err); ok {
		c.close()
		if ctx.Err() != nil {
			link.cause = context.Cause(ctx)
		}
	}
	return thrift.ResponseMeta{}, err
}

func (c *conn) exchange(ctx context.Context, method string, args, result thrift.TStruct) error {
	if err := c.awaitTurn(ctx); err != nil {
		return &linkError{cause: err}
	}
	sequence := c.sequence
	c.sequence++

	buffer := thrift.NewTMemoryBuffer()
	protocol := thrift.NewTBinaryProtocolConf(buffer, &thrift.TConfiguration{MaxMessageSize: maxReply})
	codec := thrift.NewTStandardClient(protocol, protocol)
	if err := codec.Send(ctx, protocol, sequence, method, args); err != nil {
		return fmt.Errorf("encode the request: %s", err.Error())
	}
	request := buffer.Bytes()
	if !c.unframed {
		request = append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)
	}
	if lastWord := c.lastWord; lastWord != nil {
		if err := lastWord(ctx); err != nil {
			return &withheld{err}
		}
	}
	if _, err := c.socket.Write(request); err != nil {
		// Nimbus acts on whole requests only.
		return &linkError{cause: c.lost(err)}
	}

	buffer.Reset()
	read := c.readFrame
	if c.unframed {
		read = func(into *bytes.Buffer) error { return c.readMessage(ctx, into) }
	}
	if err := read(buffer.Buffer); err != nil {
		return &linkError{cause: err, sent: true}
	}
	err := codec.Recv(ctx, protocol, sequence, method, result)
	if err != nil && !raisedByServer(err) {
		// Thrift's own message can quote the reply, which may hold settings.
		return &linkError{cause: errors.New("its reply is not valid in Nimbus's protocol"), sent: true}
	}
	c.greeted = true
	return err
}

// awaitTurn keeps all of a client's requests within its rate.
func (c *conn) awaitTurn(ctx context.Context) error {
	turn := c.limit.Reserve()
	if wait := turn.Delay(); wait > 0 {
		select {
		case <-ctx.Done():
			turn.Cancel()
		case <-time.After(wait):
		}
	}
	return ctx.Err()
}

// raisedByServer tells an exception in a sound reply from a reply that makes no sense.
func raisedByServer(err error) bool {
	e, ok := errors.AsType[thrift.TApplicationException](err)
	if !ok {
		return false
	}
	switch e.TypeId() {
	case thrift.WRONG_METHOD_NAME, thrift.BAD_SEQUENCE_ID, thrift.INVALID_MESSAGE_TYPE_EXCEPTION:
		return false
	}
	return true
}

func (c *conn) readFrame(into *bytes.Buffer) error {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.socket, header[:]); err != nil {
		return c.lost(err)
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if !c.greeted && size > maxGreeting {
		return foreign(header)
	}
	if size > maxReply {
		return fmt.Errorf("its reply of %d bytes is over the limit of %d MiB", size, maxReply>>20)
	}
	// The buffer grows with what arrives, not with what is announced.
	if _, err := io.CopyN(into, c.socket, size); err != nil {
		return c.lost(err)
	}
	return nil
}

// readMessage reads a reply that has no frame, whose end only its fields can show.
func (c *conn) readMessage(ctx context.Context, into *bytes.Buffer) error {
	source := &watchedReader{Reader: io.TeeReader(io.LimitReader(c.socket, maxReply), into)}
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportR(source), &thrift.TConfiguration{
		MaxMessageSize: maxReply, TBinaryStrictRead: new(true),
	})
	_, _, _, err := protocol.ReadMessageBegin(ctx)
	if err == nil {
		err = protocol.Skip(ctx, thrift.STRUCT)
	}
	switch {
	case err == nil:
		return nil
	case into.Len() == maxReply:
		return fmt.Errorf("its reply is over the limit of %d MiB", maxReply>>20)
	case source.failure != nil:
		return c.lost(source.failure)
	}
	return errors.New("it speaks TLS, and is not Nimbus; use nimbus.thrift.tls.port")
}

// watchedReader tells a failure of the connection from one of what came over it.
type watchedReader struct {
	io.Reader
	failure error
}

func (w *watchedReader) Read(p []byte) (n int, err error) {
	n, w.failure = w.Reader.Read(p)
	return n, w.failure
}

func (c *conn) lost(err error) error {
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	switch {
	case !hungUp:
		return fmt.Errorf("the connection failed: %w", err)
	case c.greeted:
		return errors.New("it closed the connection before answering")
	case c.unframed:
		return errors.New(
			"it closed the connection without answering; it may expect a client's certificate, in tls.cert and tls.key",
		)
	}
	return errors.New("it closed the connection without answering; it is not Nimbus, or it expects TLS or SASL")
}

// foreign names the protocol whose first bytes stand where a frame's length should.
func foreign(h [headerSize]byte) error {
	switch {
	case string(h[:]) == "HTTP":
		return errors.New(
			"it speaks HTTP, so it is not Nimbus; use nimbus.thrift.port (6627 by default), not the port of Storm's UI",
		)
	case (h[0] == 0x15 || h[0] == 0x16) && h[1] == 0x03:
		return errors.New("it speaks TLS; set engine.storm.tls")
	case (h[0] == 0x03 || h[0] == 0x04) && h[1] == 0 && h[2] == 0:
		return errors.New("it seems to expect SASL; set engine.storm.sasl")
	}
	return fmt.Errorf("it is not Nimbus: its answer starts with %q, which is not a Thrift frame", h[:])
}
