package storm

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
)

func TestAWorkerThatItsSupervisorMissedIsFoundOnce(t *testing.T) {
	began := time.Unix(1e9, 0)
	revision := began.UnixMilli()
	stale, current := &collector.Worker{}, &collector.Worker{}
	current.Revision = revision
	job := &topology{
		topologySpec: &topologySpec{},
		heard:        map[slot]*collector.Worker{{port: 1}: stale, {port: 2}: current},
	}
	sent := sentSettings{"job": {revision: revision}, "gone": {revision: revision}}
	missedAfter := func(seconds time.Duration) []*collector.Worker {
		return sent.missedWorkers(map[string]*topology{"job": job}, 30*time.Second, began.Add(seconds*time.Second))
	}
	same(t, "before Nimbus stores it", len(missedAfter(0))+len(missedAfter(60)), 0)
	job.revision = revision
	same(t, "while the supervisor has time", len(missedAfter(70))+len(missedAfter(115)), 0)
	if missed := missedAfter(116); len(missed) != 1 || missed[0] != stale {
		t.Errorf("got %v", missed)
	}
	same(t, "afterwards", len(missedAfter(200))+len(sent), 0)
}
