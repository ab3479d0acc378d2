package sidecar

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

// server is the API, or the port for other sidecars.
type server struct {
	listener    net.Listener
	handler     http.Handler
	log         *slog.Logger
	addressFile string
	// dashboard is a URL.
	dashboard string
}

func (s *Sidecar) listen() (*server, error) {
	c := &s.config
	access, err := (&gate{strangers: newLimit()}).next(c)
	if err != nil {
		return nil, err
	}
	s.gate.Store(access)
	secured, err := serverTLS(c.TLS)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve the API (is another sidecar running?): %w", err)
	}
	web := &server{listener: listener, handler: loopbackOnly(s.handler()), log: s.log, addressFile: filepath.Join(c.StateDir, api.AddressFile)}
	if web.dashboard = "http://" + listener.Addr().String() + "/"; secured != nil {
		web.listener, web.handler, web.dashboard = tls.NewListener(listener, secured), s.handler(), "https://"+listener.Addr().String()+"/"
	}
	// With a fixed port nobody needs the file, and a full disk is no reason not to measure.
	if err := os.WriteFile(web.addressFile, []byte(listener.Addr().String()), 0o644); err != nil && strings.HasSuffix(c.Listen, ":0") {
		web.close()
		return nil, fmt.Errorf("use the state directory: %w", err)
	}
	return web, nil
}

func serverTLS(files *config.TLS) (*tls.Config, error) {
	if files == nil {
		return nil, nil
	}
	load := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		return &pair, err
	}
	if _, err := load(nil); err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	return &tls.Config{GetCertificate: load, MinVersion: tls.VersionTLS12}, nil
}

func (s *server) close() {
	_ = s.listener.Close()
	if s.addressFile != "" {
		_ = os.Remove(s.addressFile)
	}
}

func (s *server) serve(ctx context.Context) error {
	var connections sync.WaitGroup
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A handler that takes its connection over outlasts it here.
			connections.Add(1)
			defer connections.Done()
			s.handler.ServeHTTP(w, r)
		}), ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				connections.Done()
			default:
			}
		},
	}
	// Closing does not wait for handlers, which may still be starting or stopping a policy.
	defer connections.Wait()
	defer web.Close()
	defer context.AfterFunc(ctx, func() { _ = s.listener.Close() })()
	if err := web.Serve(s.listener); !errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("serve the API: %w", err)
	}
	return nil
}

// loopbackOnly keeps out web pages whose own name was made to resolve to loopback.
// Under TLS the certificate does that.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !loopback.Has(r.Host) {
			reply(w, nil, refusal(http.StatusMisdirectedRequest, "address the sidecar as localhost or by a loopback address"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// afterStart makes requests wait until the policies run, but for pauses and health checks.
func afterStart(started <-chan struct{}, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(unlimitedPaths, r.URL.Path) {
			select {
			case <-started:
			case <-r.Context().Done():
				reply(w, nil, errStopped)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
