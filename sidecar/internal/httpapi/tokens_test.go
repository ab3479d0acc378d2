package httpapi

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/internal/endpoint"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/ha"
)

// readTokens returns those of a configuration, and the operator's.
func readTokens(t *testing.T, edit func(*config.Config)) (*tokens, string) {
	t.Helper()
	c := config.Default()
	c.Engine, c.StateDir = config.Engine{Config: &storm.Config{}}, t.TempDir()
	edit(&c)
	valid, err := (&tokens{strangers: newLimit()}).next(&c)
	client, locateErr := api.Locate(config.Default().Listen, c.StateDir)
	if err := errors.Join(err, locateErr); err != nil {
		t.Fatal(err)
	}
	return valid, client.Token
}

func admit(valid *tokens, r route, token string) error {
	request := httptest.NewRequest(r.Method, r.Path, nil)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	_, err := valid.admit(request, r.needs)
	return err
}

func TestReadsNeedATokenBeyondLoopbackAndWhereTheEngineAsksWhoCalls(t *testing.T) {
	withCert := &endpoint.TLS{Cert: "cert.pem"}
	for name, edit := range map[string]func(*config.Config){
		"SASL":        func(c *config.Config) { c.Engine.Config = &storm.Config{SASL: &endpoint.SASL{}} },
		"TLS":         func(c *config.Config) { c.Engine.Config = &storm.Config{TLS: withCert} },
		"Heron":       func(c *config.Config) { c.Engine.Config = &heron.Config{TLS: withCert} },
		"any address": func(c *config.Config) { c.Listen = ":7070" },
		"open":        func(*config.Config) {},
	} {
		valid, operatorToken := readTokens(t, edit)
		for _, route := range routes() {
			isHealth := route.Path == api.HealthPath || route.Path == api.ReadyPath
			isOpen := isHealth || name == "open" && route.needs == reader
			if err := admit(valid, route, ""); isOpen != (err == nil) {
				t.Errorf("%s: %s without a token: %v", name, route.Path, err)
			}
			if err := admit(valid, route, operatorToken); err != nil {
				t.Errorf("%s: %s with the operator's token: %v", name, route.Path, err)
			}
		}
	}
}

// The clock is the test's own, so a slow machine floods as well as a fast one.
func TestAFloodIsHeldToTheRateOfItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		valid, operatorToken := readTokens(t, func(*config.Config) {})
		server := &Server{role: new(ha.Standalone)}
		server.tokens.Store(valid)
		read := route{needs: reader, handle: func(*call, http.ResponseWriter, *http.Request) {}}
		flood := func(token string, admitted int) {
			t.Helper()
			codes := map[int]int{}
			for range 500 {
				request, answer := httptest.NewRequest(http.MethodGet, api.StatusPath, nil), httptest.NewRecorder()
				request.Header.Set("Authorization", "Bearer "+token)
				server.serveRoute(read, answer, request)
				codes[answer.Code]++
			}
			want := map[int]int{http.StatusOK: admitted, http.StatusTooManyRequests: 500 - admitted}
			if !maps.Equal(codes, want) {
				t.Errorf("with the token %q: got %v, want %v", token, codes, want)
			}
		}
		flood("", 200)
		flood(operatorToken, 200)
		time.Sleep(time.Second)
		flood("", 100)
	})
}

func TestAFloodStopsNeitherAPauseNorAHealthCheck(t *testing.T) {
	valid, operatorToken := readTokens(t, func(*config.Config) {})
	// As if every caller had used up the next hour's requests.
	for range 3600 {
		valid.strangers.ReserveN(time.Now(), requestsPerSecond)
		for _, h := range valid.holders {
			h.limit.ReserveN(time.Now(), requestsPerSecond)
		}
	}
	for _, route := range routes() {
		isUrgent := route.Path == api.PausePath || route.Path == api.HealthPath || route.Path == api.ReadyPath
		for _, token := range []string{operatorToken, ""} {
			refusal, refused := errors.AsType[*api.Error](admit(valid, route, token))
			if limited := refused && refusal.Status == http.StatusTooManyRequests; limited == isUrgent {
				t.Errorf("%s, with the token %q: %v", route.Path, token, refusal)
			}
		}
	}
}

func TestLocalhostMayBeSpeltAsTheConfigurationAllows(t *testing.T) {
	handler := new(Server).guardHostAndStart(http.NotFoundHandler())
	for host, want := range map[string]int{
		"LocalHost:7070": http.StatusNotFound, "[::1]:7070": http.StatusNotFound, "localhost": http.StatusNotFound,
		"elsewhere.invalid": http.StatusMisdirectedRequest,
	} {
		request, answer := httptest.NewRequest(http.MethodGet, api.HealthPath, nil), httptest.NewRecorder()
		request.Host = host
		handler.ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("%s: %d", host, answer.Code)
		}
	}
}
