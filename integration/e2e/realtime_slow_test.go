//go:build cluster && slow

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"os"
	"strconv"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// The local cluster's hosts.
const firstHost, secondHost = "127.0.0.2", "127.0.0.3"

func (j *job) awaitBeats() {
	j.t.Helper()
	before := must(j.Read())(j.t).Latency.Count()
	j.awaitFigures("more tuples", func(r samples.Reading) bool { return r.Latency.Count() > before+100 })
}

func TestAStreamOutlivesItsWorkerAndItsSidecar(t *testing.T) {
	sidecar := startSidecar(t, realtime("policy: rt"))
	j := submit(t, sidecar, rig.Sample{Name: "survivor", Class: samples.Beat},
		"--realtime --workers 2 --pin "+firstHost+" --pin "+secondHost)
	job := j.awaitPriorities(instrumentation.FIFO)
	if !slices.ContainsFunc(job.Realtime.Threads, func(thread api.Thread) bool { return thread.Name == "network" }) {
		t.Errorf("no priority for the threads between workers: %+v", job.Realtime.Threads)
	}
	killed := job.Workers[1].PID.Or(0)
	check(t, syscall.Kill(killed, syscall.SIGKILL))
	pid := j.await("the settings to return", func(t api.Topology) bool {
		return t.Workers[1].PID.Or(killed) != killed && rig.Scheduled(instrumentation.FIFO)(t)
	}).Workers[1].PID.Or(0)

	check(t, sidecar.Stop(syscall.SIGKILL))
	for range 8 {
		j.awaitBeats()
	}
	if len(realtimeThreads(pid)) < 3 {
		t.Error("a stream that behaves lost its priorities with the sidecar")
	}
	check(t, j.Slow(pid, 20))
	j.awaitRealtimeThreads(pid, "the probe to give them up", none)
	check(t, j.Slow(pid, 1))

	// The next start undoes what is left, in the other worker too.
	check(t, sidecar.Start(bounded(t)))
	j.awaitPriorities(instrumentation.FIFO)
	check(t, sidecar.Stop(syscall.SIGKILL))
	startSidecar(t, "interval: 1s\n")
	j.awaitRealtimeThreads(job.Workers[0].PID.Or(0), "a sidecar that grants nothing to take them", none)
	j.awaitBeats()
}

func TestANewcomerIsRefusedAndAReservationIsMade(t *testing.T) {
	sidecar := startSidecar(t, realtime("policy: rt, options: {class: deadline, spare_cores: 1000}"))
	first := submit(t, sidecar, rig.Sample{Name: "reserved", Class: samples.Beat},
		"--realtime --bolts 1 --cost 4ms --deadline 50ms --gap 8ms")
	first.awaitPriorities(instrumentation.Deadline)
	first.awaitBeats()
	// A bolt keeps its gap through a burst, and its handler hears of that.
	check(t, first.SetBeat(100e6, 4, 1))
	first.awaitFigures("an early arrival", func(r samples.Reading) bool { return r.Calls["early_arrival"] > 10 })
	second := submit(t, sidecar, rig.Sample{Name: "newcomer", Class: samples.Beat},
		"--realtime --bolts 1 --cost 4ms --deadline 50ms")
	wantText(t, second.awaitReason("refused").Decision.Text, "and 70% is allowed")
	second.awaitBeats()
}

func TestPinsHoldWithNoSidecar(t *testing.T) {
	client := nimbus.New(nimbus.Options{Seeds: []string{shared.Cluster.Nimbus}})
	defer client.Close()
	look := func(name, what string, met func(nimbus.Info) bool) nimbus.Info {
		t.Helper()
		return must(rig.Await(bounded(t), what, func() (info nimbus.Info, err error) {
			cluster, err := client.Cluster(t.Context())
			named := func(t nimbus.Topology) bool { return t.Name == name }
			if i := slices.IndexFunc(cluster.Topologies, named); i >= 0 {
				return client.Info(t.Context(), cluster.Topologies[i].ID)
			}
			return info, err
		}, met))(t)
	}
	places := func(info nimbus.Info) (list []string) {
		for _, e := range info.Executors {
			list = append(list, fmt.Sprint(e.Component, "@", e.Host, ":", e.Port))
		}
		return list
	}
	j := submit(t, nil, rig.Sample{Name: "pinned", Class: samples.Beat},
		"--workers 3 --bolts 2 --pin "+secondHost+" --pin supervisor=1")
	submit(t, nil, rig.Sample{Name: "beside", Class: samples.Pipeline}, "--workers 4 --stage work:noop:0:4")
	before := look("pinned", "its status", func(info nimbus.Info) bool { return info.SchedulerStatus != "" })
	wantText(t, strings.Join(places(before), " "), "beat@"+secondHost, "step-1@"+firstHost, "step-2@"+firstHost)
	wantText(t, before.SchedulerStatus, "Weir: ", "step-1, step-2 on "+firstHost)

	check(t, client.Rebalance(bounded(t), "pinned", nimbus.Rebalance{Wait: 1e9}, nil))
	after := look("pinned", "the rebalance", func(info nimbus.Info) bool { return info.Status == nimbus.Active })
	j.awaitBeats()
	if !slices.Equal(places(after), places(before)) {
		t.Errorf("from %q to %q", places(before), places(after))
	}

	check(
		t,
		shared.Cluster.Submit(bounded(t), devcluster.Submission{
			Jar:   filepath.Join("../../lib/weir", samples.Jar),
			Class: samples.Beat,
			Args:  []string{"--name", "nowhere", "--pin", "absent"},
		}),
	)
	defer func() { check(t, shared.Cluster.Kill(bounded(t), "nowhere")) }()
	look("nowhere", "the reason", func(info nimbus.Info) bool {
		return strings.Contains(info.SchedulerStatus, "waiting for a free slot on host absent")
	})
}

func TestAnUnchangedTopologyIsProfiledAndPaced(t *testing.T) {
	sidecar := startSidecar(t, realtime("policy: rt"))
	j := submit(t, sidecar, rig.Sample{Name: "plain", Class: samples.Pipeline, Rate: 200}, "--stage work:cpu:500us")
	j.awaitReason("undeclared")
	file := filepath.Join(t.TempDir(), "streams.yaml")
	j.command(0, "rt profile plain --for 3s --percentile 50 -o "+file, "Wrote")
	text := string(must(os.ReadFile(file))(t))
	_, line, _ := strings.Cut(text, `{name: "work", after: ["source"], cost: `)
	cost, _, _ := strings.Cut(line, "us")
	if micros, _ := strconv.ParseFloat(cost, 64); micros < 490 || micros > 750 {
		t.Errorf("the cost of 500 µs of work:\n%s", text)
	}
	if output, status := weir(t, "rt", "analyze", file); status != 0 {
		t.Errorf("exit %d:\n%s", status, output)
	}

	check(
		t,
		sidecar.Rewrite(
			bounded(t),
			"[{match: '*', mode: apply, policy: rt, realtime: {source: {period: 20ms, cost: 1ms}, work: {cost: 1ms}}}]",
		),
	)
	j.await("a quarter of the offered rate", func(t api.Topology) bool {
		return t.Realtime != nil && t.Realtime.Releases > 100 && t.Emitted.Or(0) > 45 && t.Emitted.Or(0) < 55
	})
	check(t, sidecar.Stop(syscall.SIGTERM))
	j.awaitCaughtUp(200)
}
