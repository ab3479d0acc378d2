//go:build cluster

package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestTheNextLeaderFinishesWhatAKilledOneBegan(t *testing.T) {
	// All probes report to the last, which never leads.
	var line []*rig.Sidecar
	for i, storm := range []string{", probe_socket: own.sock", ", probe_socket: own.sock", ""} {
		body := fmt.Sprintf("cluster: {name: s%d, zookeeper: {session_timeout: 4s, %s}}\n%s",
			i, rig.Digest, slowDrain(quick("mode: apply")))
		s := stopAtEnd(t, must(shared.StartSidecarFor(bounded(t), "{config: "+shared.StormYAML()+storm+"}", body))(t))
		awaitSidecars(t, s, i+1)
		line = append(line, s)
	}
	j := submitSlowToDrain(t, line[2], "led")
	j.await("the drain", func(t api.Topology) bool { return len(t.Actions) > 0 })
	check(t, line[0].Stop(syscall.SIGKILL))
	j.endsWithOneRebalance()
	j.command(0, "status", "Sidecars: s1 (leader), s2", "exact")
	j.command(0, "explain led", "1 are used")
	j.dashboardShows("nodes", "s1", "follower", "led")
}

func TestTheJournalInZooKeeperIsWholeFencedAndPrivate(t *testing.T) {
	password := filepath.Join(t.TempDir(), "password")
	check(t, os.WriteFile(password, []byte("secret"), 0o600))
	join := func(user string) (coordinator.Session, error) {
		c := zookeeper.New(zookeeper.Options{
			Servers: []string{shared.Cluster.ZooKeeper}, Root: "/weir/store",
			Digest: &zookeeper.Digest{Username: user, PasswordFile: password},
		})
		t.Cleanup(func() { _ = c.Close() })
		return c.Join(bounded(t), func(netip.Addr) []byte { return []byte(user) })
	}
	first, ctx := must(join("weir"))(t), bounded(t)
	want := must(first.Load(ctx))(t)
	for i := range 300 {
		changes := map[string][]byte{fmt.Sprint(i): []byte(rand.Text()), fmt.Sprint(i / 2): nil, "empty": {}}
		if i == 150 {
			// ZooKeeper takes no request of this size.
			changes["large"] = make([]byte, 3<<20)
			_, _ = rand.Read(changes["large"])
		}
		check(t, first.Write(ctx, changes))
		maps.Copy(want, changes)
	}
	maps.DeleteFunc(want, func(_ string, value []byte) bool { return value == nil })
	// Its place goes while its connection stays, so only ZooKeeper itself can refuse it.
	direct, _, err := zk.Connect([]string{shared.Cluster.ZooKeeper}, timeout, zk.WithLogInfo(false))
	check(t, err)
	defer direct.Close()
	check(t, direct.AddAuth("digest", []byte("weir:secret")))
	places, _, err := direct.Children("/weir/store/line")
	check(t, errors.Join(err, direct.Delete("/weir/store/line/"+places[0], -1)))
	wantText(t, fmt.Sprint(first.Write(ctx, map[string][]byte{"late": {1}})), "has lost its place")

	second := must(join("weir"))(t)
	if got := must(second.Load(ctx))(t); !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("%d entries, want %d", len(got), len(want))
	}
	_, err = join("other")
	wantText(t, fmt.Sprint(err), "every permission on /weir/store")
}

// awaitSidecars waits until a sidecar sees at least so many in its cluster.
func awaitSidecars(t *testing.T, s *rig.Sidecar, count int) {
	t.Helper()
	read := func() (api.Status, error) { return s.Status(t.Context()) }
	must(rig.Await(bounded(t), "its place", read, func(s api.Status) bool { return len(s.Sidecars) >= count }))(t)
}
