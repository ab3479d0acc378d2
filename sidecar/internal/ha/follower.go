package ha

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/policyset"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const heartbeatTimeout = 3 * time.Second

// follower sends this host's heartbeats, and has its loop follow the leader's state. A leader follows itself.
type follower struct {
	cluster *Cluster
	// known may be read from any goroutine. Only runHeartbeats uses the other fields.
	known atomic.Pointer[followerState]

	last heartbeatResponse
	// sentEvent is the number of the last event that the leader has.
	sentEvent uint64
	// applied is a digest of the choices and the configuration that the host's loop was last given.
	applied string
	// failed is the latest swap, if it failed.
	failed *failedSwap
	// leaseRenewed is when a leader last gave the desired state.
	leaseRenewed time.Time
}

// followerState is what a sidecar knows from its last heartbeat. It never changes.
type followerState struct {
	leaderState
	// err is why the last heartbeat failed. warnings say how this host differs from the leader.
	err      error
	warnings []string
}

// failedSwap is a failed attempt to run the leader's choices of policy, with its backoff.
type failedSwap struct {
	wanted  string
	err     error
	delay   time.Duration
	retryAt time.Time
}

func newFollower(c *Cluster) *follower {
	f := &follower{cluster: c}
	f.known.Store(&followerState{err: errors.New("no leader has been heard yet")})
	return f
}

func (f *follower) runHeartbeats(ctx context.Context) {
	c := f.cluster
	defer c.member.Close()
	c.repeatWithLeader(ctx, func(call context.Context, leader *cluster.MemberInfo) time.Duration {
		known := *f.known.Load()
		known.err = f.sendHeartbeat(call, leader, &known.leaderState)
		if known.Tag != "" {
			f.applyChoices(ctx, known.leaderState)
		}
		f.applyDesired(known)
		known.warnings = append(f.takeoverWarnings(known.leaderState), f.choiceWarnings()...)
		f.known.Store(&known)
		if known.err != nil {
			return c.heartbeatInterval() / 4
		}
		return c.heartbeatInterval()
	})
}

func (f *follower) applyDesired(known followerState) {
	host := f.cluster.host
	switch {
	case known.err == nil && known.Desired != nil:
		f.leaseRenewed = time.Now()
		host.Enforcer().Set(known.Desired)
	case time.Since(f.leaseRenewed) > control.LeaseDuration(host.Config().Interval):
		host.Enforcer().ExpireLeases()
	default:
		host.Enforcer().Refresh()
	}
}

func (f *follower) nextHeartbeat(tag string) heartbeat {
	c, own := f.cluster, f.cluster.host.Status()
	beat := heartbeat{
		ID: c.member.ID, Name: c.member.Name, Warnings: c.host.Warnings(), Topologies: map[string]api.Host{},
		Disconnected: c.member.Membership().Session == nil, Term: f.last.Term, Cursor: f.last.Cursor, Tag: tag,
	}
	if own.JournalError != "" {
		beat.Warnings = append(beat.Warnings, "Nothing is changed in node scope: "+own.JournalError)
	}
	for name, t := range own.Topologies {
		host := api.Host{Sidecar: c.member.Name, Decision: t.Decision, Also: t.Also, Actions: slices.Clone(t.Actions)}
		for i := range host.Actions {
			host.Actions[i].Sidecar = c.member.Name
		}
		beat.Topologies[name] = host
	}
	return beat
}

// sendHeartbeat brings known up to date, if the leader answers.
func (f *follower) sendHeartbeat(ctx context.Context, leader *cluster.MemberInfo, known *leaderState) (err error) {
	if leader == nil {
		return ErrNoLeader
	}
	c, beat := f.cluster, f.nextHeartbeat(known.Tag)
	sent := c.options.Process.Events.Hub.Count()
	var response heartbeatResponse
	if leader.ID == c.member.ID {
		response, err = c.receiveHeartbeat(ctx, beat)
	} else {
		response, sent, err = f.callLeader(ctx, *leader, beat)
	}
	if err != nil {
		return err
	}
	f.last, f.sentEvent = response, sent
	if response.State != nil {
		*known = *response.State
	}
	return nil
}

