package tune

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestAFailedSubmitGivesNoArgumentAway(t *testing.T) {
	storm := filepath.Join(t.TempDir(), "storm")
	err := os.WriteFile(
		storm,
		[]byte("#!/bin/sh\necho \"Running: java $*\"\necho \"no class in $4, with $3\"\nexit 1\n"),
		0o700,
	)
	if err != nil {
		t.Fatal(err)
	}
	err = StormClient{
		Path: storm,
		Jar:  "app.jar",
		Main: []string{"Main", "hunter2"},
	}.Submit(
		t.Context(),
		[]Setting{{"gc", "G1"}},
	)
	if err == nil || strings.Contains(err.Error(), "hunter2") ||
		!strings.HasSuffix(err.Error(), `no class in app.jar, with gc="G1"`) {
		t.Errorf("got %v", err)
	}
}

// slowStarter is a topology that reports from the third look on.
type slowStarter struct{ looks, killedAfter atomic.Int32 }

func (*slowStarter) Submit(context.Context, []Setting) error { return nil }

func (c *slowStarter) Kill(context.Context, string) error {
	c.killedAfter.Store(c.looks.Load())
	return nil
}

func (c *slowStarter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	job := api.Topology{Components: []api.Component{{Coverage: 1}, {Coverage: min(float64(c.looks.Add(1))/3, 1)}}}
	status := api.Status{TakenAt: instrumentation.Known(time.Now()), Topologies: map[string]api.Topology{"job": job}}
	_ = json.NewEncoder(w).Encode(status)
}

func TestATrialIsNotKilledBeforeItsWorkersHaveStarted(t *testing.T) {
	cluster := &slowStarter{}
	server := httptest.NewServer(cluster)
	defer server.Close()
	s := Search{
		Client:   api.Client{Address: server.Listener.Addr().String()},
		Topology: "job",
		Jar:      &Jar{Submitter: cluster},
	}
	if err := s.Jar.submit(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	if err := s.kill(t.Context()); err != nil || cluster.killedAfter.Load() < 3 {
		t.Errorf("killed after %d looks: %v", cluster.killedAfter.Load(), err)
	}
}
