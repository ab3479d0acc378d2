package ha

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
)

// staleAfter is how long after its last message a sidecar counts as not heard.
const staleAfter = 7 * time.Second

// term is one period of this sidecar's leadership.
type term struct {
	cluster *Cluster
	id      string
	loop    *loop.Loop
	// firstEvent is the number of the last event before the term began.
	firstEvent uint64
	state      atomic.Pointer[leaderState]

	mu sync.Mutex
	// heartbeats are each sidecar's latest, by its ID.
	heartbeats map[string]receivedHeartbeat
}

type receivedHeartbeat struct {
	heartbeat
	at time.Time
}

func (h receivedHeartbeat) isStale() bool { return time.Since(h.at) >= staleAfter }

// lead runs the leader's loop until the session ends. It starts from the journal alone, as after a restart.
func (c *Cluster) lead(ctx context.Context, session coordinator.Session) error {
	process, clusterEngine := c.options.Process, c.options.Engine
	var tasks []task
	if spread := c.readings.spread; spread != nil {
		clusterEngine = spread.Whole()
		tasks = append(tasks, backgroundWork(clusterEngine))
	}
	t, err := beginTerm(ctx, c, session, clusterEngine)
	if err != nil {
		t.loop.Close()
		return err
	}
	defer t.loop.Close()
	announce := func(reason, text string) {
		process.Events.Publish(control.Event{Kind: control.LeaderEvent, Reason: reason, Text: c.member.Name + text})
	}
	announce("elected", " leads.")
	defer announce("ended", " no longer leads.")
	defer c.term.Store(nil)
	decide := func(ctx context.Context) {
		c.readings.awaitHosts(ctx)
		t.loop.Run(ctx)
	}
	tasks = append(tasks, asTask(decide), asTask(t.loop.Policies().WatchFiles), pushMetrics(process, t.loop))
	return RunAll(ctx, tasks...)
}

// beginTerm returns a term whose loop must be closed, even with an error.
func beginTerm(
	ctx context.Context,
	c *Cluster,
	session coordinator.Session,
	clusterEngine engine.Engine,
) (*term, error) {
	// The new loop must not miss a reload.
	c.reloader.reloading.Lock()
	defer c.reloader.reloading.Unlock()
	process := c.options.Process
	t := &term{
		cluster:    c,
		id:         rand.Text(),
		firstEvent: process.Events.Hub.Count(),
		heartbeats: map[string]receivedHeartbeat{},
	}
	t.loop = loop.New(process, loop.Options{
		Engine: clusterEngine, Config: *c.host.Config(), Scope: plugins.TopologyScope, SharedTime: c.member.Clock.At,
		Published: t.updateState, ChartsSaved: (&chartSender{cluster: c}).send,
		CheckLeadership: func(ctx context.Context) error {
			if err := c.pauses.Share(ctx, session); err != nil {
				return err
			}
			return session.Confirm(ctx)
		},
	})
	j, err := journal.OpenShared(c.options.Config.StateDir, session)
	if err != nil {
		return t, err
	}
	latestRecorded := j.Records.LatestTime()
	t.loop.Open(ctx, j)
	if err := t.loop.Start(ctx); err != nil {
		return t, err
	}
	c.member.Clock.Lead(latestRecorded)
	c.term.Store(t)
	return t, nil
}

// updateState runs in the leader's loop, whenever something may have changed.
func (t *term) updateState(access loop.Access) {
	set := t.loop.Policies().Current()
	s := &leaderState{
		Config: fingerprintOf(&set.Config), Choices: set.Choices, Copies: access.DigestsInUse(),
		Topologies: slices.Sorted(maps.Keys(access.Records().Topologies)), Desired: t.loop.Enforcer().Desired(),
	}
	for _, name := range slices.Sorted(maps.Keys(set.Installed)) {
		s.Programs = append(s.Programs, set.Installed[name])
	}
	for _, r := range set.Runners() {
		if r.Program != set.Installed[r.Name] {
			s.RolledBack = append(s.RolledBack, r.Program)
		}
	}
	s.Tag = digestOf(s)
	t.state.Store(s)
}

// receiveHeartbeat answers a sidecar's heartbeat, this one's own included.
func (c *Cluster) receiveHeartbeat(_ context.Context, beat heartbeat) (heartbeatResponse, error) {
	if t := c.term.Load(); t != nil {
		return t.answer(beat), nil
	}
	return heartbeatResponse{}, ErrNoLeader
}

func (t *term) answer(beat heartbeat) heartbeatResponse {
	c, hub := t.cluster, &t.cluster.options.Process.Events.Hub
	response := heartbeatResponse{Now: c.now(), Term: t.id, Cursor: hub.Count()}
	if s := t.state.Load(); s.Tag != beat.Tag {
		response.State = s
	}
	if beat.Disconnected {
		response.Pauses = c.pauses.Latest()
	}
	if beat.ID != c.member.ID {
		hub.Relay(beat.Events, beat.ID)
		// A sidecar that has just started gets no past events, and one from an earlier term all of this one's.
		since := t.firstEvent
		switch beat.Term {
		case "":
			since = response.Cursor
		case t.id:
			since = beat.Cursor
		}
		fromOthers := func(origin string) bool { return origin != beat.ID }
		response.Events, response.Cursor = hub.Since(since, c.member.Name, fromOthers)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	beat.Events = nil
	t.heartbeats[beat.ID] = receivedHeartbeat{beat, time.Now()}
	maps.DeleteFunc(t.heartbeats, func(_ string, h receivedHeartbeat) bool { return h.isStale() })
	return response
}

func (t *term) isHeard(info cluster.MemberInfo) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if info.ID == t.cluster.member.ID {
		return true
	}
	return !t.heartbeats[info.ID].isStale() && t.cluster.readings.areFresh(info)
}

func (t *term) freshHeartbeats() []receivedHeartbeat {
	t.mu.Lock()
	defer t.mu.Unlock()
	byName := func(a, b receivedHeartbeat) int { return cmp.Compare(a.Name, b.Name) }
	all := slices.SortedFunc(maps.Values(t.heartbeats), byName)
	return slices.DeleteFunc(all, receivedHeartbeat.isStale)
}

// statusWithHosts adds to the leader's status what each sidecar has reported.
func (t *term) statusWithHosts(sidecars []api.Sidecar) api.Status {
	status := t.loop.Status()
	status.Sidecars = sidecars
	status.Warnings = slices.Clone(status.Warnings)
	status.Topologies = maps.Clone(status.Topologies)
	for _, s := range sidecars {
		if !s.Heard {
			const text = "%s at %s is not heard, so its workers' readings are coarse or unknown. Its own log says why."
			status.Warnings = append(status.Warnings, fmt.Sprintf(text, s.Name, s.Address))
		}
	}
	for _, beat := range t.freshHeartbeats() {
		for _, warning := range beat.Warnings {
			status.Warnings = append(status.Warnings, "On "+beat.Name+": "+warning)
		}
		for name, host := range beat.Topologies {
			if topology, known := status.Topologies[name]; known {
				topology.Hosts = append(topology.Hosts, host)
				status.Topologies[name] = topology
			}
		}
	}
	return status
}
