package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

const (
	keyHeader      = "Weir-Key"
	streamProtocol = "weir"
	dialTimeout    = 3 * time.Second
	// MaxMessageBytes bounds a request or an answer, other than those of the API.
	MaxMessageBytes = 32 << 20
)

// Link is HTTP between sidecars, under mutual TLS or else on loopback. The certificates are read for each
// connection. A request that fails closes its connection, so the next one dials again at once.
type Link struct {
	files     *config.PeerTLS
	key       string
	transport *http.Transport
}

func newLink(files *config.PeerTLS, key string) *Link {
	l := &Link{files: files, key: key}
	l.transport = &http.Transport{DialContext: l.dial, IdleConnTimeout: 30 * time.Second, DisableCompression: true}
	return l
}

// Listen opens the port for other sidecars.
func (l *Link) Listen(address string) (net.Listener, error) {
	if l.files != nil {
		if _, err := loadTLS(l.files); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen for other sidecars (cluster.listen): %w", err)
	}
	if l.files == nil {
		return listener, nil
	}
	reload := func(*tls.ClientHelloInfo) (*tls.Config, error) { return loadTLS(l.files) }
	return tls.NewListener(listener, &tls.Config{GetConfigForClient: reload}), nil
}

// HasKey reports whether a request carries this sidecar's key. That shows that the caller can read
// the coordinator, and does not mean an earlier sidecar at the same address.
func (l *Link) HasKey(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get(keyHeader)), []byte(l.key)) == 1
}

// Close drops the connections that are not in use.
func (l *Link) Close() { l.transport.CloseIdleConnections() }

func (l *Link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if l.files != nil {
		settings, err := loadTLS(l.files)
		if err != nil {
			return nil, err
		}
		return (&tls.Dialer{Config: settings}).DialContext(ctx, network, address)
	}
	if !loopback.Has(address) {
		return nil, errors.New("it is not on loopback, and this sidecar has no cluster.tls")
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func newRequest(ctx context.Context, to MemberInfo, method, path string, body io.Reader) (*http.Request, error) {
	// The dialer adds TLS.
	request, err := http.NewRequestWithContext(ctx, method, "http://"+to.Address+path, body)
	if err == nil {
		request.Header.Set(keyHeader, to.Key)
	}
	return request, err
}

func (l *Link) unreachable(to MemberInfo, err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		// The full text has the local port, so each retry would be logged as a new failure.
		err = failed.Err
	}
	if loopback.Has(to.Address) && l.files == nil {
		err = fmt.Errorf("%w; if it is on another host, both need cluster.tls", err)
	}
	return fmt.Errorf("%s at %s cannot be reached: %w", to.Name, to.Address, err)
}

// Send makes a request of another sidecar, and returns its answer whatever the status.
func (l *Link) Send(ctx context.Context, to MemberInfo, method, path string, body io.Reader) (*http.Response, error) {
	request, err := newRequest(ctx, to, method, path, body)
	if err != nil {
		return nil, err
	}
	answer, err := l.transport.RoundTrip(request)
	if err != nil {
		return nil, l.unreachable(to, err)
	}
	return answer, nil
}

// Call posts a JSON document, and reads another.
func (l *Link) Call(ctx context.Context, to MemberInfo, path string, request, into any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	answer, err := l.Send(ctx, to, http.MethodPost, path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return ReadRefusal(answer, to)
	}
	body, err = io.ReadAll(io.LimitReader(answer.Body, MaxMessageBytes))
	if err != nil {
		return l.unreachable(to, err)
	}
	return json.Unmarshal(body, into)
}

// ReadRefusal returns the cause of an answer that is no success.
func ReadRefusal(answer *http.Response, from MemberInfo) error {
	var refusal api.Error
	_ = json.NewDecoder(io.LimitReader(answer.Body, MaxMessageBytes)).Decode(&refusal)
	return fmt.Errorf("%s says: %s", from.Name, cmp.Or(refusal.Message, answer.Status+"; do both have cluster.tls?"))
}

// Open returns a stream of bytes to a sidecar that calls [Accept] at the path.
func (l *Link) Open(ctx context.Context, to MemberInfo, path string) (net.Conn, error) {
	request, err := newRequest(ctx, to, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	conn, err := l.dial(ctx, "tcp", to.Address)
	if err != nil {
		return nil, l.unreachable(to, err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := l.upgrade(conn, to, request); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// upgrade switches a new connection from HTTP to a plain stream of bytes.
func (l *Link) upgrade(conn net.Conn, to MemberInfo, request *http.Request) error {
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", streamProtocol)
	if err := request.Write(conn); err != nil {
		return l.unreachable(to, err)
	}
	// The caller writes first on the stream, so this reader cannot buffer any of the stream's bytes.
	answer, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // It is the connection.
	if err != nil {
		return l.unreachable(to, err)
	}
	if answer.StatusCode != http.StatusSwitchingProtocols {
		return ReadRefusal(answer, to)
	}
	return conn.SetDeadline(time.Time{})
}

// Accept is the other end of [Link.Open].
func Accept(w http.ResponseWriter) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	const accepted = "HTTP/1.1 101 Switching Protocols\r\n" +
		"Connection: Upgrade\r\nUpgrade: " + streamProtocol + "\r\n\r\n"
	if _, err := io.WriteString(conn, accepted); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
