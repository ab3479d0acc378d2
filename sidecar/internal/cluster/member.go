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
	resignDelay       = 3 * time.Second
	departedRetention = 24 * time.Hour
	leaveTimeout      = 2 * time.Second
)

// MemberInfo is what the others know of a sidecar. It is stored as JSON, and fields may be added.
type MemberInfo struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Version string `json:"version"`
	// Key must come with each call to it. Only who may read the line has that.
	Key string `json:"key"`
}

// Membership is the cluster as a member last saw it.
type Membership struct {
	Members []MemberInfo
	// Departed are those that were in it lately. One may be cut off, and at work in node scope.
	Departed []Departure
	// Leader is the first of them, unless that is this sidecar and it is in doubt. It is nil if there is none.
	Leader *MemberInfo
	// LeaderContext ends when Leader is no longer the same.
	LeaderContext context.Context
	// Err is why this member has no place just now.
	Err error
	// Session is nil while it has none.
	Session coordinator.Session
}

// Departure is a sidecar that has left the line, and whose name has not come back.
type Departure struct {
	MemberInfo
	at time.Time
}

func (l *Membership) setMembers(members []MemberInfo) {
	departed := slices.Clone(l.Departed)
	for _, info := range l.Members {
		departed = append(departed, Departure{info, time.Now()})
	}
	l.Members, l.Departed = members, slices.DeleteFunc(departed, func(d Departure) bool {
		return time.Since(d.at) > departedRetention ||
			slices.ContainsFunc(members, func(c MemberInfo) bool { return c.Name == d.Name })
	})
}

// Member is one sidecar's part in a cluster.
type Member struct {
	// MemberInfo has no address: that depends on the session.
	MemberInfo
	Clock Clock
	*Link
	settings    config.Cluster
	coordinator coordinator.Coordinator
	events      *events.Publisher

	mu                  sync.Mutex
	membership          Membership
	cancelLeaderContext context.CancelFunc
}

// New returns a member that has not joined.
func New(settings config.Cluster, c coordinator.Coordinator, publisher *events.Publisher) *Member {
	host, _ := os.Hostname()
	m := &Member{
		MemberInfo:  MemberInfo{ID: rand.Text(), Name: cmp.Or(settings.Name, host), Key: rand.Text()},
		settings:    settings,
		coordinator: c,
		events:      publisher,
	}
	m.Version = release.Version()
	m.Link, m.membership.Err = newLink(settings.TLS, m.Key), errors.New("it has only just started")
	m.membership.LeaderContext, m.cancelLeaderContext = context.WithCancel(context.Background())
	return m
}

// Membership returns the latest. The caller must not change it.
func (m *Member) Membership() Membership {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.membership
}

func (m *Member) update(edit func(*Membership)) {
	m.mu.Lock()
	before := m.membership
	edit(&m.membership)
	membership := &m.membership
	if membership.Leader = nil; len(membership.Members) > 0 && (membership.Session != nil || membership.Members[0].ID != m.ID) {
		membership.Leader = &membership.Members[0]
	}
	changed := *cmp.Or(before.Leader, &MemberInfo{}) != *cmp.Or(membership.Leader, &MemberInfo{})
	if changed {
		m.cancelLeaderContext()
		membership.LeaderContext, m.cancelLeaderContext = context.WithCancel(context.Background())
	}
	leader, cause := membership.Leader, membership.Err
	m.mu.Unlock()
	m.events.Health(
		causeOf(before.Err),
		causeOf(cause),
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

// RunOptions are what a sidecar does with its place.
type RunOptions struct {
	Pauses *Pauses
	// Lead runs while the sidecar is first in line. If it returns sooner, the next in line has a turn.
	Lead func(context.Context, coordinator.Session) error
}

// Run keeps a place until ctx ends, and then gives it up. bound is where the member listens.
func (m *Member) Run(ctx context.Context, bound net.Addr, options RunOptions) {
	for delay := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		delay = rejoinDelay
		session, err := m.coordinator.Join(ctx, func(from netip.Addr) []byte {
			info := m.MemberInfo
			info.Address = m.advertisedAddress(bound, from)
			data, _ := json.Marshal(info)
			return data
		})
		if err == nil {
			m.Clock.setCoordinatorTime(session.Began())
			err = m.runSession(ctx, session, options)
			_, resigns := errors.AsType[resignation](err)
			if resigns {
				delay = resignDelay
			}
			if resigns || ctx.Err() != nil {
				leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
				session.Leave(leaving)
				cancel()
			}
		}
		if ctx.Err() == nil {
			m.update(func(l *Membership) { l.Session, l.Err = nil, err })
		}
	}
}

type resignation struct{ error }

// runSession returns once the sidecar has stopped leading, if it did.
func (m *Member) runSession(ctx context.Context, session coordinator.Session, options RunOptions) error {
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
			err = options.Pauses.syncWith(ctx, session, view.Shared)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		members := make([]MemberInfo, len(view.Cards))
		for i, data := range view.Cards {
			// One that cannot be read has its place all the same.
			_ = json.Unmarshal(data, &members[i])
		}
		m.update(func(l *Membership) {
			l.setMembers(members)
			l.Session, l.Err = session, nil
		})
		if !leading && len(members) > 0 && members[0].ID == m.ID {
			leading = true
			tasks.Go(func() {
				err := options.Lead(ctx, session)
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
		case <-options.Pauses.unshared:
		}
	}
}

func (m *Member) advertisedAddress(bound net.Addr, from netip.Addr) string {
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
