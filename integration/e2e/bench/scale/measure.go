package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"github.com/sourcegraph/conc/pool"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/integration/internal/synthetic"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const interval = 10 * time.Second

// All else is at its default, the recording included.
const configuration = `cluster:
  name: %s
  listen: 127.0.0.1:0
  tls: {ca: ../certs/ca.pem, cert: ../certs/cert.pem, key: ../certs/key.pem}
  zookeeper: {servers: %q, root: /weir/%d}
topologies: [{match: "*", mode: apply, policy: ds2, limits: {executors: {min: 2}, workers: {min: 2}}}]
`

type result struct {
	// cycles are in seconds.
	cycles                       []float64
	cores, memoryMB, steadyCalls float64
	busiestCalls                 int
	untilRead                    time.Duration
}

func (r result) medianCycle() float64 { return slices.Sorted(slices.Values(r.cycles))[len(r.cycles)/2] }

func (r result) String() string {
	if len(r.cycles) == 0 {
		return "not measured"
	}
	return fmt.Sprintf("all read after %.0fs; median cycle %.0f ms, longest %.0f ms; %.3f cores; %.0f MB",
		r.untilRead.Seconds(), 1000*r.medianCycle(), 1000*slices.Max(r.cycles), r.cores, r.memoryMB)
}

// estate is the sidecars of one run. The first leads.
type estate struct {
	nimbus   *nimbustest.Server
	sidecars []*rig.Sidecar
	probes   []probe
}

func measure(ctx context.Context, r *rig.Rig, topologies, cycles int) (res result, err error) {
	e := &estate{}
	e.nimbus, err = nimbustest.Listen()
	if err != nil {
		return res, err
	}
	defer func() { err = errors.Join(err, e.stop()) }()
	if err := e.start(ctx, r, topologies); err != nil {
		return res, err
	}
	ctx, done := context.WithCancel(ctx)
	tasks := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	tasks.Go(func(ctx context.Context) error { return keepReporting(ctx, e.probes) })
	tasks.Go(func(ctx context.Context) error {
		counts := []int{e.nimbus.AllCalls()}
		for rig.Pause(ctx, time.Second) == nil {
			counts = append(counts, e.nimbus.AllCalls())
			res.busiestCalls = max(res.busiestCalls, counts[len(counts)-1]-counts[max(0, len(counts)-11)])
		}
		return nil
	})
	tasks.Go(func(ctx context.Context) error {
		defer done()
		return e.watch(ctx, &res, topologies, cycles)
	})
	err = tasks.Wait()
	return res, err
}

func (e *estate) start(ctx context.Context, r *rig.Rig, topologies int) error {
	socket := func(host string) string { return filepath.Join(r.Dir, host+".sock") }
	var all []nimbustest.Topology
	var supervisors []nimbus.Supervisor
	for n := range hosts {
		s, err := r.StartSidecarFor(
			ctx,
			fmt.Sprintf("{nimbus: %q, probe_socket: %q}", e.nimbus.Addr(), socket(hostName(n))),
			fmt.Sprintf(configuration, hostName(n), r.Cluster.ZooKeeper, topologies),
		)
		if err != nil {
			return err
		}
		e.sidecars = append(e.sidecars, s)
		supervisors = append(supervisors, nimbus.Supervisor{
			Host: hostName(n), Slots: 80, UsedSlots: topologies * workersEach / hosts,
		})
		status := func() (api.Status, error) { return s.Status(ctx) }
		joined := func(s api.Status) bool { return len(s.Sidecars) > n }
		if _, err := rig.Await(ctx, "its place", status, joined); err != nil {
			return err
		}
	}
	for n := range topologies {
		t := describe(n)
		all = append(all, t)
		for _, first := range t.Info.Executors[:workersEach] {
			worker, err := synthetic.Connect(socket(first.Host), t.Info.ID, first.Port)
			if err != nil {
				return err
			}
			e.probes = append(e.probes, probe{
				worker,
				t.Info.ID,
				slices.DeleteFunc(slices.Clone(t.Info.Executors), func(e nimbus.Executor) bool {
					return e.Host != first.Host
				}),
			})
		}
	}
	e.nimbus.Update(func(s *nimbustest.State) { s.Topologies, s.Supervisors = all, supervisors })
	return nil
}

