package sidecar

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const wantsFour = "warm_up: 0s\ntopologies: [{match: '*', mode: apply, policy: mine, options: {size: 4}}]\n"

// stallingStore blocks each write of an action until it is released.
type stallingStore struct {
	memoryStore
	stalled  atomic.Bool
	released chan struct{}
}

func (s *stallingStore) Write(ctx context.Context, changes map[string][]byte) error {
	for key := range changes {
		if strings.HasPrefix(key, "action/") {
			s.stalled.Store(true)
			<-s.released
		}
	}
	return s.memoryStore.Write(ctx, changes)
}

func TestAPauseAndTheHealthRoutesDoNotWaitForStorage(t *testing.T) {
	g := newGroup(t)
	store := &stallingStore{memoryStore: memoryStore{values: map[string][]byte{}}, released: make(chan struct{})}
	l := g.host().start(managed, func(o *Options) { o.Engine, o.Store = g.engine, store })
	release := sync.OnceFunc(func() { close(store.released) })
	defer release()
	must(l.set("acme", "mine", map[string]any{"size": 4}))(t)
	l.await("the intent to be on its way to the store", store.stalled.Load)

	state := must(l.Pause(t.Context(), "acme"))(t)
	if len(state.Topologies) != 1 || !strings.Contains(state.Warning, "not stored yet") {
		t.Errorf("got %+v", state)
	}
	for _, path := range []string{api.HealthPath, api.ReadyPath} {
		if status, _ := l.request(l.Client, http.MethodGet, path, ""); status != http.StatusOK {
			t.Errorf("%s: %d", path, status)
		}
	}
	release()
	l.awaitDecision("acme", "paused")
	l.stop()
	if g.engine.changes() > 0 || !strings.Contains(string(store.values["pauses"]), "acme") {
		t.Errorf("%d changes, and the store has %s", g.engine.changes(), store.values["pauses"])
	}
}

func TestAPauseAndTheHealthRoutesDoNotWaitForAPolicyToStart(t *testing.T) {
	g := newGroup(t)
	l := g.host()
	release := l.installBlocked("mine")
	l.configure(wantsFour)
	options := l.options(func(o *Options) { o.Engine = g.engine })
	l.sidecar = must(New(options))(t)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	running.Go(func() { _ = l.sidecar.Run(ctx) })
	l.awaitBlocked("mine")

	l.Client = must(api.Locate(options.Config.Listen, options.Config.StateDir))(t)
	if status, _ := l.request(l.Client, http.MethodGet, api.HealthPath, ""); status != http.StatusOK {
		t.Errorf("health: %d", status)
	}
	if state := must(l.Pause(ctx, "acme"))(t); !strings.Contains(state.Warning, "not checked") {
		t.Errorf("got %+v", state)
	}
	release()
	must(l.Reload(ctx))(t)
	l.awaitDecision("acme", "paused")
}

// installBlocked installs a learner that does not start until it is released.
func (l *live) installBlocked(name string) (release func()) {
	l.install(name, name)
	script := string(must(os.ReadFile(l.path("plugins/" + name)))(l.t))
	gate := l.path(name)
	wait := ": >'" + gate + ".blocked'\nuntil [ -e '" + gate + ".released' ]; do /bin/sleep 0.05; done\n"
	l.write("plugins/"+name, strings.Replace(script, "\n", "\n"+wait, 1))
	return func() { l.write(name+".released", "") }
}

func (l *live) awaitBlocked(name string) {
	l.await(name+" to be launched", func() bool {
		_, err := os.Stat(l.path(name + ".blocked"))
		return err == nil
	})
}

func TestAPauseSetWhileTheSidecarIsDownHoldsFromItsFirstCycle(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"alone", "with a store", "in a cluster"} {
		t.Run(name, func(t *testing.T) {
			g, body := newGroup(t), wantsFour
			store := &memoryStore{values: map[string][]byte{}}
			edit := func(o *Options) {
				o.Engine = g.engine
				switch name {
				case "with a store":
					o.Store = store
				case "in a cluster":
					o.Coordinator = g.registry
				}
			}
			if name == "in a cluster" {
				body += inCluster
			}
			l := g.host()
			check(t, PauseOffline(t.Context(), l.path("state"), nil, "acme"))
			l.start(body, edit).awaitDecision("acme", "paused")
			l.await("the pause to be in the journal", func() bool {
				return len(must(filepath.Glob(l.path("state/pause-*")))(t)) == 0
			})
			l.stop()
			l.start(body, edit).awaitDecision("acme", "paused")
			if g.engine.changes() > 0 {
				t.Error("it was changed")
			}
			must(l.Resume(t.Context(), "acme"))(t)
			l.awaitStatus("the change", isDone)
		})
	}
}

func TestAPauseOnAHostWhoseSidecarIsDownReachesTheLeader(t *testing.T) {
	g := newGroup(t)
	leader, down := g.start(g.host(), inCluster+managed), g.host()
	var shared coordinator.SharedEditor = &place{registry: g.registry}
	check(t, PauseOffline(t.Context(), down.path("state"), shared, ""))
	leader.awaitStatus("the pause", func(s api.Status) bool { return s.Paused.All })

	// It counts once, so it does not come back with its host.
	must(leader.Resume(t.Context(), ""))(t)
	g.start(down, inCluster+managed).
		await("the host to resume", func() bool { return !down.sidecar.process.Pauses().All })
	if must(leader.Status(t.Context()))(t).Paused.All {
		t.Error("the pause came back")
	}
}

func TestAnUnreadablePauseFilePausesAll(t *testing.T) {
	g := newGroup(t)
	l := g.host()
	check(t, PauseOffline(t.Context(), l.path("state"), nil, "other"))
	check(t, os.WriteFile(must(filepath.Glob(l.path("state/pause-*")))(t)[0], []byte("\x00"), 0o600))
	g.start(l, wantsFour).awaitDecision("acme", "paused")
}

func TestAnEmptyNameDoesNotStandForAllTopologies(t *testing.T) {
	l := newLive(t).start(allMine)
	must(l.Pause(t.Context(), ""))(t)
	for _, body := range []string{`{"topology": ""}`, `{"topology": null}`} {
		for _, path := range []string{api.ResumePath, api.PausePath} {
			if status, answer := l.request(l.Client, http.MethodPost, path, body); status != http.StatusBadRequest {
				t.Errorf("%s with %s: %d %s", path, body, status, answer)
			}
		}
	}
	if !l.sidecar.Status().Paused.All {
		t.Error("the pause was lifted")
	}
}
