package sidecar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/iter"
	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
)

// peers is a sidecar's part in a cluster.
type peers struct {
	*common
	*cluster.Member
	pauses *cluster.Pauses
	// spread is nil for an engine that measures nothing on the hosts.
	spread engine.Spread
	// leader is this process's loop of topology scope, while it has one.
	leader atomic.Pointer[Sidecar]
	// heard holds when each host's readings last came, by its sidecar's ID.
	heard    sync.Map
	standing atomic.Pointer[standing]
	// A link for readings that fails is opened again at once. These keep its errors from flooding the log.
	sendErrors, receiveErrors rate.Sometimes
	// copies are the digests of the policies that each scope still needs. They are guarded by swapping.
	copies map[plugins.Scope]map[string]bool
}

func newPeers(c *common) *peers {
	p := &peers{common: c, Member: cluster.New(*c.options.Config.Cluster, c.options.Coordinator, c.log), copies: map[plugins.Scope]map[string]bool{}}
	p.sendErrors.Interval, p.receiveErrors.Interval = time.Minute, time.Minute
	p.spread, _ = c.options.Engine.(engine.Spread)
	p.standing.Store(&standing{trouble: errors.New("no leader has been heard yet")})
	c.events.Keep()
	return p
}

func (p *peers) now() time.Time { return p.Clock.At(time.Now()) }

func (p *peers) localEngine() engine.Engine {
	if p.spread == nil {
		return nil
	}
	return p.spread.Local()
}

func (p *peers) listen() (*server, error) {
	p.pauses = cluster.NewPauses(p.host.journal)
	p.Clock.Assume(p.host.journal.ClockAhead)
	listener, err := p.Listen(p.options.Config.Cluster.Listen)
	return &server{listener: listener, handler: p.handler(), log: p.log}, err
}

func (p *peers) tasks(forPeers *server) []task {
	return []task{
		forPeers.serve, running(p.options.Engine), running(p.host.engine),
		endless(p.forwardReadings), endless(p.keepReporting),
		endless(func(ctx context.Context) {
			p.Run(ctx, forPeers.listener.Addr(), cluster.Duties{Pauses: p.pauses, Lead: p.lead})
		}),
	}
}

// keepCopies notes what one scope needs, and returns what both do, or nil while either cannot tell.
func (p *peers) keepCopies(scope plugins.Scope, digests map[string]bool) map[string]bool {
	p.copies[scope] = digests
	if p.copies[plugins.NodeScope] == nil || p.copies[plugins.TopologyScope] == nil {
		return nil
	}
	both := maps.Clone(p.copies[plugins.NodeScope])
	maps.Copy(both, p.copies[plugins.TopologyScope])
	return both
}

// status is the whole cluster's on the leader. Elsewhere it says why the leader's cannot be had.
func (p *peers) status() api.Status {
	status, line := *emptyStatus(), p.Line()
	leader := p.leader.Load()
	for _, card := range line.Cards {
		status.Sidecars = append(status.Sidecars, api.Sidecar{
			Name: card.Name, Address: card.Address, Version: card.Version,
			Leader: line.Leader != nil && card.ID == line.Leader.ID, Heard: leader != nil && p.hears(leader.term, card),
		})
	}
	if leader != nil {
		status = leader.term.withHosts(leader.latest(), status.Sidecars)
	} else {
		status.Warnings, status.EngineError = p.host.latest().Warnings, "this sidecar does not lead"
		if err := p.following(); err != nil {
			status.EngineError = err.Error()
		}
	}
	status.Paused, status.Now = p.host.latest().Paused, p.now()
	if p.gate.Load() != nil {
		// The journal is open, and may have news since the last cycle.
		status.Paused = describePauses(p.common.pauses())
	}
	return status
}

// following returns why this sidecar is not in line behind a leader that it hears, if it is not.
func (p *peers) following() error {
	switch line := p.Line(); {
	case line.Trouble != nil:
		return fmt.Errorf("this sidecar is out of the line: %w", line.Trouble)
	case line.Leader == nil || line.Leader.ID == p.ID:
		return errNoLeader
	}
	return p.standing.Load().trouble
}

var errNoLeader = errors.New("no sidecar leads just now")

// reloadOthers has each read its own file.
func (p *peers) reloadOthers(ctx context.Context, notes []string) ([]string, error) {
	const patience = time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var failures []string
	for _, a := range callOthers[api.Reloaded](ctx, p, p.Line().Cards, reloadPath, api.Reload{}) {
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

type peerAnswer[Answer any] struct {
	from   cluster.Card
	answer Answer
	err    error
}

func callOthers[Answer any](ctx context.Context, p *peers, cards []cluster.Card, path string, request any) []peerAnswer[Answer] {
	others := slices.DeleteFunc(slices.Clone(cards), func(c cluster.Card) bool { return c.ID == p.ID })
	return iter.Mapper[cluster.Card, peerAnswer[Answer]]{MaxGoroutines: len(others)}.Map(others, func(to *cluster.Card) (a peerAnswer[Answer]) {
		a.from, a.err = *to, p.Call(ctx, *to, path, request, &a.answer)
		return a
	})
}
