//go:build cluster && slow

package hosts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// timeout bounds each wait. It is far more than a passing run needs.
const timeout = 3 * time.Minute

func TestMain(m *testing.M) {
	rig.ServeSizer()
	switch err := rig.Isolate(neededVersions()...); {
	case errors.Is(err, rig.ErrNoNamespaces) && os.Getenv("CI") == "":
		fmt.Println("Skipping the tests on several hosts:", err)
	case err != nil:
		fmt.Println(err)
		os.Exit(1)
	default:
		m.Run()
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

func prepare(t *testing.T) *rig.Rig {
	r := must(rig.Prepare("../../.."))(t)
	t.Cleanup(func() {
		var failure error
		if t.Failed() {
			failure = errors.New("it failed")
		}
		check(t, r.Stop(failure))
	})
	return r
}

func startSidecar(t *testing.T, r *rig.Rig, storm, body string) *rig.Sidecar {
	t.Helper()
	s := must(r.StartSidecarFor(bounded(t), storm, body))(t)
	t.Cleanup(func() { check(t, s.Stop(syscall.SIGTERM)) })
	return s
}

func await(t *testing.T, s *rig.Sidecar, what string, met func(api.Status) bool) {
	t.Helper()
	ctx := bounded(t)
	must(rig.Await(ctx, what, func() (api.Status, error) { return s.Status(ctx) }, met))(t)
}

func awaitJob(t *testing.T, s *rig.Sidecar, what string, met func(api.Topology) bool) api.Topology {
	t.Helper()
	return must(s.Await(bounded(t), rig.Job, what, met))(t)
}

// awaitTrouble waits for an engine's error, a warning or a note on the job that has all parts.
func awaitTrouble(t *testing.T, s *rig.Sidecar, parts ...string) {
	t.Helper()
	await(t, s, fmt.Sprintf("%q", parts), func(s api.Status) bool {
		return holds(fmt.Sprint(s.EngineError, s.Warnings, s.Topologies[rig.Job].Notes), parts...)
	})
}

func holds(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// command runs weir beside a sidecar, and checks its exit status and output.
func command(t *testing.T, s *rig.Sidecar, status int, line string, parts ...string) {
	t.Helper()
	if output, got := s.Command(bounded(t), strings.Fields(line)...); got != status || !holds(output, parts...) {
		t.Fatalf("weir %s exits %d, want %d and %q:\n%s", line, got, status, parts, output)
	}
}

// scale resizes the job by hand, and waits until that is seen to be done.
func scale(t *testing.T, s *rig.Sidecar, size int) {
	t.Helper()
	ctx := bounded(t)
	must(rig.Await(ctx, "the resize to be sent", func() (api.Scaled, error) {
		return s.Client.Scale(ctx, api.Scale{Topology: rig.Job, Executors: map[string]int{"work": size}})
	}, func(a api.Scaled) bool { return a.Sent }))(t)
	awaitJob(t, s, "the resize", func(j api.Topology) bool {
		return rig.Exact(j) && j.Executors["work"] == size && j.Actions[len(j.Actions)-1].Result == instrumentation.Done
	})
}
