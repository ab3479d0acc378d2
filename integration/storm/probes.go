package storm

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
)

const (
	workerClass = "org.apache.storm.daemon.worker.Worker"
	listenRetry = time.Second
)

// probes keeps the collector listening. The socket's path comes from Nimbus, so
// that the operator sets it once, and never from a topology, whose owner could
// otherwise choose where the sidecar creates files.
type probes struct {
	collector *collector.Collector
	log       *slog.Logger
	override  string
	caps      *caps
	trouble   atomic.Pointer[string]
}

func newProbes(override string, log *slog.Logger, steer func(collector.Neighbour) *collector.Steering, caps *caps) *probes {
	return &probes{collector: collector.New(collector.Options{Log: log, IsControl: isControl, Identify: identify, Steer: steer}), log: log, override: override, caps: caps}
}

// identify reads a command line from its end, since a topology chooses the options before that.
// After the class come the topology, the supervisor, perhaps its port, the slot, and the worker's id.
func identify(args []string) (collector.Slot, bool) {
	for _, following := range []int{5, 4} {
		if at := len(args) - following - 1; at >= 0 && args[at] == workerClass {
			port, err := strconv.Atoi(args[len(args)-2])
			return collector.Slot{Topology: args[at+1], Port: port}, err == nil
		}
	}
	return collector.Slot{}, false
}

// withoutStrangers leaves out what was reported by users who cannot be running the topology.
func (b *blueprint) withoutStrangers(reports []*collector.Worker, workerUsers []string) (_ []*collector.Worker, notes []string) {
	return slices.DeleteFunc(reports, func(w *collector.Worker) bool {
		stranger := w.User != b.submitter && !isWorkerUser(w.Owner, workerUsers)
		if stranger && notes == nil {
			notes = []string{fmt.Sprintf("A process of user %s reports for it and is ignored: that is not its submitter, nor in engine.storm.worker_users.", w.User)}
		}
		return stranger
	}), notes
}

func isWorkerUser(owner collector.Owner, workerUsers []string) bool {
	return owner.Privileged || slices.Contains(workerUsers, owner.User)
}

func (p *probes) run(ctx context.Context, readSettings func(context.Context) (clusterSettings, error)) {
	for ctx.Err() == nil {
		p.listen(ctx, readSettings)
		select {
		case <-ctx.Done():
		case <-time.After(listenRetry):
		}
	}
}

func (p *probes) listen(ctx context.Context, readSettings func(context.Context) (clusterSettings, error)) {
	path := p.override
	if path == "" {
		// Whoever reads the cluster says why Nimbus does not answer.
		if settings, err := readSettings(ctx); err != nil {
			p.trouble.Store(new("Probes are not heard until Nimbus has said where they report."))
			return
		} else if path = settings.probeSocket; path == "" {
			p.trouble.Store(new("The probe is not installed in Nimbus's storm.yaml, so all readings are coarse."))
			return
		}
	}
	err := p.collector.Serve(ctx, path, func() {
		p.trouble.Store(nil)
		p.caps.open(path)
		p.log.Info("listening for probes", "socket", path)
	})
	if err := p.caps.close(); err != nil {
		p.log.Warn("not all caps and weights were lifted", "cause", err)
	}
	if err != nil {
		p.trouble.Store(new(fmt.Sprintf("All readings are coarse, because probes cannot be heard at %s: %v.", path, err)))
	}
}

func (p *probes) warnings() []string {
	if trouble := p.trouble.Load(); trouble != nil {
		return []string{*trouble}
	}
	if cause := p.collector.Refusal(); cause != nil {
		return []string{fmt.Sprintf("A probe was turned away: %v.", cause)}
	}
	return nil
}
