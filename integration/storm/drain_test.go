package storm

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
	"github.com/weir-sidecar/weir/integration/internal/nimbus/nimbustest"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// scriptedProbes close their spouts, fall quiet and are lost at these times. Zero is for never.
type scriptedProbes struct {
	closes, idles, quietens, isLost, firstTick time.Duration

	began, renewed time.Time
	opened         bool
}

func (p *scriptedProbes) Close() { p.renewed = time.Now() }
func (p *scriptedProbes) Open()  { p.opened = true }

// LastTicks has task 1 tick every 5 s, if firstTick is set.
func (p *scriptedProbes) LastTicks() map[int]time.Time {
	if p.firstTick == 0 {
		return nil
	}
	const period = 5 * time.Second
	return map[int]time.Time{1: time.Now().Add(-(time.Since(p.began) - p.firstTick + period) % period)}
}

func (p *scriptedProbes) State(now time.Time) (s collector.DrainState) {
	past := func(at time.Duration) bool { return at > 0 && now.Sub(p.began) >= at }
	s.Closed = past(p.closes) && !past(p.isLost) && now.Sub(p.renewed) < 5*time.Second
	if s.Closed && past(p.quietens) {
		s.QuietFor = now.Sub(p.began) - p.quietens
	}
	if s.Closed && past(p.idles) {
		s.IdleFor = now.Sub(p.began) - p.idles
	}
	return s
}

func TestADrainLastsUntilNothingIsInFlight(t *testing.T) {
	const s, limit = time.Second, 30 * time.Second
	empty, blind := engine.DrainResult{Empty: true}, engine.DrainResult{Left: limit}
	for name, test := range map[string]struct {
		probes scriptedProbes
		ticks  tickPeriods
		lasts  time.Duration
		want   engine.DrainResult
	}{
		"at once":          {probes: scriptedProbes{closes: s, quietens: s}, lasts: 2 * s, want: empty},
		"beyond the lease": {probes: scriptedProbes{closes: s, quietens: 20 * s}, lasts: 21 * s, want: empty},
		"and a whole period": {
			probes: scriptedProbes{closes: s, quietens: s}, ticks: tickPeriods{1: 5 * s}, lasts: 7 * s, want: empty,
		},
		"or the next tick": {
			probes: scriptedProbes{closes: s, quietens: s, firstTick: 3 * s}, ticks: tickPeriods{1: 5 * s},
			lasts: 4160 * time.Millisecond, want: empty,
		},
		"or one that came before the last acks": {
			probes: scriptedProbes{closes: s, idles: s, quietens: 3 * s, firstTick: 2 * s},
			ticks:  tickPeriods{1: 5 * s}, lasts: 4 * s, want: empty,
		},
		"and not one that came before the quiet": {
			probes: scriptedProbes{closes: s, quietens: s, firstTick: s}, ticks: tickPeriods{1: 5 * s},
			lasts: 7160 * time.Millisecond, want: empty,
		},
		"or until its limit":  {probes: scriptedProbes{closes: s}, lasts: limit},
		"never closed":        {lasts: closeTimeout + drainPoll, want: blind},
		"a worker falls away": {probes: scriptedProbes{closes: s, isLost: 9 * s}, lasts: 9 * s, want: blind},
	} {
		synctest.Test(t, func(t *testing.T) {
			probes := test.probes
			probes.began = time.Now()
			d := startDrain(&probes, drainTerms{limit: limit, quiet: s, ticks: test.ticks})
			<-d.Done()
			same(t, name, time.Since(probes.began), test.lasts)
			same(t, name, d.Result(), test.want)
			d.End(true)
			same(t, name+": opened", probes.opened, false)
		})
	}
}

