//go:build cluster && slow

package hosts

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/sidecar/api"
)

type fleet struct {
	*rig.Fleet
	resizes int
}

func TestThreeHosts(t *testing.T) {
	f := &fleet{Fleet: must(prepare(t).StartFleet(bounded(t), 6*time.Second, 2*time.Second))(t)}
	for _, test := range []struct {
		name string
		run  func(*testing.T, []*rig.Member, api.Topology)
	}{
		{"any sidecar answers for all", f.anyAnswers},
		{"the leader is killed in mid-rebalance", f.killed},
		{"the leader is stopped in mid-rebalance", f.stopped},
		{"the leader is stopped just before it sends", f.stoppedBeforeSending},
		{"the leader is cut off from ZooKeeper", f.cutOff},
		{"the leader's session expires", f.expired},
		{"ZooKeeper restarts", f.zooKeeperRestarts},
		{"a host falls silent", f.silentHost},
		{"a policy is missing on a host", f.missingPolicy},
		{"node scope goes on without a leader", f.nodeScope},
	} {
		passed := t.Run(test.name, func(t *testing.T) {
			line, job := f.whole(t)
			test.run(t, line, job)
		})
		if !passed {
			return
		}
	}
}

func (f *fleet) whole(t *testing.T) ([]*rig.Member, api.Topology) {
	t.Helper()
	line, job, err := f.AwaitWhole(bounded(t))
	check(t, err)
	return line, job
}

func (f *fleet) resize(t *testing.T, through *rig.Member, job api.Topology) int {
	f.resizes++
	return must(f.Resize(bounded(t), through, job))(t)
}

func awaitLeader(t *testing.T, asked, leader *rig.Member) {
	t.Helper()
	await(t, asked.Sidecar, leader.Hostname+" to lead", func(s api.Status) bool {
		return len(s.Topologies) > 0 && s.Sidecars[0].Name == leader.Hostname
	})
}

// audit waits until the size is reached and all are back, and checks that nothing was sent twice or forgotten.
func (f *fleet) audit(t *testing.T, size int) {
	t.Helper()
	awaitJob(t, f.Members[0].Sidecar, "the size", func(j api.Topology) bool {
		return j.Executors["work"] == size && rig.Reason(j) == "steady"
	})
	_, job := f.whole(t)
	check(t, f.Audit(bounded(t), job.ID, f.resizes))
}

func (f *fleet) anyAnswers(t *testing.T, line []*rig.Member, job api.Topology) {
	hosts := map[string]bool{}
	for _, w := range job.Workers {
		host, _, _ := net.SplitHostPort(w.ID)
		hosts[host] = w.PID.Or(0) > 0
	}
	if _, merged := job.P99.Get(); len(hosts) != 3 || !merged {
		t.Errorf("workers %+v, p99 %v", job.Workers, job.P99)
	}
	events := must(line[2].Client.Events(bounded(t)))(t)
	for _, m := range line {
		command(t, m.Sidecar, 0, "status", "Sidecars: "+line[0].Hostname+" (leader), ", "job: running", "exact")
		command(t, m.Sidecar, 0, "explain job", "0 are used")
	}
	command(t, line[1].Sidecar, 2, "pause jbo", `did you mean "job"`)
	command(t, line[1].Sidecar, 0, "reload")
	for e, err := range events {
		check(t, err)
		if e.Kind == "reload" && e.Sidecar == line[1].Hostname {
			break
		}
	}
}

func (f *fleet) killed(t *testing.T, line []*rig.Member, job api.Topology) {
	size := f.resize(t, line[2], job)
	killed := time.Now()
	check(t, line[0].Stop(syscall.SIGKILL))
	command(t, line[2].Sidecar, 0, "pause job", "job is paused")
	awaitLeader(t, line[2], line[1])
	if charted := must(line[2].Client.Detail(bounded(t), "job"))(t).Past.At; charted[0] > float64(killed.Unix()) {
		t.Errorf("the charts begin after the failover: %v", charted)
	}
	command(t, line[1].Sidecar, 0, "explain job", "[paused]")
	command(t, line[1].Sidecar, 0, "resume job", "Nothing is paused")
	check(t, line[0].Start(bounded(t)))
	f.audit(t, size)
}

func (f *fleet) stopped(t *testing.T, line []*rig.Member, job api.Topology) {
	size := f.resize(t, line[2], job)
	check(t, syscall.Kill(line[0].PID, syscall.SIGSTOP))
	awaitLeader(t, line[2], line[1])
	awaitJob(t, line[1].Sidecar, "the rebalance to end", func(j api.Topology) bool {
		return j.Executors["work"] == size
	})
	// It wakes believing that it leads.
	check(t, syscall.Kill(line[0].PID, syscall.SIGCONT))
	awaitLeader(t, line[0], line[1])
	f.audit(t, size)
}

// It wakes to ZooKeeper's word that it leads, which is stale by then.
func (f *fleet) stoppedBeforeSending(t *testing.T, line []*rig.Member, job api.Topology) {
	// A leader reads the pauses, and then confirms its place.
	f.Tap.Before(line[0].Address, []string{"/shared", "/line/"}, func() {
		_ = syscall.Kill(line[0].PID, syscall.SIGSTOP)
	})
	size := 3 + job.Executors["work"]%2
	// It may be stopped before it has answered.
	_, _ = line[2].Client.SetPolicy(bounded(t), api.SetPolicy{
		Topology: rig.Job, Policy: "sizer", Options: map[string]any{"size": size},
	})
	awaitLeader(t, line[2], line[1])
	check(t, syscall.Kill(line[0].PID, syscall.SIGCONT))
	awaitJob(t, line[0].Sidecar, "the intent to be given up", func(j api.Topology) bool {
		return slices.ContainsFunc(j.Actions, func(a api.Action) bool { return a.OutcomeReason == "not_received" })
	})
	f.resizes++
	f.audit(t, size)
}

