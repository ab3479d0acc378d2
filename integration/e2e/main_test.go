//go:build cluster

package e2e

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
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// timeout bounds each wait. It is far more than a passing run needs.
const timeout = 3 * time.Minute

var shared *rig.Rig

func TestMain(m *testing.M) {
	rig.ServeSizer()
	stormYAML := map[string]any{
		"weir.spare.tasks":      12,
		"weir.spare.ackers":     3,
		"weir.spare.topologies": []string{"spare-*"},
		"weir.spare.components": []string{"count"},
		"storm.scheduler":       rig.Scheduler,
		// A supervisor that one test stops must soon be of use to the next.
		"blacklist.scheduler.tolerance.time.secs": 20,
		"blacklist.scheduler.resume.time.secs":    30,
	}
	secured, err := makeKafkaKeys()
	if err == nil {
		shared, err = rig.Start(context.Background(), "../..", devcluster.Options{
			Settings: stormYAML, Kafka: true, SecuredKafka: secured, Progress: os.Stderr,
		})
	}
	if err == nil {
		if m.Run() != 0 {
			err = errors.New("tests failed")
		}
		err = shared.Stop(err)
	}
	if err = errors.Join(err, os.RemoveAll(kafkaKeys)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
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
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), timeout)
	t.Cleanup(cancel)
	return ctx
}

// quick returns a configuration with short timers and one entry for all topologies, by default under ds2.
func quick(entry string, limits ...string) string {
	if !strings.Contains(entry, "policy:") {
		entry += ", policy: ds2"
	}
	return fmt.Sprintf(
		"interval: 2s\nwarm_up: 3s\ntopologies: [{match: '*', drain: 1s, options: {confirm: 6s}, limits: {%s}, %s}]\n",
		strings.Join(append(limits, "settle: 12s"), ", "),
		entry,
	)
}

// slowDrain leaves time to interfere with a drain, if the job takes ticks or has no probe.
func slowDrain(configuration string) string {
	return strings.Replace(configuration, "drain: 1s", "drain: 10s", 1)
}

// ticksEvery gives a job's bolts ticks, for one of which a drain waits.
func ticksEvery(seconds int) map[string]any {
	return map[string]any{"topology.tick.tuple.freq.secs": seconds}
}

// submitSlowToDrain is submitOverloaded, for a sidecar with slowDrain.
func submitSlowToDrain(t *testing.T, sidecar *rig.Sidecar, name string) *job {
	return submit(t, sidecar, rig.Sample{Name: name, Class: samples.Pipeline, Rate: 250, Settings: ticksEvery(5)},
		"--stage work:wait:10ms:1:12 --max-pending 100")
}

func startSidecar(t *testing.T, body string) *rig.Sidecar {
	t.Helper()
	return stopAtEnd(t, must(shared.StartSidecar(bounded(t), body))(t))
}

func stopAtEnd(t *testing.T, s *rig.Sidecar) *rig.Sidecar {
	t.Cleanup(func() {
		if err := s.Stop(syscall.SIGTERM); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			log, _ := os.ReadFile(s.Log)
			t.Logf("the sidecar's log:\n%s", log)
		}
	})
	return s
}

// job is a sample on the shared cluster, as one sidecar sees it.
type job struct {
	*samples.Driver
	t       *testing.T
	name    string
	sidecar *rig.Sidecar
	killed  bool
}

func submit(t *testing.T, sidecar *rig.Sidecar, sample rig.Sample, flags string) *job {
	t.Helper()
	sample.Flags = strings.Fields(flags)
	j := &job{t: t, name: sample.Name, sidecar: sidecar}
	t.Cleanup(j.kill)
	j.Driver = must(shared.Submit(bounded(t), sample))(t)
	return j
}

func (j *job) kill() {
	if !j.killed {
		j.killed = true
		if err := shared.Cluster.Kill(bounded(j.t), j.name); err != nil {
			j.t.Error(err)
		}
	}
}

func (j *job) await(what string, met func(api.Topology) bool) api.Topology {
	j.t.Helper()
	return must(j.sidecar.Await(bounded(j.t), j.name, what, met))(j.t)
}

func (j *job) awaitReason(reason string) api.Topology {
	j.t.Helper()
	return j.await("the reason "+reason, func(t api.Topology) bool { return rig.Reason(t) == reason })
}

// awaitDone waits for the nth action to end well, and returns the topology then.
func (j *job) awaitDone(n int) api.Topology {
	j.t.Helper()
	t := j.await(fmt.Sprint("action ", n), func(t api.Topology) bool {
		return len(t.Actions) >= n && t.Actions[n-1].Result != instrumentation.Pending
	})
	if a := t.Actions[n-1]; a.Result != instrumentation.Done {
		j.t.Fatalf("action %d: %+v", n, a)
	}
	return t
}

func (j *job) awaitFigures(what string, met func(samples.Reading) bool) {
	j.t.Helper()
	must(rig.AwaitFigures(bounded(j.t), j.Driver, what, met))(j.t)
}

// awaitCaughtUp goes by the topology's own figures, not by Weir's.
func (j *job) awaitCaughtUp(rate int64) {
	j.t.Helper()
	j.awaitFigures("the backlog to drain", func(r samples.Reading) bool { return r.Acked > 0 && r.Backlog() < rate/2 })
}

func (j *job) awaitMoreAcks() {
	j.t.Helper()
	before := must(j.Read())(j.t)
	j.awaitFigures("more acks", func(r samples.Reading) bool { return r.Acked > before.Acked+200 })
}

func component(t api.Topology, name string) api.Component {
	for _, c := range t.Components {
		if c.Name == name {
			return c
		}
	}
	return api.Component{}
}

func measured(origin instrumentation.Origin) func(api.Topology) bool {
	return func(t api.Topology) bool {
		for _, c := range t.Components {
			if c.Origin != origin || c.Coverage < 1 {
				return false
			}
		}
		return t.Phase == instrumentation.Running
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// weir runs the binary, and returns what it printed and its exit status.
func weir(t *testing.T, args ...string) (string, int) {
	cmd := exec.CommandContext(bounded(t), shared.Weir, args...)
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

func weirJSON(t *testing.T, args ...string) (status api.Status, err error) {
	output, _ := weir(t, append(args, "--json")...)
	return status, json.Unmarshal([]byte(output), &status)
}
