//go:build cluster && slow

package hosts

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// enforced holds once each thread is woken and has its priority, or is known to be denied it, as in a user namespace.
func enforced(t api.Topology) bool {
	return rig.Exact(t) && t.Realtime != nil && !slices.ContainsFunc(t.Realtime.Threads, func(thread api.Thread) bool {
		return !thread.Woken ||
			thread.Class != instrumentation.FIFO && !strings.Contains(thread.Cause, "user namespace")
	})
}

func TestAStreamIsPlacedAnewWhenItsHostIsLost(t *testing.T) {
	f := must(prepare(t).StartFleet(bounded(t), 6*time.Second, time.Second))(t)
	line, _, err := f.AwaitWhole(bounded(t))
	check(t, err)
	check(t, f.Cluster.Kill(bounded(t), rig.Job))
	leader, watcher := line[0], line[2]
	number := slices.Index(f.Members, leader) + 1
	entry := "[{match: beat, mode: apply, policy: rt, drain: 1s, limits: {settle: 1s}, realtime: {beat: {%s}}}]"
	check(t, watcher.Rewrite(bounded(t), fmt.Sprintf(entry, fmt.Sprint("label: supervisor=", number))))
	driver := must(f.Submit(
		bounded(t), rig.Sample{Name: "beat", Class: samples.Beat, Flags: []string{"--realtime"}},
	))(t)
	on := func(what string, met func(host string) bool) api.Topology {
		t.Helper()
		return must(watcher.Await(bounded(t), "beat", what, func(j api.Topology) bool {
			return enforced(j) && rig.Reason(j) == "admitted" && len(j.Workers) == 1 &&
				met(strings.Split(j.Workers[0].ID, ":")[0])
		}))(t)
	}
	job := on("its label", func(host string) bool { return host == leader.Name })
	check(t, watcher.Rewrite(bounded(t), fmt.Sprintf(entry, "")))
	rebalances := f.Rebalances(job.ID)

	// The leader goes down with its host, and the next knows from the journal what was admitted.
	check(t, leader.Stop(syscall.SIGKILL))
	check(t, f.Cluster.KillDaemon(bounded(t), fmt.Sprint("supervisor-", number)))
	check(t, syscall.Kill(job.Workers[0].PID.Or(0), syscall.SIGKILL))
	on("another host", func(host string) bool { return host != leader.Name })
	before := must(driver.Read())(t).Latency.Count()
	must(rig.AwaitFigures(
		bounded(t), driver, "tuples", func(r samples.Reading) bool {
			return r.Latency.Count() > before+100
		},
	))(t)
	if n := f.Rebalances(job.ID) - rebalances; n > 0 {
		t.Errorf("it took %d more rebalances", n)
	}
}
