package sidecar

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/health"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/optin"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

// deployment is what is remembered of one submitted topology, and not worth storing.
type deployment struct {
	log *slog.Logger
	// past is for the charts, and historySent when its policies last got the entry's history.
	past        *timeline.Line
	historySent time.Time
	// These are the latest decisions. bound is what the owner of its priorities expects.
	decision *api.Decision
	also     []api.Delegate
	bound    in.Maybe[time.Duration]
	// details are the latest that its policy gave, and refusals what became of each policy's latest targets.
	details  json.RawMessage
	refusals map[string]in.Refusal
	// logged holds each policy's last decision that differed from the one before.
	logged map[string]*api.Decision
	// wishes are those of the policies under "also".
	wishes map[string]guard.Wishes
	// tended holds when each policy last answered with sound readings before it.
	tended  map[string]time.Time
	profile *profile
	class   classAccount
	// described are the latest actions as the status last showed them.
	described []api.Action
	shadows   []api.Shadow
	// reasons are those that have a counter.
	reasons   map[string]bool
	coresEach map[string]float64
	trend     health.Trend
	// crashLoop describes the crash loop that it is in, if any.
	crashLoop string
	// found is when this sidecar first saw it, and disturbed when it was last seen not running.
	found, disturbed time.Time
	// watchedSince is when the present run of looks at it began, and rebalancing when
	// the engine last said that it was.
	watchedSince, rebalancing time.Time
	// displaced is when it lost its place, or zero while it has one.
	displaced time.Time
	// dormant is a wish to shrink from before this sidecar started.
	dormant guard.Wishes
}

func (t *subject) watch(now time.Time) {
	if t.watchedSince.IsZero() || t.Phase == in.Unreadable {
		t.watchedSince = now
	}
	if t.Phase == in.Restarting && !t.Unscheduled {
		t.rebalancing = now
	}
	if !t.Unscheduled {
		t.displaced = time.Time{}
	} else if t.displaced.IsZero() && t.record.Deployment.Sizes.Executors != nil {
		t.displaced = now
	}
}

// findPhase holds back readings that cover a restart, a pause of the spouts or
// a JVM's first moments: they show neither the load nor the cost of a tuple.
func (t *subject) findPhase(now time.Time, c config.Config) {
	if t.pending() != nil && t.Phase == in.Running {
		t.Phase = in.Restarting
	}
	if t.Phase == in.Inactive || t.Phase == in.Restarting {
		t.disturbed = now
	}
	if t.Phase != in.Running {
		return
	}
	// It may have been disturbed until just before the next look.
	calm := t.disturbed.Add(max(c.WarmUp, c.Interval/2))
	for _, component := range t.Components {
		for _, e := range component.Executors {
			uptime, started := e.Uptime.Get()
			var span time.Duration
			if r := e.Reading; r != nil {
				span = r.Age + r.Window
			}
			if started && (uptime-span < c.WarmUp || now.Add(-span).Before(calm)) {
				t.Phase = in.WarmingUp
				return
			}
		}
	}
}

func (t *subject) explainPhase(c config.Config) string {
	switch t.Phase {
	case in.Inactive:
		return "The topology is deactivated, and is left as it is."
	case in.Restarting:
		if t.Unscheduled {
			return "The scheduler has found no place for some of its executors."
		}
		return "The topology is restarting; waiting for every executor to report."
	case in.CrashLoop:
		return "The topology is in a crash loop: " + t.crashLoop + "."
	case in.WarmingUp:
		return fmt.Sprintf("Waiting for readings that start %s after the executors did (warm_up).", c.WarmUp)
	default:
		return "The topology cannot be read: " + strings.Join(t.Notes, " ")
	}
}

// forPolicy returns the topology without its readings, unless they can be trusted.
func (t *subject) forPolicy() in.Topology {
	view := *t.Topology
	if !turns(&t.cast, in.Setting) {
		view.Settings = nil
	}
	if view.Phase == in.Running {
		return view
	}
	view.Latency, view.Components, view.Workers = nil, slices.Clone(view.Components), slices.Clone(view.Workers)
	for i := range view.Components {
		c := &view.Components[i]
		c.Source, c.Executors = in.Source{Partitions: c.Source.Partitions, Fault: c.Source.Fault}, slices.Clone(c.Executors)
		for j := range c.Executors {
			c.Executors[j].Reading = nil
		}
	}
	for i, w := range view.Workers {
		view.Workers[i] = in.Worker{ID: w.ID, Node: w.Node, PID: w.PID, Restartable: w.Restartable, Helpers: w.Helpers, Allotment: w.Allotment}
	}
	return view
}

// addIntent adds to the topology what the operator wants of it.
func (t *subject) addIntent(c *config.Config, now time.Time) {
	limits := t.entry.Limits
	limits.Workers.Max, limits.Exclude = maxWorkers(t), optin.Excluded(t.Topology, &t.entry)
	t.Class, t.Goal = c.ClassOf(t.entry.Class), t.entry.Goal.ForPolicy()
	if !turns(&t.cast, in.Setting) {
		t.Settings = tunedSettings(t)
	}
	// It is called again after a reload, and must then start from what the engine said.
	t.engineRestart = cmp.Or(t.engineRestart, new(t.Restart))
	t.Restart.Drain, t.Restart.Loses = drainFor(&t.entry, t.engineRestart.Drain), t.engineRestart.Loses
	t.Restart.Loses = optin.Losses(t.Topology, &t.entry)
	t.Limits = in.Limits{
		Executors: in.Range(limits.Executors), Workers: in.Range(limits.Workers), ShrinkDelay: limits.ShrinkDelay,
		RestartsPerDay: limits.RestartsPerDay, RestartsLeft: guard.RestartsLeft(limits.RestartsPerDay, len(t.record.Restarts)),
		TrialsLeft: max(0, limits.TrialsPerDay-len(t.record.Trials)), Excluded: limits.Exclude, FreezeNear: guard.FreezeNear(&limits, now),
		RestartsUsed: slices.Clone(t.record.Restarts),
	}
}

// drainFor returns the pause before rebalancing a topology with the given message timeout.
func drainFor(entry *config.Topology, messageTimeout time.Duration) time.Duration {
	if entry.Drain != nil {
		return *entry.Drain
	}
	return min(messageTimeout, 30*time.Second)
}

// addOutcomes adds to the topology what was done to it lately.
func (t *subject) addOutcomes() {
	// Each travels to the policy in every cycle.
	const outcomesShown = 4
	latest := t.latestActions()
	for i, a := range latest {
		_, ofOneWorker := targets.OneWorker(a.Targets)
		if _, measured := a.Pause.Get(); measured && !ofOneWorker {
			t.Restart.Pause = a.Pause
		}
		if a.Deployment == t.ID && len(latest)-i <= outcomesShown {
			t.Outcomes = append(t.Outcomes, in.Outcome{
				At: a.At, Targets: a.Targets, Result: a.Result, Reason: a.Outcome, Text: a.OutcomeText, Pause: a.Pause, Verdict: string(a.Verdict),
			})
		}
	}
}

// addBars adds to the topology what is not to be tried again.
func (t *subject) addBars(now time.Time) {
	for _, lesson := range t.record.Lessons {
		if sample, known := t.trend.Recent(); lesson.Binds(now, sample, known) && !lesson.Exact {
			t.Bars = append(t.Bars, lesson.Bar())
		}
	}
}
