package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/internal/strictyaml"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/api"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
	"github.com/weir-sidecar/weir/sidecar/internal/journal"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

func unknownTopology(name string, known []string) error {
	message := fmt.Sprintf("no topology is named %.200q", name)
	if nearest, ok := strictyaml.Nearest(name, known); ok {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return &api.Error{Status: http.StatusNotFound, Message: message}
}

// unread is an error until the cluster has been read once, as no name is known to be wrong before that.
func unread(status api.Status) error {
	if _, read := status.TakenAt.Get(); read {
		return nil
	}
	return errors.New("the cluster has not been read yet" + strings.TrimSuffix(": "+status.EngineError, ": "))
}

// find returns a topology as it was last seen, and the present time on the engine's clock.
func (s *Sidecar) find(c caller, name string) (*subject, time.Time, error) {
	if cause := s.statusFor(c).EngineError; cause != "" {
		return nil, time.Time{}, errors.New("cannot read the cluster: " + cause)
	}
	i := slices.IndexFunc(s.look.subjects, func(t *subject) bool { return t.Name == name })
	if i < 0 || !s.sees(c, name) {
		return nil, time.Time{}, unknownTopology(name, slices.Sorted(maps.Keys(s.statusFor(c).Topologies)))
	}
	return s.look.subjects[i], s.look.present(), nil
}

// byHand is the change that an operator's command asks for.
func byHand(list ...in.Target) change {
	return change{
		Request: guard.Request{By: guard.Operator, Kind: plugins.Corrective, Targets: list},
		reason:  reasonManual, text: "An operator asked to take " + targets.Describe(list) + ".",
	}
}

// switched is the target for a knob that is either on or off.
func switched(knob in.Knob, on bool) in.Target {
	return in.Target{Knob: knob, From: oneIf(!on), To: oneIf(on)}
}

var stillPending = guard.Verdict{Reason: guard.Settling, Text: "The effect of the last action has not been seen yet."}

func (s *Sidecar) wrongPhase(t *subject) guard.Verdict {
	return guard.Verdict{Reason: plugins.Reason(t.Phase), Text: t.explainPhase(s.config)}
}

// conclude carries out a command that was passed and is no dry run, and answers it either way.
func (s *Sidecar) conclude(ctx context.Context, t *subject, c change, v guard.Verdict, now time.Time, dryRun bool) api.Scaled {
	if v.Reason == "" && !dryRun {
		v = s.act(ctx, t, c, v, now)
		s.publishLook()
	}
	return api.Scaled{Decision: *c.decision(v, now), Sent: v.Reason == "" && !dryRun}
}

func (s *Sidecar) history(c caller, name string) (api.History, error) {
	if err := s.checkKnown(c, name, slices.Collect(maps.Keys(s.journal.Records))); err != nil {
		return api.History{}, err
	}
	r := s.journal.Record(name)
	history := api.History{Topology: name, Actions: []api.Action{}}
	for _, a := range slices.Concat(r.Actions, r.Adjustments) {
		history.Actions = append(history.Actions, describeAction(a))
	}
	slices.SortFunc(history.Actions, func(a, b api.Action) int { return cmp.Compare(a.Number, b.Number) })
	if s.term != nil {
		history.Actions = s.term.withHostActions(name, history.Actions)
	}
	return history, nil
}

func (s *Sidecar) scale(ctx context.Context, by caller, request api.Scale) (api.Scaled, error) {
	t, now, err := s.find(by, request.Topology)
	if err != nil {
		return api.Scaled{}, err
	}
	if t.Phase != in.Running {
		return s.conclude(ctx, t, byHand(), s.wrongPhase(t), now, request.DryRun), nil
	}
	asked, err := t.askedFor(request)
	if err != nil {
		return api.Scaled{}, err
	}
	c := byHand(asked...)
	var v guard.Verdict
	switch {
	case !t.managed:
		v = guard.Verdict{Reason: reasonAdviseOnly, Text: "No entry of the configuration matches it, so it is only watched."}
	case len(c.Targets) == 0:
		v = guard.Verdict{Reason: plugins.Steady, Text: "It has these sizes already."}
	default:
		v, _ = guard.Review(s.situation(t, now), c.Request, guard.Wishes{})
	}
	if v.Reason == "" && !request.DryRun && t.entry.Mode != config.Apply {
		v = guard.Verdict{Reason: reasonAdviseOnly, Text: "The guard would pass it, but its mode is advise, in which Weir changes nothing."}
	}
	return s.conclude(ctx, t, c, v, now, request.DryRun), nil
}

func (t *subject) askedFor(request api.Scale) ([]in.Target, error) {
	bySize := len(request.Executors) > 0 || request.Workers != 0
	switch {
	case request.Restore == bySize:
		return nil, badRequest("ask either for sizes or to restore")
	case request.Restore && t.record.Deployment.Restorable.Executors == nil:
		return nil, badRequest("there is nothing to restore: no earlier deployment of %s kept up, or this one has been resized", t.Name)
	case request.Restore:
		return t.restoration(), nil
	case request.Workers < 0:
		return nil, badRequest("%d is not a number of workers", request.Workers)
	case request.Workers > 0 && !slices.Contains(t.Knobs, in.Workers):
		return nil, badRequest("the scheduler of %s chooses the number of workers itself", t.Name)
	}
	components := slices.Sorted(maps.Keys(t.sizes().Executors))
	for _, name := range slices.Sorted(maps.Keys(request.Executors)) {
		if err := strictyaml.OneOf(name, components); err != nil {
			return nil, badRequest("%s has no such component: %v", t.Name, err)
		}
		if size := request.Executors[name]; size < 1 {
			return nil, badRequest("%d is not a number of executors of %s", size, name)
		}
	}
	return t.wayTo(journal.Sizes{Executors: request.Executors, Workers: request.Workers}), nil
}
