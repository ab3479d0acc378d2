package sidecar

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func clientOf(t *testing.T, options Options) api.Client {
	_, client, _ := run(t, options)
	return client
}

func TestTwoSidecarsServeTheirOwnStatus(t *testing.T) {
	for _, mode := range []config.Mode{config.Advise, config.Apply} {
		status, err := clientOf(t, testOptions(t, newFakeEngine(), mode)).Status(t.Context())
		if job := status.Topologies["job"]; err != nil || job.Mode != string(mode) || job.Policy != "obedient" ||
			job.Executors["work"] != 2 {
			t.Errorf("status %+v, error %v", status, err)
		}
	}
}

func TestATopologyWithoutAnEntryIsOnlyWatched(t *testing.T) {
	e := newFakeEngine()
	e.wanted = 6
	options := testOptions(t, e, config.Apply)
	options.Config.Topologies[0].Match = "other"
	s, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	err = s.Drive(t.Context(), func(api.Status) bool { return false })
	status := s.Status()
	if job := status.Topologies["job"]; err != nil || job.Mode != "watch" || job.Decision != nil || len(e.changes) > 0 {
		t.Errorf("status %+v, error %v", status, err)
	}
}

func TestTheAPIAnswersOnlyToLoopbackNames(t *testing.T) {
	client := clientOf(t, testOptions(t, newFakeEngine(), config.Advise))
	for host, want := range map[string]int{"localhost:7070": 200, "[::1]:7070": 200, "page.example": 421} {
		request, _ := http.NewRequestWithContext(
			t.Context(),
			http.MethodGet,
			"http://"+client.Address+api.HealthPath,
			nil,
		)
		request.Host, request.Close = host, true
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if reply.StatusCode != want {
			t.Errorf("%s: %s", host, reply.Status)
		}
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	options := testOptions(t, newFakeEngine(), config.Advise)
	options.Config.Listen = clientOf(t, testOptions(t, newFakeEngine(), config.Advise)).Address
	s, err := New(options)
	if err == nil {
		err = s.Run(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "another sidecar") {
		t.Errorf("error %v", err)
	}
}