func TestADrainBeginsJustBeforeTheTicks(t *testing.T) {
	const s = time.Second
	now := time.Now()
	for name, test := range map[string]struct {
		periods tickPeriods
		ago     map[int]time.Duration
		want    time.Duration
	}{
		"none":             {},
		"one":              {tickPeriods{1: 30 * s}, map[int]time.Duration{1: 10 * s}, 20 * s},
		"the first of two": {tickPeriods{1: 30 * s, 2: 30 * s}, map[int]time.Duration{1: 10 * s, 2: 9 * s}, 20 * s},
		"not between two":  {tickPeriods{1: 30 * s, 2: 30 * s}, map[int]time.Duration{1: s, 2: 29 * s}, 29 * s},
		"the rare one":     {tickPeriods{1: 2 * s, 2: 30 * s}, map[int]time.Duration{1: s, 2: 10 * s}, 20 * s},
		"one has had none": {tickPeriods{1: 30 * s, 2: 30 * s}, map[int]time.Duration{1: 10 * s}, 0},
	} {
		last := map[int]time.Time{}
		for task, ago := range test.ago {
			last[task] = now.Add(-ago)
		}
		same(t, name, test.periods.bestQuiet(last, now).Sub(now), test.want)
	}
}

func TestADrainThatIsNotFollowedByItsChangeEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		probes := scriptedProbes{closes: time.Second, quietens: time.Second, began: time.Now()}
		d := startDrain(&probes, drainTerms{limit: 30 * time.Second, quiet: time.Second})
		time.Sleep(time.Hour)
		same(t, "the result", d.Result(), engine.DrainResult{Left: 30 * time.Second})
		d.End(false)
		if held := probes.renewed.Sub(probes.began); held > 30*time.Second+sendTimeout || !probes.opened {
			t.Errorf("it was renewed for %s, and opened is %t", held, probes.opened)
		}
	})
}

func TestWorkersHeardSinceTheLastCycleAreDrained(t *testing.T) {
	c, socket := probedCluster(t)
	c.look()
	drains := func() bool {
		change := engine.Change{Topology: topologyID, Targets: []instrumentation.Target{executors("count", 1, 4)}}
		d, err := c.Drain(t.Context(), change)
		must(t, err)
		if d != nil {
			d.End(false)
		}
		return d != nil
	}
	mayDrain := message{}.Number(19, 1)
	c.probeWith(socket, topologyID, 6701, mayDrain, func(s int64) []message { return []message{executor(2, 5, s)} })
	same(t, "with one of two workers heard", drains(), false)
	c.probeWith(socket, topologyID, 6700, mayDrain, func(s int64) []message {
		return []message{executor(1, 1, s), executor(6, 6, s)}
	})
	same(t, "with both heard", drains(), true)
}

func TestWithoutTheProbeADrainGoesByTheLatency(t *testing.T) {
	for name, test := range map[string]struct {
		acked, failed int64
		millis        float64
		tick          int
		want          time.Duration
	}{
		"fast":                {acked: 600, want: 5 * time.Second},
		"slow":                {acked: 600, millis: 2000, want: 10 * time.Second},
		"very slow":           {acked: 600, millis: 9000, want: 12 * time.Second},
		"with ticks":          {acked: 600, millis: 400, tick: 6, want: 8 * time.Second},
		"with rare ticks":     {acked: 600, millis: 400, tick: 60, want: 5 * time.Second},
		"tuples fail":         {acked: 600, failed: 20, want: 12 * time.Second},
		"none has been acked": {want: 12 * time.Second},
	} {
		c := newCluster(t, nil)
		c.change(func(top *nimbustest.Topology) {
			top.Settings[tickKey] = test.tick
			spout := &top.Info.Executors[2]
			spout.Uptime, spout.Stats = time.Hour, &nimbus.Stats{Spout: &nimbus.SpoutStats{
				Acked:          map[nimbus.Window]map[string]int64{nimbus.TenMinutes: {"default": test.acked}},
				Failed:         map[nimbus.Window]map[string]int64{nimbus.TenMinutes: {"default": test.failed}},
				CompleteMillis: map[nimbus.Window]map[string]float64{nimbus.TenMinutes: {"default": test.millis}},
			}}
		})
		same(t, name, c.look().Restart.Drain, test.want)
	}
}
