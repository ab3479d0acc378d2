package httpapi

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/loopback"
)

// Each caller has a rate of its own, so that no flood keeps the operator out.
const requestsPerSecond, requestsAtOnce = 100, 200

// holder is the owner of a token.
type holder struct {
	// tenant is empty for the operator.
	tenant string
	limit  *rate.Limiter
}

// tokens are those that are valid. A value never changes: a reload makes the next.
type tokens struct {
	// holders are keyed by the token's hash, so that the time of a lookup leaks nothing about a token.
	holders        map[[sha256.Size]byte]holder
	strangers      *rate.Limiter
	readsNeedToken bool
}

func newLimit() *rate.Limiter { return rate.NewLimiter(requestsPerSecond, requestsAtOnce) }

// next reads the tokens that a configuration calls for, and makes those that are missing.
func (t *tokens) next(c *config.Config) (*tokens, error) {
	// Without this, anonymous callers could read tenants' data, or data that the engine would refuse them.
	readsNeedToken := c.MultiTenant() || !loopback.Has(c.Listen)
	next := &tokens{holders: map[[sha256.Size]byte]holder{}, strangers: t.strangers, readsNeedToken: readsNeedToken}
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
		if _, taken := next.holders[hash]; taken {
			return nil, fmt.Errorf("%s holds another's token", path)
		}
		limit := t.holders[hash].limit
		if limit == nil {
			limit = newLimit()
		}
		next.holders[hash] = holder{name, limit}
	}
	return next, nil
}

// ensureToken keeps a token that is there, as scripts may hold it.
func ensureToken(path string) (string, error) {
	token, err := text.ReadToken(path)
	if token != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return token, err
	}
	// An existing empty file may have looser permissions, which WriteFile would keep.
	_ = os.Remove(path)
	token = rand.Text()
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

func (t *tokens) identify(r *http.Request) (h holder, known bool) {
	h, known = t.holders[sha256.Sum256([]byte(r.Header.Get("Authorization")))]
	return h, known
}

// urgentPaths have no rate limit, and do not wait for the policies to start.
// A flood must not block an emergency stop, or fail a liveness probe.
var urgentPaths = []string{api.PausePath, api.HealthPath, api.ReadyPath}

func (t *tokens) admit(r *http.Request, needs level) (tenant string, _ error) {
	h, known := t.identify(r)
	if !known {
		h.limit = t.strangers
	}
	switch {
	case !slices.Contains(urgentPaths, r.URL.Path) && !h.limit.Allow():
		return "", httpserver.Refusal(http.StatusTooManyRequests, "more than %d requests a second", requestsPerSecond)
	case !known && (needs >= tokenHolder || needs == reader && t.readsNeedToken):
		return "", httpserver.Refusal(http.StatusUnauthorized, "this needs the token in the sidecar's state directory")
	case needs == operator && h.tenant != "":
		return "", errOperatorOnly
	}
	return h.tenant, nil
}

var errOperatorOnly = httpserver.Refusal(http.StatusForbidden, "this needs the operator's token")
