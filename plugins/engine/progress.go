package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
)

// Timeouts are how long an engine may take over a change. A zero field stands for the default.
type Timeouts struct {
	// Apply is how long after the drain the new values may take to show. The default is 30 s.
	Apply time.Duration
	// Report is how long after the drain restarted executors may take to report. The default is 5 minutes.
	Report time.Duration
	// WorkerStart is how long workers that were just assigned must be left to start. The default is 30 s.
	WorkerStart time.Duration
}

func (t Timeouts) withDefaults() Timeouts {
	return Timeouts{
		Apply:       cmp.Or(t.Apply, 30*time.Second),
		Report:      cmp.Or(t.Report, 5*time.Minute),
		WorkerStart: cmp.Or(t.WorkerStart, 30*time.Second),
	}
}

// PendingChange is a change whose effect has not been seen yet. Another sidecar may have sent it.
type PendingChange struct {
	Targets []instrumentation.Target
	// Disruption is what it restarts. A placement that moves nothing restarts nothing.
	Disruption instrumentation.Disruption
	// Accepted is set if Apply returned nil.
	Accepted bool
	// Elapsed is the time since it was sent.
	Elapsed time.Duration
	// Attached is what [Attacher] says, for a change of the probe.
	Attached bool
	Timeouts Timeouts
}

// Progress is how far a change has got.
type Progress struct {
	// Outcome is [Observed] once the change is done. Until then it is the way in which the change
	// fails, if it has got no further when Timeout has passed since the drain. Text is a sentence for it.
	Outcome Outcome
	Text    string
	Timeout time.Duration
	// Uptime is how long the executors have run that a finished change restarted.
	Uptime time.Duration
	// Harmless is set if the change has restarted nothing, so that its failure costs no budget.
	Harmless bool
}

// Outcome is a stable code for how an action ended.
type Outcome string

// The outcomes that a snapshot can show.
const (
	Observed      Outcome = "observed"
	NotReceived           = Outcome(plugins.NotReceived)
	NotCarriedOut         = Outcome(plugins.NotCarriedOut)
	NoReport      Outcome = "no_report"
	NotInForce    Outcome = "not_in_force"
)

// ProgressByUptime is the default for [Capabilities.Progress]. A change is done
// once its values show, and the executors that it restarts report again.
func ProgressByUptime(t *instrumentation.Topology, change PendingChange) Progress {
	switch {
	case len(change.Targets) == 0:
		return Progress{Outcome: Observed, Text: "There was nothing to change."}
	case change.Disruption == instrumentation.RestartsNothing:
		return progressWithoutRestart(t, change)
	case change.Targets[0].Knob == instrumentation.Keys:
		return progressOfKeys(t, change)
	case change.Disruption == instrumentation.ChangesWorkers:
		return progressOfExtraWorkers(t, change)
	case change.Disruption == instrumentation.RestartsWorker:
		return progressOfWorker(t, change)
	case change.Targets[0].Knob == instrumentation.Probe:
		return progressOfProbe(t, change)
	default:
		return progressOfTopology(t, change)
	}
}

func isSteady(t *instrumentation.Topology) bool {
	return t.Phase == instrumentation.Running || t.Phase == instrumentation.Inactive
}

func awaitingReports(timeout time.Duration) Progress {
	text := fmt.Sprintf("Not all executors reported within %s.", timeout)
	return Progress{Outcome: NoReport, Text: text, Timeout: timeout}
}

func progressOfTopology(t *instrumentation.Topology, change PendingChange) Progress {
	_, missing := t.FirstMissing(change.Targets)
	youngest, allReport := t.YoungestUptime()
	switch {
	case !isSteady(t) || missing == "" && !allReport:
		return awaitingReports(change.Timeouts.Report)
	case missing == "":
		pause := max(0, change.Elapsed-youngest)
		text := fmt.Sprintf("All executors report, after a pause of %.1fs.", pause.Seconds())
		return Progress{Outcome: Observed, Text: text, Uptime: youngest}
	case allReport && youngest > change.Elapsed && !change.Accepted:
		text := "The engine never got it: " + missing + "."
		return Progress{Outcome: NotReceived, Text: text, Timeout: change.Timeouts.Apply, Harmless: true}
	default:
		text := "The engine did not carry it out: " + missing + "."
		return Progress{Outcome: NotCarriedOut, Text: text, Timeout: change.Timeouts.Apply}
	}
}

