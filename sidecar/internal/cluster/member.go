// Package cluster makes a sidecar a member of a cluster: it keeps a session with the coordinator, tracks
// the members and the leader, carries calls between sidecars, and keeps their shared clock and pauses.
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
	// resignDelay lets the next member try, after this sidecar could not lead.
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
	// Key must come with each call to this sidecar. Only those who can read the coordinator know it.
	Key string `json:"key"`
}

// Membership is the cluster as a member last saw it.
type Membership struct {
	// Members are in the order of succession.
	Members []MemberInfo
	// Departed are recent members. One may only be cut off from the coordinator, and still act in node scope.
	Departed []Departure
	// Leader is the first member. It is nil if there is none, or if that is this sidecar and it has no session.
	Leader *MemberInfo
	// LeaderContext is cancelled when Leader changes.
	LeaderContext context.Context
	// Err is why this sidecar is not a member just now.
	Err error
	// Session is nil while it is not.
	Session coordinator.Session
}

// Departure is a sidecar that has left, and whose name no present member has.
type Departure struct {
	MemberInfo
	at time.Time
}

func (m *Membership) setMembers(members []MemberInfo) {
	departed := slices.Clone(m.Departed)
	for _, info := range m.Members {
		departed = append(departed, Departure{info, time.Now()})
	}
	m.Members = members
	m.Departed = slices.DeleteFunc(departed, func(d Departure) bool {
		isMember := slices.ContainsFunc(members, func(info MemberInfo) bool { return info.Name == d.Name })
		return isMember || time.Since(d.at) > departedRetention
	})
}

func (m *Membership) leaderFor(ownID string) *MemberInfo {
	if len(m.Members) == 0 || m.Members[0].ID == ownID && m.Session == nil {
		return nil
	}
	return &m.Members[0]
}

// Member is one sidecar's part in a cluster.
type Member struct {
	// MemberInfo has no Address here, as each session works that out anew.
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
	m.Link = newLink(settings.TLS, m.Key)
	m.membership.Err = errors.New("it has only just started")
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
	membership.Leader = membership.leaderFor(m.ID)
	changed := *cmp.Or(before.Leader, &MemberInfo{}) != *cmp.Or(membership.Leader, &MemberInfo{})
	if changed {
		m.cancelLeaderContext()
		membership.LeaderContext, m.cancelLeaderContext = context.WithCancel(context.Background())
	}
	leader := membership.Leader
	was, now := causeOf(before.Err), causeOf(membership.Err)
	m.mu.Unlock()
	m.events.Health(was, now, "This sidecar is out of the election", "This sidecar is in the election.")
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

// RunOptions are what [Member.Run] needs in each session.
type RunOptions struct {
	Pauses *Pauses
	// Lead runs while the sidecar is the leader. If it returns early, the sidecar resigns and the next leads.
	Lead func(context.Context, coordinator.Session) error
}

// Run joins, rejoins whenever the session ends, and leaves when ctx ends.
// bound is where the member listens.
func (m *Member) Run(ctx context.Context, bound net.Addr, options RunOptions) {
	var delay time.Duration
	for {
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
			m.update(func(next *Membership) { next.Session, next.Err = nil, err })
		}
	}
}

// resignation ends the session of a member that was elected and could not lead.
type resignation struct{ error }

// runSession tracks the members and the pauses until the session ends, and leads when this member is first.
// It waits for Lead to return.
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
	leading := false
	for {
		view, changed, err := session.Look(ctx)
		if err == nil {
			err = options.Pauses.syncWith(ctx, session, view.Shared)
		}
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		members := make([]MemberInfo, len(view.Cards))
		for i, data := range view.Cards {
			// A member whose entry cannot be decoded still counts in the order of succession.
			_ = json.Unmarshal(data, &members[i])
		}
		m.update(func(next *Membership) {
			next.setMembers(members)
			next.Session, next.Err = session, nil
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
