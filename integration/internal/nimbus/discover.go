package nimbus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/nimbus/wire"
)

// session is a connection to the Nimbus that is taken for the leader.
type session struct {
	*conn
	api       *wire.MasterClient
	leader    string // the address that the leader advertises, which may not be the one dialed
	confirmed time.Time
	// presumed marks a seed used in place of an unreachable leader, when nothing
	// shows whether they are the same daemon.
	presumed bool
}

func (c *Client) open(ctx context.Context, addr string) (*session, error) {
	link, err := c.dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	s := &session{conn: link, api: wire.NewMasterClient(link)}
	if s.leader, err = s.askLeader(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) askLeader(ctx context.Context) (string, error) {
	m, err := s.api.GetLeader(ctx)
	err = plain(err)
	switch {
	case errors.Is(err, errUnexplained), err == nil && m.Host == "":
		return "", errors.New("it knows of no leader; Nimbus may be starting or cut off from ZooKeeper")
	case err != nil:
		return "", err
	case strings.HasPrefix(m.Version, "0."), strings.HasPrefix(m.Version, "1."):
		return "", fmt.Errorf("it runs Storm %s, and Weir needs Storm 2", oneLine(m.Version))
	}
	port := m.Port
	s.confirmed = time.Now()
	if s.unframed {
		port = m.GetTLSPort()
	}
	return net.JoinHostPort(oneLine(m.Host), strconv.Itoa(int(port))), nil
}

type role int

const (
	roleUnknown role = iota
	roleLeader
	roleStandby
)

// role works out whether the far end is the leader, which no call says outright.
// A call that fails here only leaves the question open.
func (s *session) role(ctx context.Context) role {
	if s.addr == s.leader {
		return roleLeader
	}
	if cluster, err := s.api.GetClusterInfo(ctx); err == nil && len(cluster.Members) == 1 {
		return roleLeader
	}
	text, err := s.api.GetNimbusConf(ctx)
	if err != nil {
		return roleUnknown
	}
	settings, _ := decodeSettings(text)
	host, hasHost := settings["storm.local.hostname"].(string)
	port, hasPort := settings["nimbus.thrift.port"].(float64)
	if s.unframed {
		port, hasPort = settings["nimbus.thrift.tls.port"].(float64)
	}
	leaderHost, leaderPort, _ := net.SplitHostPort(s.leader)
	switch {
	case hasHost && host != leaderHost, hasPort && strconv.Itoa(int(port)) != leaderPort:
		return roleStandby
	case hasHost && hasPort:
		return roleLeader
	}
	return roleUnknown
}

// follow reaches the leader by way of one seed. A seed that is the leader is kept
// whatever it advertises: behind a tunnel that address leads nowhere, or elsewhere.
func (c *Client) follow(ctx context.Context, seed string) (*session, error) {
	s, err := c.open(ctx, seed)
	if err != nil {
		return nil, err
	}
	role := s.role(ctx)
	if role == roleLeader && !s.broken {
		return s, nil
	}

	// Half the time, so that a leader behind a firewall leaves some for the seed.
	hop, cancel := limit(ctx, c.timeout/2)
	defer cancel()
	leader, err := c.open(hop, s.leader)
	if err == nil {
		if leader.leader == s.leader {
			s.close()
			return leader, nil
		}
		leader.close()
		err = fmt.Errorf("it names %s as the leader instead", leader.leader)
	}
	if role == roleUnknown && !s.broken {
		s.presumed = true
		return s, nil
	}
	s.close()
	return nil, fmt.Errorf("its leader %s cannot be used: %w", s.leader, err)
}

// discover asks all seeds at once, so that one that hangs delays no other.
func (c *Client) discover(parent context.Context) (*session, error) {
	if len(c.seeds) == 0 {
		return nil, errors.New("no Nimbus address was given")
	}
	ctx, cancel := limit(parent, c.timeout)
	defer cancel()

	sessions := make([]*session, len(c.seeds))
	causes := make([]error, len(c.seeds))
	finished := make(chan int, len(c.seeds))
	for i, seed := range c.seeds {
		go func() {
			sessions[i], causes[i] = c.follow(ctx, seed)
			finished <- i
		}()
	}
	for range c.seeds {
		switch s := sessions[<-finished]; {
		case s == nil:
		case s.presumed:
			// Another seed may do better, but is not worth the whole timeout.
			defer time.AfterFunc(c.timeout/4, cancel).Stop()
		default:
			cancel()
		}
	}

	if s := c.choose(sessions); s != nil {
		return s, nil
	}
	var text []string
	for i, seed := range c.seeds {
		text = append(text, fmt.Sprintf("%s: %v", seed, causes[i]))
	}
	if parent.Err() != nil {
		return nil, fmt.Errorf("cannot reach Nimbus at %s: %w", strings.Join(c.seeds, ", "), context.Cause(parent))
	}
	return nil, fmt.Errorf("cannot reach Nimbus at %s", strings.Join(text, "; at "))
}

// choose keeps a certain leader before a presumed one, and closes the rest.
func (c *Client) choose(sessions []*session) *session {
	var best *session
	first := int(c.firstSeed.Load())
	for i := range sessions {
		s := sessions[(first+i)%len(sessions)]
		if s == nil || s.broken {
			continue
		}
		if best == nil || best.presumed && !s.presumed {
			best, s = s, best
		}
		if s != nil {
			s.close()
		}
	}
	return best
}
