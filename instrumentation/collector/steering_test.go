package collector

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

func TestAProbeIsSteeredAndNotBelievedAboutTheKernel(t *testing.T) {
	c := newCollector()
	path := socketPath(t)
	heard := make(chan LocalWorker, 1)
	c.options.Steer = func(n LocalWorker) *Steering {
		heard <- n
		timing := &instrumentation.Timing{
			Release: instrumentation.Aperiodic,
			Period:  10 * time.Millisecond,
			Budget:  2 * time.Millisecond,
			Cost:    time.Millisecond,
		}
		return &Steering{
			Grants:  map[int]Grant{1: {0.2, timing}},
			InForce: map[int]instrumentation.Scheduling{1: {Class: instrumentation.Nice, Priority: -15, Cause: "why"}},
		}
	}
	stop := c.serve(t, path)
	conn := connect(t, path, greeting)
	own := int64(os.Getpid())
	boast := &probewire.Scheduling{SchedulingClass: "fifo"}
	r := report(
		second,
		&probewire.Executor{
			FirstTask: 1,
			LastTask:  1,
			ThreadId:  &own,
			Realtime:  &probewire.Realtime{Woken: true, Misses: 3},
		},
		&probewire.Executor{
			FirstTask: 2,
			LastTask:  2,
			ThreadId:  new(int64(1)),
			Realtime:  &probewire.Realtime{InForce: boast},
		},
	)
	r.HelperThreads, r.HelpersInForce = []int64{1, own, own}, boast
	at := send(t, c, conn, r)
	n := <-heard
	if !slices.Equal(n.Threads, []Thread{{FirstTask: 1, ID: int(own), Woken: true}}) ||
		!slices.Equal(n.Helpers, []int{int(own)}) {
		t.Errorf("the engine is told %+v", n)
	}
	w := c.Take(at)[0]
	if w.Executors[0].Realtime.InForce.Priority != -15 || w.Executors[0].Realtime.Misses != 3 ||
		w.Executors[1].Realtime.InForce.Class != "" ||
		w.Helpers.Class != "" {
		t.Errorf("%+v", w)
	}
	// A clean exit ends the pacing, and leaves the waiting as it is.
	stop()
	for _, period := range []time.Duration{5 * time.Millisecond, 0} {
		command := &probewire.Command{}
		body, err := readFrame(conn, new(bytes.Buffer), maxCommand)
		must(t, err)
		must(t, proto.Unmarshal(body, command))
		if g := command.Steering.Grants[0]; g.Share != 200_000 || g.Terms.GetPeriod() != int64(period) {
			t.Errorf("the probe is told %v, want a gap of %s", command, period)
		}
	}
}
