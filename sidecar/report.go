package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/cluster"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

const (
	briefingPatience = 3 * time.Second
	relinkDelay      = 200 * time.Millisecond
)

// report goes from each sidecar to the leader, which answers with a briefing. Both are JSON,
// and fields are only ever added, so that neighbouring versions understand each other.
type report struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Warnings []string `json:"warnings"`
	// Topologies are those with a policy of node scope.
	Topologies map[string]api.Host `json:"topologies"`
	Events     []api.Event         `json:"events"`
	// Stray is set by a sidecar that has no session.
	Stray bool `json:"stray"`
	// These are of the last briefing.
	Term   string `json:"term"`
	Cursor uint64 `json:"cursor"`
	Tag    string `json:"tag"`
}

type briefing struct {
	Now    time.Time   `json:"now"`
	Term   string      `json:"term"`
	Cursor uint64      `json:"cursor"`
	Events []api.Event `json:"events"`
	// Pauses are for a stray.
	Pauses json.RawMessage `json:"pauses,omitempty"`
	// Orders is nil if they are as the report's tag says.
	Orders *orders `json:"orders"`
}

// orders are what a sidecar needs in order to run in node scope, and to be ready to lead.
type orders struct {
	Tag        string                   `json:"tag"`
	Config     string                   `json:"config"`
	Choices    map[string]roster.Choice `json:"choices"`
	Programs   []roster.Program         `json:"programs"`
	RolledBack []roster.Program         `json:"rolled_back"`
	Copies     map[string]bool          `json:"copies"`
	Topologies []string                 `json:"topologies"`
	// Held is null until the leader has read the cluster.
	Held []engine.Holding `json:"held"`
}

// standing is what a sidecar knows from its last report. It never changes.
type standing struct {
	orders
	// trouble is why the leader was not heard, and warnings are where this host falls short of its orders.
	trouble  error
	warnings []string
}

// pace is the time between two rounds of readings, and two reports.
func (p *peers) pace() time.Duration {
	return min(max(p.host.lineup.Load().Config.Interval/5, time.Second), 2*time.Second)
}

// withLeader calls work again and again until ctx ends. Each call's context ends with the leader
// that it is given, and it returns how long to wait before the next, unless that one changes.
func (p *peers) withLeader(ctx context.Context, work func(context.Context, *cluster.Card) time.Duration) {
	for ctx.Err() == nil {
		line := p.Line()
		call, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(line.Lasts, cancel)
		select {
		case <-time.After(work(call, line.Leader)):
		case <-call.Done():
		}
		stop()
		cancel()
	}
}

func (p *peers) forwardReadings(ctx context.Context) {
	p.withLeader(ctx, func(ctx context.Context, leader *cluster.Card) time.Duration {
		if p.spread == nil || leader == nil || leader.ID == p.ID {
			return time.Hour
		}
		delay := time.Second
		link, err := p.Open(ctx, *leader, readingsPath+"?from="+url.QueryEscape(p.ID))
		if err == nil {
			delay, err = relinkDelay, p.spread.Forward(ctx, link, p.pace())
		}
		if err != nil && ctx.Err() == nil {
			p.sendErrors.Do(func() {
				p.log.Warn("this host's readings do not reach the leader", "leader", leader.Name, "cause", err)
			})
		}
		return delay
	})
}

// reporter is the state of keepReporting.
type reporter struct {
	*peers
	last      briefing
	sentEvent uint64
	// obeyed stands for the choices and the configuration that the loop of node scope was last given.
	obeyed string
	// failed is the latest swap, if it failed.
	failed *failedSwap
	// briefed is when a leader last said what is held.
	briefed time.Time
}

// failedSwap is an attempt to run the leader's choices.
type failedSwap struct {
	wanted  string
	err     error
	delay   time.Duration
	retryAt time.Time
}

func (p *peers) keepReporting(ctx context.Context) {
	defer p.Close()
	r := &reporter{peers: p}
	p.withLeader(ctx, func(call context.Context, leader *cluster.Card) time.Duration {
		now := *p.standing.Load()
		if now.trouble = r.exchange(call, leader, &now.orders); now.Tag != "" {
			r.obey(ctx, now.orders)
		}
		switch {
		case now.trouble == nil && now.Held != nil:
			r.briefed = time.Now()
			p.host.hold(now.Held)
		case time.Since(r.briefed) > lapseAfter(p.host.lineup.Load().Config.Interval):
			p.host.hold(lapsed(p.host.held.latest()))
		default:
			p.host.hold(nil)
		}
		now.warnings = append(r.shortcomings(now.orders), r.choiceWarnings()...)
		if p.standing.Store(&now); now.trouble != nil {
			return p.pace() / 4
		}
		return p.pace()
	})
}

