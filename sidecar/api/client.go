package api

import (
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
	"time"
)

const (
	patience = 5 * time.Second
	maxReply = 256 << 20
)

// Client talks to a running sidecar.
type Client struct {
	// Address is the sidecar's host:port.
	Address string
}

// Status fetches the sidecar's status.
func (c Client) Status(ctx context.Context) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.Address+StatusPath, nil)
	if err != nil {
		return Status{}, err
	}
	// A transport of its own never goes through a proxy, and leaves no connection behind.
	reply, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return Status{}, fmt.Errorf("no sidecar answers at %s: %w", c.Address, failure.Err)
	}
	defer reply.Body.Close()
	var status Status
	if reply.StatusCode != http.StatusOK {
		return status, fmt.Errorf("%s is not a Weir sidecar: it answered %s", c.Address, reply.Status)
	}
	if err := json.NewDecoder(io.LimitReader(reply.Body, maxReply)).Decode(&status); err != nil || status.Topologies == nil {
		return status, fmt.Errorf("%s is not a Weir sidecar: its answer is not a status", c.Address)
	}
	return status, nil
}

// AddressFile is the file in the state directory that holds the host:port on
// which a sidecar is listening, for as long as it runs.
const AddressFile = "address"

// Locate returns a client for the sidecar that has the given settings.
func Locate(listen, stateDir string) (Client, error) {
	if _, port, _ := net.SplitHostPort(listen); port != "0" {
		return Client{Address: listen}, nil
	}
	address, err := os.ReadFile(filepath.Join(stateDir, AddressFile))
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("no sidecar is running with the state directory %s", stateDir)
	}
	return Client{Address: string(address)}, err
}
