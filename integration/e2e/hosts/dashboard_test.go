//go:build cluster && slow

package hosts

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/browser"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// The fleet's job is a tenant's. The other topology is advised to grow, and keeps state in its bolt count.
const dashboardEntries = `  - {match: words, policy: sizer, options: {stage: split, size: 2}, drain: 3s, ` +
	`allow_lossy_restart: true}
tenants: [{name: acme, match: job}]
`

// scene is a browser on a follower's dashboard.
type scene struct {
	browser.Visit
	fleet    *rig.Fleet
	follower *rig.Member
	home     string
}

func TestTheDashboardThroughAFollower(t *testing.T) {
	f := must(prepare(t).StartFleet(bounded(t), 6*time.Second, time.Second, dashboardEntries))(t)
	must(f.Submit(bounded(t), rig.Sample{
		Name: "words", Class: samples.WordCount, Rate: 20, Flags: []string{"--split-tasks", "4"},
	}))(t)
	must(f.Members[0].Await(bounded(t), "words", "exact readings", rig.Exact))(t)

	for _, test := range []struct {
		name string
		run  func(scene)
	}{
		{"a tenant sees and changes its own", scene.tenant},
		{"caps are shown, and a pause removes them", scene.caps},
		{"an approval warns, and outlasts the sidecars", scene.approval},
		{"probes fall silent", scene.silentProbes},
		{"Nimbus hangs", scene.hungNimbus},
	} {
		t.Run(test.name, func(t *testing.T) {
			line, _, err := f.AwaitWhole(bounded(t))
			check(t, err)
			s := scene{Visit: browser.Begin(t), fleet: f, follower: line[2], home: relay(t, line[2].Client)}
			test.run(s)
			s.WantNoFaults(s.home)
		})
	}
}

// relay returns an address on loopback for a sidecar, as the browser reaches no other and lacks the fleet's CA.
func relay(t *testing.T, sidecar api.Client) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: sidecar.Address})
	proxy.Transport = &http.Transport{TLSClientConfig: sidecar.TLS, DisableKeepAlives: true}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL + "/"
}

func (s scene) asOperator(page string) { s.SignIn(s.home+"#/"+page, s.follower.Client.Token) }

func (s scene) awaitTopology(name, what string, met func(api.Topology) bool) api.Topology {
	s.Helper()
	return must(s.follower.Await(bounded(s.T), name, what, met))(s.T)
}

func (s scene) tenant() {
	token := must(os.ReadFile(filepath.Join(s.follower.Dir, "state", api.TokenFile+"-acme")))(s.T)
	s.SignIn(s.home, string(bytes.TrimSpace(token)))
	s.Sees("Signed in as tenant acme", "job", "1 of 1")
	s.Lacks("words", "Pause all")
	s.Press("Nodes")
	s.Sees("job")
	s.Lacks("words", "slots free", "follower")

	s.Press("job")
	s.Enter("p99", "900ms")
	s.Sees("Goal: a p99 within 900ms")
	s.Press("Reset")
	s.Sees("Goal: to keep up")
	s.Press("Pause")
	s.Sees("Resume")
	for _, m := range s.fleet.Members {
		command(s.T, m.Sidecar, 0, "status", "job is paused")
	}
	s.Press("Resume")
	s.Check(s.Await("!" + browser.Control("Resume")))

	command(s.T, s.follower.Sidecar, 0, "pause job")
	s.Check(s.Await(`document.querySelector("main > .buttons").innerText.includes("paused") && !` +
		browser.Control("Resume")))
	command(s.T, s.follower.Sidecar, 0, "resume job")
	s.Go("topology?name=words")
	s.Sees(`no topology is named "words"`)
}