func (r *reporter) exchange(ctx context.Context, leader *cluster.Card, known *orders) (err error) {
	if leader == nil {
		return errNoLeader
	}
	own := r.host.latest()
	out := report{ID: r.ID, Name: r.Name, Warnings: r.host.warnings(), Topologies: map[string]api.Host{}, Term: r.last.Term, Cursor: r.last.Cursor, Tag: known.Tag}
	if out.Stray = r.Line().Session == nil; own.JournalError != "" {
		out.Warnings = append(out.Warnings, "Nothing is changed in node scope: "+own.JournalError)
	}
	for name, t := range own.Topologies {
		host := api.Host{Sidecar: r.Name, Decision: t.Decision, Also: t.Also, Actions: slices.Clone(t.Actions)}
		for i := range host.Actions {
			host.Actions[i].Sidecar = r.Name
		}
		out.Topologies[name] = host
	}
	var b briefing
	sent := r.events.Count()
	if leader.ID == r.ID {
		b, err = r.hearReport(ctx, out)
	} else {
		ctx, cancel := context.WithTimeout(ctx, briefingPatience)
		defer cancel()
		out.Events, sent = r.events.Since(r.sentEvent, r.Name, func(origin string) bool { return origin == "" })
		if err = r.Call(ctx, *leader, reportPath, out, &b); err != nil {
			return fmt.Errorf("the leader is not heard: %w", err)
		}
		r.Clock.Follow(b.Now)
		r.pauses.Hear(b.Pauses)
		r.events.Relay(b.Events, leader.ID)
	}
	if err == nil {
		r.last, r.sentEvent = b, sent
	}
	if b.Orders != nil {
		*known = *b.Orders
	}
	return err
}

// obey gives the loop of node scope the policies that were chosen at the leader.
func (r *reporter) obey(ctx context.Context, o orders) {
	if r.leader.Load() == nil {
		r.swapping.Lock()
		r.keepCopies(plugins.TopologyScope, o.Copies)
		r.swapping.Unlock()
	}
	lineup := r.host.lineup.Load()
	wanted := digestOf(o.Choices) + fingerprintOf(&lineup.Config)
	if wanted == r.obeyed || len(o.Choices)+len(lineup.Choices) == 0 {
		r.obeyed, r.failed = wanted, nil
		return
	}
	delay := time.Second
	if r.failed != nil && r.failed.wanted == wanted {
		if time.Now().Before(r.failed.retryAt) {
			return
		}
		delay = min(2*r.failed.delay, time.Minute)
	}
	_, err := r.host.swap(ctx, func(plan *roster.Plan, _ *roster.Lineup) error {
		plan.Choices = maps.Clone(o.Choices)
		return nil
	})
	if err != nil {
		r.failed = &failedSwap{wanted, err, delay, time.Now().Add(delay)}
		return
	}
	r.obeyed, r.failed = wanted, nil
}

// choiceWarnings say which of the leader's choices are not in force on this host. Its loop logs them.
func (r *reporter) choiceWarnings() (warnings []string) {
	if r.failed != nil {
		const text = "It still runs its former policies, as the swap to the leader's failed: %v."
		return []string{fmt.Sprintf(text, r.failed.err)}
	}
	lineup := r.host.lineup.Load()
	for _, name := range slices.Sorted(maps.Keys(lineup.Choices)) {
		entry, _ := lineup.Config.For(name)
		if err := lineup.For(name, entry).Err; err != nil {
			warnings = append(warnings, fmt.Sprintf("It cannot run the policy that was chosen for %s: %v.", name, err))
		}
	}
	return warnings
}

func (r *reporter) shortcomings(o orders) (warnings []string) {
	c := &r.host.lineup.Load().Config
	if o.Tag != "" && o.Config != fingerprintOf(c) {
		warnings = append(warnings, "Its configuration is not the leader's, so it would decide otherwise as the leader.")
	}
	lacks := func(program roster.Program, cause any) {
		warnings = append(warnings, fmt.Sprintf("It could not run the leader's policy %s: %v.", describeSelection(roster.Selection{Program: program}), cause))
	}
	for _, program := range o.Programs {
		if err := r.host.library.Lacks(c.PluginDir, program); err != nil {
			lacks(program, err)
		}
	}
	for _, program := range o.RolledBack {
		if !r.host.library.HasCopy(program) {
			lacks(program, "it never had the file that was rolled back to")
		}
	}
	if err := r.CertificateTrouble(r.now()); err != nil {
		warnings = append(warnings, fmt.Sprintf("Other sidecars may not trust it: %v.", err))
	}
	if path := journal.Unadopted(c.StateDir); path != "" && o.Tag != "" {
		warnings = append(warnings, fmt.Sprintf("Only the pauses of %s were taken over, as the cluster had a journal already. Move it aside.", path))
	}
	return warnings
}

func (p *peers) ownWarnings() []string {
	now := p.standing.Load()
	warnings := slices.Clone(now.warnings)
	if line := p.Line(); line.Leader != nil && line.Trouble != nil {
		warnings = append(warnings, fmt.Sprintf("It could not take over: %v.", line.Trouble))
	} else if line.Leader != nil && line.Leader.ID != p.ID && now.trouble != nil {
		warnings = append(warnings, fmt.Sprintf("It follows %s, but %v.", line.Leader.Name, now.trouble))
	}
	return warnings
}

// topologies returns the names that the last leader knew.
func (p *peers) topologies() []string {
	if leader := p.leader.Load(); leader != nil {
		return leader.term.orders.Load().Topologies
	}
	return p.standing.Load().Topologies
}
