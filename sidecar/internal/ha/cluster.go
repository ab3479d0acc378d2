package ha

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
	"github.com/weir-sidecar/weir/sidecar/internal/status"
)

const reloadOthersTimeout = time.Minute

// Cluster is a sidecar that is one of several. Its exported methods are those of a [Role].
type Cluster struct {
	options Options
	member  *cluster.Member
	host    *loop.Loop
	// hostEngine is nil for an engine that measures nothing on the hosts.
	hostEngine engine.Engine
	readings   *readings
	follower   *follower
	reloader   reloader
	// term is set while this sidecar leads.
	term atomic.Pointer[term]

	// These are set by Open.
	pauses   *cluster.Pauses
	listener net.Listener
}

// NewCluster returns a sidecar that has not joined.
func NewCluster(options Options, shared coordinator.Coordinator) *Cluster {
	process := options.Process
	process.Policies.Scopes = []plugins.Scope{plugins.NodeScope, plugins.TopologyScope}
	process.Events.Hub.Keep()
	c := &Cluster{
		options: options, reloader: reloader{Options: options},
		member: cluster.New(*options.Config.Cluster, shared, process.Events),
	}
	c.readings = newReadings(c)
	c.follower = newFollower(c)
	if c.readings.spread != nil {
		c.hostEngine = c.readings.spread.Local()
	}
	c.host = loop.New(process, loop.Options{
		Engine: c.hostEngine, Config: options.Config, Scope: plugins.NodeScope, SharedTime: c.member.Clock.At,
		Warnings:      func() []string { return append(warningsOf(options.Engine), c.follower.warnings()...) },
		SharesMetrics: func() bool { return c.term.Load() != nil },
	})
	return c
}

// Open implements Role.
func (c *Cluster) Open(ctx context.Context) error {
	j, err := journal.OpenNode(c.options.Config.StateDir)
	if err != nil {
		return err
	}
	c.options.Process.HostJournal.Store(j)
	c.pauses = cluster.NewPauses(j)
	c.member.Clock.SetInitialOffset(j.ClockAhead)
	c.host.Open(ctx, j)
	c.listener, err = c.member.Listen(c.options.Config.Cluster.Listen)
	return err
}

// Run implements Role.
func (c *Cluster) Run(ctx context.Context, leaderAPI http.Handler, started func()) error {
	files := pauseFiles{c.options, c.host, c.pauses.Add}
	files.apply()
	if err := c.host.Start(ctx); err != nil {
		return err
	}
	started()
	servePeers := func(ctx context.Context) error {
		return httpserver.Serve(ctx, c.listener, peerHandler(c, leaderAPI), c.options.Process.Log)
	}
	runMember := func(ctx context.Context) {
		c.member.Run(ctx, c.listener.Addr(), cluster.RunOptions{Pauses: c.pauses, Lead: c.lead})
	}
	return RunAll(ctx,
		backgroundWork(c.options.Engine), backgroundWork(c.hostEngine),
		asTask(c.host.Run), asTask(c.host.Policies().WatchFiles), asTask(files.watch),
		servePeers, asTask(runMember), asTask(c.readings.runForwarding), asTask(c.follower.runHeartbeats),
	)
}

// Close implements Role.
func (c *Cluster) Close() {
	if c.listener != nil {
		_ = c.listener.Close()
	}
	c.host.Close()
}

// Host implements Role.
func (c *Cluster) Host() *loop.Loop { return c.host }

// Leader implements Role.
func (c *Cluster) Leader() *loop.Loop {
	if t := c.term.Load(); t != nil {
		return t.loop
	}
	return nil
}

// FollowerError implements Role.
func (c *Cluster) FollowerError() error {
	membership := c.member.Membership()
	switch {
	case membership.Err != nil:
		return fmt.Errorf("this sidecar is out of the election: %w", membership.Err)
	case membership.Leader == nil || membership.Leader.ID == c.member.ID:
		return ErrNoLeader
	}
	return c.follower.known.Load().err
}

// Status implements Role. On a follower it says why the leader's cannot be had.
func (c *Cluster) Status() api.Status {
	out := status.Empty()
	membership := c.member.Membership()
	t := c.term.Load()
	for _, info := range membership.Members {
		out.Sidecars = append(out.Sidecars, api.Sidecar{
			Name: info.Name, Address: info.Address, Version: info.Version,
			Leader: membership.Leader != nil && info.ID == membership.Leader.ID, Heard: t != nil && t.isHeard(info),
		})
	}
	if t != nil {
		out = t.statusWithHosts(out.Sidecars)
	} else {
		out.Warnings, out.EngineError = c.host.Status().Warnings, "this sidecar does not lead"
		if err := c.FollowerError(); err != nil {
			out.EngineError = err.Error()
		}
	}
	out.Paused, out.Now = status.Pauses(c.options.Process.Pauses()), c.now()
	return out
}

// TopologyNames implements Role.
func (c *Cluster) TopologyNames() []string {
	if t := c.term.Load(); t != nil {
		return t.state.Load().Topologies
	}
	return c.follower.known.Load().Topologies
}

// HostActions implements Role.
func (c *Cluster) HostActions(topology string) (actions []api.Action) {
	if t := c.term.Load(); t != nil {
		for _, beat := range t.freshHeartbeats() {
			actions = append(actions, beat.Topologies[topology].Actions...)
		}
	}
	return actions
}

// Reload implements Role.
func (c *Cluster) Reload(ctx context.Context) ([]string, error) {
	return c.reloader.reload(ctx, func() []*loop.Loop {
		if leader := c.Leader(); leader != nil {
			return []*loop.Loop{leader, c.host}
		}
		return []*loop.Loop{c.host}
	})
}

// ReloadOthers implements Role. Each sidecar reads its own file.
func (c *Cluster) ReloadOthers(ctx context.Context) (notes []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, reloadOthersTimeout)
	defer cancel()
	var failures []string
	for _, a := range callPeers[api.Reloaded](ctx, c.member, c.member.Membership().Members, reloadPath, api.Reload{}) {
		if a.err != nil {
			failures = append(failures, a.err.Error())
		}
		for _, note := range a.answer.Notes {
			notes = append(notes, "On "+a.from.Name+": "+note)
		}
	}
	if len(failures) > 0 {
		return nil, errors.New("the configuration was read again, except that " + strings.Join(failures, "; and "))
	}
	return notes, nil
}

func (c *Cluster) now() time.Time { return c.member.Clock.At(time.Now()) }

// heartbeatInterval is also the time between two rounds of readings.
func (c *Cluster) heartbeatInterval() time.Duration {
	return min(max(c.host.Config().Interval/5, time.Second), 2*time.Second)
}

// repeatWithLeader calls work with the present leader, or nil, until ctx ends. work returns the delay before
// the next call. A change of leader cancels work's context, and cuts the delay short.
func (c *Cluster) repeatWithLeader(ctx context.Context, work func(context.Context, *cluster.MemberInfo) time.Duration) {
	for ctx.Err() == nil {
		membership := c.member.Membership()
		call, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(membership.LeaderContext, cancel)
		select {
		case <-time.After(work(call, membership.Leader)):
		case <-call.Done():
		}
		stop()
		cancel()
	}
}
