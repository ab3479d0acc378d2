package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/weir-sidecar/weir/internal/text"
)

const (
	patience = 5 * time.Second
	// loopTimeout is long enough for a request to wait out a cycle that is blocked on the cluster.
	loopTimeout = 90 * time.Second
	maxReply    = 256 << 20
)

// Client talks to a running sidecar. A request that the sidecar turns down gives an [*Error].
type Client struct {
	// Address is the sidecar's host:port.
	Address string
	// Token is needed for every change, and on some sidecars for reading too.
	Token string
	// TLS is nil for a sidecar without it.
	TLS *tls.Config
}

// Status fetches the sidecar's status.
func (c Client) Status(ctx context.Context) (Status, error) {
	status, err := call[Status](ctx, c, patience, StatusPath, nil)
	if err == nil && status.Topologies == nil {
		err = fmt.Errorf("%s is not a Weir sidecar: its answer is not a status", c.Address)
	}
	return status, err
}

// Explain asks why a topology has its size.
func (c Client) Explain(ctx context.Context, topology string) (Explanation, error) {
	return call[Explanation](ctx, c, loopTimeout, ExplainPath+"?topology="+url.QueryEscape(topology), nil)
}

// History fetches what was done to a topology.
func (c Client) History(ctx context.Context, topology string) (History, error) {
	return call[History](ctx, c, loopTimeout, HistoryPath+"?topology="+url.QueryEscape(topology), nil)
}

// Scale asks for sizes, through the guard. It returns once the engine has answered.
func (c Client) Scale(ctx context.Context, request Scale) (Scaled, error) {
	return call[Scaled](ctx, c, loopTimeout, ScalePath, request)
}

// Reset returns a topology to its submitted sizes. It answers as Scale does.
func (c Client) Reset(ctx context.Context, request Reset) (Scaled, error) {
	return call[Scaled](ctx, c, loopTimeout, ResetPath, request)
}

// Activate starts or stops a topology's spouts, on an engine that has the knob.
func (c Client) Activate(ctx context.Context, request Activate) (Scaled, error) {
	return call[Scaled](ctx, c, loopTimeout, ActivatePath, request)
}

// Pause stops all changes to a topology, or with no name to all. None begins after it returns.
func (c Client) Pause(ctx context.Context, topology string) (PauseState, error) {
	return call[PauseState](ctx, c, loopTimeout, PausePath, Pause{topology})
}

// Resume lifts the pause that was made with the same argument.
func (c Client) Resume(ctx context.Context, topology string) (PauseState, error) {
	return call[PauseState](ctx, c, loopTimeout, ResumePath, Pause{topology})
}

// Policies lists the policies.
func (c Client) Policies(ctx context.Context) (Policies, error) {
	return call[Policies](ctx, c, loopTimeout, PoliciesPath, nil)
}

// SetPolicy swaps a topology's policy. It returns once the old one is retired.
func (c Client) SetPolicy(ctx context.Context, request SetPolicy) (Swapped, error) {
	return call[Swapped](ctx, c, loopTimeout, SetPolicyPath, request)
}

// SetShadow adds or removes a shadow.
func (c Client) SetShadow(ctx context.Context, request SetShadow) (Swapped, error) {
	return call[Swapped](ctx, c, loopTimeout, SetShadowPath, request)
}

// Rollback returns a topology to its previous policy.
func (c Client) Rollback(ctx context.Context, topology string) (Swapped, error) {
	return call[Swapped](ctx, c, loopTimeout, RollbackPath, Rollback{topology})
}

// Reload has the sidecar read its configuration again.
func (c Client) Reload(ctx context.Context) (Reloaded, error) {
	return call[Reloaded](ctx, c, loopTimeout, ReloadPath, Reload{})
}

// Events connects, and returns the events from then on. They end with an error, when ctx
// does or the stream breaks. The caller must range over them or end ctx.
func (c Client) Events(ctx context.Context) (iter.Seq2[Event, error], error) {
	body, err := c.send(ctx, EventsPath, nil)
	if err != nil {
		return nil, err
	}
	return func(yield func(Event, error) bool) {
		defer body.Close()
		lines := bufio.NewScanner(body)
		for lines.Buffer(nil, maxReply); lines.Scan(); {
			if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
				var e Event
				if err := json.Unmarshal(data, &e); !yield(e, err) {
					return
				}
			}
		}
		yield(Event{}, cmp.Or(ctx.Err(), lines.Err(), errors.New("the sidecar ended the stream")))
	}, nil
}

func call[Answer any](
	ctx context.Context,
	c Client,
	limit time.Duration,
	path string,
	document any,
) (answer Answer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	body, err := c.send(ctx, path, document)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(io.LimitReader(body, maxReply)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s is not a Weir sidecar: its answer is not understood", c.Address)
	}
	return answer, nil
}

// send posts the document, or without one gets the path.
func (c Client) send(ctx context.Context, path string, document any) (io.ReadCloser, error) {
	request, err := c.newRequest(ctx, path, document)
	if err != nil {
		return nil, err
	}
	// A transport of its own never goes through a proxy, and leaves no connection behind.
	reply, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: c.TLS}).RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("no sidecar answers at %s: %w", c.Address, err)
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	refusal := &Error{Status: reply.StatusCode}
	err = json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(refusal)
	if err == nil && refusal.Message != "" {
		return nil, refusal
	}
	if reply.StatusCode == http.StatusBadRequest && c.TLS == nil {
		return nil, fmt.Errorf("%s answered %s; it may need https", c.Address, reply.Status)
	}
	return nil, fmt.Errorf("%s is not a Weir sidecar: it answered %s", c.Address, reply.Status)
}

func (c Client) newRequest(ctx context.Context, path string, document any) (_ *http.Request, err error) {
	if err := text.CheckToken(c.Token); err != nil {
		return nil, err
	}
	method, scheme, body := http.MethodGet, "http://", []byte(nil)
	if c.TLS != nil {
		scheme = "https://"
	}
	if document != nil {
		method = http.MethodPost
		body, err = json.Marshal(document)
		if err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, scheme+c.Address+path, bytes.NewReader(body))
	if err == nil && c.Token != "" {
		request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Content-Type": {"application/json"}}
	}
	return request, err
}

// The files in the state directory by which a sidecar is reached.
const (
	// AddressFile holds the host:port on which it listens, for as long as it runs.
	AddressFile = "address"
	// TokenFile holds the operator's token, and only its owner may read it. A tenant's is in "token-NAME".
	TokenFile = "token"
)

// Locate returns a client for the sidecar that has the given settings. It has the
// token if this user may read that.
func Locate(listen, stateDir string) (Client, error) {
	token, err := text.ReadToken(filepath.Join(stateDir, TokenFile))
	if errors.Is(err, text.ErrBadToken) {
		return Client{}, err
	}
	c := Client{Address: listen, Token: token}
	if _, port, _ := net.SplitHostPort(listen); port != "0" {
		return c, nil
	}
	address, err := os.ReadFile(filepath.Join(stateDir, AddressFile))
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("no sidecar is running with the state directory %s", stateDir)
	}
	c.Address = string(address)
	return c, err
}
