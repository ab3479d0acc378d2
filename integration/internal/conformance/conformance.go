// Package conformance holds an engine to the contract that the loop counts on.
package conformance

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins/engine"
)

// maxObservations bounds each wait.
const maxObservations = 400

// Subject is an engine with one steady, acked topology, which has a bolt that can grow by one.
type Subject struct {
	Engine         engine.Engine
	Topology, Bolt string
	// Wait lets some of the engine's time pass, unless Observe does that.
	Wait func()
}

type suite struct {
	Subject
	*testing.T
}

// Run changes the topology, and leaves it running.
func Run(t *testing.T, subject Subject) {
	for _, step := range []struct {
		name string
		run  func(suite)
	}{
		{"readings", suite.readings}, {"refusals", suite.refusals}, {"resize", suite.resize},
		{"restart", suite.restart}, {"activation", suite.activation}, {"cancellation", suite.cancellation},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(suite{subject, t}) }) {
			return
		}
	}
}

// await checks each snapshot on the way, those in mid-restart too.
func (s suite) await(what string, met func(*instrumentation.Topology) bool) *instrumentation.Topology {
	s.Helper()
	var last *instrumentation.Topology
	for range maxObservations {
		if s.Wait != nil {
			s.Wait()
		}
		snapshot, err := s.Engine.Observe(s.Context())
		i := slices.IndexFunc(snapshot.Topologies, func(t instrumentation.Topology) bool {
			return t.Name == s.Topology
		})
		if err != nil || i < 0 {
			s.Fatalf("the topology is not observed: %v", err)
		}
		last = &snapshot.Topologies[i]
		if err := faults(last, snapshot.Nodes, engine.CapabilitiesOf(s.Engine)); err != nil {
			s.Fatal(err)
		} else if met(last) {
			return last
		}
	}
	s.Fatalf("gave up waiting for %s; last saw %+v", what, last)
	return nil
}

func measured(t *instrumentation.Topology) bool {
	return t.Phase == instrumentation.Running &&
		!slices.ContainsFunc(t.Components, func(c instrumentation.Component) bool {
			return c.Role != instrumentation.System && c.Activity().Coverage < 1
		})
}

func (s suite) uptime(t *instrumentation.Topology) instrumentation.Maybe[time.Duration] {
	return t.Component(s.Bolt).Executors[0].Uptime
}

func (s suite) grow(t *instrumentation.Topology) engine.Change {
	size := float64(len(t.Component(s.Bolt).Executors))
	return engine.Change{
		Topology: t.ID,
		Targets: []instrumentation.Target{
			{Knob: instrumentation.Executors, Subject: s.Bolt, From: size, To: size + 1},
		},
		Drain: time.Second,
	}
}

func (s suite) send(change engine.Change) {
	s.Helper()
	confirmed := 0
	change.Confirm = func(context.Context) error { confirmed++; return nil }
	err := s.Engine.Apply(s.Context(), change)
	if err != nil && !errors.Is(err, engine.ErrOutcomeUnknown) || confirmed == 0 {
		s.Fatalf("confirmed %d times: %v", confirmed, err)
	}
}

// readings has each tuple counted once.
func (s suite) readings() {
	s.await("the bolt to execute what is emitted to it", func(t *instrumentation.Topology) bool {
		if !measured(t) {
			return false
		}
		var sent float64
		for _, e := range t.Edges {
			if e.To == s.Bolt {
				sent += t.Component(e.From).Activity().Out
			}
		}
		a := t.Component(s.Bolt).Activity()
		return sent > 0 && math.Abs(a.In/sent-1) < 0.1 && a.Useful.Or(0) > 0
	})
}