// callLeader also exchanges events, the time and the pauses. It returns the number of the last event that it sent.
func (f *follower) callLeader(
	ctx context.Context, leader cluster.MemberInfo, beat heartbeat,
) (response heartbeatResponse, sent uint64, _ error) {
	c, hub := f.cluster, &f.cluster.options.Process.Events.Hub
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	beat.Events, sent = hub.Since(f.sentEvent, c.member.Name, func(origin string) bool { return origin == "" })
	if err := c.member.Call(ctx, leader, heartbeatPath, beat, &response); err != nil {
		return response, sent, fmt.Errorf("the leader is not heard: %w", err)
	}
	c.member.Clock.Follow(response.Now)
	c.pauses.ApplyFromLeader(response.Pauses)
	hub.Relay(response.Events, leader.ID)
	return response, sent, nil
}

// applyChoices gives the host's loop the policies that were chosen at the leader.
func (f *follower) applyChoices(ctx context.Context, leader leaderState) {
	c := f.cluster
	if c.Leader() == nil {
		c.options.Process.Policies.KeepCopies(plugins.TopologyScope, leader.Copies)
	}
	set := c.host.Policies().Current()
	wanted := digestOf(leader.Choices) + fingerprintOf(&set.Config)
	if wanted == f.applied || len(leader.Choices)+len(set.Choices) == 0 {
		f.applied, f.failed = wanted, nil
		return
	}
	delay := time.Second
	if f.failed != nil && f.failed.wanted == wanted {
		if time.Now().Before(f.failed.retryAt) {
			return
		}
		delay = min(2*f.failed.delay, time.Minute)
	}
	_, err := c.host.Policies().Swap(ctx, func(plan *policyset.Plan, _ *policyset.Set) error {
		plan.Choices = maps.Clone(leader.Choices)
		return nil
	})
	if err != nil {
		f.failed = &failedSwap{wanted, err, delay, time.Now().Add(delay)}
		return
	}
	f.applied, f.failed = wanted, nil
}

// choiceWarnings say which of the leader's choices are not in force on this host.
func (f *follower) choiceWarnings() (warnings []string) {
	if f.failed != nil {
		const text = "It still runs its former policies, as the swap to the leader's failed: %v."
		return []string{fmt.Sprintf(text, f.failed.err)}
	}
	set := f.cluster.host.Policies().Current()
	for _, name := range slices.Sorted(maps.Keys(set.Choices)) {
		entry, _ := set.Config.For(name)
		if err := set.For(name, entry).Err; err != nil {
			warnings = append(warnings, fmt.Sprintf("It cannot run the policy that was chosen for %s: %v.", name, err))
		}
	}
	return warnings
}

// takeoverWarnings say what would go wrong if this host became the leader.
func (f *follower) takeoverWarnings(leader leaderState) (warnings []string) {
	c := f.cluster
	settings, library := c.host.Config(), c.host.Policies().Library
	if leader.Tag != "" && leader.Config != fingerprintOf(settings) {
		const text = "Its configuration is not the leader's, so it would decide otherwise as the leader."
		warnings = append(warnings, text)
	}
	lacks := func(program state.Program, cause any) {
		warnings = append(warnings, fmt.Sprintf("It could not run the leader's policy %s: %v.", program, cause))
	}
	for _, program := range leader.Programs {
		if err := library.Lacks(settings.PluginDir, program); err != nil {
			lacks(program, err)
		}
	}
	for _, program := range leader.RolledBack {
		if !library.HasCopy(program) {
			lacks(program, "it never had the file that was rolled back to")
		}
	}
	if err := c.member.CheckCertificate(c.now()); err != nil {
		warnings = append(warnings, fmt.Sprintf("Other sidecars may not trust it: %v.", err))
	}
	if path := journal.Unadopted(settings.StateDir); path != "" && leader.Tag != "" {
		const text = "Only the pauses of %s were taken over, as the cluster had a journal already. Move it aside."
		warnings = append(warnings, fmt.Sprintf(text, path))
	}
	return warnings
}

// warnings may be called from any goroutine.
func (f *follower) warnings() []string {
	known, member := f.known.Load(), f.cluster.member
	warnings := slices.Clone(known.warnings)
	membership := member.Membership()
	switch {
	case membership.Leader == nil:
	case membership.Err != nil:
		warnings = append(warnings, fmt.Sprintf("It could not take over: %v.", membership.Err))
	case membership.Leader.ID != member.ID && known.err != nil:
		warnings = append(warnings, fmt.Sprintf("It follows %s, but %v.", membership.Leader.Name, known.err))
	}
	return warnings
}
