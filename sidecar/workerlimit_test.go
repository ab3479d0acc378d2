package sidecar

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/config"
)

func TestWithoutALimitWorkersOnDemandStopAtTheMostThatItHasHad(t *testing.T) {
	b := newBench(t, config.Apply, likeHeron)
	b.editEntry(func(e *config.Topology) { e.Limits.HandsOff = 0 })
	b.edit = func(s *instrumentation.Snapshot) {
		job := &s.Topologies[0]
		job.OnDemand, job.PerWorker, job.Workers = true, 2, make([]instrumentation.Worker, (b.executors+1)/2)
	}
	b.executors, b.wanted = 6, 12
	if job := b.expect("at_limit"); !strings.Contains(job.Decision.Text, "known to fit is 3 (set limits.workers.max") {
		t.Errorf("decision %+v", job.Decision)
	}

	b.restart(2, 0)
	b.run(10 * time.Minute)
	if len(b.changes) == 0 || b.changes[0].Targets[0].To != 6 {
		t.Errorf("three workers hold six executors: %+v", b.changes)
	}
}
