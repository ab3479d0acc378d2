package sidecar

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const inCluster = "cluster: {zookeeper: {servers: localhost}}\n"

// sharedEngine is one topology that several sidecars reach, in real time. A change takes effect at once.
type sharedEngine struct {
	mu        sync.Mutex
	executors int
	started   time.Time
	sent      int
	// meanwhile happens once, between an intent and the check of leadership.
	meanwhile atomic.Pointer[func()]
}

func (e *sharedEngine) Observe(context.Context) (instrumentation.Snapshot, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	executor := instrumentation.Executor{
		Uptime:  instrumentation.Known(time.Since(e.started)),
		Reading: &instrumentation.Reading{Origin: instrumentation.Exact, Window: time.Millisecond},
	}
	return instrumentation.Snapshot{TakenAt: time.Now(), Topologies: []instrumentation.Topology{
		{
			ID:    "acme-1",
			Name:  "acme",
			Phase: instrumentation.Running,
			Knobs: []instrumentation.Knob{instrumentation.Executors},
			Components: []instrumentation.Component{
				{
					Name:      "work",
					Role:      instrumentation.Bolt,
					Tasks:     12,
					Executors: slices.Repeat([]instrumentation.Executor{executor}, e.executors),
				},
			},
		},
	}}, nil
}

func (e *sharedEngine) Apply(ctx context.Context, change engine.Change) error {
	if happen := e.meanwhile.Swap(nil); happen != nil {
		(*happen)()
	}
	if change.Confirm != nil {
		if err := change.Confirm(ctx); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.executors, e.started, e.sent = int(change.Targets[0].To), time.Now(), e.sent+1
	return nil
}

func (e *sharedEngine) changes() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sent
}

type group struct {
	*registry
	t      *testing.T
	engine *sharedEngine
}

func newGroup(t *testing.T) group {
	t.Parallel()
	return group{newRegistry(), t, &sharedEngine{executors: 2, started: time.Now().Add(-time.Hour)}}
}

const managed = "warm_up: 0s\ntopologies: [{match: '*', mode: apply, policy: mine, limits: {settle: 0s}}]\n"

func (g group) host() *live {
	l := &live{t: g.t, dir: g.t.TempDir()}
	check(g.t, os.Mkdir(l.path("plugins"), 0o700))
	l.install("mine", "v1")
	return l
}

func (g group) start(l *live, body string) *live {
	return l.start(body, func(o *Options) {
		o.Engine = g.engine
		if o.Config.Cluster != nil {
			o.Coordinator = g.registry
		}
	})
}

func (l *live) awaitStatus(what string, met func(api.Status) bool) (status api.Status) {
	l.t.Helper()
	l.await(what, func() bool {
		status, _ = l.Status(l.t.Context())
		return met(status)
	})
	return status
}

func (l *live) awaitWarning(text string) {
	l.t.Helper()
	l.awaitStatus(text, func(s api.Status) bool { return strings.Contains(strings.Join(s.Warnings, "\n"), text) })
}

func isDone(s api.Status) bool {
	actions := s.Topologies["acme"].Actions
	return len(actions) > 0 && actions[len(actions)-1].Result == instrumentation.Done
}

func TestALeaderThatIsDeposedAfterItsIntentSendsNothing(t *testing.T) {
	g := newGroup(t)
	first, second := g.start(g.host(), inCluster+managed), g.start(g.host(), inCluster+managed)
	g.engine.meanwhile.Store(new(g.depose))
	answer, _ := second.Scale(t.Context(), api.Scale{Topology: "acme", Executors: map[string]int{"work": 3}})
	second.awaitDecision("acme", "restarting")
	first.awaitStatus("the old leader to follow",
		func(s api.Status) bool { return len(s.Topologies["acme"].Actions) == 1 && len(s.Sidecars) == 2 })
	if a := second.topology("acme").Actions[0]; answer.Sent || g.engine.changes() > 0 || a.OutcomeReason != "intended" {
		t.Errorf("%d changes; the next leader has %+v", g.engine.changes(), a)
	}
}

func TestAPauseThatOnlyTheCoordinatorKnowsStopsAChange(t *testing.T) {
	g := newGroup(t)
	l := g.start(g.host(), inCluster+managed)
	g.engine.meanwhile.Store(new(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.shared = []byte(`{"of_a_newer_weir": 1, "pauses": {"all": true, "revision": 1, "new": 1}}`)
	}))
	answer := must(l.Scale(t.Context(), api.Scale{Topology: "acme", Executors: map[string]int{"work": 3}}))(t)
	if answer.Reason != "paused" || g.engine.changes() > 0 {
		t.Errorf("got %+v", answer)
	}
	must(l.Resume(t.Context(), ""))(t)
	l.stop()
	if !strings.Contains(string(g.shared), "of_a_newer_weir") {
		t.Errorf("left %s", g.shared)
	}
}

