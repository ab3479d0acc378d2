package secure

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/weir-sidecar/weir/integration/credentials"
)

const dialTimeout = 30 * time.Second

// HTTPClient returns a client that uses no proxy and follows no redirect. trust may be nil.
func HTTPClient(trust *credentials.TLS, keepAlive bool) *http.Client {
	transport := &http.Transport{DisableKeepAlives: !keepAlive, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute}
	transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		// A dial outlives the request that began it.
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		host, _, _ := net.SplitHostPort(address)
		secured, err := Handshake(ctx, conn, host, *cmp.Or(trust, &credentials.TLS{}))
		if err != nil {
			_ = conn.Close()
		}
		return secured, err
	}
	return &http.Client{
		Transport: transport,
		// Following one could send a change twice, or a secret elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
