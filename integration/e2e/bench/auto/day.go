package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// One day of the taxi trace is played in dayLength, and peaks at about 400 tweets a second.
	dayLength, dayScale = 12 * time.Minute, 0.015
	// At 25 ms a tweet that is 10.2 executors' worth. A worker has four, so the peak takes three workers.
	peakWorkers, perWorker = 3, 4
	bound                  = 250 * time.Millisecond
)

// entrant is one copy of the topology. Its figures are from Weir's probe.
type entrant struct {
	name, entry string
	// A cycle is missed if its p99 is over the bound or unknown, or input waits for over two seconds.
	cycles, missed, workers float64
	restarts                int
}

func (e *entrant) held() float64 { return 1 - e.missed/e.cycles }

func (e *entrant) String() string {
	return fmt.Sprintf(
		"held %.1f%%, %.1f worker-hours a day, %d restarts",
		100*e.held(),
		24*e.workers/e.cycles,
		e.restarts,
	)
}

// realDay gives the policy extra workers. In so short a day, one restart would take the whole 1% that may be missed.
func (b *bench) realDay(ctx context.Context, r *rig.Rig) error {
	own := &entrant{name: "auto", entry: fmt.Sprintf("mode: apply, stateless: [count, rank], drain: 1s, "+
		"goal: {latency: {p99: %s}}, limits: {shrink_delay: 10s, settle: 10s}", bound)}
	fixed := &entrant{name: "fixed"}
	if err := b.play(ctx, r, "day", own, fixed); err != nil {
		return err
	}
	b.Judge("a real day", own.String(), "fixed for the peak: "+fixed.String(), "held 99%", own.held() >= 0.99)
	return nil
}

func (e *entrant) submit(ctx context.Context, r *rig.Rig, topic string) error {
	flags := fmt.Sprintf("--topic %s --extract-wait 25ms --count-wait 100us --max-pending 1000", topic)
	// With Storm's polling, the idle executors of two topologies would fill both cores.
	settings := map[string]any{"topology.bolt.wait.progressive.level2.count": 0}
	if e.entry != "" {
		settings["weir.elastic.workers"], settings["weir.spare.components"] = peakWorkers-1, []string{"extract"}
		settings["weir.spare.executors"] = peakWorkers * perWorker
	} else {
		flags += fmt.Sprintf(" --extract-executors %d --workers %d", peakWorkers*perWorker, peakWorkers)
	}
	_, err := r.Submit(ctx, rig.Sample{
		Name: e.name, Class: samples.Hashtags, Flags: strings.Fields(flags), Settings: settings,
	})
	return err
}

func (b *bench) play(ctx context.Context, r *rig.Rig, topic string, entrants ...*entrant) (err error) {
	// The first half minute, at midnight's load, lets the code be compiled.
	warming, err := r.Produce("--topic " + topic + " --rate 150")
	if err != nil {
		return err
	}
	configuration := "interval: 1s\nwarm_up: 2s\ntopologies:\n"
	for _, e := range entrants {
		if err = errors.Join(err, e.submit(ctx, r, topic)); e.entry != "" {
			configuration += fmt.Sprintf("  - {match: %s, %s}\n", e.name, e.entry)
		}
	}
	err = errors.Join(err, rig.Pause(ctx, 30*time.Second))
	sidecar, failure := r.StartSidecar(ctx, configuration)
	if failure == nil {
		defer func() { err = errors.Join(err, sidecar.Stop(syscall.SIGTERM)) }()
		for _, e := range entrants {
			_, unread := sidecar.Await(ctx, e.name, "its latency", func(t api.Topology) bool {
				return t.P99.Or(0) > 0 && t.BacklogAge.Or(9) < 1
			})
			failure = errors.Join(failure, unread)
		}
	}
	_, unstopped := warming.Stop()
	if err = errors.Join(err, failure, unstopped); err != nil {
		return err
	}
	producer, err := r.Produce(
		fmt.Sprintf("--topic %s --trace %s --step %s --skip %s --scale %v --speed %d",
			topic, filepath.Join(b.traces, taxi.file), taxi.step, 2*week, dayScale, day/dayLength),
	)
	if err != nil {
		return err
	}
	var last api.Status
	for end := time.Now().Add(dayLength); time.Now().Before(end) &&
		err == nil; err = errors.Join(err, rig.Pause(ctx, 200*time.Millisecond)) {
		var status api.Status
		status, err = sidecar.Status(ctx)
		if err == nil && status.TakenAt != last.TakenAt {
			last = status
			for _, e := range entrants {
				e.see(status.Topologies[e.name])
			}
		}
	}
	_, unstopped = producer.Stop()
	for _, e := range entrants {
		e.restarts = r.Rebalances(last.Topologies[e.name].ID)
		fmt.Printf("%s: %s\n", e.name, e)
		err = errors.Join(err, r.Cluster.Kill(ctx, e.name))
	}
	return errors.Join(err, unstopped)
}

func (e *entrant) see(t api.Topology) {
	e.workers += float64(len(t.Workers))
	e.cycles++
	if t.P99.Or(math.Inf(1)) > float64(bound.Milliseconds()) || t.BacklogAge.Or(0) > 2 {
		e.missed++
		if t.Decision != nil && e.missed <= 20 {
			fmt.Printf("  %s, cycle %.0f: p99 %.0f ms, backlog %.0f; %s\n",
				e.name, e.cycles, t.P99.Or(math.NaN()), t.Backlog.Or(math.NaN()), t.Decision.Text)
		}
	}
}
