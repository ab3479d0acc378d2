package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/weir-sidecar/weir/integration/credentials"
)

// Tracker reads from either generation. It is safe for concurrent use.
type Tracker struct {
	client
	timeout time.Duration
	limit   *rate.Limiter
}

// NewTracker connects on first use.
func NewTracker(address string, trust *credentials.TLS, timeout time.Duration, callsPerSecond float64) *Tracker {
	return &Tracker{
		newClient("the Tracker", address, trust, true),
		timeout,
		rate.NewLimiter(rate.Limit(callsPerSecond), max(1, int(callsPerSecond))),
	}
}

// Close drops the connections.
func (t *Tracker) Close() { t.http.CloseIdleConnections() }

// Address is how both services name a topology. The name alone is unique in a cluster.
type Address struct{ Cluster, Role, Environ, Name string }

func (a Address) query() url.Values {
	return url.Values{"cluster": {a.Cluster}, "role": {a.Role}, "environ": {a.Environ}, "topology": {a.Name}}
}

func (t *Tracker) get(ctx context.Context, path string, query url.Values, into any) error {
	if err := t.limit.Wait(ctx); err != nil {
		return err
	}
	body, err := t.do(ctx, request{path: path, query: query.Encode(), timeout: t.timeout})
	if err != nil {
		return err
	} else if err := unwrap(body, into); err != nil {
		return t.wrapError(path, err)
	}
	return nil
}

// unwrap detects the envelope in each reply, since only some Tracker versions send one.
func unwrap(body []byte, into any) error {
	var envelope struct {
		Status, Message any
		Result          json.RawMessage
	}
	if err := decode(body, &envelope); err != nil {
		return err
	}
	switch envelope.Status {
	case "success":
		body = envelope.Result
	case "failure":
		return fmt.Errorf("it failed with %.300q", fmt.Sprint(envelope.Message))
	}
	return decode(body, into)
}

// List returns the topologies of all clusters, by cluster and name.
func (t *Tracker) List(ctx context.Context) (list []Address, _ error) {
	var clusters map[string]map[string]map[string][]string
	if err := t.get(ctx, "/topologies", nil, &clusters); err != nil {
		return nil, err
	}
	for cluster, roles := range clusters {
		for role, environs := range roles {
			for environ, names := range environs {
				for _, name := range names {
					list = append(list, Address{cluster, role, environ, name})
				}
			}
		}
	}
	slices.SortFunc(list, func(a, b Address) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Role, b.Role),
			cmp.Compare(a.Environ, b.Environ))
	})
	return list, nil
}

// Info returns all of a topology's plans in one request, so that they belong together.
func (t *Tracker) Info(ctx context.Context, a Address) (info Info, err error) {
	const path = "/topologies/info"
	err = t.get(ctx, path, a.query(), &info)
	if err == nil && info.Name == "" {
		err = t.wrapError(path, errors.New("the reply describes no topology"))
	}
	return info, err
}
