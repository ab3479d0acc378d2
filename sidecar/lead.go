package sidecar

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
)

const (
	// firstRoundPatience is how long a new leader waits for the hosts' readings before it decides without some.
	firstRoundPatience = 1500 * time.Millisecond
	silentAfter        = 7 * time.Second
)

// term is one spell as the leader.
type term struct {
	id      string
	session coordinator.Session
	// firstEvent is the number of the last event before it.
	firstEvent uint64
	routes     http.Handler
	orders     atomic.Pointer[orders]

	mu sync.Mutex
	// reports are each sidecar's latest, by its ID.
	reports map[string]heardReport
}

type heardReport struct {
	report
	at time.Time
}

// lead starts from the journal alone, as after a restart, and ends with the session.
func (p *peers) lead(ctx context.Context, session coordinator.Session) error {
	whole, tasks := p.options.Engine, []task(nil)
	if p.spread != nil {
		whole = p.spread.Whole()
		tasks = append(tasks, running(whole))
	}
	p.reloading.Lock()
	s := p.newLoop(p.host.lineup.Load().Config, whole)
	s.scope, s.term = plugins.TopologyScope, &term{id: rand.Text(), session: session, firstEvent: p.events.Count(), reports: map[string]heardReport{}}
	s.term.routes = s.routesForPeers()
	defer s.stop()
	err := s.openState()
	if err == nil {
		err = s.startPolicies(ctx)
	}
	if err == nil {
		p.Clock.Lead(s.journal.Latest())
		s.term.brief(s)
		p.leader.Store(s)
	}
	if p.reloading.Unlock(); err != nil {
		return err
	}
	p.log.Info(p.Name+" leads.", "event", "leader", "reason", "elected")
	defer p.log.Info(p.Name+" no longer leads.", "event", "leader", "reason", "ended")
	defer p.leader.Store(nil)
	return s.runWith(ctx, append(tasks, endless(s.pushMetrics))...)
}

func (p *peers) awaitHosts(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstRoundPatience)
	defer cancel()
	for tick := time.Tick(20 * time.Millisecond); slices.ContainsFunc(p.Line().Cards, func(c cluster.Card) bool { return !p.hasReadings(c) }); {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (p *peers) hasReadings(of cluster.Card) bool {
	at, heard := p.heard.Load(of.ID)
	return p.spread == nil || of.ID == p.ID || heard && time.Since(at.(time.Time)) < silentAfter
}

func (p *peers) hears(t *term, card cluster.Card) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return card.ID == p.ID || time.Since(t.reports[card.ID].at) < silentAfter && p.hasReadings(card)
}

// brief is called by the leader's loop whenever something may have changed.
func (t *term) brief(s *Sidecar) {
	lineup := s.lineup.Load()
	o := &orders{Config: fingerprintOf(&lineup.Config), Choices: lineup.Choices, Copies: s.digestsInUse(lineup), Topologies: slices.Sorted(maps.Keys(s.journal.Records))}
	o.Held = s.held.latest()
	for _, name := range slices.Sorted(maps.Keys(lineup.Installed)) {
		o.Programs = append(o.Programs, lineup.Installed[name])
	}
	for _, r := range lineup.Runners() {
		if r.Program != lineup.Installed[r.Name] {
			o.RolledBack = append(o.RolledBack, r.Program)
		}
	}
	o.Tag = digestOf(o)
	t.orders.Store(o)
}

// hearReport answers a sidecar's report, this one's own included.
func (p *peers) hearReport(_ context.Context, r report) (briefing, error) {
	leader := p.leader.Load()
	if leader == nil {
		return briefing{}, errNoLeader
	}
	t := leader.term
	b := briefing{Now: p.now(), Term: t.id, Cursor: p.events.Count()}
	if o := t.orders.Load(); o.Tag != r.Tag {
		b.Orders = o
	}
	if r.Stray {
		b.Pauses = p.pauses.Latest()
	}
	if r.ID != p.ID {
		p.events.Relay(r.Events, r.ID)
		since := map[string]uint64{"": b.Cursor, t.id: r.Cursor}
		cursor, known := since[r.Term]
		if !known {
			cursor = t.firstEvent
		}
		b.Events, b.Cursor = p.events.Since(cursor, p.Name, func(origin string) bool { return origin != r.ID })
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	r.Events = nil
	t.reports[r.ID] = heardReport{r, time.Now()}
	maps.DeleteFunc(t.reports, func(_ string, r heardReport) bool { return time.Since(r.at) >= silentAfter })
	return b, nil
}

func (t *term) freshReports() []heardReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	reports := slices.SortedFunc(maps.Values(t.reports), func(a, b heardReport) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(reports, func(r heardReport) bool { return time.Since(r.at) >= silentAfter })
}

// withHosts adds to the leader's status what each sidecar has reported.
func (t *term) withHosts(status api.Status, sidecars []api.Sidecar) api.Status {
	status.Sidecars, status.Warnings, status.Topologies = sidecars, slices.Clone(status.Warnings), maps.Clone(status.Topologies)
	for _, s := range sidecars {
		if !s.Heard {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%s at %s is not heard, so its workers' readings are coarse or unknown. Its own log says why.", s.Name, s.Address))
		}
	}
	for _, r := range t.freshReports() {
		for _, warning := range r.Warnings {
			status.Warnings = append(status.Warnings, "On "+r.Name+": "+warning)
		}
		for name, host := range r.Topologies {
			if whole, known := status.Topologies[name]; known {
				whole.Hosts = append(whole.Hosts, host)
				status.Topologies[name] = whole
			}
		}
	}
	return status
}

func (t *term) withHostActions(name string, actions []api.Action) []api.Action {
	for _, r := range t.freshReports() {
		actions = append(actions, r.Topologies[name].Actions...)
	}
	slices.SortStableFunc(actions, func(a, b api.Action) int { return a.At.Compare(b.At) })
	return actions
}
