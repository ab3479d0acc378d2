//go:build cluster

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/heron"
	"github.com/weir-sidecar/weir/integration/internal/standin"
	"github.com/weir-sidecar/weir/integration/sim"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// startHeron returns a stand-in whose word count has run for five minutes.
func startHeron(t *testing.T, rate float64) *standin.Heron {
	const age = 5 * time.Minute
	h := standin.New(standin.Options{
		Topologies: []sim.Topology{standin.WordCount("wc", rate)},
		Start:      time.Now().Add(-age - standin.Step).Truncate(time.Second),
	})
	t.Cleanup(h.Close)
	h.Advance(age)
	return h
}

func runEngine(t *testing.T, e interface {
	engine.Runner
	io.Closer
}) {
	ended := make(chan error)
	go func() { ended <- e.Run(t.Context()) }()
	t.Cleanup(func() { check(t, errors.Join(<-ended, e.Close())) })
}

func TestOneLookAtHeron(t *testing.T) {
	h := startHeron(t, 5000)
	status := must(weirJSON(t, "advise", "--tracker", h.Tracker.URL, "--throughput", "5000", "wc"))(t)
	split, count := component(status.Topologies["wc"], "split"), component(status.Topologies["wc"], "count")
	if split.Advised.Or(0) != 4 || count.Advised.Or(0) != 8 || split.Origin != instrumentation.Coarse {
		t.Errorf("advice: %+v and %+v", split, count)
	}
	output, exit := weir(t, "doctor", "--tracker", h.Tracker.URL)
	wantText(t, fmt.Sprint(output, "exit ", exit), `"__execute-time-ns": SUM`, "It has no probe", "exit 0")
	h.Tracker.Break(standin.Faults()["an HTML page in place of"])
	for _, command := range []string{"advise", "doctor"} {
		output, exit = weir(t, command, "--tracker", h.Tracker.URL)
		wantText(t, fmt.Sprint(output, "exit ", exit), "an HTML page", "exit 1")
	}
}

func TestSidecarsOnHeronElectOneThatUpdates(t *testing.T) {
	h := startHeron(t, 5000)
	var line []*rig.Sidecar
	for i := range 2 {
		body := fmt.Sprintf("cluster: {name: s%d, zookeeper: {servers: [%q], session_timeout: 4s, %s}}\ninterval: 1s\n",
			i, shared.Cluster.ZooKeeper, rig.Digest) +
			"topologies: [{match: wc, policy: ds2, mode: apply, stateless: [count], resizable: [count], " +
			"limits: {workers: {max: 10}}, goal: {throughput: 5000}}]"
		s := stopAtEnd(
			t,
			must(shared.StartSidecarOn(
				bounded(t),
				fmt.Sprintf("{heron: {tracker: %q, api: %q, cluster: local}}", h.Tracker.URL, h.API.URL),
				body,
			))(t),
		)
		awaitSidecars(t, s, i+1)
		line = append(line, s)
	}
	j := &job{t: t, name: "wc", sidecar: line[1]}
	j.await("the update", func(api.Topology) bool { return len(h.Changes()) > 0 })
	h.Advance(time.Minute)
	j.awaitDone(1)
	j.command(2, "policy set wc rt", "rt cannot work here", "engine.heron.probe_socket")

	check(t, line[0].Stop(syscall.SIGKILL))
	must(rig.Await(
		bounded(t),
		"the next leader",
		func() (api.Status, error) { return line[1].Status(t.Context()) },
		func(s api.Status) bool {
			return len(s.Sidecars) == 1 && len(s.Topologies["wc"].Actions) == 1
		},
	))(t)
	j.command(0, "deactivate wc", "Sent")
	j.awaitDone(2)
	j.command(0, "activate wc", "Sent")
	j.awaitDone(3)
	j.command(0, "explain wc", "1 are used")
	wantText(t, fmt.Sprint(h.Changes()), "[update wc deactivate wc activate wc]")
}

// startInstance runs the probe's jar in a JVM that has the command line of one of Heron's instances.
func startInstance(t *testing.T, kind string, task int, socket, topology string) {
	const module = "../../instrumentation/heron/target/"
	if _, err := os.Stat(module + "dependency/heron-api.jar"); err != nil {
		t.Fatalf(`run "make test-java" first: %v`, err)
	}
	cmd := exec.CommandContext(
		t.Context(),
		"java",
		"-XX:+UseSerialGC",
		"-XX:TieredStopAtLevel=1",
		"-cp",
		"../../lib/weir/weir-heron.jar:"+module+"test-classes:"+module+"dependency/heron-api.jar",
		"weir.heron.StandInInstance",
		kind,
		strconv.Itoa(task),
		socket,
		"org.apache.heron.instance.HeronInstance",
		"-topology_id",
		topology,
		"-stmgr_id",
		"stmgr-1",
	)
	cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
}

