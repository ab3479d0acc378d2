//go:build cluster

package e2e

import (
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestTheProbeKeepsTheUsersHooksAndOutlivesSidecars(t *testing.T) {
	// No sidecar listens while the worker starts.
	j := submit(t, nil, rig.Sample{Name: "hooked", Class: samples.Pipeline, Rate: 50},
		"--stage fast:wait:100us --stage slow:wait:4ms --own-hooks --receive-buffer 32 --max-pending 1000")
	j.awaitFigures("idle waits", func(r samples.Reading) bool {
		return r.Calls["spout_wait"] > 0 && r.Calls["bolt_wait"] > 0
	})
	check(t, j.SetRate(2000))
	j.awaitFigures("backpressure", func(r samples.Reading) bool {
		return r.Calls["back_pressure_wait"] > 0 && r.Calls["hook"] > 0
	})

	j.sidecar = startSidecar(t, quick("mode: advise"))
	j.await("waiting for output to count as blocked", func(t api.Topology) bool {
		fast := component(t, "fast")
		return measured(instrumentation.Exact)(t) && fast.Blocked.Or(0) > 0.5 && fast.Busy.Or(1) < 0.4 &&
			component(t, "slow").Busy.Or(0) > 0.9
	})
	ceiling := j.awaitReason("task_ceiling")
	wantText(t, ceiling.Decision.Text, "slow", "only 1 task", "Resubmit with at least")

	for _, garbage := range []string{
		"GET / HTTP/1.1\r\n\r\n", "WEIR\x01\xff\xff\xff\xff", "WEIR\x01\x00\x00\x00\x03\xff\xff\xff",
	} {
		conn := must(net.Dial("unix", shared.Cluster.ProbeSocket))(t)
		must(io.WriteString(conn, garbage))(t)
		_, _ = io.Copy(io.Discard, conn) // until the sidecar hangs up
		check(t, conn.Close())
	}
	after := j.await("the next cycle", func(t api.Topology) bool { return t.Decision.At.After(ceiling.Decision.At) })
	if !measured(instrumentation.Exact)(after) {
		t.Errorf("garbage cost the worker its connection: %+v", after)
	}

	check(t, j.sidecar.Stop(syscall.SIGKILL))
	j.awaitMoreAcks()
	j.sidecar = startSidecar(t, quick("mode: advise"))
	again := j.await("the probe to reconnect", measured(instrumentation.Exact))
	if again.Workers[0].PID != after.Workers[0].PID {
		t.Errorf("the worker restarted: %+v, then %+v", after.Workers, again.Workers)
	}

	j.kill()
	must(rig.Await(
		bounded(t),
		"the topology to be forgotten",
		func() (api.Status, error) { return j.sidecar.Status(t.Context()) },
		func(s api.Status) bool { return len(s.Topologies) == 0 && s.EngineError == "" },
	))(t)
}
