// Package cluster makes a sidecar one of several: it keeps its place in the line, says who leads,
// carries calls between them, and keeps the clock and the pauses that they share.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"github.com/weir-sidecar/weir/plugins/coordinator"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/events"
	"github.com/weir-sidecar/weir/sidecar/internal/release"
)

const (
	rejoinDelay = 250 * time.Millisecond
	// resignDelay lets the next in line try, after this sidecar could not lead.
	resignDelay     = 3 * time.Second
	departureMemory = 24 * time.Hour
	leavePatience   = 2 * time.Second
)

// Card is what the others know of a sidecar. It is stored as JSON, and fields may be added.
type Card struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Version string `json:"version"`
	// Key must come with each call to it. Only who may read the line has that.
	Key string `json:"key"`
}

// Line is the cluster as a member last saw it.
type Line struct {
	Cards []Card
	// Departed are those that were in it lately. One may be cut off, and at work in node scope.
	Departed []Departure
	// Leader is the first of them, unless that is this sidecar and it is in doubt. It is nil if there is none.
	Leader *Card
	// Lasts ends when Leader is no longer the same.
	Lasts context.Context
	// Trouble is why this member has no place just now.
	Trouble error
	// Session is nil while it has none.
	Session coordinator.Session
}

// Departure is a sidecar that has left the line, and whose name has not come back.
type Departure struct {
	Card
	at time.Time
}

func (l *Line) take(cards []Card) {
	departed := slices.Clone(l.Departed)
	for _, card := range l.Cards {
		departed = append(departed, Departure{card, time.Now()})
	}
	l.Cards, l.Departed = cards, slices.DeleteFunc(departed, func(d Departure) bool {
		return time.Since(d.at) > departureMemory ||
			slices.ContainsFunc(cards, func(c Card) bool { return c.Name == d.Name })
	})
}

// Member is one sidecar's part in a cluster.
type Member struct {
	// Card has no address: that depends on the session.
	Card
	Clock Clock
	*Link
	settings    config.Cluster
	coordinator coordinator.Coordinator
	events      *events.Publisher

	mu      sync.Mutex
	line    Line
	replace context.CancelFunc
}

// New returns a member that has not joined.
func New(settings config.Cluster, c coordinator.Coordinator, publisher *events.Publisher) *Member {
	host, _ := os.Hostname()
	m := &Member{
		Card:        Card{ID: rand.Text(), Name: cmp.Or(settings.Name, host), Key: rand.Text()},
		settings:    settings,
		coordinator: c,
		events:      publisher,
	}
	m.Version = release.Version()
	m.Link, m.line.Trouble = newLink(settings.TLS, m.Key), errors.New("it has only just started")
	m.line.Lasts, m.replace = context.WithCancel(context.Background())
	return m
}

// Line returns the latest. The caller must not change it.
func (m *Member) Line() Line {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.line
}

func (m *Member) update(edit func(*Line)) {
	m.mu.Lock()
	before := m.line
	edit(&m.line)
	line := &m.line
	if line.Leader = nil; len(line.Cards) > 0 && (line.Session != nil || line.Cards[0].ID != m.ID) {
		line.Leader = &line.Cards[0]
	}
	changed := *cmp.Or(before.Leader, &Card{}) != *cmp.Or(line.Leader, &Card{})
	if changed {
		m.replace()
		line.Lasts, m.replace = context.WithCancel(context.Background())
	}
	leader, trouble := line.Leader, line.Trouble
	m.mu.Unlock()
	m.events.Health(
		causeOf(before.Trouble),
		causeOf(trouble),
		"This sidecar is out of the line",
		"This sidecar is in the line.",
	)
	if changed && leader != nil && leader.ID != m.ID {
		m.events.Log.Info("following", "leader", leader.Name, "address", leader.Address)
	}
}

func causeOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Duties are what a sidecar does with its place.
type Duties struct {
	Pauses *Pauses
	// Lead runs while the sidecar is first in line. If it returns sooner, the next in line has a turn.
	Lead func(context.Context, coordinator.Session) error
}

// Run keeps a place until ctx ends, and then gives it up. bound is where the member listens.
func (m *Member) Run(ctx context.Context, bound net.Addr, duties Duties) {
	for delay := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		delay = rejoinDelay
		session, err := m.coordinator.Join(ctx, func(from netip.Addr) []byte {
			card := m.Card
			card.Address = m.advertised(bound, from)
			data, _ := json.Marshal(card)
			return data
		})
		if err == nil {
			m.Clock.anchor(session.Began())
			err = m.attend(ctx, session, duties)
			_, resigns := errors.AsType[resignation](err)
			if resigns {
				delay = resignDelay
			}
			if resigns || ctx.Err() != nil {
				leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavePatience)
				session.Leave(leaving)
				cancel()
			}
		}
		if ctx.Err() == nil {
			m.update(func(l *Line) { l.Session, l.Trouble = nil, err })
		}
	}
}

type resignation struct{ error }

// attend returns once the sidecar has stopped leading, if it did.
func (m *Member) attend(ctx context.Context, session coordinator.Session, duties Duties) error {
	var tasks conc.WaitGroup
	defer tasks.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	tasks.Go(func() {
		select {
		case <-ctx.Done():
		case <-session.Over():
			end(errors.New("its session with the coordinator is in doubt"))
		}
	})
	for leading := false; ; {
		view, changed, err := session.Look(ctx)
		if err == nil {
			err = duties.Pauses.follow(ctx, session, view.Shared)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		cards := make([]Card, len(view.Cards))
		for i, data := range view.Cards {
			// One that cannot be read has its place all the same.
			_ = json.Unmarshal(data, &cards[i])
		}
		m.update(func(l *Line) {
			l.take(cards)
			l.Session, l.Trouble = session, nil
		})
		if !leading && len(cards) > 0 && cards[0].ID == m.ID {
			leading = true
			tasks.Go(func() {
				err := duties.Lead(ctx, session)
				select {
				case <-session.Over():
				default:
					end(resignation{fmt.Errorf("it cannot lead: %w", err)})
				}
			})
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-duties.Pauses.unshared:
		}
	}
}

func (m *Member) advertised(bound net.Addr, from netip.Addr) string {
	host, port, _ := net.SplitHostPort(bound.String())
	switch given := m.settings.Advertise; {
	case given != "":
		if _, _, err := net.SplitHostPort(given); err == nil {
			return given
		}
		host = strings.Trim(given, "[]")
	case net.ParseIP(host).IsUnspecified():
		host = from.String()
	}
	return net.JoinHostPort(host, port)
}
