//go:build cluster && slow

package samples

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/integration/internal/devcluster"
)

const jarDir = "../../../lib/weir"

func (d *Driver) await(t *testing.T, what string, done func(Reading) bool) Reading {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(reportPeriod) {
		r, err := d.Read()
		must(t, err)
		if done(r) {
			return r
		}
		if time.Now().After(deadline) {
			r.Latency = nil
			t.Fatalf("gave up waiting for %s: %+v", what, r)
		}
	}
}

// drain stops the load and waits until all of it has been acked.
func (d *Driver) drain(t *testing.T) Reading {
	t.Helper()
	must(t, d.SetRate(0))
	total := d.Offered(time.Now().Add(time.Hour))
	return d.await(t, "the queue to empty", func(r Reading) bool { return r.Completed == total && r.Acked >= total })
}

func TestSamplesOnARealCluster(t *testing.T) {
	cluster, err := devcluster.Start(t.Context(), devcluster.Options{JarDir: jarDir, NoProbe: true})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	jar := filepath.Join(jarDir, Jar)
	submit := func(t *testing.T, class string, args []string) {
		t.Helper()
		must(t, cluster.Submit(t.Context(), devcluster.Submission{Jar: jar, Class: class, Args: args}))
	}
	// Each sample is named after its test, and runs alone.
	sample := func(name string, test func(*testing.T, *Driver)) {
		t.Run(name, func(t *testing.T) {
			defer func() { must(t, cluster.Kill(t.Context(), name)) }()
			test(t, newDriver(t))
		})
	}

	sample("words", func(t *testing.T, d *Driver) {
		idle, err := cluster.Listeners()
		must(t, err)
		submit(t, WordCount,
			d.Args("words", "--sentences-executors", "2", "--split-executors", "3", "--contention", "0.5"))
		must(t, d.SetRate(100))
		r := d.await(t, "acks and ticks", func(r Reading) bool { return r.Acked > 500 && r.Bolts["count"].Ticks > 0 })
		// A wait never ends early on average, so this holds on a machine of any speed.
		if got := r.Since(Reading{}).Bolts["split"].PerTuple; got < 7900*time.Microsecond {
			t.Errorf("split took %v a sentence, want 4 ms doubled by contention", got)
		}

		running, err := cluster.Listeners()
		must(t, err)
		for _, l := range running {
			if !slices.Contains(idle, l) {
				must(t, syscall.Kill(l.PID, syscall.SIGKILL))
			}
		}
		down := d.await(t, "the worker to fall silent", func(r Reading) bool { return r.Workers == 0 })
		end := d.drain(t)
		if down.Backlog() == 0 || end.Acked <= down.Acked {
			t.Errorf("backlog of %d while down, and %d acks after %d", down.Backlog(), end.Acked, down.Acked)
		}
		if replayed := end.Acked - end.Completed; replayed >= r.Acked {
			t.Errorf("%d tuples were replayed: the spout did not resume from its position", replayed)
		}
	})

	sample("kinds", func(t *testing.T, d *Driver) {
		submit(
			t,
			Pipeline,
			d.Args("kinds", "--stage", "a:wait:1ms", "--stage", "b:cpu:200us", "--stage", "c:noop:0:2:4",
				"--stage", "d:async:1ms", "--stage", "e:shell:1ms", "--stage", "f:window:200ms", "--stage", "g:noop:0"),
		)
		must(t, d.SetRate(50))
		d.await(t, "acks", func(r Reading) bool { return r.Acked > 0 })
		end := d.drain(t)
		d.await(t, "every stage to count every tuple", func(r Reading) bool {
			short := func(stage string) bool { return r.Bolts[stage].Executed < end.Completed }
			return !slices.ContainsFunc([]string{"a", "b", "c", "d", "e", "f"}, short) && r.Bolts["g"].Executed > 0
		})
	})

	sample("state", func(t *testing.T, d *Driver) {
		submit(t, Pipeline,
			d.Args("state", "--unlimited", "--max-pending", "50", "--stage", "a:state:0", "--stage", "b:noop:0"))
		d.await(t, "several checkpoints", func(r Reading) bool { return r.Acked > 200 && r.Bolts["b"].Executed > 200 })
	})

	sample("hooks", func(t *testing.T, d *Driver) {
		submit(t, Pipeline, d.Args("hooks", "--own-hooks", "--receive-buffer", "16",
			"--stage", "a:noop:0", "--stage", "b:wait:1ms"))
		// A spout under backpressure never waits for input, so let it idle first.
		d.await(t, "an idle spout", func(r Reading) bool { return r.Calls["spout_wait"] > 0 })
		must(t, d.SetRate(5000))
		d.await(t, "the hook and each strategy to be called", func(r Reading) bool {
			uncalled := func(name string) bool { return r.Calls[name] == 0 }
			return !slices.ContainsFunc([]string{"hook", "spout_wait", "bolt_wait", "back_pressure_wait"}, uncalled)
		})
	})

	sample("trident", func(t *testing.T, d *Driver) {
		submit(t, Trident, d.Args("trident"))
		d.await(t, "several batches", func(r Reading) bool { return r.Bolts["split"].Executed > 100 })
	})

	sample("flux", func(t *testing.T, d *Driver) {
		args, err := d.FluxArgs(jar, "flux")
		must(t, err)
		submit(t, Flux, args)
		must(t, d.SetRate(50))
		d.await(t, "acks", func(r Reading) bool { return r.Acked > 0 })
		end := d.drain(t)
		d.await(t, "four words a sentence", func(r Reading) bool {
			return r.Bolts["count"].Executed == 4*r.Bolts["split"].Executed
		})
		if _, ok := end.Latency.Quantile(0.99); !ok {
			t.Error("no latency was recorded")
		}
	})
}
