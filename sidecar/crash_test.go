package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
)

// hostVariable holds the configuration of a copy of the test binary that plays the sidecar.
const hostVariable = "WEIR_TEST_HOST"

// The host asks over its standard streams, so that the cluster outlives it.
type (
	engineCall struct {
		// Change is nil for a look. Status is that after the cycle before.
		Change *engine.Change
		Status api.Status
	}
	answer struct {
		Snapshot instrumentation.Snapshot
		// DiskFull has the host's writes to files fail from now on.
		DiskFull bool
	}
)

type remoteEngine struct {
	sidecar *stepped
	answers *json.Decoder
}

func (e *remoteEngine) ask(change *engine.Change) (a answer, err error) {
	if err = json.NewEncoder(os.Stdout).Encode(engineCall{change, e.sidecar.status()}); err == nil {
		err = e.answers.Decode(&a)
	}
	var limit syscall.Rlimit
	err = errors.Join(err, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	limit.Cur = limit.Max
	if a.DiskFull {
		limit.Cur = 0
	}
	return a, errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
}

func (e *remoteEngine) Observe(context.Context) (instrumentation.Snapshot, error) {
	a, err := e.ask(nil)
	return a.Snapshot, err
}

func (e *remoteEngine) Apply(_ context.Context, change engine.Change) error {
	_, err := e.ask(&change)
	return err
}

type exiting struct{}

func (exiting) Helper()           {}
func (exiting) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// playHost runs cycles until it is killed.
func playHost(configuration string) {
	var c config.Config
	check(exiting{}, json.Unmarshal([]byte(configuration), &c))
	e := &remoteEngine{answers: json.NewDecoder(os.Stdin)}
	e.sidecar = start(exiting{}, c, e)
	for {
		check(exiting{}, e.sidecar.cycle())
	}
}

// serveHost starts a host and answers it until goOn says no, and then kills it. goOn is asked
// before each call reaches the world, and again before the reply to a change is sent.
func serveHost(t *testing.T, w *world, c config.Config, goOn func(q engineCall, reply *answer) bool) {
	host := exec.Command(os.Args[0])
	host.Env, host.Stderr = append(os.Environ(), hostVariable+"="+string(asJSON(t, c))), os.Stderr
	to, err := host.StdinPipe()
	check(t, err)
	from, err := host.StdoutPipe()
	check(t, errors.Join(err, host.Start()))
	defer func() { _, _ = host.Process.Kill(), host.Wait() }()
	for questions := json.NewDecoder(from); ; {
		var q engineCall
		var a answer
		check(t, questions.Decode(&q))
		if !goOn(q, &a) {
			return
		}
		if q.Change == nil {
			a.Snapshot, err = w.Observe(t.Context())
		} else if err = w.Apply(t.Context(), *q.Change); !goOn(q, &a) {
			return
		}
		check(t, errors.Join(err, json.NewEncoder(to).Encode(a)))
	}
}

// Growth is sent, seen, judged useless and undone, and the undo is seen.
const uselessGrowth = `
duration: 1h
interval: 30s
topologies:
  - name: job
    load: {steps: {0s: 4000}}
    components:
      - {name: source, cost: 10us}
      - {name: work, inputs: source, executors: 3, cost: 1ms, rate_limit: 3000}
`

func wantOneGrowthAndItsUndo(t *testing.T, w *world, job api.Topology) {
	t.Helper()
	var story []string
	for _, a := range job.Actions {
		if a.OutcomeReason != "not_received" {
			story = append(story, strings.TrimSpace(fmt.Sprint(a.By, " ", a.Result, " ", a.Verdict)))
		}
	}
	if got := strings.Join(story, ", "); len(w.applied) != 2 || got != "policy done external_limit, undo done" ||
		job.Executors["work"] != 3 || job.Decision.Reason != "external_limit" {
		t.Errorf("%d changes; %s; executors %v; %+v", len(w.applied), got, job.Executors, job.Decision)
	}
}

// The journal is written once between any two calls to the engine, so a kill at each
// call, and on both sides of a change, falls between each pair of writes.
func TestAHostKilledAtAnyStepActsExactlyOnce(t *testing.T) {
	t.Parallel()
	for step, reached := 1, true; reached; step++ {
		w, c := newWorld(t, t.TempDir(), []byte(uselessGrowth), "ds2")
		left := step
		serveHost(t, w, c, func(q engineCall, _ *answer) bool {
			left--
			actions := q.Status.Topologies["job"].Actions
			reached = len(actions) < 2 || actions[1].Result == instrumentation.Pending
			return left > 0
		})
		var job api.Topology
		serveHost(t, w, c, func(q engineCall, _ *answer) bool {
			job = q.Status.Topologies["job"]
			return w.Elapsed() < 15*time.Minute
		})
		wantOneGrowthAndItsUndo(t, w, job)
		if t.Failed() || !reached && step < 10 {
			t.Fatalf("killed at step %d", step)
		}
	}
}

func TestAFullDiskStopsActionsUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	w, c := newWorld(t, t.TempDir(), []byte(uselessGrowth), "ds2")
	var status api.Status
	serveHost(t, w, c, func(q engineCall, a *answer) bool {
		status, a.DiskFull = q.Status, w.Elapsed() < 5*time.Minute
		if w.Elapsed() == 4*time.Minute {
			d := status.Topologies["job"].Decision
			if len(w.applied) > 0 || d.Reason != "journal_failed" ||
				!strings.Contains(status.JournalError, "file too large") {
				t.Errorf("%d changes; %+v; %s", len(w.applied), d, status.JournalError)
			}
		}
		return w.Elapsed() < 20*time.Minute
	})
	wantOneGrowthAndItsUndo(t, w, status.Topologies["job"])
	if status.JournalError != "" {
		t.Error(status.JournalError)
	}
}
