package httpapi

import (
	"context"
	_ "embed" // For the API's description.
	"encoding/json"
	"errors"
	"net/http"

	"github.com/weir-sidecar/weir/sidecar/api"
)

func routes() []route {
	ofLeader := leaderRoutes()
	for i := range ofLeader {
		ofLeader[i].onLeader = true
	}
	return append(ofLeader, hostRoutes()...)
}

// hostRoutes are those that each sidecar answers by itself.
func hostRoutes() []route {
	return []route{
		get(api.HealthPath, "Answers while the sidecar runs", anyone, alive),
		get(api.ReadyPath, "Answers 200 if the sidecar reads the cluster and can act, and else 503", anyone, ready),
		get(api.OpenAPIPath, "This description", reader, describeAPI),
		get(api.CallerPath, "Who holds the token", tokenHolder, describeCaller),
		stream[api.Event](
			api.EventsPath,
			"Server-sent events, each with one Event as its data",
			"text/event-stream",
			streamEvents,
		),
		stream[string](api.MetricsPath, "Metrics for Prometheus", "text/plain", writeMetrics),
		post(api.PausePath, "Stop changing a topology, or all", tokenHolder, pause),
		post(api.ResumePath, "Lift a pause", tokenHolder, resume),
		post(api.ReloadPath, "Read the configuration again; for the operator only", operator, reload),
	}
}

func leaderRoutes() []route {
	return []route{
		get(api.StatusPath, "What was measured and decided in the latest cycle", reader, getStatus),
		get(api.PoliciesPath, "The policies, with their options and health", reader, listPolicies),
		get(api.OverviewPath, "Each topology in brief", reader, overview),
		get(api.NodesPath, "The nodes, with their workers' caps, classes and real-time threads", reader, listNodes),
		get(api.TuningPath, "The stored tuning runs, with their trials and winners", reader, listTuning),
		getByTopology(api.ExplainPath, "Why a topology has its size, and what would change it", explain),
		getByTopology(api.HistoryPath, "What was done to a topology", history),
		getByTopology(api.DetailPath, "One topology with its graph, its executors and its recent past", detail),

		post(api.ScalePath, "Resize a topology, through the guard", tokenHolder, scale),
		post(
			api.ResetPath,
			"Return a topology to its submitted sizes and pause it; for the operator only",
			operator,
			reset,
		),
		post(api.ActivatePath, "Start or stop a topology's spouts, through the guard", tokenHolder, activate),
		post(
			api.AttachPath,
			"Give a running topology the probe or take it away, through the guard; for the operator only",
			operator,
			attach,
		),
		post(
			api.EnablePath,
			"Submit a running topology again with spare executors, through the guard; for the operator only",
			operator,
			enable,
		),
		post(
			api.ApprovePath,
			"Carry out an advised change, through the guard; for the operator only",
			operator,
			approve,
		),
		post(
			api.ProfilePath,
			"Time each tuple of a topology for a while, and get the costs so far",
			tokenHolder,
			profile,
		),
		post(api.GoalPath, "Change a topology's goal", tokenHolder, setGoal),
		post(api.SetPolicyPath, "Swap a topology's policy", tokenHolder, setPolicy),
		post(api.SetShadowPath, "Add or remove a shadow policy", tokenHolder, setShadow),
		post(
			api.RollbackPath,
			"Go back to a topology's previous policy, file and options",
			tokenHolder,
			rollBackPolicy,
		),
	}
}

// description is generated ahead, as the library for that would slow the start of every command and policy.
//
//go:generate go test -run TestTheAPIsDescription -rewrite
//go:embed openapi.json
var description []byte

func describeAPI(context.Context, *call) (json.RawMessage, error) { return description, nil }

func alive(context.Context, *call) (api.Health, error) { return api.Health{OK: true}, nil }

func ready(_ context.Context, c *call) (api.Health, error) {
	role := c.server.role
	if role.Leader() == nil {
		return api.Health{OK: true}, role.FollowerError()
	}
	status := role.Status()
	_, read := status.TakenAt.Get()
	switch {
	case !read || status.EngineError != "":
		return api.Health{}, errors.New("the cluster is not being read")
	case status.JournalError != "":
		return api.Health{}, errors.New("the journal cannot be written")
	}
	return api.Health{OK: true}, nil
}

func getStatus(_ context.Context, c *call) (api.Status, error) { return c.status(), nil }

func writeMetrics(c *call, w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	c.server.process.Metrics.WritePrometheus(w, c.sees)
}

func reload(ctx context.Context, c *call, _ api.Reload) (api.Reloaded, error) {
	own, err := c.server.role.Reload(ctx)
	if err != nil {
		return api.Reloaded{}, err
	}
	others, err := c.server.role.ReloadOthers(ctx)
	return api.Reloaded{Notes: append(append([]string{}, own...), others...)}, err
}
