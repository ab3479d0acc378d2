package history_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/prometheus"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/doctor"
	"github.com/weir-sidecar/weir/sidecar/internal/history"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
)

const (
	byName    = `sum(rate(messages_total{topology="$topology"}[5m]))`
	byPattern = `sum(rate(messages_total{topology=~"$topology"}[5m]))`
)

// read returns how long before now the history starts, and its rates; or else the error.
func read(t *testing.T, request history.Request, now time.Time) string {
	past, err := request.Read(t.Context(), prometheus.Read, now)
	if err != nil {
		if strings.Contains(err.Error(), password) {
			t.Errorf("the password is in %q", err)
		}
		return err.Error()
	}
	return fmt.Sprintf("%s %.0f", now.Sub(past.Start), past.Rates)
}

func TestARealPrometheus(t *testing.T) {
	const strange = `x"} or {a=~".*|clicks`
	now := time.Now().Truncate(config.HistoryStep)
	// Nothing was scraped in the second hour. The load doubles after the third.
	clicks := counter("clicks", now, func(minute int) float64 {
		return []float64{100, -1, 100, 200}[(minute-1)/60]
	})
	server := startPrometheus(t, clicks+counter(strange, now, func(int) float64 { return 7 }))

	for _, c := range []struct {
		topology string
		history  config.History
		want     string
	}{
		{"clicks", config.History{Query: byName, Lookback: 70 * time.Minute}, "1h10m0s [100 200 200 200 200 200 200]"},
		{"clicks", config.History{Query: byName}, "4h0m0s [100 100 100 100 100 100 NaN NaN NaN NaN NaN NaN 100"},
		{"clicks", config.History{Query: byName + " < 150", Lookback: 80 * time.Minute, Scale: 3}, "1h20m0s [300 300]"},
		{strange, config.History{Query: byName, Lookback: time.Hour}, "1h0m0s [7 7 7 7 7 7]"},
		{strange, config.History{Query: byPattern, Lookback: time.Hour}, "1h0m0s [7 7 7 7 7 7]"},
		{"c.*", config.History{Query: byPattern}, "the query gives no series"},
		{"clicks", config.History{Query: "rate(messages_total[5m])"}, "several series; add them up with sum()"},
		{"clicks", config.History{Query: `sum(messages_total{topology="$topology"})`}, "as a counter's do"},
		{"clicks", config.History{Query: byName + " / 0"}, "the query gives no number"},
		{"clicks", config.History{Query: "-" + byName}, "a rate that is not from 0"},
		{"clicks", config.History{Query: "sum(rate("}, "parse error"},
	} {
		got := read(t, history.Request{Topology: c.topology, History: c.history, Server: server}, now)
		if !strings.Contains(got, c.want) {
			t.Errorf("%s of %s: got %s, want %s", c.history.Query, c.topology, got, c.want)
		}
	}

	for want, edit := range map[string]func(*config.Prometheus){
		"it refuses Weir (401)":     func(p *config.Prometheus) { p.PasswordFile = write(t, password+"?") },
		"tls.ca says whom to trust": func(p *config.Prometheus) { p.TLS = nil },
		"no query API there (404)":  func(p *config.Prometheus) { p.URL += "/graph" },
		"password_file: ":           func(p *config.Prometheus) { p.PasswordFile += "-gone" },
	} {
		request := history.Request{Topology: "clicks", History: config.History{Query: byName}, Server: server}
		edit(&request.Server)
		if got := read(t, request, now); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	t.Run("doctor", func(t *testing.T) { testDoctor(t, server) })
}

func testDoctor(t *testing.T, server config.Prometheus) {
	const job = "load: {steps: {0s: 1}}, components: [{name: source, cost: 1ms}]"
	path := write(t, "duration: 1h\ntopologies: [{name: clicks, "+job+"}, {name: new, "+job+"}]")
	c, entry := config.Default(), config.DefaultTopology("*")
	entry.History = &config.History{Query: byName}
	c.Engine = config.Engine{Name: "simulator", Config: &scenario.Config{Scenario: path}}
	c.Topologies, c.Prometheus = []config.Topology{entry}, &server
	report, err := doctor.Examine(t.Context(), doctor.Options{Config: c})
	check(t, err)
	checks := slices.DeleteFunc(report.Checks, func(c engine.Check) bool { return c.Name != "history" })
	if len(checks) != 2 ||
		checks[0].Grade != engine.Passed || !strings.HasSuffix(checks[0].Text, "from 100 to 200 tuples a second.") ||
		checks[1].Grade != engine.Warning || !strings.Contains(checks[1].Text, "no series") {
		t.Errorf("%+v", checks)
	}
}

func TestAServerThatMisbehaves(t *testing.T) {
	const reply = `{"status":"success","warnings":[%q],` +
		`"data":{"resultType":"matrix","result":[{"values":[[7200,"5"]]}]}}`
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the redirect was followed")
	}))
	defer elsewhere.Close()
	for want, handler := range map[string]http.HandlerFunc{
		"10m0s [5]": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer "+password {
				fmt.Fprintf(w, reply, "PromQL info: metric might not be a counter")
			}
		},
		"may lack some of the load: no store": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, reply, "no store")
		},
		"it redirects": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"over the limit of 16 MiB": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(make([]byte, 17<<20))
		},
		"bad_response": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
		"no answer within 50ms": func(_ http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm()
			<-r.Context().Done()
		},
	} {
		server := httptest.NewServer(handler)
		request := history.Request{
			History: config.History{Query: "load", Lookback: time.Hour},
			Server:  config.Prometheus{URL: server.URL, TokenFile: write(t, password+"\n")},
		}
		if strings.HasPrefix(want, "no answer") {
			request.Server.Timeout = 50 * time.Millisecond
		}
		if got := read(t, request, time.Unix(7200, 0)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		server.Close()
	}
}
