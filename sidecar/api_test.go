package sidecar

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/ha"
)

func (l *live) request(client api.Client, method, path, body string) (status int, answer []byte) {
	l.t.Helper()
	scheme := map[bool]string{false: "http://", true: "https://"}[client.TLS != nil]
	url := scheme + client.Address + path
	request := must(http.NewRequestWithContext(l.t.Context(), method, url, strings.NewReader(body)))(l.t)
	request.Header.Set("Authorization", "Bearer "+client.Token)
	reply, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: client.TLS}).RoundTrip(request)
	check(l.t, err)
	defer reply.Body.Close()
	return reply.StatusCode, must(io.ReadAll(reply.Body))(l.t)
}

func (l *live) as(tenant string) api.Client {
	client := l.Client
	client.Token = ""
	if tenant != "" {
		client.Token = string(must(os.ReadFile(l.path("state/token-" + tenant)))(l.t))
	}
	return client
}

func TestEveryRouteAnswersAsItIsDescribed(t *testing.T) {
	const body = "topologies: [{match: acme-a, policy: ds2}, {match: '*', policy: ds2, mode: apply, shadow: mine}]"
	l := newLive(t).start(body)
	l.awaitDecision("other", "steady")
	_, text := l.request(l.Client, http.MethodGet, api.OpenAPIPath, "")
	description := must(openapi3.NewLoader().LoadFromData(text))(t)
	check(t, description.Validate(t.Context()))
	const other = `{"topology": "other"}`
	calls := [][2]string{
		{
			api.ActivatePath,
			other,
		},
		{api.ScalePath, `{"topology": "other", "executors": {"work": 3}}`},
		{api.PausePath, other},
		{api.ResumePath, other},
		{
			api.SetShadowPath,
			`{"topology": "other", "policy": "puppet"}`,
		},
		{api.SetPolicyPath, `{"topology": "other", "policy": "mine"}`},
		{api.RollbackPath, other},
		{api.ReloadPath, "{}"},
		{api.AttachPath, other},
		{api.EnablePath, `{"topology": "other", "extra_workers": 1, "dry_run": true}`},
		{api.ResetPath, `{"topology": "other", "dry_run": true, "force": true}`},
		{
			api.HealthPath,
		},
		{api.ReadyPath},
		{api.StatusPath},
		{api.PoliciesPath},
		{api.ExplainPath},
		{api.HistoryPath},
		{api.OpenAPIPath},
		{
			api.GoalPath,
			`{"topology": "other", "goal": {"backlog_age": "1m"}}`,
		},
		{api.ApprovePath, `{"topology": "acme-a", "targets": []}`},
		{api.CallerPath},
		{api.OverviewPath},
		{api.NodesPath},
		{api.TuningPath},
		{api.DetailPath},
	}
	for _, call := range calls {
		method, operation := http.MethodGet, description.Paths.Find(call[0]).Get
		fits := func(content openapi3.Content, document []byte) {
			var value any
			check(t, json.Unmarshal(document, &value))
			if err := content.Get("application/json").Schema.Value.VisitJSON(value); err != nil {
				t.Errorf("%s: %.500v", call[0], err)
			}
		}
		if call[1] != "" {
			method, operation = http.MethodPost, description.Paths.Find(call[0]).Post
			fits(operation.RequestBody.Value.Content, []byte(call[1]))
			if status, _ := l.request(l.as(""), method, call[0], call[1]); status != http.StatusUnauthorized {
				t.Errorf("%s without a token: %d", call[0], status)
			}
		}
		status, answer := l.request(l.Client, method, call[0]+"?topology=other", call[1])
		if status != http.StatusOK {
			t.Fatalf("%s: %d %s", call[0], status, answer)
		}
		fits(operation.Responses.Status(status).Value.Content, answer)
	}
	uncalled := []string{api.EventsPath, api.MetricsPath, api.ProfilePath}
	if described := description.Paths.Len(); described != len(calls)+len(uncalled) {
		t.Errorf("%d routes are described", described)
	}
	if mode := must(os.Stat(l.path("state/token")))(t).Mode(); mode != 0o600 {
		t.Errorf("the token has the mode %s", mode)
	}
}

func TestBodiesAreBounded(t *testing.T) {
	l := newLive(t).start(allMine)
	for body, want := range map[string]int{
		`{"topology": "` + strings.Repeat("x", ha.MaxRequestBytes) + `"}`: 413,
		`{"topolgy": "other"}`:       400,
		strings.Repeat("[", 100_000): 400,
	} {
		if status, _ := l.request(l.Client, http.MethodPost, api.PausePath, body); status != want {
			t.Errorf("%.20s: %d", body, status)
		}
	}
}