// progressOfWorker waits long before it calls a worker alive, as an engine may repeat a dead one's last heartbeat.
func progressOfWorker(t *instrumentation.Topology, change PendingChange) Progress {
	for _, c := range t.Components {
		for _, e := range c.Executors {
			if e.Worker == change.Targets[0].Subject && e.Uptime.Or(0) > change.Elapsed {
				return Progress{
					Outcome: NotCarriedOut,
					Text:    "The worker did not end.",
					Timeout: change.Timeouts.Report,
				}
			}
		}
	}
	youngest, allReport := t.YoungestUptime()
	if !allReport || t.Phase == instrumentation.Restarting {
		return awaitingReports(change.Timeouts.Report)
	}
	uptime := min(youngest, change.Elapsed)
	text := fmt.Sprintf("The worker is back, after %.1fs.", (change.Elapsed - uptime).Seconds())
	return Progress{Outcome: Observed, Text: text, Uptime: uptime}
}

// ExtraWorkersTimeout is how long a scheduler may take to add or remove extra workers. An engine
// must not carry out the request later than that. The new workers then have twice as long to start.
const ExtraWorkersTimeout = time.Minute

func progressOfExtraWorkers(t *instrumentation.Topology, change PendingChange) Progress {
	target, up := change.Targets[0], t.ExtraWorkersUp()
	switch _, missing := t.FirstMissing(change.Targets); {
	case missing != "":
		text := "The scheduler did not carry it out: " + missing + "."
		return Progress{Outcome: NotCarriedOut, Text: text, Timeout: ExtraWorkersTimeout, Harmless: true}
	case target.To < target.From:
		return Progress{Outcome: Observed, Text: "Their slots are free, and nothing was restarted."}
	case up < int(target.To):
		text := fmt.Sprintf("Only %d of the %v extra workers came up, and could be reached.", up, target.To)
		return Progress{Outcome: NoReport, Text: text, Timeout: 3 * ExtraWorkersTimeout}
	}
	return Progress{Outcome: Observed, Text: "They get tuples, and nothing was restarted."}
}

// progressOfKeys fails at once if the engine has given the move up.
func progressOfKeys(t *instrumentation.Topology, change PendingChange) Progress {
	target, missing := t.FirstMissing(change.Targets)
	if missing == "" {
		return Progress{Outcome: Observed, Text: "The keys have moved, and nothing was restarted."}
	}
	progress := Progress{Outcome: NotCarriedOut, Text: "The keys did not move: " + missing + ".", Harmless: true}
	if t.Component(target.Subject).Keys.Fault == "" {
		progress.Timeout = change.Timeouts.Apply
	}
	return progress
}

// progressOfProbe waits for every executor to start anew, which may be long after the settings are stored.
func progressOfProbe(t *instrumentation.Topology, change PendingChange) Progress {
	attaching := change.Targets[0].To == 1
	youngest, allNew := change.Elapsed, true
	for _, c := range t.Components {
		for _, e := range c.Executors {
			uptime, reports := e.Uptime.Get()
			youngest = min(youngest, uptime)
			allNew = allNew && reports && uptime < change.Elapsed
		}
	}
	switch {
	case isSteady(t) && change.Attached != attaching:
		const text = "The engine did not store the new settings."
		return Progress{Outcome: NotCarriedOut, Text: text, Timeout: change.Timeouts.Apply, Harmless: true}
	case isSteady(t) && allNew && attaching:
		return Progress{Outcome: Observed, Text: "Its workers have restarted with the probe.", Uptime: youngest}
	case isSteady(t) && allNew:
		return Progress{Outcome: Observed, Text: "Its workers have restarted without the probe.", Uptime: youngest}
	}
	text := fmt.Sprintf("Not all executors restarted and reported within %s.", change.Timeouts.Report)
	if attaching {
		text += ` If its workers do not start, use "weir detach".`
	}
	// An engine itself waits about that long for the probes of hosts without a sidecar.
	return Progress{Outcome: NoReport, Text: text, Timeout: change.Timeouts.Report + change.Timeouts.Apply}
}

func progressWithoutRestart(t *instrumentation.Topology, change PendingChange) Progress {
	target, missing := t.FirstMissing(change.Targets)
	isHeld := change.Targets[0].Knob.Spec().Lifetime != instrumentation.Once
	switch {
	case isHeld && missing == "":
		return Progress{Outcome: Observed, Text: "It is in force."}
	case isHeld:
		text := fmt.Sprintf("It is not in force for %s: %s.", target.Subject, missing)
		return Progress{Outcome: NotInForce, Text: text, Timeout: change.Timeouts.Apply, Harmless: true}
	case missing == "" && isSteady(t):
		return Progress{Outcome: Observed, Text: fmt.Sprintf("The topology is %s.", t.Phase)}
	default:
		text := "The engine did not carry it out: " + cmp.Or(missing, "it cannot be seen") + "."
		return Progress{Outcome: NotCarriedOut, Text: text, Timeout: change.Timeouts.Apply, Harmless: true}
	}
}
