package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/internal/site"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// Job is a fleet's one topology.
const Job = "job"

const restartsPerDay = 100

// Fleet is three hosts of an isolated program, each with a supervisor, a worker of the job,
// and a sidecar. All have the same configuration file.
type Fleet struct {
	*Rig
	Members []*Member
	Tap     *Tap
	Driver  *samples.Driver
}

// Member is a host and its sidecar.
type Member struct {
	*Host
	*Sidecar
}

const fleetConfiguration = `engine: {storm: {config: %q}}
cluster:
  tls: {ca: certs/ca.pem, cert: certs/cert.pem, key: certs/key.pem}
  zookeeper: {servers: %q, session_timeout: %s}
listen: :7070
tls: {cert: certs/cert.pem, key: certs/key.pem}
state_dir: local/state
plugin_dir: local/plugins
interval: %s
warm_up: 1s
topologies:
  - {match: job, mode: apply, policy: sizer, drain: 3s, limits: {restarts_per_day: %d, settle: 1s, shrink_delay: 0s}}
`

// StartFleet boots the cluster on a prepared rig, and returns once the job is measured exactly.
// More lines of the configuration may follow the job's entry.
func (r *Rig) StartFleet(ctx context.Context, sessionTimeout, interval time.Duration, more ...string) (*Fleet, error) {
	f, layout := &Fleet{Rig: r}, site.Site{Nimbuses: []site.Host{Hub()}, ProbeSocket: r.Local("probe.sock")}
	for n := 1; n <= 3; n++ {
		host, err := r.AddHost(n)
		if err == nil {
			err = InstallPolicies(filepath.Join(host.Dir, "plugins"))
		}
		if err != nil {
			return nil, err
		}
		f.Members, layout.Supervisors = append(f.Members, &Member{Host: host}), append(layout.Supervisors, host.Host)
	}
	err := r.Boot(ctx, devcluster.Options{Site: &layout, Settings: map[string]any{"storm.scheduler": Scheduler}})
	if err == nil {
		f.Tap, err = r.startTap()
	}
	if err == nil {
		body := fmt.Sprintf(fleetConfiguration, r.StormYAML(), f.Tap.Address, sessionTimeout, interval, restartsPerDay)
		err = f.startSidecars(ctx, body+strings.Join(more, "\n"))
	}
	if err == nil {
		f.Driver, err = r.Submit(ctx, Sample{
			Name:  Job,
			Class: samples.Pipeline,
			Rate:  50,
			Flags: []string{"--workers", "3", "--stage", "work:wait:1ms:3:6"},
		})
	}
	if err == nil {
		_, err = f.Members[0].Await(ctx, Job, "exact readings", Exact)
	}
	return f, err
}

// MakeCerts runs "weir certs" for the folder "certs".
func (r *Rig) MakeCerts() error {
	if output, err := exec.Command(r.Weir, "certs", filepath.Join(r.Dir, "certs")).CombinedOutput(); err != nil {
		return fmt.Errorf("weir certs: %w: %s", err, output)
	}
	return nil
}

func (f *Fleet) startSidecars(ctx context.Context, configuration string) error {
	path := filepath.Join(f.Dir, "weir.yaml")
	err := errors.Join(f.MakeCerts(), os.WriteFile(path, []byte(configuration), 0o600))
	authority, _ := os.ReadFile(filepath.Join(f.Dir, "certs", "ca.pem"))
	trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "weir-sidecar"}
	trust.RootCAs.AppendCertsFromPEM(authority)
	for _, m := range f.Members {
		m.Sidecar = &Sidecar{
			Config:  path,
			Log:     filepath.Join(m.Dir, "weir.log"),
			command: append(slices.Clone(m.Enter), f.Weir),
			locate: func() (api.Client, error) {
				client, err := api.Locate(m.Name+":7070", filepath.Join(m.Dir, "state"))
				client.TLS = trust
				return client, err
			},
		}
		if err == nil {
			err = m.Start(ctx)
			f.stops = slices.Insert(f.stops, 0, func() { _ = m.Stop(syscall.SIGKILL) })
		}
	}
	return err
}

// Exact reports whether a topology runs, and all of it is measured by probes.
func Exact(t api.Topology) bool {
	return t.Phase == instrumentation.Running &&
		!slices.ContainsFunc(t.Components, func(c api.Component) bool {
			return c.Origin != instrumentation.Exact || c.Coverage < 1
		})
}

// AwaitWhole waits until all three are heard and the job is at rest, and returns them in their line's order.
func (f *Fleet) AwaitWhole(ctx context.Context) (line []*Member, job api.Topology, _ error) {
	status, err := Await(
		ctx,
		"a whole cluster",
		func() (api.Status, error) { return f.Members[0].Status(ctx) },
		func(s api.Status) bool {
			job = s.Topologies[Job]
			return len(s.Sidecars) == len(f.Members) && len(s.Warnings) == 0 && Exact(job) &&
				(Reason(job) == "steady" || Reason(job) == "node_scope")
		},
	)
	for _, s := range status.Sidecars {
		line = append(line,
			f.Members[slices.IndexFunc(f.Members, func(m *Member) bool { return m.Hostname == s.Name })])
	}
	return line, job, err
}

// Resize has the job's policy ask for another size, and returns that once Nimbus has begun the rebalance.
func (f *Fleet) Resize(ctx context.Context, through *Member, job api.Topology) (size int, err error) {
	size, before := 3+job.Executors["work"]%2, f.Rebalances(job.ID)
	sizer := api.SetPolicy{Topology: Job, Policy: "sizer", Options: map[string]any{"size": size}}
	if _, err = through.Client.SetPolicy(ctx, sizer); err == nil {
		_, err = Await(ctx, "a rebalance", func() (int, error) { return f.Rebalances(job.ID), nil }, func(n int) bool {
			return n > before
		})
	}
	return size, err
}

// Audit checks the journal and the budget against Nimbus's log, while the job is at rest.
func (f *Fleet) Audit(ctx context.Context, id string, want int) error {
	history, err := f.Members[0].Client.History(ctx, Job)
	explained, failure := f.Members[0].Client.Explain(ctx, Job)
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	done := slices.DeleteFunc(slices.Clone(history.Actions), func(a api.Action) bool {
		return a.Result != instrumentation.Done || a.By != "policy"
	})
	used := fmt.Sprintf("Of %d restarts in 24 hours, %d are used.", restartsPerDay, want)
	counted := strings.Contains(strings.Join(explained.Limits, " "), used)
	if calls := f.Rebalances(id); calls != want || len(done) != want || !counted {
		return fmt.Errorf("%d resizes were asked for, Nimbus got %d, and %d are done: %q, %+v",
			want, calls, len(done), explained.Limits, history.Actions)
	}
	return nil
}
