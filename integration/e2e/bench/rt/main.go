// Command rt measures real-time streams beside stock Storm on a real cluster, and repeats the
// experiments of the paper on real-time Storm. It needs the privilege to set priorities.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/scoreboard"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// limit also bounds every real-time thread: they end with the cluster.
	limit = 40 * time.Minute
	// The local cluster's two hosts.
	first, second = "127.0.0.2", "127.0.0.3"
	// jvm is what the manual advises for real-time workers. Stock Storm gets it too.
	jvm = "-Xms600m -Xmx600m -Xmn500m -XX:+AlwaysPreTouch"
)

type bench struct {
	*rig.Rig
	scoreboard.Board
	sidecar *rig.Sidecar
	jvm     string
}

func main() {
	beBusy()
	only := flag.String("only", "one,two,overhead,trending", "the parts to run")
	releases := flag.Int64("releases", 30_000, "how many tuples of the stream in one worker to measure")
	demo := flag.Bool("demo", false, "show the first result briefly")
	options := flag.String("jvm", jvm, "options for the streams' workers")
	flag.Parse()
	os.Exit(
		rig.Main(
			limit,
			devcluster.Options{Settings: map[string]any{"storm.scheduler": rig.Scheduler}},
			func(ctx context.Context, r *rig.Rig) (err error) {
				b := &bench{Rig: r, jvm: *options}
				b.sidecar, err = r.StartSidecar(
					ctx,
					"interval: 1s\nwarm_up: 2s\ntopologies: [{match: 'weir-*', mode: apply, policy: rt}]\n",
				)
				if err != nil {
					return err
				}
				defer func() { err = errors.Join(err, b.sidecar.Stop(syscall.SIGTERM)) }()
				if *demo {
					return b.demo(ctx)
				}
				parts := strings.Split(*only, ",")
				for _, part := range []struct {
					name string
					run  func(context.Context) error
				}{
					{"one", func(ctx context.Context) error { return b.oneWorker(ctx, *releases) }},
					{"two", b.twoWorkers},
					{"overhead", b.overhead},
					{"trending", b.trending},
				} {
					if err == nil && slices.Contains(parts, part.name) {
						err = part.run(ctx)
					}
				}
				return errors.Join(err, b.Print(os.Stdout))
			},
		),
	)
}

// stream is a sample that runs, with or without Weir.
type stream struct {
	*samples.Driver
	name string
}

// start names a sample after its kind, which is stock or weir.
// One of the latter runs with its priorities when it returns.
func (b *bench) start(ctx context.Context, kind, name, class, flags string) (s stream, err error) {
	s.name = kind + "-" + name
	settings := map[string]any{"topology.worker.childopts": b.jvm, "weir.probe.enabled": kind != "stock"}
	s.Driver, err = b.Submit(ctx, rig.Sample{
		Name: s.name, Class: class, Flags: strings.Fields(flags), Settings: settings,
	})
	if err != nil ||
		kind != "weir" {
		return s, err
	}
	return s, b.awaitPriorities(ctx, s, 2*time.Minute)
}

func (b *bench) awaitPriorities(ctx context.Context, s stream, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	refused := func(thread api.Thread) bool {
		return strings.Contains(thread.Cause, "CAP_SYS_NICE") || thread.Class == instrumentation.Nice
	}
	t, err := b.sidecar.Await(ctx, s.name, "the priorities of "+s.name, func(t api.Topology) bool {
		return rig.Scheduled(instrumentation.FIFO)(t) ||
			t.Realtime != nil && slices.ContainsFunc(t.Realtime.Threads, refused)
	})
	if err == nil && !rig.Scheduled(instrumentation.FIFO)(t) {
		return fmt.Errorf("real-time priorities cannot be had here: %s",
			t.Realtime.Threads[slices.IndexFunc(t.Realtime.Threads, refused)].Cause)
	}
	return err
}

// latencies returns those of the next so many tuples.
func (s stream) latencies(ctx context.Context, tuples int64) (samples.Histogram, error) {
	before, err := s.Read()
	for err == nil {
		var now samples.Reading
		now, err = s.Read()
		if now.Latency.Count()-before.Latency.Count() >= tuples {
			return now.Since(before).Latency, err
		}
		err = errors.Join(err, rig.Pause(ctx, time.Second))
	}
	return nil, err
}

func quantile(h samples.Histogram, q float64) time.Duration {
	value, _ := h.Quantile(q)
	return value
}

func millis(d time.Duration) string {
	return fmt.Sprintf("%.2f ms", float64(d)/float64(time.Millisecond))
}
