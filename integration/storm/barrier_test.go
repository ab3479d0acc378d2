package storm

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector"
)

// scriptedBarrier confirms new tables a second after it got them.
type scriptedBarrier struct {
	scriptedProbes
	// isUnacked has tuples await their acks for good.
	isUnacked bool
	switchAt  time.Time
}

func (p *scriptedBarrier) Switch([]collector.KeyTable) error {
	p.Close()
	if p.switchAt.IsZero() {
		p.switchAt = time.Now()
	}
	return nil
}

func (p *scriptedBarrier) Switched() bool { return time.Since(p.switchAt) >= time.Second }

func (p *scriptedBarrier) State(now time.Time) collector.DrainState {
	s := p.scriptedProbes.State(now)
	s.IdleFor = s.QuietFor
	if p.isUnacked {
		s.QuietFor = 0
	}
	return s
}

func TestKeysMoveOnlyAtRestAndTheSpoutsAlwaysOpen(t *testing.T) {
	const s = time.Second
	type outcome struct {
		Lasts            time.Duration
		Switched, Failed bool
	}
	for name, test := range map[string]struct {
		probes      scriptedProbes
		isUnacked   bool
		cancelledAt time.Duration
		want        outcome
	}{
		"acked":                {probes: scriptedProbes{closes: s, quietens: s}, want: outcome{3 * s, true, false}},
		"beyond the lease":     {probes: scriptedProbes{closes: s, quietens: 7 * s}, want: outcome{9 * s, true, false}},
		"never at rest":        {probes: scriptedProbes{closes: s}, want: outcome{10 * s, false, true}},
		"never closed":         {want: outcome{closeTimeout, false, true}},
		"a worker falls away":  {probes: scriptedProbes{closes: s, isLost: 2 * s}, want: outcome{2 * s, false, true}},
		"cancelled beforehand": {probes: scriptedProbes{closes: s}, cancelledAt: s, want: outcome{s, false, true}},
		"never acked": {
			probes: scriptedProbes{closes: s, quietens: s}, isUnacked: true, want: outcome{4 * s, true, false},
		},
		"cancelled in the switch": {
			probes: scriptedProbes{closes: s, quietens: s}, cancelledAt: 5 * s / 2, want: outcome{3 * s, true, false},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			probes := &scriptedBarrier{scriptedProbes: test.probes, isUnacked: test.isUnacked}
			probes.began = time.Now()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if test.cancelledAt > 0 {
				time.AfterFunc(test.cancelledAt, cancel)
			}
			err := barrier{probes: probes, limit: 10 * s, quiet: s, idle: 2 * s}.pass(ctx, nil)
			same(t, name, outcome{time.Since(probes.began), !probes.switchAt.IsZero(), err != nil}, test.want)
			same(t, name+": opened", probes.opened, true)
		})
	}
}

func TestADrainWhosePreparationFailsClosesNothing(t *testing.T) {
	probes := &scriptedProbes{}
	d := startDrain(probes, drainTerms{prepare: func(context.Context) error { return errors.New("keys are left") }})
	<-d.Done()
	d.End(false)
	if d.Result().Empty || !probes.renewed.IsZero() {
		t.Errorf("got %+v from %+v", d.Result(), probes)
	}
}
