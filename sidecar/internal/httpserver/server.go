// Package httpserver has what the API and the port for other sidecars share: serving, and answering in JSON.
package httpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
)

// Serve answers on a listener until ctx ends, and returns once every handler has.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	var connections sync.WaitGroup
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A hijacked connection no longer counts below, so its handler must.
			connections.Add(1)
			defer connections.Done()
			handler.ServeHTTP(w, r)
		}),
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   2 * time.Minute,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 16 << 10,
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
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("serve the API: %w", err)
	}
	return nil
}

// Refusal returns an error that is answered with a status.
func Refusal(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// BadRequest is a refusal with the status 400.
func BadRequest(format string, args ...any) error {
	return Refusal(http.StatusBadRequest, format, args...)
}

// Reply writes a document, or else an error. One that is no [Refusal] gets the status 503.
func Reply(w http.ResponseWriter, document any, err error) {
	var body []byte
	if err == nil {
		body, err = json.Marshal(document)
	}
	w.Header().Set("Content-Type", "application/json")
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
