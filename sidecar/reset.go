package sidecar

import (
	"context"
	"maps"
	"slices"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// recordSubmitted notes the sizes and settings with which a deployment began.
func recordSubmitted(e engine.Engine, t *subject) {
	stored := &t.record.Deployment
	if stored.Submitted.Executors == nil {
		stored.Submitted = submittedSizes(e, t)
	}
	for _, a := range t.record.Actions {
		if a.Deployment == t.ID {
			stored.SubmittedSettings = addOriginals(stored.SubmittedSettings, a.Targets, ofSetting)
		}
	}
}

// submittedSizes asks the engine. If that does not know, it goes back from the present sizes through the journal.
// It returns none while those are not known either.
func submittedSizes(e engine.Engine, t *subject) journal.Sizes {
	if reader, ok := e.(engine.SubmissionReader); ok {
		if submission, known := reader.Submission(t.ID); known {
			return journal.Sizes{Executors: maps.Clone(submission.Executors), Workers: submission.Workers}
		}
	}
	if t.Phase == in.Unreadable || t.Unscheduled {
		return journal.Sizes{}
	}
	sizes := t.sizes()
	for _, a := range slices.Backward(t.record.Actions) {
		for _, target := range a.Targets {
			switch {
			case a.Deployment != t.ID || target.From < 1:
			case targets.OfWorkers(target):
				sizes.Workers = int(target.From)
			case target.Knob == in.Executors:
				sizes.Executors[target.Subject] = int(target.From)
			}
		}
	}
	if slices.Contains(slices.Collect(maps.Values(sizes.Executors)), 0) {
		return journal.Sizes{}
	}
	return sizes
}

func ofSetting(t in.Target) bool { return t.Knob == in.Setting }

// addOriginals adds a target that leads back, for each knob that is changed for the first time.
func addOriginals(originals, changes []in.Target, include func(in.Target) bool) []in.Target {
	for _, target := range changes {
		if _, known := targets.Find(originals, target); !known && include(target) {
			originals = append(originals, in.Target{Knob: target.Knob, Subject: target.Subject, To: target.From})
		}
	}
	return originals
}

// reset returns a topology to its submitted sizes and settings, and pauses it so that it stays there.
// One that is refused is not paused.
func (s *Sidecar) reset(ctx context.Context, by caller, request api.Reset) (api.Scaled, error) {
	attempt := func(dryRun bool) (api.Scaled, error) {
		return inLoop(ctx, s, func(ctx context.Context) (api.Scaled, error) {
			return resetInLoop(ctx, s, by, api.Reset{Topology: request.Topology, Force: request.Force, DryRun: dryRun})
		})
	}
	answer, err := attempt(true)
	refused := len(answer.Targets) == 0 && answer.Reason != string(plugins.Steady)
	if err != nil || refused || request.DryRun {
		return answer, err
	}
	// A tenant could lift a pause of its own.
	if pauses := s.pauses(); !pauses.All && !slices.Contains(pauses.Topologies, request.Topology) {
		if _, err := s.host.setPaused(ctx, by, request.Topology, true); err != nil {
			return api.Scaled{}, err
		}
	}
	return attempt(false)
}

func resetInLoop(ctx context.Context, s *Sidecar, by caller, request api.Reset) (api.Scaled, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	}
	stored := &t.record.Deployment
	c := byHand(append(t.wayTo(stored.Submitted), t.towards(stored.SubmittedSettings)...)...)
	c.Reset, c.text = true, "An operator asked for its submitted sizes, which takes "+targets.Describe(c.Targets)+"."
	c = c.forced(request.Force)
	var v guard.Verdict
	switch {
	case !t.managed && !changedByWeir(t):
		v = onlyWatched
	case stored.Submitted.Executors == nil:
		v = s.wrongPhase(t)
	default:
		v = reviewResize(s, t, c, now)
	}
	if v.Reason == plugins.Steady {
		v.Text = "It has its submitted sizes and settings."
	}
	if !request.DryRun && (v.Reason == "" || v.Reason == plugins.Steady) {
		placed := slices.ContainsFunc(stored.Standing, targets.OfPlacement)
		withdrawStanding(s, t, c, func(in.Target) bool { return true })
		stored.Trials = nil
		dropUndo(s, t)
		if placed {
			// The number of workers is a knob again only in the next cycle.
			const text = "Its placement is being withdrawn. Ask again after the next cycle."
			v = guard.Verdict{Reason: plugins.Reason(in.Restarting), Text: text}
		}
		s.save()
		s.publishLook()
	}
	return offerForce(s.conclude(ctx, t, c, v, now, request.DryRun), by), nil
}

func changedByWeir(t *subject) bool {
	return slices.ContainsFunc(t.record.Actions, func(a *journal.Action) bool {
		return a.Deployment == t.ID && a.By != guard.Outsider
	})
}

// withdrawStanding lifts some of the targets that are held for a topology.
func withdrawStanding(s *Sidecar, t *subject, why change, include func(in.Target) bool) {
	var lifted []in.Target
	for _, held := range targets.Only(t.record.Deployment.Standing, include) {
		lifted = append(lifted, in.Target{Knob: held.Knob, Subject: held.Subject, From: held.To})
	}
	if len(lifted) > 0 {
		s.noteAdjustment(t, why, guard.Verdict{Targets: lifted})
		t.Standing = t.standing()
	}
}
