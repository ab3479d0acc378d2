package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Heron locates a Heron cluster.
type Heron struct {
	// Tracker and API are URLs. Without API nothing can be applied.
	Tracker string     `yaml:"tracker"`
	API     string     `yaml:"api"`
	TLS     *ClientTLS `yaml:"tls"`
	// Cluster may be empty if the Tracker knows only one.
	Cluster string `yaml:"cluster"`
	// Kubernetes says whether that is the scheduler. Nil is for unknown.
	Kubernetes *bool `yaml:"kubernetes"`
	// Timeout bounds each request to the Tracker, and UpdateTimeout the wait for a change.
	Timeout       time.Duration `yaml:"timeout"`
	UpdateTimeout time.Duration `yaml:"update_timeout"`
	// CallsPerSecond bounds the requests to the Tracker. Zero means 50.
	CallsPerSecond float64 `yaml:"calls_per_second"`
	// ProbeSocket is where probes report. Empty means that there are none.
	ProbeSocket string `yaml:"probe_socket"`
	// WorkerUsers may run any topology's instances, besides root and the sidecar's own user.
	WorkerUsers []string `yaml:"worker_users"`
	// SchedulerHosts are those whose schedulers may be sent a placement, with * for any text.
	// A topology's submitter chooses that address.
	SchedulerHosts []string `yaml:"scheduler_hosts"`
}

// DefaultHeron returns the settings for a Heron cluster with the given Tracker.
func DefaultHeron(tracker string) *Heron {
	return &Heron{
		Tracker: tracker, Timeout: 5 * time.Second, UpdateTimeout: 3 * time.Minute,
		WorkerUsers: []string{"heron"}, SchedulerHosts: []string{"*"},
	}
}

// ServiceURL checks the URL of one of Heron's services. A bare HOST:PORT is taken to speak http.
func ServiceURL(given string) (string, error) {
	address := strings.TrimSpace(given)
	if !strings.Contains(address, ":/") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	switch {
	case strings.Contains(address, "@"):
		return "", errors.New("a URL must not hold a user or a password; use tls with a certificate")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(address, "?#"):
		return "", fmt.Errorf("%.200q is not a URL such as http://HOST:PORT", given)
	}
	return strings.TrimRight(u.Scheme+address[len(u.Scheme):], "/"), nil
}

func (v validator) heron(h *Heron, topologies []Topology) {
	const path = "engine.heron"
	check := func(key string, address *string) {
		if checked, err := ServiceURL(*address); err != nil {
			v.report(path+"."+key, err)
		} else {
			*address = checked
		}
	}
	if h.Tracker != "" {
		check("tracker", &h.Tracker)
	} else if !v.Faulty(path + ".tracker") {
		v.Faultf(path+".tracker", "the Tracker's URL is required, such as tracker: http://localhost:8888")
	}
	if h.API != "" {
		check("api", &h.API)
	} else if slices.ContainsFunc(topologies, func(t Topology) bool { return t.Mode == Apply }) && !v.Faulty(path+".api") {
		v.Faultf(path+".api", "mode apply takes the API server's URL, such as api: http://localhost:9000")
	}
	if h.TLS != nil && !strings.HasPrefix(h.Tracker, "https") && !strings.HasPrefix(h.API, "https") {
		v.Faultf(path+".tls", "it has no effect, as neither URL begins with https")
	}
	v.credentials(path, h.TLS, nil)
	v.wildcards(path+".scheduler_hosts", h.SchedulerHosts, hostPattern, "a host without a port")
	v.atLeast(path+".update_timeout", h.UpdateTimeout, time.Second)
	v.connection(path, h.Timeout, h.CallsPerSecond, h.ProbeSocket)
}

// heronWarnings are for keys that only Storm heeds, and for one that Heron needs.
func (v validator) heronWarnings(c *Config) (warnings []Fault) {
	for i, t := range c.Topologies {
		if t.Mode == Apply && t.Limits.Workers.Max == 0 {
			warnings = append(warnings, v.Notef(item("topologies", i)+".mode",
				"no container is added until limits.workers.max says how many the cluster holds for each topology"))
		}
		if t.Drain != nil {
			warnings = append(warnings, v.Notef(item("topologies", i)+".drain", "Heron drains for the topology's own topology.update.deactivate.wait.secs instead"))
		}
	}
	return warnings
}
