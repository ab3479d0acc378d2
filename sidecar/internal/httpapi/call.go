package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/ha"
	"github.com/weir-sidecar/weir/sidecar/internal/httpserver"
	"github.com/weir-sidecar/weir/sidecar/internal/loop"
)

// call is one request that has been admitted. It shows a tenant only what is its own.
type call struct {
	server *Server
	// tenant is empty for the operator, and for an anonymous caller on a route that needs no token.
	tenant string
	// loop is the leader's for a route that the leader answers, and else this host's.
	loop *loop.Loop
}

func (c *call) isTenant() bool { return c.tenant != "" }

// sees reports whether a topology is the caller's business. What belongs to no tenant is the operator's.
func (c *call) sees(topology string) bool {
	if !c.isTenant() {
		return true
	}
	owner := c.loop.Config().TenantOf(topology)
	return topology != "" && owner != nil && owner.Name == c.tenant
}

func (c *call) visible(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !c.sees(name) })
}

func (c *call) status() api.Status {
	all := c.server.role.Status()
	if !c.isTenant() {
		return all
	}
	own := api.Status{
		TakenAt: all.TakenAt, Now: all.Now, Warnings: []string{}, Topologies: map[string]api.Topology{},
		Paused: api.Pauses{All: all.Paused.All, Topologies: c.visible(all.Paused.Topologies)},
	}
	if all.EngineError != "" {
		own.EngineError = "the operator can see why"
	}
	if all.JournalError != "" {
		own.JournalError = "the journal cannot be written"
	}
	for name, t := range all.Topologies {
		if c.sees(name) {
			own.Topologies[name] = t
		}
	}
	return own
}

// checkKnown returns an error unless a name is in the status or among some others.
// It answers for another tenant's topology just as for one that does not exist.
func (c *call) checkKnown(name string, others []string) error {
	known := c.visible(slices.AppendSeq(slices.Clone(others), maps.Keys(c.loop.Status().Topologies)))
	slices.Sort(known)
	switch {
	case slices.Contains(known, name):
		return nil
	case len(c.server.role.TopologyNames()) > 0:
		// A follower reads nothing itself, and knows the names from its leader.
		return unknownTopology(name, known)
	}
	return cmp.Or(notReadYet(c.status()), unknownTopology(name, known))
}

func unknownTopology(name string, known []string) error {
	message := fmt.Sprintf("no topology is named %.200q", name)
	if nearest, ok := strictyaml.Nearest(name, known); ok {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return httpserver.Refusal(http.StatusNotFound, "%s", message)
}

// notReadYet is an error until the cluster has been read once, as no name is known to be wrong before that.
func notReadYet(status api.Status) error {
	if _, read := status.TakenAt.Get(); read {
		return nil
	}
	return errors.New("the cluster has not been read yet" + strings.TrimSuffix(": "+status.EngineError, ": "))
}

// inLoop has the loop answer between two cycles.
func inLoop[Answer any](
	ctx context.Context,
	c *call,
	work func(loop.Access) (Answer, error),
) (answer Answer, err error) {
	err = c.loop.Do(ctx, func(access loop.Access) (err error) {
		answer, err = work(access)
		return err
	})
	return answer, err
}

// withTopology is inLoop for a topology of the latest snapshot, while the cluster can be read.
func withTopology[Answer any](
	ctx context.Context, c *call, name string, work func(loop.Access, *control.Topology) (Answer, error),
) (Answer, error) {
	return inLoop(ctx, c, func(access loop.Access) (none Answer, _ error) {
		status := c.status()
		if status.EngineError != "" {
			return none, errors.New("cannot read the cluster: " + status.EngineError)
		}
		t := access.Topology(name)
		if t == nil || !c.sees(name) {
			return none, unknownTopology(name, slices.Sorted(maps.Keys(status.Topologies)))
		}
		return work(access, t)
	})
}

// forward has the leader answer. Without one, a request for the status gets what this sidecar knows.
func (c *call) forward(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	query.Set(tenantParameter, c.tenant)
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	err := c.server.role.Forward(w, r)
	if err == nil {
		return
	}
	if c.isTenant() {
		err = ha.ErrNoLeader
	}
	if r.URL.Path != api.StatusPath {
		reply(w, nil, err)
		return
	}
	status := c.status()
	status.EngineError = err.Error()
	reply(w, status, nil)
}
