package sizing

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// LiveSizer completes a policy's proposals with what takes no restart. It follows one deployment,
// and its zero value is ready.
type LiveSizer struct {
	widths  widthLimiter
	workers extraWorkerSizer
}

// Complete must see each cycle's proposal.
func (s *LiveSizer) Complete(t *instrumentation.Topology, c Cluster, now time.Time, p *plugins.Proposal) {
	spreadByWidth(t, p)
	s.widths.Limit(t, now, p)
	s.workers.fit(t, c, now, p)
	evenKeys(t, p)
}