func TestHeronsProbeMeasuresAndIsSteered(t *testing.T) {
	h, socket := startHeron(t, 50), filepath.Join(shared.Dir, "heron.sock")
	e := heron.New(heron.Options{Tracker: h.Tracker.URL, ProbeSocket: socket})
	runEngine(t, e)
	id := h.Truth("wc").ID
	for i, kind := range []string{"spout", "bolt", "blind"} {
		startInstance(t, kind, i+1, socket, id)
	}
	awaitOn := func(
		view engine.Engine, what string, met func(*instrumentation.Topology) bool,
	) *instrumentation.Topology {
		t.Helper()
		return must(rig.Await(bounded(t), what, func() (*instrumentation.Topology, error) {
			snapshot, err := view.Observe(t.Context())
			return &append(snapshot.Topologies, instrumentation.Topology{})[0], err
		}, func(t *instrumentation.Topology) bool { return t.Phase == instrumentation.Running && met(t) }))(t)
	}
	await := func(what string, met func(*instrumentation.Topology) bool) *instrumentation.Topology {
		t.Helper()
		return awaitOn(e, what, met)
	}
	within := func(value, least, most float64) bool { return value >= least && value <= most }

	// Half of a bolt's work is before execute, which only the loop shows.
	first := await("exact readings", func(t *instrumentation.Topology) bool {
		source := t.Component("source").Activity()
		split := t.Component("split").Activity()
		count := t.Component("count").Activity()
		return source.Origin == instrumentation.Exact && source.Idle.Or(0) > 0.8 &&
			within(t.Latency.Quantile(0.5).Or(0).Seconds(), 0.19, 0.25) &&
			within(split.In, 45, 55) &&
			within(split.Useful.Or(0), 0.45, 0.65) &&
			split.Origin == instrumentation.Exact &&
			count.Origin == instrumentation.Exact &&
			within(count.Useful.Or(0), 0.2, 0.35)
	})
	wantText(
		t,
		string(must(os.ReadFile(fmt.Sprintf("/proc/%d/comm", first.Executor("split#2").Reading.ThreadID.Or(0))))(t)),
		"ExecutorThread",
	)
	awaitOn(e.Local(), "this host's container", func(t *instrumentation.Topology) bool {
		return t.Workers[0].CPU.Or(0) > 0
	})

	holding := engine.Holding{
		Topology: id,
		Tasks:    map[string][]int{"source": {1, 2}},
		Workers:  map[string]int{"container_1": 1},
	}
	hold := func(targets ...instrumentation.Target) {
		holding.Targets = targets
		e.Hold([]engine.Holding{holding})
		e.Cap([]engine.Holding{holding})
	}
	hold(instrumentation.Target{Knob: instrumentation.InFlight, Subject: "source", To: 2})
	await("two tuples in flight", func(t *instrumentation.Topology) bool {
		source := t.Component("source")
		return source.Intake.InFlight == 2 && source.Activity().Out < 13 && source.Activity().AtPendingLimit.Or(0) > 0.8
	})
	hold()
	await("its own limit", func(t *instrumentation.Topology) bool { return t.Component("source").Activity().Out > 40 })

	t.Run("priorities", func(t *testing.T) {
		if os.Geteuid() != 0 {
			t.Skip("it takes CAP_SYS_NICE")
		}
		grant := instrumentation.Grant{
			Core:   instrumentation.Known(0),
			Cost:   5 * time.Millisecond,
			Period: 20 * time.Millisecond,
		}
		hold(
			instrumentation.Target{
				Knob:    instrumentation.Priority,
				Subject: "source#1",
				To:      2,
				Node:    "wc/container_1",
				Grant:   grant,
			},
			instrumentation.Target{
				Knob:    instrumentation.Priority,
				Subject: "split#2",
				To:      3,
				Node:    "wc/container_1",
				Grant:   grant,
			},
		)
		await("priorities and a core", func(t *instrumentation.Topology) bool {
			inForce := func(name string) instrumentation.Scheduling {
				return cmp.Or(t.Executor(name).Realtime, &instrumentation.Realtime{}).InForce
			}
			return inForce("source#1").Class == instrumentation.FIFO && inForce("split#2").Priority == 3 &&
				inForce("split#2").CPU.Or(-1) >= 0 &&
				t.Workers[0].Helpers.Class == instrumentation.FIFO
		})
	})
	t.Run("caps", func(t *testing.T) {
		if !mayCap() {
			t.Skip("it takes a writable cgroup with the cpu controller")
		}
		hold(instrumentation.Target{Knob: instrumentation.Cap, Subject: "container_1", To: 0.5})
		await("one cap on the whole container", func(t *instrumentation.Topology) bool {
			groups := map[string]bool{}
			for _, c := range t.Components {
				memberships, _ := os.ReadFile(
					fmt.Sprintf("/proc/%d/cgroup",
						cmp.Or(c.Executors[0].Reading, &instrumentation.Reading{}).ThreadID.Or(0)),
				)
				groups[string(memberships)] = true
			}
			return t.Workers[0].Allotment == instrumentation.Allotment{Cap: 0.5} && len(groups) == 1
		})
	})
}