func (f *fleet) cutOff(t *testing.T, line []*rig.Member, job api.Topology) {
	tap, _, _ := net.SplitHostPort(f.Tap.Address)
	restore := must(line[0].Cut(tap))(t)
	// It still reaches Nimbus, and does not know yet.
	growth := api.Scale{Topology: rig.Job, Executors: map[string]int{"work": 6}}
	if answer, _ := line[0].Client.Scale(bounded(t), growth); answer.Sent {
		t.Errorf("it acted: %+v", answer)
	}
	awaitTrouble(t, line[0].Sidecar, "out of the election")
	awaitLeader(t, line[2], line[1])
	command(t, line[0].Sidecar, 0, "pause", "All topologies are paused", "The coordinator will be told")
	command(t, line[1].Sidecar, 0, "status", "All topologies are paused")
	command(t, line[0].Sidecar, 1, "resume", "only through the coordinator")
	command(t, line[2].Sidecar, 0, "resume", "Nothing is paused")
	// Out of the election, it is still told.
	command(t, line[2].Sidecar, 0, "pause job")
	command(t, line[0].Sidecar, 0, "status", "job is paused")
	command(t, line[2].Sidecar, 0, "resume job")
	check(t, restore())
	// The pause that it could not share does not come back.
	line, _ = f.whole(t)
	f.audit(t, f.resize(t, line[2], job))
}

func (f *fleet) expired(t *testing.T, line []*rig.Member, job api.Topology) {
	size := f.resize(t, line[2], job)
	check(t, f.Tap.Expire(bounded(t), line[0].Address))
	awaitLeader(t, line[0], line[1])
	f.audit(t, size)
}

func (f *fleet) zooKeeperRestarts(t *testing.T, line []*rig.Member, job api.Topology) {
	size := f.resize(t, line[2], job)
	// Nimbus ends itself if a rebalance falls due without ZooKeeper, so it is restarted too.
	check(t, errors.Join(f.Cluster.KillDaemon(bounded(t), "nimbus"), f.Cluster.KillDaemon(bounded(t), "zookeeper")))
	for _, m := range line {
		awaitTrouble(t, m.Sidecar, "ZooKeeper")
	}
	check(t, errors.Join(f.Cluster.StartDaemon("zookeeper"), f.Cluster.StartDaemon("nimbus")))
	f.audit(t, size)
}

func (f *fleet) silentHost(t *testing.T, line []*rig.Member, _ api.Topology) {
	restore := must(line[2].Cut(line[0].Name))(t)
	awaitTrouble(t, line[0].Sidecar, line[2].Hostname, "is not heard")
	job := awaitJob(t, line[0].Sidecar, "its worker to go unheard", func(j api.Topology) bool { return !rig.Exact(j) })
	if !holds(fmt.Sprint(job.Notes), "Its workers on "+line[2].Name+" are not heard") {
		t.Errorf("notes %q", job.Notes)
	}
	work := job.Components[slices.IndexFunc(job.Components, func(c api.Component) bool { return c.Name == "work" })]
	if rate, known := work.In.Get(); work.Origin == instrumentation.Exact && work.Coverage == 1 || known && rate < 42 {
		t.Errorf("a silent host passes for an idle one: %+v", work)
	}
	check(t, restore())
}

func (f *fleet) missingPolicy(t *testing.T, line []*rig.Member, _ api.Topology) {
	path := filepath.Join(line[1].Dir, "plugins", "sizer")
	check(t, os.Rename(path, path+".away"))
	awaitTrouble(t, line[2].Sidecar, "On "+line[1].Hostname+": It could not run the leader's policy sizer",
		"it is missing")
	// When its turn comes, it makes way.
	check(t, line[0].Stop(syscall.SIGTERM))
	awaitLeader(t, line[1], line[2])
	check(t, os.Rename(path+".away", path))
	check(t, line[0].Start(bounded(t)))
}

func (f *fleet) nodeScope(t *testing.T, line []*rig.Member, job api.Topology) {
	marks := t.TempDir()
	command(t, line[1].Sidecar, 0, "policy set job restarter --set marks="+marks)
	job = awaitJob(t, line[2].Sidecar, "each host to decide", func(j api.Topology) bool {
		return len(j.Hosts) == 3 &&
			!slices.ContainsFunc(j.Hosts, func(h api.Host) bool {
				return h.Decision == nil || !holds(h.Decision.Text, "sees 1 workers")
			})
	})
	tap, _, _ := net.SplitHostPort(f.Tap.Address)
	var restores []func() error
	for _, m := range line {
		restores = append(restores, must(m.Cut(tap))(t))
	}
	for _, m := range line {
		await(t, m.Sidecar, "no leader", func(s api.Status) bool { return s.EngineError != "" })
	}
	pid := job.Workers[0].PID.Or(0)
	check(t, os.WriteFile(filepath.Join(marks, fmt.Sprint(pid)), nil, 0o600))
	must(rig.Await(
		bounded(t),
		"the worker to end",
		func() (bool, error) { return syscall.Kill(pid, 0) != nil, nil },
		func(gone bool) bool { return gone },
	))(t)
	for _, restore := range restores {
		check(t, restore())
	}
	awaitJob(t, line[0].Sidecar, "the restart to be seen", func(j api.Topology) bool {
		return slices.ContainsFunc(j.Hosts, func(h api.Host) bool {
			return len(h.Actions) == 1 && h.Actions[0].Result == instrumentation.Done
		})
	})
	command(t, line[1].Sidecar, 0, "history job", "by restarter on host-", "restart worker "+job.Workers[0].ID)
}
