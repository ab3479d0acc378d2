package sidecar

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

// Each caller has a rate of its own, so that no flood keeps the operator out.
const requestsPerSecond, requestsAtOnce = 100, 200

// caller is who makes a request. The zero value sees all, and is the operator wherever a token is required.
type caller struct{ tenant string }

type pass struct {
	caller
	limit *rate.Limiter
}

// gate knows the tokens. It never changes: a reload makes the next.
type gate struct {
	// passes go by the token's hash, so that looking one up betrays nothing.
	passes         map[[sha256.Size]byte]pass
	strangers      *rate.Limiter
	readsNeedToken bool
}

func newLimit() *rate.Limiter { return rate.NewLimiter(requestsPerSecond, requestsAtOnce) }

// next reads the tokens that a configuration calls for, and makes those that are missing.
func (g *gate) next(c *config.Config) (*gate, error) {
	// Strangers could otherwise see what is not theirs, or what the engine would not show them.
	readsNeedToken := c.MultiTenant() || !loopback.Has(c.Listen)
	next := &gate{passes: map[[sha256.Size]byte]pass{}, strangers: g.strangers, readsNeedToken: readsNeedToken}
	names := []string{""}
	for _, tenant := range c.Tenants {
		names = append(names, tenant.Name)
	}
	for _, name := range names {
		path := filepath.Join(c.StateDir, api.TokenFile)
		if name != "" {
			path += "-" + name
		}
		token, err := ensureToken(path)
		if err != nil {
			return nil, fmt.Errorf("use the state directory: %w", err)
		}
		hash := sha256.Sum256([]byte("Bearer " + token))
		if _, taken := next.passes[hash]; taken {
			return nil, fmt.Errorf("%s holds another's token", path)
		}
		limit := g.passes[hash].limit
		if limit == nil {
			limit = newLimit()
		}
		next.passes[hash] = pass{caller{name}, limit}
	}
	return next, nil
}

// ensureToken keeps a token that is there, as scripts may hold it.
func ensureToken(path string) (string, error) {
	if token, err := text.ReadToken(path); token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, err
	}
	// An empty file that is there may be open to others.
	_ = os.Remove(path)
	token := rand.Text()
	return token, os.WriteFile(path, []byte(token), 0o600)
}

// level is what a route asks of its caller.
type level int

const (
	anyone level = iota
	reader
	tokenHolder
	operator
)

func (g *gate) identify(r *http.Request) (p pass, known bool) {
	p, known = g.passes[sha256.Sum256([]byte(r.Header.Get("Authorization")))]
	return p, known
}

// unlimitedPaths have no rate limit. A flood must not block an emergency stop, or fail a liveness probe.
var unlimitedPaths = []string{api.PausePath, api.HealthPath, api.ReadyPath}

func (g *gate) admit(r *http.Request, needs level) (caller, error) {
	p, known := g.identify(r)
	if !known {
		p.limit = g.strangers
	}
	switch {
	case !slices.Contains(unlimitedPaths, r.URL.Path) && !p.limit.Allow():
		return caller{}, refusal(http.StatusTooManyRequests, "more than %d requests a second", requestsPerSecond)
	case !known && (needs >= tokenHolder || needs == reader && g.readsNeedToken):
		return caller{}, refusal(http.StatusUnauthorized, "this needs the token in the sidecar's state directory")
	case needs == operator && p.tenant != "":
		return caller{}, errOperatorOnly
	}
	return p.caller, nil
}

var errOperatorOnly = refusal(http.StatusForbidden, "this needs the operator's token")

// sees reports whether a topology is the caller's business. What belongs to none is the operator's.
func (s *Sidecar) sees(c caller, topology string) bool {
	if c.tenant == "" {
		return true
	}
	owner := s.lineup.Load().Config.TenantOf(topology)
	return topology != "" && owner != nil && owner.Name == c.tenant
}

func (s *Sidecar) seenOf(c caller, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !s.sees(c, name) })
}

// checkKnown answers for another's topology just as for one that does not exist.
func (s *Sidecar) checkKnown(c caller, name string, others []string) error {
	known := s.seenOf(c, slices.AppendSeq(slices.Clone(others), maps.Keys(s.latest().Topologies)))
	if slices.Sort(known); !slices.Contains(known, name) {
		// A follower reads nothing itself, and knows the names from its leader.
		if s.peers != nil && len(s.peers.topologies()) > 0 {
			return unknownTopology(name, known)
		}
		return cmp.Or(unread(s.statusFor(c)), unknownTopology(name, known))
	}
	return nil
}

func (s *Sidecar) statusFor(c caller) api.Status {
	all := s.Status()
	if c.tenant == "" {
		return all
	}
	own := api.Status{TakenAt: all.TakenAt, Now: all.Now, Paused: all.Paused, Warnings: []string{}, Topologies: map[string]api.Topology{}}
	own.Paused.Topologies = s.seenOf(c, all.Paused.Topologies)
	if all.EngineError != "" {
		own.EngineError = "the operator can see why"
	}
	if all.JournalError != "" {
		own.JournalError = "the journal cannot be written"
	}
	for name, t := range all.Topologies {
		if s.sees(c, name) {
			own.Topologies[name] = t
		}
	}
	return own
}