func TestATokenThatCannotBeSentIsRefusedWithTheCause(t *testing.T) {
	l := newLive(t)
	l.configure(allMine)
	check(t, os.Mkdir(l.path("state"), 0o700))
	for token, cause := range map[string]string{"\x00\x00\x00": "U+0000", "two\nlines": "U+000A", "a\x7f": "U+007F"} {
		l.write("state/token", token)
		startErr := must(New(l.options()))(t).Run(t.Context())
		_, locateErr := api.Locate("127.0.0.1:0", l.path("state"))
		_, sendErr := api.Client{Token: token}.Pause(t.Context(), "")
		for _, err := range []error{startErr, locateErr, sendErr} {
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: %v", token, err)
			}
		}
	}
}

func TestATenantSeesAndSteersOnlyItsOwn(t *testing.T) {
	const body = "tenants: [{name: acme, match: acme-*}]\ntopologies: [{match: '*', policy: ds2, mode: apply}]"
	l := newLive(t).start(body)
	acme, ctx := l.as("acme"), t.Context()
	events := must(acme.Events(ctx))(t)
	_, err := l.as("").Status(ctx)
	wantRefusal(t, err, http.StatusUnauthorized, "token")

	must(l.Pause(ctx, "other"))(t)
	must(l.Pause(ctx, "acme-a"))(t)
	if state := must(acme.Resume(ctx, "acme-a"))(t); !slices.Equal(state.Topologies, []string{"acme-a"}) {
		t.Errorf("the operator's pause: %+v", state)
	}
	for e, err := range events {
		check(t, err)
		if !strings.HasPrefix(e.Topology, "acme-") {
			t.Errorf("it heard %+v", e)
		}
		if e.Reason == "resumed" {
			break
		}
	}
	must(acme.SetPolicy(ctx, api.SetPolicy{Topology: "acme-b", Policy: "mine"}))(t)
	l.awaitCalls("acme-b", "v1")
	for _, path := range []string{api.StatusPath, api.PoliciesPath, api.MetricsPath} {
		status, answer := l.request(acme, http.MethodGet, path, "")
		if status != http.StatusOK || bytes.Contains(answer, []byte(`"other"`)) ||
			!bytes.Contains(answer, []byte(`"acme-b"`)) {
			t.Errorf("%s: %d %s", path, status, answer)
		}
	}
	for _, path := range []string{
		api.ExplainPath, api.HistoryPath, api.ScalePath, api.PausePath, api.ResumePath,
		api.SetPolicyPath, api.SetShadowPath, api.RollbackPath,
	} {
		for _, name := range []string{"other", "othr"} {
			method := http.MethodPost
			if path == api.ExplainPath || path == api.HistoryPath {
				method = http.MethodGet
			}
			status, answer := l.request(acme, method, path+"?topology="+name, `{"topology": "`+name+`"}`)
			if status != http.StatusNotFound || bytes.Contains(answer, []byte("did you mean")) {
				t.Errorf("%s of %s: %d %s", path, name, status, answer)
			}
		}
	}
	_, err = acme.Pause(ctx, "")
	wantRefusal(t, err, http.StatusForbidden, "operator")
	_, err = acme.Reload(ctx)
	wantRefusal(t, err, http.StatusForbidden, "operator")

	l.configure("tenants: [{name: heir, match: acme-*}]")
	must(l.Reload(ctx))(t)
	_, err = acme.Status(ctx)
	wantRefusal(t, err, http.StatusUnauthorized, "token")
}

func TestTheAPISpeaksTLS(t *testing.T) {
	l := newLive(t)
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate := pem.EncodeToMemory(
		&pem.Block{
			Type:  "CERTIFICATE",
			Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))(t),
		},
	)
	l.write("cert.pem", string(certificate))
	key := must(x509.MarshalPKCS8PrivateKey(private))(t)
	l.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	l.start("tls: {cert: cert.pem, key: key.pem}")
	if _, err := l.Status(t.Context()); err == nil {
		t.Error("it answers in the clear")
	}
	l.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	l.TLS.RootCAs.AppendCertsFromPEM(certificate)
	must(l.Status(t.Context()))(t)
}

func TestMetricsAreServedAndPushed(t *testing.T) {
	carbon := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer carbon.Close()
	graphite := "graphite: {address: '" + carbon.Addr().String() + "', prefix: site.a}\n"
	l := newLive(t).start(graphite + "topologies: [{match: '*', policy: ds2}]")
	l.await("the metrics", func() bool {
		_, text := l.request(l.Client, http.MethodGet, api.MetricsPath, "")
		return !slices.ContainsFunc([]string{
			"# TYPE weir_cycles_total counter\n",
			`weir_policy_up{policy="ds2",sha256="builtin"} 1`,
			`weir_component_executors{topology="other",component="work"} 2`,
			`weir_topology_tuples_per_second{topology="other",state="offered"} 1200`,
			`weir_topology_latency_seconds{topology="other",percentile="p99"} 0.00`,
			`weir_topology_decisions_total{topology="other",reason="steady"}`,
		}, func(want string) bool { return !bytes.Contains(text, []byte(want)) })
	})
	l.await("a push", func() bool {
		conn := must(carbon.Accept())(t)
		defer conn.Close()
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), "site.a.weir.component_executors.other.work 2 1") {
				return true
			}
		}
		return false
	})
}
