package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/integration/credentials"
)

// containerCountSetting is the setting behind the field container_number. That field is ignored beside
// component_parallelism, but the server passes unknown ones on as settings.
const containerCountSetting = "RUNTIME_MANAGER_CONTAINER_NUMBER_KEY"

// API changes topologies through the API server. Each call returns when Heron is done, and has a connection of its own.
type API struct{ client }

// NewAPI connects on each use.
func NewAPI(address string, trust *credentials.TLS) *API {
	return &API{newClient("the API server", address, trust, false)}
}

// Update is what is to change. Asking for no change is an error to Heron.
type Update struct {
	Parallelism map[string]int
	// Containers is zero to leave their number to Heron's packing.
	Containers int
}

func (u Update) form() (url.Values, error) {
	form := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(u.Parallelism)) {
		if strings.ContainsAny(name, ",:") {
			return nil, fmt.Errorf(
				"the API server cannot be told of the component %.100q, as it splits names at commas and colons",
				name,
			)
		}
		form.Add("component_parallelism", fmt.Sprint(name, ":", u.Parallelism[name]))
	}
	if u.Containers > 0 && len(form) > 0 {
		form.Set(containerCountSetting, strconv.Itoa(u.Containers))
	} else if u.Containers > 0 {
		form.Set("container_number", strconv.Itoa(u.Containers))
	}
	return form, nil
}

// DryRun has Heron pack the update, and change nothing.
func (a *API) DryRun(ctx context.Context, topology Address, u Update, timeout time.Duration) error {
	form, err := u.form()
	if err != nil {
		return err
	}
	form.Set("dry_run", "true")
	return a.post(ctx, topology, "update", form, "response", timeout)
}

// Update deactivates the topology, restarts it at its new sizes, and activates it.
func (a *API) Update(ctx context.Context, topology Address, u Update, timeout time.Duration) error {
	form, err := u.form()
	if err != nil {
		return err
	}
	return a.post(ctx, topology, "update", form, "message", timeout)
}

// Restart restarts one container, except on Kubernetes, where it restarts all.
func (a *API) Restart(ctx context.Context, topology Address, container int, timeout time.Duration) error {
	if container < 1 {
		return fmt.Errorf("%d is no container of instances", container)
	}
	return a.post(ctx, topology, "restart", url.Values{"container_id": {strconv.Itoa(container)}}, "message", timeout)
}

// SetActive activates or deactivates a topology.
func (a *API) SetActive(ctx context.Context, topology Address, active bool, timeout time.Duration) error {
	verb := "deactivate"
	if active {
		verb = "activate"
	}
	return a.post(ctx, topology, verb, nil, "message", timeout)
}

// Version shows that the server answers.
func (a *API) Version(ctx context.Context, timeout time.Duration) error {
	const path = "/api/v1/version"
	body, err := a.do(ctx, request{path: path, timeout: timeout})
	if err != nil {
		return err
	} else if err := decode(body, new(map[string]any)); err != nil {
		return a.wrapError(path, err)
	}
	return nil
}

// post takes only a reply with the given key for the server's own.
func (a *API) post(
	ctx context.Context,
	topology Address,
	verb string,
	form url.Values,
	key string,
	timeout time.Duration,
) error {
	path := "/api/v1/topologies/"
	for _, part := range []string{topology.Cluster, topology.Role, topology.Environ, topology.Name} {
		if strings.Trim(part, ".") == "" {
			return fmt.Errorf("%q cannot be a part of the API server's paths", part)
		}
		path += url.PathEscape(part) + "/"
	}
	path += verb
	body, err := a.do(ctx, request{
		path:      path,
		mediaType: "application/x-www-form-urlencoded",
		body:      []byte(form.Encode()),
		timeout:   timeout,
	})
	if err != nil {
		return err
	}
	var reply map[string]any
	err = decode(body, &reply)
	if err == nil && reply[key] == nil {
		err = errors.New("the reply has no " + key + ", but " + summarize(body))
	}
	if err != nil {
		return unanswered{a.wrapError(path, err)}
	}
	return nil
}
