package sidecar

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/weir-sidecar/weir/sidecar/api"
)

const largestRequest = 1 << 20

func (s *server) routes(sidecar *Sidecar) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+api.StatusPath, func(w http.ResponseWriter, _ *http.Request) { reply(w, sidecar.Status(), nil) })
	routes.HandleFunc("GET "+api.HealthPath, func(w http.ResponseWriter, _ *http.Request) { reply(w, map[string]bool{"ok": true}, nil) })
	routes.Handle("GET "+api.ExplainPath, query(sidecar, sidecar.explain))
	routes.Handle("GET "+api.HistoryPath, query(sidecar, sidecar.history))
	routes.Handle("POST "+api.ScalePath, command(s.token, func(ctx context.Context, request api.Scale) (api.Scaled, error) {
		return inLoop(ctx, sidecar, func(ctx context.Context) (api.Scaled, error) { return sidecar.scale(ctx, request) })
	}))
	for path, paused := range map[string]bool{api.PausePath: true, api.ResumePath: false} {
		// Not in the loop, which may be waiting for a cluster in trouble.
		routes.Handle("POST "+path, command(s.token, func(_ context.Context, request api.Pause) (api.PauseState, error) {
			return sidecar.setPaused(request.Topology, paused)
		}))
	}
	return routes
}

func query[Answer any](s *Sidecar, answer func(topology string) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		document, err := inLoop(r.Context(), s, func(context.Context) (Answer, error) { return answer(r.URL.Query().Get("topology")) })
		reply(w, document, err)
	}
}

// command needs the token, as every user of the machine can reach loopback.
func command[Request, Answer any](token string, run func(context.Context, Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			reply(w, nil, &api.Error{Status: http.StatusUnauthorized, Message: "this needs the token in the sidecar's state directory"})
			return
		}
		var request Request
		body := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestRequest))
		body.DisallowUnknownFields()
		if err := body.Decode(&request); err != nil {
			reply(w, nil, badRequest("the request is not understood: %v", err))
			return
		}
		document, err := run(r.Context(), request)
		reply(w, document, err)
	}
}

// inLoop has the loop do some work. Once begun, that no longer depends on the caller.
func inLoop[Answer any](ctx context.Context, s *Sidecar, work func(context.Context) (Answer, error)) (answer Answer, err error) {
	done := make(chan struct{})
	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case s.commands <- func(ctx context.Context) { defer close(done); answer, err = work(ctx) }:
		<-done
		return answer, err
	}
}

func badRequest(format string, args ...any) error {
	return &api.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func reply(w http.ResponseWriter, document any, err error) {
	var body []byte
	if err == nil {
		body, err = json.Marshal(document)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err != nil {
		failure, ok := errors.AsType[*api.Error](err)
		if !ok {
			failure = &api.Error{Status: http.StatusServiceUnavailable, Message: err.Error()}
		}
		body, _ = json.Marshal(failure)
		w.WriteHeader(failure.Status)
	}
	_, _ = w.Write(append(body, '\n'))
}
