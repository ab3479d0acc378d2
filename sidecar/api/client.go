package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	patience = 5 * time.Second
	// loopPatience allows for a cycle that is waiting for the cluster.
	loopPatience = 90 * time.Second
	maxReply     = 256 << 20
)

// Client talks to a running sidecar. A request that the sidecar turns down gives an [*Error].
type Client struct {
	// Address is the sidecar's host:port.
	Address string
	// Token is needed to scale, pause and resume.
	Token string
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
	return call[Explanation](ctx, c, loopPatience, ExplainPath+"?topology="+url.QueryEscape(topology), nil)
}

// History fetches what was done to a topology.
func (c Client) History(ctx context.Context, topology string) (History, error) {
	return call[History](ctx, c, loopPatience, HistoryPath+"?topology="+url.QueryEscape(topology), nil)
}

// Scale asks for sizes, through the guard. It returns once the engine has answered.
func (c Client) Scale(ctx context.Context, request Scale) (Scaled, error) {
	return call[Scaled](ctx, c, loopPatience, ScalePath, request)
}

// Pause stops all changes to a topology, or with no name to all. None begins after it returns.
func (c Client) Pause(ctx context.Context, topology string) (PauseState, error) {
	return call[PauseState](ctx, c, loopPatience, PausePath, Pause{topology})
}

// Resume lifts the pause that was made with the same argument.
func (c Client) Resume(ctx context.Context, topology string) (PauseState, error) {
	return call[PauseState](ctx, c, loopPatience, ResumePath, Pause{topology})
}

// call posts the document, or without one gets the path.
func call[Answer any](ctx context.Context, c Client, limit time.Duration, path string, document any) (answer Answer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := c.newRequest(ctx, path, document)
	if err != nil {
		return answer, err
	}
	// A transport of its own never goes through a proxy, and leaves no connection behind.
	reply, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return answer, fmt.Errorf("no sidecar answers at %s: %w", c.Address, failure.Err)
	}
	defer reply.Body.Close()
	body := json.NewDecoder(io.LimitReader(reply.Body, maxReply))
	if reply.StatusCode != http.StatusOK {
		if refusal := (&Error{Status: reply.StatusCode}); body.Decode(refusal) == nil && refusal.Message != "" {
			return answer, refusal
		}
		return answer, fmt.Errorf("%s is not a Weir sidecar: it answered %s", c.Address, reply.Status)
	}
	if err := body.Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s is not a Weir sidecar: its answer is not understood", c.Address)
	}
	return answer, nil
}

func (c Client) newRequest(ctx context.Context, path string, document any) (*http.Request, error) {
	if document == nil {
		return http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Address+path, nil)
	}
	body, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.Address+path, bytes.NewReader(body))
	if err == nil {
		request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "Content-Type": {"application/json"}}
	}
	return request, err
}

// The files in the state directory by which a sidecar is reached.
const (
	// AddressFile holds the host:port on which it listens, for as long as it runs.
	AddressFile = "address"
	// TokenFile holds its token, and only its owner may read it.
	TokenFile = "token"
)

// Locate returns a client for the sidecar that has the given settings. It has the
// token if this user may read that.
func Locate(listen, stateDir string) (Client, error) {
	token, _ := os.ReadFile(filepath.Join(stateDir, TokenFile))
	c := Client{Address: listen, Token: strings.TrimSpace(string(token))}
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
