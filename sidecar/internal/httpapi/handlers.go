package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"

	"github.com/weir-sidecar/weir/sidecar/internal/ha"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
)

// operation is what the API's description says of a route.
type operation struct {
	Method, Path, Summary string
	// Request is nil for a route without a body.
	Request, Answer reflect.Type
	// MediaType is the answer's, if that is not JSON.
	MediaType string
	// ByTopology routes take the parameter "topology".
	ByTopology bool
}

type route struct {
	operation
	needs  level
	handle func(*call, http.ResponseWriter, *http.Request)
	// onLeader is set if, in a cluster, the leader answers.
	onLeader bool
}

func (r route) pattern() string { return r.Method + " " + r.Path }

func get[Answer any](path, summary string, needs level, answer func(context.Context, *call) (Answer, error)) route {
	described := operation{
		Method:  http.MethodGet,
		Path:    path,
		Summary: summary,
		Answer:  reflect.TypeFor[Answer](),
	}
	return route{operation: described, needs: needs, handle: func(c *call, w http.ResponseWriter, r *http.Request) {
		document, err := answer(r.Context(), c)
		reply(w, document, err)
	}}
}

// getByTopology is for a question about the topology that the query names.
func getByTopology[Answer any](
	path, summary string,
	answer func(context.Context, *call, string) (Answer, error),
) route {
	described := operation{
		Method: http.MethodGet, Path: path, Summary: summary, Answer: reflect.TypeFor[Answer](), ByTopology: true,
	}
	return route{operation: described, needs: reader, handle: func(c *call, w http.ResponseWriter, r *http.Request) {
		document, err := answer(r.Context(), c, r.URL.Query().Get("topology"))
		reply(w, document, err)
	}}
}

func stream[Item any](path, summary, mediaType string, write func(*call, http.ResponseWriter, *http.Request)) route {
	described := operation{
		Method: http.MethodGet, Path: path, Summary: summary, Answer: reflect.TypeFor[Item](), MediaType: mediaType,
	}
	return route{operation: described, needs: reader, handle: write}
}

func post[Request, Answer any](
	path, summary string, needs level, run func(context.Context, *call, Request) (Answer, error),
) route {
	described := operation{
		Method: http.MethodPost, Path: path, Summary: summary,
		Request: reflect.TypeFor[Request](), Answer: reflect.TypeFor[Answer](),
	}
	return route{operation: described, needs: needs, handle: func(c *call, w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := decode(w, r, &request); err != nil {
			reply(w, nil, err)
			return
		}
		document, err := run(r.Context(), c, request)
		reply(w, document, err)
	}}
}

func decode(w http.ResponseWriter, r *http.Request, into any) error {
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, ha.MaxRequestBytes))
	body.DisallowUnknownFields()
	err := body.Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return httpserver.Refusal(http.StatusRequestEntityTooLarge, "a request may have %d bytes", ha.MaxRequestBytes)
	}
	if err != nil {
		return httpserver.BadRequest("the request is not understood: %.200v", err)
	}
	return nil
}

// reply gives the policy manager's errors their statuses.
func reply(w http.ResponseWriter, document any, err error) {
	if _, invalid := errors.AsType[policyset.InvalidChoice](err); invalid {
		err = httpserver.BadRequest("%v", err)
	}
	if _, unworkable := errors.AsType[policyset.Unworkable](err); unworkable {
		err = httpserver.Refusal(http.StatusUnprocessableEntity, "%v", err)
	}
	httpserver.Reply(w, document, err)
}
