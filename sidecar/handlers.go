package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/openapi"
)

const largestRequest = 1 << 20

type route struct {
	openapi.Operation
	needs  level
	handle func(http.ResponseWriter, *http.Request, caller)
}

func get[Answer any](path, summary string, needs level, answer func(context.Context, caller) (Answer, error)) route {
	operation := openapi.Operation{Method: http.MethodGet, Path: path, Summary: summary, Answer: reflect.TypeFor[Answer]()}
	return route{operation, needs, func(w http.ResponseWriter, r *http.Request, c caller) {
		document, err := answer(r.Context(), c)
		reply(w, document, err)
	}}
}

// lookUp is a question about one topology, which the loop answers.
func lookUp[Answer any](s *Sidecar, path, summary string, answer func(c caller, topology string) (Answer, error)) route {
	operation := openapi.Operation{Method: http.MethodGet, Path: path, Summary: summary, Answer: reflect.TypeFor[Answer](), ByTopology: true}
	return route{operation, reader, func(w http.ResponseWriter, r *http.Request, c caller) {
		document, err := inLoop(r.Context(), s, func(context.Context) (Answer, error) { return answer(c, r.URL.Query().Get("topology")) })
		reply(w, document, err)
	}}
}

func stream(path, summary, mediaType string, of reflect.Type, write func(http.ResponseWriter, *http.Request, caller)) route {
	return route{openapi.Operation{Method: http.MethodGet, Path: path, Summary: summary, Answer: of, MediaType: mediaType}, reader, write}
}

func post[Request, Answer any](path, summary string, needs level, run func(context.Context, caller, Request) (Answer, error)) route {
	operation := openapi.Operation{Method: http.MethodPost, Path: path, Summary: summary, Request: reflect.TypeFor[Request](), Answer: reflect.TypeFor[Answer]()}
	return route{operation, needs, func(w http.ResponseWriter, r *http.Request, c caller) {
		var request Request
		body := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestRequest))
		body.DisallowUnknownFields()
		err := body.Decode(&request)
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			reply(w, nil, refusal(http.StatusRequestEntityTooLarge, "a request may have %d bytes", largestRequest))
		} else if err != nil {
			reply(w, nil, badRequest("the request is not understood: %.200v", err))
		} else {
			document, err := run(r.Context(), c, request)
			reply(w, document, err)
		}
	}}
}

// command is a post that the loop carries out.
func command[Request, Answer any](s *Sidecar, path, summary string, needs level, run func(context.Context, caller, Request) (Answer, error)) route {
	return post(path, summary, needs, func(ctx context.Context, c caller, request Request) (Answer, error) {
		return inLoop(ctx, s, func(ctx context.Context) (Answer, error) { return run(ctx, c, request) })
	})
}

func refusal(status int, format string, args ...any) error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return refusal(http.StatusBadRequest, format, args...)
}

// unworkable is for a policy or options that were asked for in good form, and do not work.
type unworkable struct{ error }

func (u unworkable) Unwrap() []error {
	return []error{u.error, &api.Error{Status: http.StatusUnprocessableEntity, Message: u.Error()}}
}

func reply(w http.ResponseWriter, document any, err error) {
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
