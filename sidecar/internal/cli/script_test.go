package cli

import (
	"bytes"
	"errors"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/storm"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/policies/auto"
	"github.com/weir-sidecar/weir/policies/dhalion"
	"github.com/weir-sidecar/weir/policies/ds2"
	"github.com/weir-sidecar/weir/policies/fair"
	"github.com/weir-sidecar/weir/policies/mpc"
	"github.com/weir-sidecar/weir/policies/rt"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/scenario"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// testParts are the engines and the policies that the scripts use.
func testParts() wiring.Parts {
	policies := []plugins.Policy{
		auto.New(),
		ds2.New(),
		dhalion.New(), dhalion.SLO(), dhalion.Reactive(), dhalion.Proactive(), dhalion.Rapid(),
		rt.New(),
		mpc.New(),
		fair.WRR(), fair.CBWFQ(),
	}
	return wiring.Parts{
		Drivers:  []engine.Driver{storm.Driver{}, heron.Driver{}, scenario.Driver{}},
		Policies: append(policies, tuning.Policies()...),
	}
}

func TestMain(m *testing.M) {
	commands := map[string]func(){"weir": weirMain, "weir-policy-careless": careless}
	// A built-in policy's process is named after the policy.
	for _, name := range testParts().PolicyNames() {
		commands["weir-policy-"+name] = weirMain
	}
	// Several scripts mostly wait for a sidecar's clock, so more of them can run than there are cores.
	// This only changes the default of -parallel.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2))
	testscript.Main(m, commands)
}

// weirMain exits by a system call, which skips the race detector's sleep of a second.
// A policy is given no environment in which GORACE could turn that off.
func weirMain() { syscall.Exit(Main(testParts())) }

func TestScripts(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(web.Close)
	tracker := httptest.NewServer(http.HandlerFunc(recordedTracker))
	t.Cleanup(tracker.Close)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("WEB", web.Listener.Addr().String())
			env.Setenv("TRACKER", tracker.URL)
			env.Setenv("CLOSED", closed.Addr().String())
			recording, err := filepath.Abs("testdata/version1.jsonl.gz")
			env.Setenv("RECORDING", recording)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  exits,
			"until":  until,
			"expand": expand,
			"jar":    jar,
		},
	})
}

// recordedTracker has one word count, without metrics.
func recordedTracker(w http.ResponseWriter, r *http.Request) {
	body, err := os.ReadFile(
		filepath.Join("../../../integration/heron/testdata/newer", filepath.Base(r.URL.Path)+".json"),
	)
	if err != nil {
		body = []byte(`{"timeline":{}}`)
	}
	_, _ = w.Write(body)
}

// exits runs "exits STATUS COMMAND...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if failure, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = failure.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// until runs "until TEXT COMMAND...", again and again until it prints the text.
// Each try starts a process, so it backs off.
func until(ts *testscript.TestScript, _ bool, args []string) {
	const maxDelay = 500 * time.Millisecond
	deadline, delay := time.Now().Add(time.Minute), 50*time.Millisecond
	for ts.Exec(args[1], args[2:]...) != nil || !strings.Contains(ts.ReadFile("stdout"), args[0]) {
		if time.Now().After(deadline) {
			ts.Fatalf("it never printed %q", args[0])
		}
		time.Sleep(delay)
		delay = min(delay*3/2, maxDelay)
	}
}

// expand fills the closed port into a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

func TestTenantsNamesCannotSteerTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\tb%d\n"
	status := api.Status{TakenAt: instrumentation.Known(time.Now()), Topologies: map[string]api.Topology{
		name: {Components: []api.Component{{Name: name}}, Notes: []string{name}, Decision: &api.Decision{Text: name}},
	}}
	var out bytes.Buffer
	printStatus(&out, status, time.Now())
	printAdvice(&out, status, "")
	if text := out.String(); strings.Contains(text, "\x1b") || strings.Count(text, "a\uFFFD[2J\uFFFDb%d\uFFFD") != 8 {
		t.Errorf("%q", text)
	}
}
