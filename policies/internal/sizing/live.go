package sizing

import (
	"slices"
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

// Provide has the next proposal's extra workers carry some multiple of the present throughput, with the machines'
// cores at most so busy. Without it they go by the latest reading, and leave more room.
func (s *LiveSizer) Provide(factor, busy float64) { s.workers.factor, s.workers.busy = factor, busy }

// Complete must see each cycle's proposal.
func (s *LiveSizer) Complete(t *instrumentation.Topology, c Cluster, now time.Time, p *plugins.Proposal) {
	spreadByWidth(t, p)
	s.widths.Limit(t, now, p)
	goHalfway(t, p, instrumentation.Width)
	s.workers.fit(t, c, now, p)
	goHalfway(t, p, instrumentation.ExtraWorkers)
	s.Provide(0, 0)
	evenKeys(t, p)
}

// goHalfway holds a knob's shrinks to what the guard leaves open after one that failed.
func goHalfway(t *instrumentation.Topology, p *plugins.Proposal, knob instrumentation.Knob) {
	for _, bar := range t.Bars {
		for _, tried := range bar.Tried {
			i := slices.IndexFunc(p.Targets, func(target instrumentation.Target) bool {
				return target.Knob == knob && tried.Knob == knob && target.Subject == tried.Subject
			})
			if i < 0 || tried.To > tried.From || !bar.LargerMayHelp {
				continue
			}
			target := &p.Targets[i]
			if least := bar.Least(tried, target.From); target.To < least && least < target.From {
				target.To = least
				addSentence(p, "It stops at %v for now, as %v was too few.", least, tried.To)
			}
		}
	}
}
