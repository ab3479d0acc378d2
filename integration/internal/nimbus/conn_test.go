package nimbus_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// serve runs handle on each connection to a new loopback port until the test ends.
func serve(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.Context(), func() { conn.Close() })()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func drain(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func say(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = io.WriteString(conn, text)
		drain(conn)
	}
}

// closedPort returns an address that refuses connections. It is the near end of a
// connection that the test holds, so no other process can start listening there.
func closedPort(t *testing.T) string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", serve(t, drain))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}

func framed(conn net.Conn) thrift.TProtocol {
	return thrift.NewTBinaryProtocolConf(thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(conn), nil), nil)
}

func otherService(conn net.Conn) {
	processor := wire.NewMasterProcessor(nil)
	clear(processor.ProcessorMap())
	p := framed(conn)
	_, _ = processor.Process(context.Background(), p, p)
	drain(conn)
}

func TestPortThatIsNotNimbus(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()

	for label, test := range map[string]struct{ addr, cause string }{
		"refused":       {closedPort(t), "connection refused"},
		"no such host":  {"not a host name:6627", "no such host"}, // malformed, so no query is sent
		"no port":       {"nimbus", "missing port"},
		"HTTP":          {web.Listener.Addr().String(), "speaks HTTP"},
		"TLS":           {secure.Listener.Addr().String(), "TLS"},
		"TLS alert":     {serve(t, say("\x15\x03\x03\x00\x02\x02\x0a")), "speaks TLS"},
		"SASL":          {serve(t, say("\x04\x00\x00\x00\x03bad")), "expect SASL"},
		"banner":        {serve(t, say("SSH-2.0-server\r\n")), `starts with "SSH-"`},
		"closes":        {serve(t, func(net.Conn) {}), "closed the connection without answering"},
		"huge frame":    {serve(t, say("\x7f\xff\xff\xff")), "not Nimbus"},
		"empty frame":   {serve(t, say("\x00\x00\x00\x00")), "not valid"},
		"garbage frame": {serve(t, say("\x00\x00\x00\x08\x80\x01\x00\x02\x07\xff\xff\xff")), "not valid"},
		"echo":          {serve(t, func(c net.Conn) { _, _ = io.Copy(c, c) }), "not valid"},
		"other Thrift":  {serve(t, otherService), "supervisor"},
	} {
		t.Run(label, func(t *testing.T) {
			_, err := connect(t, patient, test.addr).Cluster(t.Context())
			wantError(t, err, test.addr, test.cause)
		})
	}
}

func TestEverySeedsCauseIsGiven(t *testing.T) {
	t.Parallel()
	silent := serve(t, drain)
	stalled := serve(t, say("\x00\x00\x01\x00\x80"))
	refused := closedPort(t)
	_, err := connect(t, brief, silent, stalled, refused).Cluster(t.Context())
	wantError(t, err, silent+": no answer within 500ms", stalled+": no answer within 500ms",
		refused+": connection refused")
	_, err = connect(t, brief).Cluster(t.Context())
	wantError(t, err, "no Nimbus address")
}

// oddNimbus leads, and has settings that are cut short.
type oddNimbus struct {
	wire.Master
	self *net.TCPAddr
}

func (n oddNimbus) GetLeader(context.Context) (*wire.Member, error) {
	return &wire.Member{Host: n.self.IP.String(), Port: int32(n.self.Port)}, nil
}

func (oddNimbus) GetNimbusConf(context.Context) (string, error) { return `{"password": §hunter2`, nil }

func serveOdd(t *testing.T, calls int, then func(net.Conn)) string {
	return serve(t, func(conn net.Conn) {
		processor := wire.NewMasterProcessor(oddNimbus{self: conn.LocalAddr().(*net.TCPAddr)})
		p := framed(conn)
		for range calls {
			_, _ = processor.Process(t.Context(), p, p)
		}
		then(conn)
	})
}

func TestOversizedReply(t *testing.T) {
	addr := serveOdd(t, 1, say("\x7f\xff\xff\xff"))
	_, err := connect(t, patient, addr).Cluster(t.Context())
	wantError(t, err, addr, "limit of 128 MiB")
}

func TestBrokenSettingsAreNotQuoted(t *testing.T) {
	_, err := connect(t, patient, serveOdd(t, 2, drain)).Settings(t.Context())
	wantError(t, err, "not a JSON object")
	if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "§") {
		t.Errorf("error %q quotes the settings", err)
	}
}
