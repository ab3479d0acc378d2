package control

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Enable submits a topology again, with the probe, spare executors and extra workers.
type Enable struct {
	Options engine.ResubmitOptions
	// Resumes names the spouts that go on where they stopped, by the operator's word.
	Resumes []string
	// Previewed, unless empty, are the targets that the operator has agreed to.
	Previewed []instrumentation.Target

	// Preview is a result: what the engine says would change.
	Preview []string
}

func (e *Enable) translate(t *Topology, _ bool) (change, error) {
	resubmitter, canResubmit := t.cluster.observation.Submissions.(engine.Resubmitter)
	if !canResubmit {
		return change{}, refuse(plugins.NotPossible, "It cannot be done: this engine cannot submit a topology again.")
	}
	if pendingResubmit(t.Record) != nil {
		return change{}, refuse(plugins.Settling, "It is being submitted again already.")
	}
	options, err := e.optionsFor(t)
	if err != nil {
		return change{}, err
	}
	plan, err := resubmitter.PlanResubmit(t.ID, options)
	if err != nil {
		return change{}, fmt.Errorf("%s: %w", t.Name, err)
	}
	e.Preview = plan.Preview
	c := byOperator(plan.Targets...)
	c.InAnyMode = true
	c.text = "An operator asked to submit it again, and so take " + targets.Describe(plan.Targets) + "."
	unknown := slices.DeleteFunc(slices.Clone(plan.UnknownSpouts), func(name string) bool {
		return slices.Contains(e.Resumes, name)
	})
	switch {
	case plan.Obstacle != "":
		return c, refuse(plugins.NotPossible, "It cannot be done: %s.", plan.Obstacle)
	case len(plan.Targets) == 0:
		return c, refuse(plugins.Steady, "It would gain no spare executors, and is left as it is.")
	case len(unknown) > 0:
		const text = "It could skip or replay input: Weir cannot tell where %s would go on reading. If that does not " +
			"depend on the topology's id or on task numbers, add --resumes %s."
		return c, refuse(plugins.NotPossible, text, strings.Join(unknown, " and "), strings.Join(unknown, ","))
	case len(e.Previewed) > 0 && !slices.Equal(e.Previewed, plan.Targets):
		return c, refuse(plugins.Outdated, "The topology has changed since the preview.")
	}
	return c, nil
}

// optionsFor checks the spouts' names, and excludes the bolts that the entry does.
func (e *Enable) optionsFor(t *Topology) (engine.ResubmitOptions, error) {
	options := e.Options
	options.Exclude = slices.Clone(options.Exclude)
	var spouts []string
	for _, c := range t.Components {
		if c.Role == instrumentation.Spout {
			spouts = append(spouts, c.Name)
		} else if c.Role == instrumentation.Bolt && slices.Contains(t.Entry.Limits.Exclude, c.Name) {
			options.Exclude = append(options.Exclude, c.Name)
		}
	}
	for _, name := range e.Resumes {
		if err := strictyaml.OneOf(name, spouts); err != nil {
			return options, fmt.Errorf("%s has no such spout: %w", t.Name, err)
		}
	}
	return options, nil
}

// pendingResubmit returns the pending action if that is a resubmit. Unlike any other, it follows the topology's name.
func pendingResubmit(r *state.Record) *state.Action {
	if a := r.Pending(); a != nil && targets.Redeploy(a.Targets) {
		return a
	}
	return nil
}

// PendingResubmits returns those of all topologies, in the order of their names.
func PendingResubmits(records state.Records) (list []engine.PendingResubmit) {
	for name, r := range records.Topologies {
		a := pendingResubmit(r)
		if a == nil {
			continue
		}
		pending := engine.PendingResubmit{Name: name, ID: a.Deployment, Targets: slices.Clone(a.Targets)}
		if sizes := r.Deployment.Sizes; r.Deployment.ID == a.Deployment {
			pending.Sizes = engine.Submission{Executors: maps.Clone(sizes.Executors), Workers: sizes.Workers}
		}
		list = append(list, pending)
	}
	slices.SortFunc(list, func(a, b engine.PendingResubmit) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// followResubmits ends those that the engine is through with, whether or not a topology of that name runs.
func (c *cluster) followResubmits() {
	resubmitter, canResubmit := c.observation.Submissions.(engine.Resubmitter)
	for _, pending := range PendingResubmits(c.records) {
		progress := engine.Progress{Outcome: engine.NotCarriedOut, Text: "This engine cannot submit a topology again."}
		if canResubmit {
			progress = resubmitter.ResubmitProgress(pending)
		}
		r := c.records.Topologies[pending.Name]
		a := r.Pending()
		watchedSince := slices.MaxFunc([]time.Time{a.At.Add(a.Drain), c.firstSeen}, time.Time.Compare)
		switch {
		case progress.Outcome == engine.Observed:
			started := c.now.Add(-progress.Uptime)
			a.Pause = instrumentation.Known(max(0, started.Sub(a.At)))
			a.Finish(instrumentation.Done, progress.Outcome, progress.Text)
			r.Deployment.Resized, r.Deployment.Restorable = started, state.Sizes{}
		case max(0, c.now.Sub(watchedSince)) >= progress.Timeout:
			if progress.Harmless {
				r.Refund(a)
			}
			a.Finish(instrumentation.Failed, progress.Outcome, progress.Text)
		default:
			continue
		}
		event := endEvent(a)
		event.Topology = pending.Name
		c.events = append(c.events, event)
	}
}