func (s suite) refusals() {
	before, withheld := s.await("readings", measured), errors.New("withheld")
	for name, c := range map[string]struct {
		spoil func(*engine.Change)
		want  error
	}{
		"another deployment": {func(c *engine.Change) { c.Topology += "-old" }, engine.ErrGone},
		"another size":       {func(c *engine.Change) { c.Targets[0].From += 5 }, engine.ErrOutdated},
		"no last word": {
			func(c *engine.Change) { c.Confirm = func(context.Context) error { return withheld } }, withheld,
		},
		"no targets":        {spoil: func(c *engine.Change) { c.Targets = nil }},
		"no executors":      {spoil: func(c *engine.Change) { c.Targets[0].To = 0 }},
		"half an executor":  {spoil: func(c *engine.Change) { c.Targets[0].To -= 0.5 }},
		"unknown component": {spoil: func(c *engine.Change) { c.Targets[0].Subject = "nobody" }},
		"unknown knob":      {spoil: func(c *engine.Change) { c.Targets[0].Knob = "colour" }},
		"unknown worker": {func(c *engine.Change) {
			c.Targets = []instrumentation.Target{{Knob: instrumentation.Restart, Subject: "nobody", To: 1}}
		}, engine.ErrOutdated},
	} {
		change := s.grow(before)
		c.spoil(&change)
		err := s.Engine.Apply(s.Context(), change)
		if err == nil || errors.Is(err, engine.ErrOutcomeUnknown) || c.want != nil && !errors.Is(err, c.want) {
			s.Errorf("%s: got %v, want %v", name, err, cmp.Or(c.want, errors.New("a refusal")))
		}
	}
	s.await("it to have run on", func(t *instrumentation.Topology) bool {
		if t.Phase != instrumentation.Running || s.grow(t).Targets[0] != s.grow(before).Targets[0] {
			s.Fatalf("a refused change had an effect: %+v", t)
		}
		return s.uptime(t).Or(0) > s.uptime(before).Or(0)+5*time.Second
	})
}

func (s suite) resize() {
	before := s.await("readings", measured)
	change := s.grow(before)
	s.send(change)
	after := s.await("readings at the new size", func(t *instrumentation.Topology) bool {
		return measured(t) && s.grow(t).Targets[0].From == change.Targets[0].To
	})
	if after.ID != before.ID || after.Fingerprint != before.Fingerprint {
		s.Errorf("it was %s (%s), and is %s (%s)", before.ID, before.Fingerprint, after.ID, after.Fingerprint)
	}
	if err := s.Engine.Apply(s.Context(), change); !errors.Is(err, engine.ErrOutdated) {
		s.Errorf("the same change again: %v", err)
	}
	s.readings()
}

func (s suite) restart() {
	const age = 20 * time.Second
	t := s.await("an age that a restart would show in", func(t *instrumentation.Topology) bool {
		return measured(t) && s.uptime(t).Or(0) > age
	})
	s.send(engine.Change{
		Topology: t.ID,
		Targets: []instrumentation.Target{
			{Knob: instrumentation.Restart, Subject: t.Component(s.Bolt).Executors[0].Worker, To: 1},
		},
	})
	s.await("a younger executor", func(t *instrumentation.Topology) bool {
		return t.Phase == instrumentation.Running && s.uptime(t).Or(age) < age
	})
	s.readings()
}

func (s suite) activation() {
	t := s.await("readings", measured)
	stop := engine.Change{Topology: t.ID, Targets: []instrumentation.Target{{Knob: instrumentation.Active, From: 1}}}
	if engine.CapabilitiesOf(s.Engine).Require(instrumentation.Active) != nil {
		if err := s.Engine.Apply(s.Context(), stop); err == nil {
			s.Error("it took a knob that it does not declare")
		}
		return
	}
	s.send(stop)
	s.await("it to be inactive", func(t *instrumentation.Topology) bool { return t.Phase == instrumentation.Inactive })
	s.send(engine.Change{Topology: t.ID, Targets: []instrumentation.Target{{Knob: instrumentation.Active, To: 1}}})
	s.readings()
}

func (s suite) cancellation() {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	if _, err := s.Engine.Observe(ctx); err == nil {
		s.Error("it observed after its context had ended")
	}
}
