// Package httpapi serves the API and the dashboard: routes, tokens, and what each tenant may see.
package httpapi

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/ha"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/web"
)

// tenantParameter says for whom a request is passed on to the leader. The sidecar that took it has checked the token.
const tenantParameter = "for"

// Server is a sidecar's API.
type Server struct {
	process *loop.Process
	role    ha.Role
	tokens  atomic.Pointer[tokens]

	listener    net.Listener
	hasTLS      bool
	addressFile string
	// started is closed once the policies run.
	started chan struct{}
}

// Listen reads the tokens, and opens the port. The tokens are read again with each change of the configuration.
func Listen(process *loop.Process, role ha.Role, c *config.Config) (*Server, error) {
	s := &Server{
		process:     process,
		role:        role,
		addressFile: filepath.Join(c.StateDir, api.AddressFile),
		started:     make(chan struct{}),
	}
	s.tokens.Store(&tokens{strangers: newLimit()})
	useTokens, err := s.prepareTokens(c)
	if err != nil {
		return nil, err
	}
	useTokens()
	secured, err := serverTLS(c.TLS)
	if err != nil {
		return nil, err
	}
	s.listener, err = net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("serve the API (is another sidecar running?): %w", err)
	}
	if secured != nil {
		s.listener, s.hasTLS = tls.NewListener(s.listener, secured), true
	}
	// With a fixed port nobody needs the file, and a full disk is no reason not to measure.
	err = os.WriteFile(s.addressFile, []byte(s.Address()), 0o644)
	if err != nil && strings.HasSuffix(c.Listen, ":0") {
		s.Close()
		return nil, fmt.Errorf("use the state directory: %w", err)
	}
	process.Policies.SetPrepare(s.prepareTokens)
	return s, nil
}

func (s *Server) prepareTokens(c *config.Config) (commit func(), _ error) {
	next, err := s.tokens.Load().next(c)
	return func() { s.tokens.Store(next) }, err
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

// Address returns the host:port on which it listens.
func (s *Server) Address() string { return s.listener.Addr().String() }

// DashboardURL returns where a browser finds the dashboard.
func (s *Server) DashboardURL() string {
	if s.hasTLS {
		return "https://" + s.Address() + "/"
	}
	return "http://" + s.Address() + "/"
}

// Serve answers until ctx ends. Until SetStarted, only pauses and health checks are answered, and the rest waits.
func (s *Server) Serve(ctx context.Context) error {
	mux := newMux()
	web.Mount(mux)
	for _, route := range routes() {
		mux.HandleFunc(route.pattern(), func(w http.ResponseWriter, r *http.Request) { s.serveRoute(route, w, r) })
	}
	return httpserver.Serve(ctx, s.listener, s.guardHostAndStart(mux), s.process.Log)
}

// SetStarted says that the policies run.
func (s *Server) SetStarted() { close(s.started) }

// Close gives up the port.
func (s *Server) Close() {
	_ = s.listener.Close()
	_ = os.Remove(s.addressFile)
}

func newMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		const text = "there is no route %.200s; %s lists them"
		reply(w, nil, httpserver.Refusal(http.StatusNotFound, text, r.Method+" "+r.URL.Path, api.OpenAPIPath))
	})
	return mux
}

func (s *Server) guardHostAndStart(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This stops DNS rebinding. Under TLS the certificate does that.
		if !s.hasTLS && !loopback.Has(r.Host) {
			const text = "address the sidecar as localhost or by a loopback address"
			reply(w, nil, httpserver.Refusal(http.StatusMisdirectedRequest, text))
			return
		}
		if !slices.Contains(urgentPaths, r.URL.Path) {
			select {
			case <-s.started:
			case <-r.Context().Done():
				reply(w, nil, policyset.ErrStopped)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) serveRoute(route route, w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	tenant, err := s.tokens.Load().admit(r, route.needs)
	if err != nil {
		reply(w, nil, err)
		return
	}
	c := &call{server: s, tenant: tenant, loop: s.role.Host()}
	if !route.onLeader {
		route.handle(c, w, r)
		return
	}
	if leader := s.role.Leader(); leader != nil {
		c.loop = leader
		route.handle(c, w, r)
		return
	}
	c.forward(w, r)
}

// LeaderHandler answers the requests that other sidecars pass on.
func (s *Server) LeaderHandler() http.Handler {
	mux := newMux()
	for _, route := range routes() {
		if !route.onLeader {
			continue
		}
		mux.HandleFunc(route.pattern(), func(w http.ResponseWriter, r *http.Request) {
			if leader := s.role.Leader(); leader != nil {
				route.handle(&call{server: s, tenant: r.URL.Query().Get(tenantParameter), loop: leader}, w, r)
			} else {
				reply(w, nil, ha.ErrNoLeader)
			}
		})
	}
	return mux
}
