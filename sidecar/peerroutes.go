package sidecar

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
)

// The routes between sidecars. The leader's routes of the API are under apiPrefix.
const (
	readingsPath = "/peer/v1/readings"
	reportPath   = "/peer/v1/report"
	pausePath    = "/peer/v1/pause"
	reloadPath   = "/peer/v1/reload"
	apiPrefix    = "/peer/v1/api"
	// tenantParameter says for whom a request is passed on. The sidecar that took it has checked the token.
	tenantParameter = "for"
	// statusPatience leaves time to say that the leader does not answer, before the client gives up.
	statusPatience = 3 * time.Second
)

func (p *peers) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+readingsPath, p.hearReadings)
	mux.Handle("POST "+reportPath, fromPeer(p.hearReport))
	mux.Handle("POST "+pausePath, fromPeer(p.hearPause))
	mux.Handle("POST "+reloadPath, fromPeer(func(ctx context.Context, _ api.Reload) (api.Reloaded, error) {
		notes, err := p.host.Reload(ctx)
		return api.Reloaded{Notes: notes}, err
	}))
	mux.Handle(apiPrefix+"/", http.StripPrefix(apiPrefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if leader := p.leader.Load(); leader != nil {
			leader.term.routes.ServeHTTP(w, r)
		} else {
			reply(w, nil, errNoLeader)
		}
	})))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.Admits(r) {
			mux.ServeHTTP(w, r)
		} else {
			reply(w, nil, refusal(http.StatusMisdirectedRequest, "another sidecar has this address"))
		}
	})
}

// fromPeer passes over keys that it does not know, unlike the API.
func fromPeer[Request, Answer any](run func(context.Context, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, cluster.LargestMessage)).Decode(&request); err != nil {
			reply(w, nil, badRequest("the request is not understood: %.200v", err))
			return
		}
		answer, err := run(r.Context(), request)
		reply(w, answer, err)
	}
}

// hearReadings does not ask whether this sidecar leads, as the other may have learned that first.
func (p *peers) hearReadings(w http.ResponseWriter, r *http.Request) {
	if p.spread == nil {
		reply(w, nil, badRequest("this sidecar's engine takes no readings"))
		return
	}
	link, err := cluster.Accept(w)
	if err == nil {
		from := r.URL.Query().Get("from")
		defer p.heard.Delete(from)
		err = p.spread.Receive(r.Context(), link, func() { p.heard.Store(from, time.Now()) })
	}
	// A sidecar that stops, or follows another, closes its link.
	if err != nil && r.Context().Err() == nil && !errors.Is(err, io.EOF) {
		p.receiveErrors.Do(func() {
			p.log.Warn("another host's readings are not received", "from", r.RemoteAddr, "cause", err)
		})
	}
}

func (s *Sidecar) routesForPeers() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		reply(w, nil, refusal(http.StatusNotFound, "the leader, %s, is too old for %.200s", s.peers.Name, r.URL.Path))
	})
	for _, route := range s.routes() {
		if slices.Contains(leadersRoutes(), route.Path) {
			mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
				route.handle(w, r, caller{r.URL.Query().Get(tenantParameter)})
			})
		}
	}
	return mux
}

// askLeader answers a request of the API with the leader's answer.
func (p *peers) askLeader(w http.ResponseWriter, r *http.Request, c caller) {
	query := r.URL.Query()
	query.Set(tenantParameter, c.tenant)
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	if leader := p.leader.Load(); leader != nil {
		leader.term.routes.ServeHTTP(w, r)
		return
	}
	err := p.passOn(w, r)
	if err != nil && c.tenant != "" {
		err = errNoLeader
	}
	switch {
	case err == nil:
	case r.URL.Path == api.StatusPath:
		status := p.host.statusFor(c)
		status.EngineError = err.Error()
		reply(w, status, nil)
	default:
		reply(w, nil, err)
	}
}

// passOn returns an error only if it has written nothing.
func (p *peers) passOn(w http.ResponseWriter, r *http.Request) error {
	line := p.Line()
	if line.Leader == nil || line.Leader.ID == p.ID {
		return cmp.Or(p.following(), errNoLeader)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(line.Lasts, cancel)()
	if r.URL.Path == api.StatusPath {
		ctx, cancel = context.WithTimeout(ctx, statusPatience)
		defer cancel()
	}
	// One byte more than is allowed lets the leader refuse it.
	body, _ := io.ReadAll(io.LimitReader(r.Body, largestRequest+1))
	answer, err := p.Send(ctx, *line.Leader, r.Method, apiPrefix+r.URL.RequestURI(), bytes.NewReader(body))
	if err == nil {
		defer answer.Body.Close()
		body, err = io.ReadAll(answer.Body)
	}
	switch {
	case err != nil && r.Method == http.MethodPost:
		return fmt.Errorf("the leader did not answer, and may or may not have done it: %w", err)
	case err != nil:
		return fmt.Errorf("the leader is not heard: %w", err)
	case answer.StatusCode == http.StatusMisdirectedRequest, answer.StatusCode != http.StatusOK && r.URL.Path == api.StatusPath:
		return errNoLeader
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.StatusCode)
	_, _ = w.Write(body)
	return nil
}
