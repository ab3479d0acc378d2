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

// heartbeat shows a listener that a quiet stream is alive, and shows the sidecar that a listener is.
const heartbeat = 15 * time.Second

// leadersRoutes are those that, in a cluster, the leader answers.
func leadersRoutes() []string {
	return []string{api.StatusPath, api.PoliciesPath, api.ExplainPath, api.HistoryPath, api.ScalePath, api.ActivatePath, api.AttachPath, api.ProfilePath, api.SetPolicyPath, api.SetShadowPath, api.RollbackPath,
		api.OverviewPath, api.NodesPath, api.DetailPath, api.GoalPath, api.ApprovePath, api.ResetPath}
}

func (s *Sidecar) routes() []route {
	pause := func(paused bool) func(context.Context, caller, api.Pause) (api.PauseState, error) {
		// Not in the loop, which may be waiting for a cluster in trouble.
		return func(ctx context.Context, c caller, request api.Pause) (api.PauseState, error) {
			return s.setPaused(ctx, c, request.Topology, paused)
		}
	}
	return []route{
		get(api.HealthPath, "Answers while the sidecar runs", anyone, func(context.Context, caller) (api.Health, error) { return api.Health{OK: true}, nil }),
		get(api.ReadyPath, "Answers 200 if the sidecar reads the cluster and can act, and else 503", anyone, s.ready),
		get(api.StatusPath, "What was measured and decided in the latest cycle", reader,
			func(_ context.Context, c caller) (api.Status, error) { return s.statusFor(c), nil }),
		get(api.PoliciesPath, "The policies, with their options and health", reader, s.policies),
		get(api.OpenAPIPath, "This description", reader, s.describeAPI),
		lookUp(s, api.ExplainPath, "Why a topology has its size, and what would change it", s.explain),
		lookUp(s, api.HistoryPath, "What was done to a topology", s.history),
		get(api.OverviewPath, "Each topology in brief", reader, s.overview),
		get(api.NodesPath, "The nodes, with their workers' caps, classes and real-time threads", reader, func(ctx context.Context, c caller) (api.Nodes, error) {
			return inLoop(ctx, s, func(context.Context) (api.Nodes, error) { return s.nodes(c), nil })
		}),
		lookUp(s, api.DetailPath, "One topology with its graph, its executors and its recent past", s.detail),
		stream(api.EventsPath, "Server-sent events, each with one Event as its data", "text/event-stream", reflect.TypeFor[api.Event](), s.streamEvents),
		stream(api.MetricsPath, "Metrics for Prometheus", "text/plain", reflect.TypeFor[string](), s.writeMetrics),

		command(s, api.ScalePath, "Resize a topology, through the guard", tokenHolder, s.scale),
		post(api.ResetPath, "Return a topology to its submitted sizes and pause it; for the operator only", operator, s.reset),
		command(s, api.ActivatePath, "Start or stop a topology's spouts, through the guard", tokenHolder, s.activate),
		command(s, api.AttachPath, "Give a running topology the probe or take it away, through the guard; for the operator only", operator, s.attach),
		command(s, api.ApprovePath, "Carry out an advised change, through the guard; for the operator only", operator, s.approveAdvice),
		command(s, api.ProfilePath, "Time each tuple of a topology for a while, and get the costs so far", tokenHolder, s.askProfile),
		post(api.GoalPath, "Change a topology's goal", tokenHolder, s.setGoal),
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
	}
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
