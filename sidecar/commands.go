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
	"github.com/weir-sidecar/weir/sidecar/internal/guard"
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
		reason:  plugins.Manual, text: "An operator asked to take " + targets.Describe(list) + ".",
	}
}

// switched is the target for a knob that is either on or off.
func switched(knob in.Knob, on bool) in.Target {
	return in.Target{Knob: knob, From: oneIf(!on), To: oneIf(on)}
}

var stillPending = guard.Verdict{Reason: plugins.Settling, Text: "The effect of the last action has not been seen yet."}

func (s *Sidecar) wrongPhase(t *subject) guard.Verdict {
	return guard.Verdict{Reason: plugins.Reason(t.Phase), Text: t.explainPhase(s.config)}
}

// conclude carries out a command that was passed and is no dry run, and answers it either way.
func (s *Sidecar) conclude(ctx context.Context, t *subject, c change, v guard.Verdict, now time.Time, dryRun bool) api.Scaled {
	if v.Reason == "" && !dryRun {
		v = overrule(ctx, s, t, c, v, now)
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
