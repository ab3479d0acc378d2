package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/fair"
	"github.com/weir-sidecar/weir/policies/rt"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestAHostsLackFailsOnlyForAPolicyThatIsHelplessWithout(t *testing.T) {
	policies := []plugins.Policy{auto.New(), ds2.New(), rt.New(), fair.WRR()}
	for _, c := range []struct {
		policy string
		mode   config.Mode
		want   [2]engine.Grade
	}{
		{"rt", config.Apply, [2]engine.Grade{engine.Failed, engine.Warning}},
		{"rt", config.Advise, [2]engine.Grade{engine.Warning, engine.Warning}},
		{"wrr", config.Apply, [2]engine.Grade{engine.Warning, engine.Failed}},
		{"auto", config.Apply, [2]engine.Grade{engine.Warning, engine.Warning}},
	} {
		for _, entry := range []config.Topology{
			{Policy: c.policy, Mode: c.mode},
			{Policy: "ds2", Mode: c.mode, Also: []config.Delegate{{Policy: c.policy}}},
		} {
			checks := []engine.Check{
				{Name: "realtime", Grade: engine.Warning},
				{Name: "cgroups", Grade: engine.Warning},
			}
			failWhatPoliciesNeed(checks, config.Config{Topologies: []config.Topology{entry}}, policies)
			if got := [2]engine.Grade{checks[0].Grade, checks[1].Grade}; got != c.want {
				t.Errorf("%s in mode %s, also %v: %v, want %v", entry.Policy, c.mode, entry.Also, got, c.want)
			}
		}
	}
}

// sidecarWith returns the configuration of a sidecar that tells its statuses in turn, for the token "secret".
func sidecarWith(t *testing.T, statuses ...api.Status) (path string) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			_ = json.NewEncoder(w).Encode(api.Error{Message: "a token is needed"})
			return
		}
		_ = json.NewEncoder(w).Encode(statuses[min(int(asked.Add(1)), len(statuses))-1])
	}))
	t.Cleanup(server.Close)
	path = filepath.Join(t.TempDir(), "weir.yaml")
	err := os.WriteFile(path, []byte("state_dir: state\nlisten: "+server.Listener.Addr().String()), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCoverageIsMissedOnlyWhereProbesShouldBeHeard(t *testing.T) {
	half := []api.Component{{Origin: instrumentation.Exact}, {Origin: instrumentation.Coarse}}
	path := sidecarWith(t, api.Status{Topologies: map[string]api.Topology{
		"heard": {
			Phase:      instrumentation.Running,
			Components: half[:1],
		},
		"half": {Phase: instrumentation.Running, Components: half},
		"restarting": {
			Phase:      instrumentation.Restarting,
			Components: half,
		},
		"unprobed": {Phase: instrumentation.Running, Components: half},
	}})
	ofEngine := []engine.Check{{Name: "probe", Topology: "unprobed", Grade: engine.Warning}}
	for _, name := range []string{"", "heard", "half", "restarting", "new"} {
		ofEngine = append(ofEngine, engine.Check{Name: "probe", Topology: name, Grade: engine.Passed})
	}
	var got []string
	for _, c := range examineSidecar(t.Context(), Options{Path: path, Token: "secret"}, ofEngine) {
		got = append(got, fmt.Sprintf("%s/%s %s", c.Topology, c.Name, c.Grade))
	}
	if want := []string{"/sidecar passed", "half/coverage warning"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProbesThatTheFirstCycleMissedAreNoWarning(t *testing.T) {
	cycle := func(second int64, origin instrumentation.Origin) api.Status {
		job := api.Topology{Phase: instrumentation.Running, Components: []api.Component{{Origin: origin}}}
		return api.Status{
			TakenAt: instrumentation.Known(time.Unix(second, 0)), Topologies: map[string]api.Topology{"job": job},
		}
	}
	first := cycle(1, instrumentation.Coarse)
	o := Options{Path: sidecarWith(t, first, first, cycle(2, instrumentation.Exact)), Token: "secret"}
	o.Config.Interval = time.Minute
	checks := examineSidecar(t.Context(), o, []engine.Check{{Name: "probe", Topology: "job", Grade: engine.Passed}})
	if len(checks) != 1 || checks[0].Grade != engine.Passed {
		t.Errorf("got %+v", checks)
	}
}

func TestASidecarThatWantsATokenIsNotToBeStartedAgain(t *testing.T) {
	checks := examineSidecar(t.Context(), Options{Path: sidecarWith(t, api.Status{})}, nil)
	if len(checks) != 1 || checks[0].Grade != engine.Warning || !strings.Contains(checks[0].Remedy, "--token-file") {
		t.Errorf("got %+v", checks)
	}
}
