package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/openapi"
	"github.com/weir-sidecar/weir/sidecar/internal/web"
)

const (
	largestRequest = 1 << 20
	// heartbeat shows a listener that a quiet stream is alive, and shows the sidecar that a listener is.
	heartbeat = 15 * time.Second
)

type route struct {
	openapi.Operation
	needs  level
	handle func(http.ResponseWriter, *http.Request, caller)
}

// leadersRoutes are those that, in a cluster, the leader answers.
func leadersRoutes() []string {
	return []string{api.StatusPath, api.PoliciesPath, api.ExplainPath, api.HistoryPath, api.ScalePath, api.ActivatePath, api.AttachPath, api.ProfilePath, api.SetPolicyPath, api.SetShadowPath, api.RollbackPath,
		api.OverviewPath, api.NodesPath, api.DetailPath, api.GoalPath, api.ApprovePath}
}

func (s *Sidecar) routes() []route {
	pause := func(paused bool) func(context.Context, caller, api.Pause) (api.PauseState, error) {
		// Not in the loop, which may be waiting for a cluster in trouble.
		return func(ctx context.Context, c caller, request api.Pause) (api.PauseState, error) {
			return s.setPaused(ctx, c, request.Topology, paused)
		}
	}
	return append([]route{
		get(api.HealthPath, "Answers while the sidecar runs", anyone, func(context.Context, caller) (api.Health, error) { return api.Health{OK: true}, nil }),
		get(api.ReadyPath, "Answers 200 if the sidecar reads the cluster and can act, and else 503", anyone, s.ready),
		get(api.StatusPath, "What was measured and decided in the latest cycle", reader,
			func(_ context.Context, c caller) (api.Status, error) { return s.statusFor(c), nil }),
		get(api.PoliciesPath, "The policies, with their options and health", reader, s.policies),
		get(api.OpenAPIPath, "This description", reader, s.describeAPI),
		lookUp(s, api.ExplainPath, "Why a topology has its size, and what would change it", s.explain),
		lookUp(s, api.HistoryPath, "What was done to a topology", s.history),
		stream(api.EventsPath, "Server-sent events, each with one Event as its data", "text/event-stream", reflect.TypeFor[api.Event](), s.streamEvents),
		stream(api.MetricsPath, "Metrics for Prometheus", "text/plain", reflect.TypeFor[string](), s.writeMetrics),

		post(api.ScalePath, "Resize a topology, through the guard", tokenHolder, func(ctx context.Context, c caller, request api.Scale) (api.Scaled, error) {
			return inLoop(ctx, s, func(ctx context.Context) (api.Scaled, error) { return s.scale(ctx, c, request) })
		}),
		post(api.ActivatePath, "Start or stop a topology's spouts, through the guard", tokenHolder, func(ctx context.Context, c caller, request api.Activate) (api.Scaled, error) {
			return inLoop(ctx, s, func(ctx context.Context) (api.Scaled, error) { return s.activate(ctx, c, request) })
		}),
		s.attachRoute(),
		post(api.ProfilePath, "Time each tuple of a topology for a while, and get the costs so far", tokenHolder, func(ctx context.Context, c caller, request api.AskProfile) (api.Profile, error) {
			return inLoop(ctx, s, func(context.Context) (api.Profile, error) { return s.askProfile(c, request) })
		}),
		post(api.PausePath, "Stop changing a topology, or all", tokenHolder, pause(true)),
		post(api.ResumePath, "Lift a pause", tokenHolder, pause(false)),
		post(api.SetPolicyPath, "Swap a topology's policy", tokenHolder, s.setPolicy),
		post(api.SetShadowPath, "Add or remove a shadow policy", tokenHolder, s.setShadow),
		post(api.RollbackPath, "Go back to a topology's previous policy, file and options", tokenHolder, s.rollback),
		post(api.ReloadPath, "Read the configuration again; for the operator only", operator, func(ctx context.Context, _ caller, _ api.Reload) (api.Reloaded, error) {
			notes, err := s.Reload(ctx)
			if err == nil && s.peers != nil {
				notes, err = s.peers.reloadOthers(ctx, notes)
			}
			return api.Reloaded{Notes: append([]string{}, notes...)}, err
		}),
	}, s.dashboardRoutes()...)
}

func (s *Sidecar) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		reply(w, nil, refusal(http.StatusNotFound, "there is no route %.200s; %s lists them", r.Method+" "+r.URL.Path, api.OpenAPIPath))
	})
	web.Mount(mux)
	for _, route := range s.routes() {
		mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			if c, err := s.gate.Load().admit(r, route.needs); err != nil {
				reply(w, nil, err)
			} else if s.peers != nil && slices.Contains(leadersRoutes(), route.Path) {
				s.peers.askLeader(w, r, c)
			} else {
				route.handle(w, r, c)
			}
		})
	}
	return mux
}

func (s *Sidecar) describeAPI(context.Context, caller) (map[string]any, error) {
	var operations []openapi.Operation
	for _, route := range s.routes() {
		route.Open = route.needs == anyone
		operations = append(operations, route.Operation)
	}
	return openapi.Describe(operations), nil
}

func (s *Sidecar) ready(context.Context, caller) (api.Health, error) {
	if s.peers != nil && s.peers.leader.Load() == nil {
		return api.Health{OK: true}, s.peers.following()
	}
	status := s.Status()
	switch _, read := status.TakenAt.Get(); {
	case !read || status.EngineError != "":
		return api.Health{}, errors.New("the cluster is not being read")
	case status.JournalError != "":
		return api.Health{}, errors.New("the journal cannot be written")
	}
	return api.Health{OK: true}, nil
}

func (s *Sidecar) streamEvents(w http.ResponseWriter, r *http.Request, c caller) {
	events, stop := s.events.Listen(c.tenant)
	if events == nil {
		reply(w, nil, refusal(http.StatusTooManyRequests, "too many event streams are open"))
		return
	}
	defer stop()
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	_, hadToken := s.gate.Load().identify(r)
	for tick := time.Tick(heartbeat); errors.Join(control.SetWriteDeadline(time.Now().Add(2*heartbeat)), control.Flush()) == nil; {
		select {
		case <-r.Context().Done():
			return
		case <-tick:
			fmt.Fprint(w, ":\n\n")
		case e, open := <-events:
			// A reload may have withdrawn the token, or begun to ask for one.
			g := s.gate.Load()
			if _, known := g.identify(r); !open || !known && (hadToken || g.readsNeedToken) {
				return
			}
			if data, err := json.Marshal(e); err == nil && s.sees(c, e.Topology) {
				fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Kind, data)
			}
		}
	}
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