func (e *estate) stop() (err error) {
	for _, s := range slices.Backward(e.sidecars) {
		err = errors.Join(err, s.Stop(syscall.SIGTERM))
	}
	for _, p := range e.probes {
		p.Close()
	}
	e.nimbus.Close()
	return err
}

// whole makes sure that the leader is doing all of the work that is measured.
func (e *estate) whole(ctx context.Context, topologies int) error {
	status, err := e.sidecars[0].Status(ctx)
	if err != nil || len(status.Topologies) != topologies || len(status.Warnings) > 0 || !status.Sidecars[0].Leader ||
		status.Sidecars[0].Name != hostName(0) {
		return errors.Join(err,
			fmt.Errorf("%d topologies are shown; %s %q", len(status.Topologies), status.EngineError, status.Warnings))
	}
	for name, t := range status.Topologies {
		if !rig.Exact(t) || rig.Reason(t) != "steady" {
			return fmt.Errorf("%s is %s: %+v", name, t.Phase, t.Decision)
		}
	}
	return nil
}

// watch scrapes the metrics in each cycle, as Prometheus would, at the leader's expense.
func (e *estate) watch(ctx context.Context, res *result, topologies, cycles int) error {
	began := time.Now()
	for err := errors.ErrUnsupported; err != nil; err = e.whole(ctx, topologies) {
		if rig.Pause(ctx, interval/2) != nil || time.Since(began) > 3*time.Minute {
			return fmt.Errorf("the cluster never came to rest: %w", err)
		}
	}
	res.untilRead = time.Since(began)
	before, _, err := e.usage(ctx)
	calls, began := e.nimbus.AllCalls(), time.Now()
	for tick := time.Tick(interval); err == nil && len(res.cycles) < cycles; {
		<-tick
		var took float64
		took, err = e.lastCycle(ctx)
		res.cycles = append(res.cycles, took)
	}
	after, memory, failure := e.usage(ctx)
	span := time.Since(began).Seconds()
	res.cores, res.memoryMB, res.steadyCalls = (after-before)/span, memory, float64(e.nimbus.AllCalls()-calls)/span
	return errors.Join(err, failure, e.whole(ctx, topologies))
}

var cycleSeconds = regexp.MustCompile(`(?m)^weir_cycle_seconds (\S+)$`)

func (e *estate) lastCycle(ctx context.Context) (float64, error) {
	request, _ := http.NewRequestWithContext(
		ctx,
		http.MethodGet,
		"http://"+e.sidecars[0].Client.Address+api.MetricsPath,
		nil,
	)
	answer, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if found := cycleSeconds.FindSubmatch(text); found != nil {
		return strconv.ParseFloat(string(found[1]), 64)
	}
	return 0, errors.Join(errors.New("the leader shows no cycle"), err)
}

// usage adds up the CPU seconds and the peak memory of the leader and its policies.
func (e *estate) usage(ctx context.Context) (seconds, memoryMB float64, _ error) {
	policies, err := e.sidecars[0].Client.Policies(ctx)
	pids := []int{e.sidecars[0].PID}
	for _, p := range policies.Policies {
		if pid, runs := p.PID.Get(); runs {
			pids = append(pids, pid)
		}
	}
	for _, pid := range pids {
		process, openErr := procfs.NewProc(pid)
		stat, statErr := process.Stat()
		status, statusErr := process.NewStatus()
		seconds += stat.CPUTime()
		memoryMB += float64(status.VmHWM) / 1e6
		err = errors.Join(err, openErr, statErr, statusErr)
	}
	return seconds, memoryMB, err
}
