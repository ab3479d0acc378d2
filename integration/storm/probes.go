package storm

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// probes keeps the collector listening. The socket's path comes from Nimbus, so
// that the operator sets it once, and never from a topology, whose owner could
// otherwise choose where the sidecar creates files.
type probes struct {
	collector *collector.Collector
	log       *slog.Logger
	override  string
	paths     chan string
	trouble   atomic.Pointer[string]
}

func newProbes(override string, log *slog.Logger) *probes {
	return &probes{collector: collector.New(log, isControl), log: log, override: override, paths: make(chan string, 1)}
}

// offer gives the path at which to listen next, should the collector not be listening.
func (p *probes) offer(path string) {
	select {
	case <-p.paths:
	default:
	}
	p.paths <- cmp.Or(p.override, path)
}

func (p *probes) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case path := <-p.paths:
			if path == "" {
				p.trouble.Store(new("The probe is not installed in Nimbus's storm.yaml, so all readings are coarse."))
				continue
			}
			err := p.collector.Serve(ctx, path, func() {
				p.trouble.Store(nil)
				p.log.Info("listening for probes", "socket", path)
			})
			if err != nil {
				p.trouble.Store(new(fmt.Sprintf("All readings are coarse, because probes cannot be heard at %s: %v.", path, err)))
			}
		}
	}
}

func (p *probes) warnings() []string {
	if trouble := p.trouble.Load(); trouble != nil {
		return []string{*trouble}
	}
	return nil
}