func (s scene) caps() {
	command(s.T, s.follower.Sidecar, 0, "policy set job mpc --set always_cap=true")
	defer command(s.T, s.follower.Sidecar, 0, "policy set job sizer")
	job := s.awaitTopology(rig.Job, "each host's cap", isCappedOnEachHost)
	if job.Workers[0].Cap == 0 {
		s.Skip(job.Workers[0].Cause)
	}
	awaitCaps := func(pattern string) {
		s.Helper()
		s.Check(s.Await(fmt.Sprintf(`[...document.querySelectorAll("tbody tr")].filter((row) => {
			const column = [...row.closest("table").tHead.rows[0].cells].findIndex((th) => th.textContent === "Cap");
			return row.cells[0].textContent === "job" && /%s/.test(row.cells[column].textContent);
		}).length === 3`, pattern)))
	}
	s.asOperator("nodes")
	awaitCaps(`^\d+\.\d\d$`)
	s.Check(s.Shoot("real-caps"))

	s.Press("Topologies")
	s.Press("Pause all")
	defer command(s.T, s.follower.Sidecar, 0, "resume")
	s.Press("Nodes")
	s.Sees("Weir is paused")
	awaitCaps("^none$")
	for _, w := range job.Workers {
		if quota := rig.Quota(w.PID.Or(0)); quota != 0 {
			s.Errorf("the page shows no cap, and %s has a quota of %v", w.ID, quota)
		}
	}
}

func (s scene) approval() {
	s.asOperator("topology?name=words")
	s.Press("Approve this change")
	s.Check(s.Await(`["split 1 → 2", "That restarts workers", "It would lose any state in count"]
		.every((text) => document.querySelector("dialog[open]")?.innerText.includes(text))`))
	s.Check(s.Shoot("real-approval"))
	s.Press("Send it")
	s.Sees("The change was sent.")

	for _, m := range s.fleet.Members {
		s.Check(m.Stop(syscall.SIGKILL))
	}
	s.Sees("These figures are stale: the sidecar does not answer")
	for _, m := range s.fleet.Members {
		s.Check(m.Start(bounded(s.T)))
	}
	words := s.awaitTopology("words", "the approved change", func(t api.Topology) bool {
		return rig.Exact(t) && len(t.Actions) > 0 && t.Actions[0].Result == instrumentation.Done
	})
	s.IsGrey(false)
	s.Sees("Signed in as the operator", "An operator approved the advice of sizer", "by operator", "× 2")
	s.Lacks("Approve this change")
	if sent := s.fleet.Rebalances(words.ID); sent != 1 || len(words.Actions) != 1 {
		s.Errorf("%d rebalances, for %+v", sent, words.Actions)
	}
}

func (s scene) silentProbes() {
	words := s.awaitTopology("words", "exact readings", rig.Exact)
	s.asOperator("topology?name=words")
	s.Sees("✓ met")
	// The test's own cluster started this worker.
	pid := words.Workers[0].PID.Or(0)
	if pid <= 0 {
		s.Fatalf("the worker's process is unknown: %+v", words.Workers)
	}
	s.Check(syscall.Kill(pid, syscall.SIGSTOP))
	resume := func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	defer resume()
	s.Sees("there is no verdict on words")
	s.IsGrey(true)
	s.Lacks("✓ met", "✕ missed", "Read 0s ago")
	s.Check(s.Shoot("real-silent"))
	s.Go("")
	s.Sees("no sound readings", "1 of 2")
	s.IsGrey(false)
	resume()
	s.Sees("2 of 2")
	s.Lacks("no verdict on")
}

func (s scene) hungNimbus() {
	s.asOperator("topology?name=job")
	s.Sees("✓ met")
	s.Check(s.fleet.Cluster.SignalDaemon("nimbus", syscall.SIGSTOP))
	resume := func() { s.Check(s.fleet.Cluster.SignalDaemon("nimbus", syscall.SIGCONT)) }
	defer resume()
	s.Sees("These figures are stale: the cluster cannot be read")
	s.IsGrey(true)
	s.Lacks("✓ met", "Read 0s ago")
	s.Check(s.Shoot("real-hung"))
	s.Press("Pause")
	await(s.T, s.follower.Sidecar, "the pause", func(now api.Status) bool {
		return slices.Contains(now.Paused.Topologies, rig.Job)
	})
	resume()
	s.IsGrey(false)
	s.Sees("✓ met", "Resume")
}
