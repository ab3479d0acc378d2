package sidecar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// server is the API.
type server struct {
	listener    net.Listener
	addressFile string
	token       string
}

func listen(c config.Config) (*server, error) {
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve the API (is another sidecar running?): %w", err)
	}
	s := &server{listener: listener, addressFile: filepath.Join(c.StateDir, api.AddressFile)}
	if s.token, err = ensureToken(filepath.Join(c.StateDir, api.TokenFile)); err == nil {
		err = os.WriteFile(s.addressFile, []byte(listener.Addr().String()), 0o644)
	}
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("use the state directory: %w", err)
	}
	return s, nil
}

// ensureToken keeps a token that is there, as scripts may hold it.
func ensureToken(path string) (string, error) {
	stored, err := os.ReadFile(path)
	if token := strings.TrimSpace(string(stored)); token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, err
	}
	token := rand.Text()
	return token, os.WriteFile(path, []byte(token), 0o600)
}

func (s *server) close() {
	_ = s.listener.Close()
	_ = os.Remove(s.addressFile)
}

func (s *server) serve(ctx context.Context, sidecar *Sidecar) error {
	web := &http.Server{
		Handler:     loopbackOnly(s.routes(sidecar)),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
	}
	defer web.Close()
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the API: %w", err)
	}
	return nil
}

// loopbackOnly keeps out web pages whose own name was made to resolve to loopback.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "address the sidecar as localhost or by a loopback address", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}
