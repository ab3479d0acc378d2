package flink

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// job is one topology, as far as the autoscaler has followed it.
type job struct {
	// name is what the JVM knows it by.
	name        string
	fingerprint string
	settings    map[string]string
	vertices    []vertex

	runningSince, reportedAt time.Time
}

// continues is false for a changed job, and for another simulation that began at the same time.
func (j *job) continues(t *instrumentation.Topology, settings map[string]string, now time.Time) bool {
	return j.fingerprint == t.Fingerprint && maps.Equal(j.settings, settings) && now.After(j.reportedAt)
}

func (j *job) propose(autoscaler *jvm, t *instrumentation.Topology, now time.Time) (plugins.Proposal, error) {
	uptime, measured := j.uptime(t)
	if t.Phase != instrumentation.Running || !measured {
		return plugins.Hold(t.ID, plugins.NoData, "The Flink autoscaler needs a reading of every executor."), nil
	}
	if started := now.Add(-uptime); !started.Before(j.reportedAt) {
		j.runningSince, j.reportedAt = started, started
		for i := range j.vertices {
			j.vertices[i].totals = totals{}
		}
	}
	request := fmt.Appendf(make([]byte, 0, 512), "scale\t%s\t%d\t%d",
		j.name, now.UnixMilli(), j.runningSince.UnixMilli())
	for i := range j.vertices {
		v := &j.vertices[i]
		request = v.report(request, &t.Components[v.component], now.Sub(j.reportedAt))
	}
	j.reportedAt = now
	parallelisms, err := autoscaler.ask(request)
	if err != nil {
		return plugins.Proposal{}, err
	}
	return j.resize(t, parallelisms)
}

// uptime is that of the youngest executor, since Flink restarts a job as a whole.
func (j *job) uptime(t *instrumentation.Topology) (shortest time.Duration, measured bool) {
	shortest = math.MaxInt64
	for _, v := range j.vertices {
		executors := t.Components[v.component].Executors
		for i := range executors {
			uptime, known := executors[i].Uptime.Get()
			if !known || executors[i].Reading == nil {
				return 0, false
			}
			if _, known := executors[i].Reading.Useful.Get(); !known {
				return 0, false
			}
			shortest, measured = min(shortest, uptime), true
		}
	}
	return shortest, measured
}

func (j *job) resize(t *instrumentation.Topology, parallelisms []string) (plugins.Proposal, error) {
	// A corrective change would be judged by rules that are not Flink's.
	proposal := plugins.Proposal{
		Topology: t.ID,
		Kind:     plugins.Anticipatory,
		Reason:   plugins.Overprovisioned,
		Text:     "The Flink autoscaler asks for other sizes.",
	}
	for i, parallelism := range parallelisms {
		wanted, err := strconv.Atoi(parallelism)
		if err != nil {
			return plugins.Proposal{}, err
		}
		c := &t.Components[j.vertices[i].component]
		if wanted != len(c.Executors) {
			proposal.Targets = append(proposal.Targets, instrumentation.Target{
				Knob:    instrumentation.Executors,
				Subject: c.Name,
				From:    float64(len(c.Executors)),
				To:      float64(wanted),
			})
		}
		if wanted > len(c.Executors) {
			proposal.Reason = plugins.Underprovisioned
		}
	}
	if len(proposal.Targets) == 0 {
		return plugins.Hold(t.ID, plugins.Steady, "The Flink autoscaler asks for no change."), nil
	}
	return proposal, nil
}
