package storm

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// supervisorGrace is how long a supervisor may take to end a worker, once it has new settings for it.
const supervisorGrace = 15 * time.Second

// sentSettings follows the overrides that this process has sent, by topology. A supervisor restarts the workers
// whose settings it downloads, but misses one that it launches meanwhile. That one keeps the former settings.
type sentSettings map[string]*sentRevision

type sentRevision struct {
	revision int64
	// storedAt is when Nimbus was first seen to have it.
	storedAt time.Time
}

// missedWorkers returns, once for each override, the workers that their supervisors should have restarted by now.
func (s sentSettings) missedWorkers(
	topologies map[string]*topology, blobCheck time.Duration, now time.Time,
) (missed []*collector.Worker) {
	for id, sent := range s {
		switch t := topologies[id]; {
		case t == nil || now.Sub(time.UnixMilli(sent.revision)) > revisionTimeout:
			delete(s, id)
		case t.topologySpec == nil || t.revision != sent.revision:
		case sent.storedAt.IsZero():
			sent.storedAt = now
		case now.Sub(sent.storedAt) > blobCheck+supervisorGrace:
			delete(s, id)
			for _, report := range t.heard {
				if report.Revision != sent.revision {
					missed = append(missed, report)
				}
			}
		}
	}
	return missed
}
