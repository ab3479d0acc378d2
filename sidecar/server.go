package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// server is the API.
type server struct {
	listener    net.Listener
	addressFile string
}

func listen(c config.Config) (*server, error) {
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve the API (is another sidecar running?): %w", err)
	}
	s := &server{listener: listener, addressFile: filepath.Join(c.StateDir, api.AddressFile)}
	if err = os.MkdirAll(c.StateDir, 0o750); err == nil {
		err = os.WriteFile(s.addressFile, []byte(listener.Addr().String()), 0o644)
	}
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("use the state directory: %w", err)
	}
	return s, nil
}

func (s *server) close() {
	_ = s.listener.Close()
	_ = os.Remove(s.addressFile)
}

func (s *server) serve(ctx context.Context, status func() api.Status) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+api.StatusPath, func(w http.ResponseWriter, _ *http.Request) { reply(w, status()) })
	routes.HandleFunc("GET "+api.HealthPath, func(w http.ResponseWriter, _ *http.Request) { reply(w, map[string]bool{"ok": true}) })
	web := &http.Server{
		Handler:     loopbackOnly(routes),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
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

func reply(w http.ResponseWriter, document any) {
	body, err := json.Marshal(document)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(append(body, '\n'))
}
