package ha

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const (
	shareTimeout = 2 * time.Second
	// peerPauseTimeout lets a sidecar wait for a change that it is sending to the engine.
	peerPauseTimeout = 6 * time.Second
)

// SetPaused implements Role. It writes to the coordinator and also calls each sidecar, which may be cut off from
// the coordinator or about to act. A pause takes effect here at once; a resume only once the coordinator has it.
func (c *Cluster) SetPaused(ctx context.Context, edit state.PauseEdit) (warnings []string, _ error) {
	forgetPauseFile(c.options.Config.StateDir, edit)
	write := c.pauses.Add(edit)
	c.host.ShowPauses()
	defer c.enforcePauses()
	if !edit.Resume {
		return c.broadcastPause(ctx, edit, write), nil
	}
	if err := c.sharePauses(ctx, edit); err != nil {
		return nil, fmt.Errorf("a pause can be lifted only through the coordinator: %w", err)
	}
	c.notifyPeers(ctx, edit, c.member.Membership().Members)
	return nil, nil
}

func (c *Cluster) broadcastPause(
	ctx context.Context,
	edit state.PauseEdit,
	write *journal.PauseWrite,
) (warnings []string) {
	membership := c.member.Membership()
	members := slices.Clone(membership.Members)
	for _, departed := range membership.Departed {
		members = append(members, departed.MemberInfo)
	}
	// The sidecars are called at the same time, so that none goes on acting while the coordinator is slow.
	var sharing conc.WaitGroup
	var shareErr error
	sharing.Go(func() { shareErr = c.sharePauses(ctx, edit) })
	warnings = c.notifyPeers(ctx, edit, members)
	sharing.Wait()
	if shareErr == nil {
		return warnings
	}
	warning := fmt.Sprintf("The coordinator will be told once it can be: %v.", shareErr)
	if err := write.Wait(); err != nil {
		warning = fmt.Sprintf("The coordinator has not been told (%v), nor has this host stored it: %v.", shareErr, err)
	}
	return append([]string{warning}, warnings...)
}

// notifyPeers returns a warning for each sidecar that did not answer.
func (c *Cluster) notifyPeers(
	ctx context.Context,
	edit state.PauseEdit,
	members []cluster.MemberInfo,
) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, peerPauseTimeout)
	defer cancel()
	for _, a := range callPeers[struct{}](ctx, c.member, members, pausePath, edit) {
		if a.err != nil {
			warnings = append(warnings, fmt.Sprintf("%s may not know yet: %v.", a.from.Name, a.err))
		}
	}
	return warnings
}

func (c *Cluster) sharePauses(ctx context.Context, edits ...state.PauseEdit) error {
	membership := c.member.Membership()
	if membership.Session == nil {
		return membership.Err
	}
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
	defer cancel()
	return c.pauses.Share(ctx, membership.Session, edits...)
}

// receivePause is the other end of notifyPeers.
func (c *Cluster) receivePause(ctx context.Context, edit state.PauseEdit) (struct{}, error) {
	if edit.Resume {
		return struct{}{}, c.sharePauses(ctx)
	}
	// It is in force here even if it cannot be stored.
	c.pauses.Add(edit)
	c.enforcePauses()
	return struct{}{}, nil
}

func (c *Cluster) enforcePauses() {
	c.host.EnforcePauses()
	if leader := c.Leader(); leader != nil {
		leader.EnforcePauses()
	}
}
