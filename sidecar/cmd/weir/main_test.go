package main

import (
	"bytes"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestMain(m *testing.M) {
	// A built-in policy's process is named after the policy.
	commands := map[string]func(){"weir": main, "weir-policy-careless": careless}
	for _, builtin := range builtins() {
		commands["weir-policy-"+builtin.Describe().Name] = policy
	}
	testscript.Main(m, commands)
}

// policy leaves without the race detector's sleep, as a policy is given no environment to turn that off.
func policy() {
	main()
	syscall.Exit(0)
}

func TestScripts(t *testing.T) {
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
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "until": until, "expand": expand, "jar": jar},
	})
}

// recordedTracker has one word count, without metrics.
func recordedTracker(w http.ResponseWriter, r *http.Request) {
	body, err := os.ReadFile(filepath.Join("../../../integration/heron/testdata/newer", filepath.Base(r.URL.Path)+".json"))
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
func until(ts *testscript.TestScript, _ bool, args []string) {
	deadline := time.Now().Add(time.Minute)
	for poll := time.Tick(50 * time.Millisecond); ts.Exec(args[1], args[2:]...) != nil || !strings.Contains(ts.ReadFile("stdout"), args[0]); <-poll {
		if time.Now().After(deadline) {
			ts.Fatalf("it never printed %q", args[0])
		}
	}
}

// expand fills the closed port into a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
}

func TestTenantsNamesCannotSteerTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\tb%d\n"
	status := api.Status{TakenAt: in.Known(time.Now()), Topologies: map[string]api.Topology{
		name: {Components: []api.Component{{Name: name}}, Notes: []string{name}, Decision: &api.Decision{Text: name}},
	}}
	var out bytes.Buffer
	printStatus(&out, status, time.Now())
	printAdvice(&out, status, "")
	if text := out.String(); strings.Contains(text, "\x1b") || strings.Count(text, "a\uFFFD[2J\uFFFDb%d\uFFFD") != 8 {
		t.Errorf("%q", text)
	}
}