func TestAllPassesToTheNextLeaderWhateverTheClocksSay(t *testing.T) {
	g := newGroup(t)
	g.store.values = map[string][]byte{"version": []byte("1"), "of a newer Weir": []byte("x")}
	first := g.start(g.host(), inCluster+managed)
	// By the coordinator's clock as the second sees it, the budget's day is long over.
	g.edit(func() { g.skew += 500 * time.Hour })
	second := g.start(g.host(), inCluster+managed)
	must(second.set("acme", "mine", map[string]any{"size": 4}))(t)
	before := second.awaitStatus("the action", isDone)
	calls := first.awaitCalls("acme", "v1")
	must(second.Pause(t.Context(), "acme"))(t)
	second.await("the leader's time", func() bool { return second.sidecar.Status().Now.Sub(before.Now) < time.Hour })
	first.stop()

	learned, after := second.awaitCalls("acme", "v1"), second.sidecar.Status()
	limits := must(second.Explain(t.Context(), "acme"))(t).Limits
	if learned <= calls || !isDone(after) || len(after.Paused.Topologies) != 1 ||
		second.mine().Uses[0].Options["size"] != 4.0 ||
		!strings.Contains(limits[2], "1 are used") {
		t.Errorf("%d calls after %d, %q, %+v", learned, calls, limits, after)
	}
	second.stop()
	if g.engine.changes() != 1 || g.store.values["of a newer Weir"] == nil {
		t.Errorf("%d changes, and the store has %q", g.engine.changes(), g.store.values)
	}
}

func TestASidecarThatWasAloneBringsItsJournal(t *testing.T) {
	g := newGroup(t)
	l := g.start(g.host(), managed)
	must(l.set("acme", "mine", map[string]any{"size": 4}))(t)
	l.awaitStatus("the action", isDone)
	must(l.Pause(t.Context(), "acme"))(t)
	l.stop()
	other := g.host()
	check(t, os.CopyFS(other.path("state"), os.DirFS(l.path("state"))))

	hasBoth := func(s api.Status) bool { return isDone(s) && len(s.Paused.Topologies) == 1 }
	g.start(l, inCluster+managed).awaitStatus("the action and the pause", hasBoth)
	g.start(other, inCluster+managed).awaitWarning("the cluster had a journal already")
}

func TestWhereAHostFallsShortIsToldBeforeItLeads(t *testing.T) {
	g := newGroup(t)
	first := g.start(g.host(), inCluster+managed)
	second := g.start(g.host(), inCluster+"restarts_at_once: 5\n"+managed)
	first.awaitWarning("Its configuration is not the leader's")
	first.install("extra", "v1")
	must(first.set("acme", "extra", nil))(t)
	first.awaitWarning("it is missing")
	second.install("extra", "v2")
	first.awaitWarning("its file is not the same")
	second.install("extra", "v1")
	second.configure(inCluster + managed)
	must(first.Reload(t.Context()))(t)
	first.awaitStatus("no warning", func(s api.Status) bool { return len(s.Warnings) == 0 })
}

func TestATenantIsOneAtTheLeaderToo(t *testing.T) {
	g := newGroup(t)
	const body = inCluster + managed + "tenants: [{name: acme, match: acme}, {name: rival, match: rival}]"
	g.start(g.host(), body)
	l := g.start(g.host(), body)
	must(l.as("acme").History(t.Context(), "acme"))(t)
	for _, query := range []string{"", "&for=", "&for=acme"} {
		status, answer := l.request(l.as("rival"), http.MethodGet, api.HistoryPath+"?topology=acme"+query, "")
		if status != http.StatusNotFound {
			t.Errorf("with %q: %d %s", query, status, answer)
		}
	}
	if s := must(l.as("rival").Status(t.Context()))(t); len(s.Topologies)+len(s.Sidecars) > 0 {
		t.Errorf("got %+v", s)
	}
}

func TestAChoiceOutlastsALeaderWithAnotherFile(t *testing.T) {
	g := newGroup(t)
	first := g.start(g.host(), inCluster+managed)
	must(first.set("acme", "mine", map[string]any{"mood": "calm"}))(t)
	first.stop()
	other := g.start(g.host(),
		inCluster+strings.Replace(managed, "policy: mine", "policy: mine, options: {size: 2}", 1))
	other.awaitCalls("acme", "v1")
	other.stop()
	leader := g.start(g.host(), inCluster+managed).sidecar.role.Leader()
	if uses := leader.Policies().Current().Choices; uses["acme"].Policy == nil {
		t.Errorf("the choices are %+v", uses)
	}
}

func TestAFollowerServesTheDashboardAndAGoalPassesToTheNextLeader(t *testing.T) {
	g := newGroup(t)
	const body = inCluster + managed + "tenants: [{name: acme, match: acme}, {name: rival, match: rival}]"
	first := g.start(g.host(), body)
	second := g.start(g.host(), body)
	request := api.SetGoal{Topology: "acme", Goal: &api.Goal{Throughput: 5}}
	_, err := second.as("rival").SetGoal(t.Context(), request)
	wantRefusal(t, err, http.StatusNotFound, "no topology")
	must(second.as("acme").SetGoal(t.Context(), request))(t)
	for tenant, sees := range map[string]bool{"acme": true, "rival": false} {
		status, answer := second.request(second.as(tenant), http.MethodGet, api.OverviewPath, "")
		if status != http.StatusOK || strings.Contains(string(answer), `"acme"`) != sees {
			t.Errorf("for %s: %d %s", tenant, status, answer)
		}
	}
	first.stop()
	second.awaitCalls("acme", "v1")
	if detail := must(second.Detail(t.Context(), "acme"))(t); !detail.GoalChosen || detail.Goal.Throughput != 5 {
		t.Errorf("the next leader has %+v", detail.Goal)
	}
}

func TestAFollowerNamesAMisspeltTopology(t *testing.T) {
	g := newGroup(t)
	g.start(g.host(), inCluster+managed)
	follower := g.start(g.host(), inCluster+managed)
	follower.await("the leader's names", func() bool {
		_, err := follower.Resume(t.Context(), "acmee")
		return strings.Contains(fmt.Sprint(err), `did you mean "acme"`)
	})
}
