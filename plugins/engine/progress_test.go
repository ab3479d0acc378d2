package engine

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// silent stands for the uptime of an executor that does not report.
const silent = -1

// topologyOf has one component, whose executors have run for so many seconds. The first is in worker "a".
func topologyOf(phase instrumentation.Phase, uptimes ...time.Duration) *instrumentation.Topology {
	work := instrumentation.Component{Name: "work", Role: instrumentation.Spout}
	for i, seconds := range uptimes {
		e := instrumentation.Executor{Worker: string(rune('a' + i))}
		if seconds != silent {
			e.Uptime = instrumentation.Known(seconds * time.Second)
		}
		work.Executors = append(work.Executors, e)
	}
	return &instrumentation.Topology{Phase: phase, Components: []instrumentation.Component{work}}
}

// sent returns a change that the engine accepted a minute ago.
func sent(knob instrumentation.Knob, subject string, to float64) PendingChange {
	return PendingChange{
		Targets: []instrumentation.Target{{Knob: knob, Subject: subject, To: to}}, Disruption: knob.Spec().Disruption,
		Accepted: true, Elapsed: time.Minute, Timeouts: Timeouts{}.withDefaults(),
	}
}

func TestProgressByUptime(t *testing.T) {
	const (
		running, restarting = instrumentation.Running, instrumentation.Restarting
		apply, report       = 30 * time.Second, 5 * time.Minute
	)
	resize, restart := sent(instrumentation.Executors, "work", 2), sent(instrumentation.Restart, "a", 1)
	unconfirmed := resize
	unconfirmed.Accepted = false
	attach, attached := sent(instrumentation.Probe, "", 1), sent(instrumentation.Probe, "", 1)
	attached.Attached = true
	deactivate := sent(instrumentation.Active, "", 0)

	done := func(seconds time.Duration, text string) Progress {
		return Progress{Outcome: Observed, Text: text, Uptime: seconds * time.Second}
	}
	waits := func(outcome Outcome, timeout time.Duration, text string) Progress {
		return Progress{Outcome: outcome, Text: text, Timeout: timeout}
	}
	harmless := func(outcome Outcome, text string) Progress {
		return Progress{Outcome: outcome, Text: text, Timeout: apply, Harmless: true}
	}
	noReport := waits(NoReport, report, "Not all executors reported within 5m0s.")
	notResized := waits(NotCarriedOut, apply, "The engine did not carry it out: there are 1 executors of work, not 2.")

	for name, c := range map[string]struct {
		change   PendingChange
		topology *instrumentation.Topology
		want     Progress
	}{
		"resized": {
			resize, topologyOf(running, 50, 40), done(40, "All executors report, after a pause of 20.0s."),
		},
		"resized, with an executor silent": {resize, topologyOf(running, 50, silent), noReport},
		"resized, and still restarting":    {resize, topologyOf(restarting, 50, 40), noReport},
		"accepted, and not resized":        {resize, topologyOf(running, 900), notResized},
		"unconfirmed, and restarted":       {unconfirmed, topologyOf(running, 40), notResized},
		"unconfirmed, and untouched": {
			unconfirmed, topologyOf(running, 900),
			harmless(NotReceived, "The engine never got it: there are 1 executors of work, not 2."),
		},

		"a worker is back":   {restart, topologyOf(running, 45, 900), done(45, "The worker is back, after 15.0s.")},
		"a worker is silent": {restart, topologyOf(running, silent, 900), noReport},
		"a worker lives on": {
			restart, topologyOf(running, 61, 10), waits(NotCarriedOut, report, "The worker did not end."),
		},

		"attached": {attached, topologyOf(running, 50, 40), done(40, "Its workers have restarted with the probe.")},
		"detached": {
			sent(instrumentation.Probe, "", 0), topologyOf(running, 50),
			done(50, "Its workers have restarted without the probe."),
		},
		"the probe is not stored": {
			attach, topologyOf(running, 50), harmless(NotCarriedOut, "The engine did not store the new settings."),
		},
		"attached, with an old executor": {
			attached, topologyOf(running, 50, 900),
			waits(NoReport, report+apply, "Not all executors restarted and reported within 5m0s. "+
				`If its workers do not start, use "weir detach".`),
		},

		"deactivated": {deactivate, topologyOf(instrumentation.Inactive, 900), done(0, "The topology is inactive.")},
		"not deactivated": {
			deactivate, topologyOf(running, 900),
			harmless(NotCarriedOut, "The engine did not carry it out: the topology is running."),
		},
		"a limit is lifted": {
			sent(instrumentation.Rate, "work", 0), topologyOf(running, 900), done(0, "It is in force."),
		},
		"a limit is not in force": {
			sent(instrumentation.Rate, "work", 5), topologyOf(running, 900),
			harmless(NotInForce, "It is not in force for work: "+
				"its host's sidecar does not hear it, or its worker's log says why."),
		},
		"no targets": {PendingChange{}, topologyOf(running, 900), done(0, "There was nothing to change.")},
	} {
		if got := ProgressByUptime(c.topology, c.change); got != c.want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}
