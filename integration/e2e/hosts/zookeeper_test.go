//go:build cluster && slow

package hosts

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/site"
	"github.com/weir-sidecar/weir/integration/zookeeper"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const placementPath = "/weir/storm-placement"

// ensemble is a cluster with Weir's scheduler, whose ZooKeeper the tests wipe.
type ensemble struct{ *rig.Rig }

func TestZooKeeper(t *testing.T) {
	e := ensemble{prepare(t)}
	layout := site.Site{Nimbuses: []site.Host{rig.Localhost()}, Supervisors: []site.Host{rig.Localhost()}}
	options := devcluster.Options{Site: &layout, Settings: map[string]any{"storm.scheduler": rig.Scheduler}}
	check(t, e.Boot(bounded(t), options))
	t.Run("open nodes are read whole and closed", e.openNodes)
	t.Run("a former leader cannot post", e.fencedNotice)
	t.Run("a cluster takes over what a sidecar posted alone", e.takeOver)
	t.Run("the journal outlasts a wipe and a restore", e.journalOutlasts)
	t.Run("after a wipe the sidecars elect a leader again", e.sidecarsRecover)
	t.Run("after a wipe a sidecar on its own posts again", e.boardRecovers)
}

// connect logs in as Weir, or with no password as a stranger.
func (e ensemble) connect(t *testing.T, password string) *zk.Conn {
	conn, _, err := zk.Connect([]string{e.Cluster.ZooKeeper}, timeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	check(t, err)
	t.Cleanup(conn.Close)
	eventually(t, "ZooKeeper", func() error {
		_, _, err := conn.Exists("/")
		return err
	})
	if password != "" {
		check(t, conn.AddAuth("digest", []byte("weir:"+password)))
	}
	return conn
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	must(rig.Await(bounded(t), what, func() (bool, error) { return true, try() }, func(bool) bool { return true }))(t)
}

// client has the rig's identity, unless options give it one of its own.
func (e ensemble) client(t *testing.T, options zookeeper.Options) *zookeeper.Coordinator {
	options.Servers, options.SessionTimeout = []string{e.Cluster.ZooKeeper}, 4*time.Second
	if options.Root != "" {
		t.Setenv("ZOOKEEPER_PASSWORD", rig.Password)
		options.Digest = &zookeeper.Digest{Username: "weir", PasswordEnv: "ZOOKEEPER_PASSWORD"}
	}
	c := zookeeper.New(options)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func card(name string) func(netip.Addr) []byte {
	return func(netip.Addr) []byte { return []byte(name) }
}

func lead(t *testing.T, c *zookeeper.Coordinator) (s coordinator.Session, journal map[string][]byte) {
	t.Helper()
	eventually(t, "the journal", func() (err error) {
		s, err = c.Join(t.Context(), card("leader"))
		if err == nil {
			journal, err = s.Load(t.Context())
		}
		return err
	})
	return s, journal
}

func walk(t *testing.T, conn *zk.Conn, node string) []string {
	children, _, err := conn.Children(node)
	check(t, err)
	nodes := []string{node}
	for _, child := range children {
		nodes = append(nodes, walk(t, conn, node+"/"+child)...)
	}
	return nodes
}

func (e ensemble) wantClosed(t *testing.T, nodes ...string) {
	t.Helper()
	stranger := e.connect(t, "")
	for _, node := range nodes {
		if _, err := stranger.Set(node, []byte("x"), -1); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("a stranger's write to %s: %v", node, err)
		}
		if err := stranger.Delete(node, -1); err == nil {
			t.Errorf("a stranger deleted %s", node)
		}
	}
}

func (e ensemble) openNodes(t *testing.T) {
	former := e.client(t, zookeeper.Options{Root: "/open/storm"})
	s, _ := lead(t, former)
	check(t, s.Write(t.Context(), map[string][]byte{"key": []byte("value")}))
	must(s.EditShared(t.Context(), func([]byte) ([]byte, error) { return []byte("pauses"), nil }))(t)
	check(t, former.Post(t.Context(), "/open/placement", []byte("old")))
	// These are the ACLs that version 0.1 gave its nodes without an identity. Its leader still has its place.
	admin := e.connect(t, rig.Password)
	for _, node := range walk(t, admin, "/open") {
		must(admin.SetACL(node, zk.WorldACL(zk.PermAll), -1))(t)
	}
	must(admin.SetACL("/open", append(zk.WorldACL(zk.PermRead|zk.PermCreate), zk.WorldACL(zk.PermAll)...), -1))(t)

	c := e.client(t, zookeeper.Options{Root: "/open/storm"})
	s, journal := lead(t, c)
	view, _, err := s.Look(t.Context())
	check(t, errors.Join(err, c.Post(t.Context(), "/open/placement", []byte("old"))))
	if string(journal["key"]) != "value" || string(view.Shared) != "pauses" || len(view.Cards) != 1 {
		t.Errorf("the journal is %q, and the line %q", journal, view)
	}
	e.wantClosed(t, walk(t, admin, "/open")...)
}

func (e ensemble) fencedNotice(t *testing.T) {
	const node = "/fenced/placement"
	c := e.client(t, zookeeper.Options{Root: "/fenced/storm"})
	lead(t, c)
	check(t, c.Post(t.Context(), node, []byte("in time")))
	admin := e.connect(t, rig.Password)
	check(t, admin.Delete(walk(t, admin, "/fenced/storm/line")[1], -1))
	err := c.Post(t.Context(), node, []byte("late"))
	got := must(c.Read(t.Context(), node))(t)
	if string(got) != "in time" || !holds(fmt.Sprint(err), "lost its place") {
		t.Errorf("it holds %q after %v", got, err)
	}
}

func (e ensemble) takeOver(t *testing.T) {
	const node = "/alone/placement"
	file := filepath.Join(t.TempDir(), "password")
	alone := e.client(t, zookeeper.Options{OwnPasswordFile: file})
	check(t, alone.Post(t.Context(), node, []byte("same")))
	e.wantClosed(t, node)
	other := e.client(t, zookeeper.Options{Root: "/alone/storm"})
	if err := other.Post(t.Context(), node, []byte("same")); !errors.Is(err, zookeeper.ErrForeign) {
		t.Errorf("without the file: %v", err)
	}
	first := e.client(t, zookeeper.Options{Root: "/alone/storm", OwnPasswordFile: file})
	lead(t, first)
	check(t, first.Post(t.Context(), node, []byte("same")))
	check(t, other.Post(t.Context(), node, []byte("next")))
	if err := alone.Post(t.Context(), node, []byte("late")); !errors.Is(err, zookeeper.ErrForeign) {
		t.Errorf("with the former identity: %v", err)
	}
}

// age puts ZooKeeper far ahead of where it is after a wipe, as in a cluster that has run for a while.
func (e ensemble) age(t *testing.T) {
	conn := e.connect(t, "")
	for range 5000 {
		must(conn.Set("/", nil, -1))(t)
	}
	conn.Close()
}

// replaceData restarts ZooKeeper with a copy of a folder, which may be empty, and Nimbus with it.
func (e ensemble) replaceData(t *testing.T, from string) {
	check(t, errors.Join(e.Cluster.KillDaemon(bounded(t), "nimbus"), e.Cluster.KillDaemon(bounded(t), "zookeeper")))
	check(t, errors.Join(os.RemoveAll(e.data()), os.CopyFS(e.data(), os.DirFS(from))))
	check(t, e.Cluster.StartDaemon("zookeeper"))
	e.connect(t, "").Close()
	check(t, e.Cluster.StartDaemon("nimbus"))
}

func (e ensemble) data() string { return filepath.Join(e.Cluster.Dir, "zookeeper", "data") }

func (e ensemble) journalOutlasts(t *testing.T) {
	options := zookeeper.Options{Root: "/kept/storm"}
	leader, follower := e.client(t, options), e.client(t, options)
	s, _ := lead(t, leader)
	backup := t.TempDir()
	check(t, os.CopyFS(backup, os.DirFS(e.data())))
	for i, from := range []string{backup, t.TempDir()} {
		e.age(t)
		want := fmt.Sprint(i)
		check(t, s.Write(t.Context(), map[string][]byte{"key": []byte(want)}))
		eventually(t, "the follower", func() error {
			place, err := follower.Join(t.Context(), card("follower"))
			if err == nil {
				_, _, err = place.Look(t.Context())
			}
			return err
		})
		e.replaceData(t, from)
		if from != backup {
			eventually(t, "the follower to wait", func() error {
				place, err := follower.Join(t.Context(), card("follower"))
				if place != nil {
					t.Fatal("the follower went first")
				}
				if strings.Contains(err.Error(), "the last leader") {
					return nil
				}
				return err
			})
		}
		var journal map[string][]byte
		s, journal = lead(t, leader)
		if string(journal["key"]) != want {
			t.Fatalf("the journal is %q, want %q", journal, want)
		}
	}
	s.Leave(t.Context())
	if _, journal := lead(t, follower); string(journal["key"]) != "1" {
		t.Errorf("the next leader reads %q", journal)
	}
}

func (e ensemble) awaitPlacement(t *testing.T) {
	t.Helper()
	conn := e.connect(t, "")
	eventually(t, "the placement", func() error {
		_, _, err := conn.Get(placementPath)
		return err
	})
	e.wantClosed(t, placementPath)
}

func (e ensemble) sidecarsRecover(t *testing.T) {
	e.age(t)
	check(t, e.MakeCerts())
	const body = `interval: 1s
cluster:
  name: s%d
  listen: 127.0.0.1:0
  tls: {ca: ../certs/ca.pem, cert: ../certs/cert.pem, key: ../certs/key.pem}
  zookeeper: {session_timeout: 4s}
`
	var sidecars []*rig.Sidecar
	for i := range 3 {
		sidecars = append(sidecars, startSidecar(t, e.Rig, "{config: "+e.StormYAML()+"}", fmt.Sprintf(body, i)))
	}
	awaitLed := func() {
		for _, s := range sidecars {
			await(t, s, "a leader", func(s api.Status) bool {
				leads := slices.ContainsFunc(s.Sidecars, func(one api.Sidecar) bool { return one.Leader })
				return leads && len(s.Sidecars) == len(sidecars) && s.EngineError == ""
			})
		}
		e.awaitPlacement(t)
	}
	awaitLed()
	command(t, sidecars[1], 0, "pause")
	// One host restarts along with ZooKeeper.
	check(t, sidecars[2].Stop(syscall.SIGKILL))
	e.replaceData(t, t.TempDir())
	check(t, sidecars[2].Start(bounded(t)))
	awaitLed()
	e.wantClosed(t, "/weir/storm", "/weir/storm/shared")
	for _, s := range sidecars {
		command(t, s, 0, "status", "All topologies are paused")
	}
	command(t, sidecars[0], 0, "resume", "Nothing is paused")
	// What "weir certs" wrote is the identity that the sidecars derive.
	password := must(os.ReadFile(filepath.Join(e.Dir, "certs", zookeeper.PasswordFile)))(t)
	walk(t, e.connect(t, strings.TrimSpace(string(password))), "/weir/storm")
}

func (e ensemble) boardRecovers(t *testing.T) {
	e.replaceData(t, t.TempDir())
	e.age(t)
	startSidecar(t, e.Rig, "{config: "+e.StormYAML()+"}", "interval: 1s\n")
	e.awaitPlacement(t)
	e.replaceData(t, t.TempDir())
	e.awaitPlacement(t)
}
