package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
)

func TestOtherTopologiesCommandsDoNotWaitForAPolicyToStart(t *testing.T) {
	l := newLive(t).start(allMine)
	release := l.installBlocked("slow")
	var setting sync.WaitGroup
	var setErr error
	setting.Go(func() { _, setErr = l.set("acme-a", "slow", nil) })
	l.awaitBlocked("slow")
	check(t, os.Remove(l.path("slow.blocked")))

	must(l.SetGoal(t.Context(), api.SetGoal{Topology: "other", Goal: &api.Goal{Throughput: 5}}))(t)
	must(l.set("acme-b", "ds2", nil))(t)
	must(l.Reload(t.Context()))(t)
	release()
	setting.Wait()
	check(t, setErr)

	// No change is lost to another.
	l.awaitCalls("acme-a", "slow")
	goal := must(l.Detail(t.Context(), "other"))(t).Goal
	if goal.Throughput != 5 || l.topology("acme-b").Policy != "ds2" {
		t.Errorf("the goal is %+v, and the policy %s", goal, l.topology("acme-b").Policy)
	}
	if _, err := os.Stat(l.path("slow.blocked")); err == nil {
		t.Error("the policy was started twice")
	}
}

func TestACommandRightAfterAReloadUsesTheNewEntry(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          time.Duration
	}{{"drain: 20s", "drain: 0s", 0}, {"drain: 0s", "", 5 * time.Second}} {
		l, e := &live{t: t, dir: t.TempDir()}, newFakeEngine()
		entry := func(more string) string {
			return "topologies: [{match: job, mode: apply, policy: obedient, " + more + "}]"
		}
		// No cycle follows the first.
		l.start(entry(c.before), func(o *Options) {
			o.Engine, o.Config.Interval = e, time.Hour
			o.Reread = withInterval(o.Reread, time.Hour)
		})
		l.configure(entry(c.after))
		must(l.Reload(t.Context()))(t)
		must(l.Scale(t.Context(), api.Scale{Topology: "job", Executors: map[string]int{"work": 3}}))(t)
		l.stop()
		if len(e.changes) != 1 || e.changes[0].Drain != c.want {
			t.Errorf("from %q to %q: %+v", c.before, c.after, e.changes)
		}
	}
}

func TestAReloadChangesBothLoopsOfALeaderOrNeither(t *testing.T) {
	g := newGroup(t)
	l := g.start(g.host(), inCluster+managed)
	l.awaitCalls("acme", "v1")
	l.install("once", "once")
	script, marker := string(must(os.ReadFile(l.path("plugins/once")))(t)), "'"+l.path("started")+"'"
	l.write("plugins/once", strings.Replace(script, "\n", "\n[ -e "+marker+" ] && exit 1\n: >"+marker+"\n", 1))
	l.configure(inCluster + strings.Replace(managed, "mine", "once", 1))
	if _, err := l.Reload(t.Context()); err == nil {
		t.Fatal("a policy that starts only once was started in both loops")
	}
	for name, running := range map[string]*loop.Loop{"host": l.sidecar.role.Host(), "leader": l.sidecar.role.Leader()} {
		if policy := running.Config().Topologies[0].Policy; policy != "mine" {
			t.Errorf("the %s's loop runs %s", name, policy)
		}
	}
}

// logBook is a log that a test can read while it is written.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBook) has(text string) func() bool {
	return func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(b.text.String(), text)
	}
}

func (g group) startLogging(l *live, e engine.Engine) *logBook {
	book := &logBook{}
	l.start(inCluster+managed, func(o *Options) {
		o.Engine, o.Coordinator, o.Log = e, g.registry, slog.New(slog.NewTextHandler(book, nil))
	})
	return book
}

// brokenLink is an engine whose readings never get from one host to another.
type brokenLink struct{ *sharedEngine }

func (e brokenLink) Whole() engine.Engine { return e.sharedEngine }
func (e brokenLink) Local() engine.Engine { return e.sharedEngine }

func (brokenLink) Forward(_ context.Context, link net.Conn, _ time.Duration) error {
	return errors.Join(errors.New("cannot encode"), link.Close())
}

func (brokenLink) Receive(_ context.Context, link net.Conn, _ func()) error {
	return errors.Join(errors.New("cannot decode"), link.Close())
}

func TestBothEndsOfABrokenLinkForReadingsLogWhy(t *testing.T) {
	g := newGroup(t)
	leader := g.startLogging(g.host(), brokenLink{g.engine})
	follower := g.startLogging(g.host(), brokenLink{g.engine})
	eventually(t, "the leader's log", leader.has("cannot decode"))
	eventually(t, "the follower's log", follower.has("cannot encode"))
}

func TestAFollowerThatCannotSwapAPolicySaysSo(t *testing.T) {
	g := newGroup(t)
	leader, follower := g.start(g.host(), inCluster+managed), g.host()
	book := g.startLogging(follower, g.engine)
	// The follower's file lacks the option.
	leader.install("extra", "v1")
	follower.install("extra", "renamed")
	must(leader.set("acme", "extra", map[string]any{"mood": "calm"}))(t)
	leader.awaitWarning("It cannot run the policy that was chosen for acme")
	follower.await("the log", book.has("It cannot run the policy that was chosen for acme"))

	// Now the swap fails as a whole.
	check(t, os.Remove(follower.path("state/token")))
	check(t, os.Mkdir(follower.path("state/token"), 0o700))
	must(leader.set("acme", "mine", map[string]any{"mood": "calm"}))(t)
	leader.awaitWarning("It still runs its former policies")
	follower.await("the log", book.has("It still runs its former policies"))
	check(t, os.Remove(follower.path("state/token")))
	leader.awaitStatus("the retry", func(s api.Status) bool { return len(s.Warnings) == 0 })
}

type rereader = func(context.Context) (*config.Config, error)

func withInterval(read rereader, interval time.Duration) rereader {
	return func(ctx context.Context) (*config.Config, error) {
		c, err := read(ctx)
		if err == nil {
			c.Interval = interval
		}
		return c, err
	}
}
