package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"github.com/sourcegraph/conc/pool"
	"gonum.org/v1/gonum/stat"

	"github.com/weir-sidecar/weir/integration/e2e/bench/internal/simulated"
	"github.com/weir-sidecar/weir/integration/e2e/internal/rig"
	"github.com/weir-sidecar/weir/integration/internal/devcluster"
	"github.com/weir-sidecar/weir/integration/internal/samples"
	"github.com/weir-sidecar/weir/integration/kafka"
	"github.com/weir-sidecar/weir/sidecar/config"
)

const (
	// As with the paper's 350 applications, a burst is this share of what the cores can do, and the
	// rest three eighths of that.
	overload, quietShare = 350 * 400 * 0.0003 / 32, 150.0 / 400
	before, burst, after = 15, 80, 65
	topic                = "points"
)

// stage is the three classes' topologies, which all read one topic.
type stage struct {
	*rig.Rig
	sidecar *rig.Sidecar
	drivers map[string]*samples.Driver
	// rate holds the bits of the records per second, and sent counts them.
	rate atomic.Uint64
	sent atomic.Int64
}

func (b *bench) overload(ctx context.Context, r *rig.Rig) (err error) {
	if err := r.Boot(ctx, devcluster.Options{Kafka: true, Progress: os.Stdout}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 25*time.Minute)
	defer cancel()
	s := &stage{Rig: r, drivers: map[string]*samples.Driver{}}
	ready := make(chan struct{})
	producer := pool.New().WithErrors()
	defer func() {
		cancel()
		err = errors.Join(err, producer.Wait())
	}()
	producer.Go(func() error {
		defer cancel()
		_, err := kafka.Produce(ctx, kafka.Load{
			Broker: r.Cluster.Kafka, Topic: topic, Partitions: 1, Started: func() { close(ready) },
			Rate:   func(time.Duration) float64 { return math.Float64frombits(s.rate.Load()) },
			Record: func() []byte { return fmt.Append(nil, s.sent.Add(1)) },
		})
		return err
	})
	select {
	case <-ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, class := range classes {
		s.drivers[class], err = r.Submit(ctx, rig.Sample{
			Name:     class,
			Class:    samples.Kabsch,
			Flags:    []string{"--brokers", r.Cluster.Kafka, "--topic", topic, "--points", "20000"},
			Settings: map[string]any{"weir.spare.executors": 2, "weir.spare.components": []string{"rotate"}},
		})
		if err != nil {
			return err
		}
	}
	s.sidecar, err = r.StartSidecar(ctx, "interval: 1s\nwarm_up: 1s\ntopologies: []\n")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.sidecar.Stop(syscall.SIGTERM)) }()
	capacity, err := s.calibrate(ctx)
	runs := map[string]simulated.Run{}
	for _, policy := range []string{"mpc", "cbwfq", "wrr"} {
		if err == nil {
			runs[policy], err = s.run(ctx, policy, overload*capacity/3)
			show("real", policy, runs[policy])
		}
	}
	if err == nil {
		b.compare("real", runs["mpc"], runs["cbwfq"])
	}
	return err
}

func (s *stage) offer(rate float64) { s.rate.Store(math.Float64bits(rate)) }

func (s *stage) done() (n int64) {
	for _, driver := range s.drivers {
		r, _ := driver.Read()
		n += r.Bolts["rotate"].Executed
	}
	return n
}

// drain stops the input until all of it is done.
func (s *stage) drain(ctx context.Context) error {
	s.offer(0)
	_, err := rig.Await(
		ctx,
		"the backlog to drain",
		func() (int64, error) { return s.done(), nil },
		func(n int64) bool { return n >= 3*s.sent.Load() },
	)
	return err
}

// calibrate returns the tuples a second of all three together, with no policy.
// It raises the load until that has left them behind for some time.
func (s *stage) calibrate(ctx context.Context) (capacity float64, err error) {
	const round = 5
	var saturated []float64
	for rate := 100.0; len(saturated) < 6 && err == nil; {
		s.offer(rate)
		done := s.done()
		err = rig.Pause(ctx, round*time.Second)
		capacity = float64(s.done()-done) / round
		if float64(3*s.sent.Load()-s.done()) > 3*rate {
			saturated, rate = append(saturated, capacity), max(1.2*capacity/3, 1)
		} else {
			rate *= 1.5
		}
	}
	if err != nil {
		return 0, err
	}
	// In the first rounds the code is still being compiled.
	capacity = stat.Mean(saturated[2:], nil)
	fmt.Printf("Together they get through %.0f tuples a second.\n", capacity)
	return capacity, s.drain(ctx)
}

// run goes by the topologies' own figures, which time each tuple from its record's timestamp.
func (s *stage) run(ctx context.Context, policy string, peak float64) (run simulated.Run, _ error) {
	var entries []string
	accounts := map[string]*account{}
	for _, class := range classes {
		entries = append(entries, fmt.Sprintf("{match: %s, class: %[1]s, mode: apply, policy: %s}", class, policy))
		accounts[class] = &account{Class: new(config.Config).ClassOf(config.Class(class)), driver: s.drivers[class]}
	}
	s.offer(quietShare * peak)
	err := errors.Join(s.sidecar.Rewrite(ctx, "["+strings.Join(entries, ", ")+"]"), rig.Pause(ctx, 5*time.Second))
	idle, all := cpuSeconds()
	for second := 0; second <= before+burst+after && err == nil; second++ {
		s.offer(quietShare * peak)
		if second >= before && second < before+burst {
			s.offer(peak)
		}
		if second == before+burst-10 && policy == "mpc" {
			status, _ := s.sidecar.Command(ctx, "status")
			fmt.Println(status)
		}
		for _, a := range accounts {
			err = errors.Join(err, a.add(true))
		}
		err = errors.Join(err, rig.Pause(ctx, time.Second))
	}
	idleNow, allNow := cpuSeconds()
	run.Utilization, run.Classes = 1-(idleNow-idle)/(allNow-all), map[string]simulated.Class{}
	// What is still waiting must count too. It is let through without the policy, which can only flatter that.
	err = errors.Join(err, s.sidecar.Rewrite(ctx, "[]"), s.drain(ctx))
	for class, a := range accounts {
		err = errors.Join(err, a.add(false))
		run.Classes[class] = simulated.Class{
			Violation:   a.violation,
			MeanLatency: 1000 * a.seconds / a.tuples,
			LateShare:   a.late / a.tuples,
		}
	}
	return run, err
}

func cpuSeconds() (idle, all float64) {
	fs, _ := procfs.NewDefaultFS()
	totals, _ := fs.Stat()
	c := totals.CPUTotal
	return c.Idle + c.Iowait, c.User + c.Nice + c.System + c.Idle + c.Iowait + c.IRQ + c.SoftIRQ + c.Steal
}
