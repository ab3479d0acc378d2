package tune

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	// PolicyPrefix and a method's name make that of its policy.
	PolicyPrefix = "tune-"
	pollInterval = 500 * time.Millisecond
	// silenceTimeout allows for a restart of the sidecar or of Nimbus.
	silenceTimeout = 10 * time.Minute
)

// Search follows a tuning policy on a sidecar. The sidecar stores the trials, and goes on without the caller.
type Search struct {
	Client           api.Client
	Topology, Policy string
	Options          map[string]any
	// Jar is nil for a topology that runs.
	Jar *Jar
	// Watch is called after each poll, with the latest decision or error.
	Watch func(progress tuning.Progress, text string)

	caller tuning.Caller
	// policySet is set once the topology has this policy.
	policySet bool
}

// ProgressOf returns that of a topology's policy, if it is a tuner and has reported any.
func ProgressOf(t api.Topology) (p tuning.Progress, found bool) {
	return p, strings.HasPrefix(t.Policy, PolicyPrefix) && json.Unmarshal(t.Details, &p) == nil
}

// HasEnded reports whether the policy makes no more trials.
func HasEnded(p tuning.Progress) bool {
	return slices.Contains([]tuning.Stage{tuning.Finished, tuning.Stopped, tuning.Suspended, tuning.Refused}, p.Stage)
}

// Run starts or resumes the search, and returns once it has ended. After an error, call Abandon.
func (s *Search) Run(ctx context.Context) (tuning.Progress, error) {
	if s.Jar != nil {
		if err := s.startJar(ctx); err != nil {
			return tuning.Progress{}, err
		}
	}
	before, theirs, err := s.findFormerPolicy(ctx)
	if err != nil {
		return tuning.Progress{}, err
	}
	s.caller.Memo = theirs.Memo
	if theirs.Memo == nil {
		s.caller.Memo, _ = json.Marshal(before.SetPolicy)
	}
	if strings.HasPrefix(before.name, PolicyPrefix) && before.name != s.Policy && s.Jar == nil {
		// Stop the other tuner first, as only it can restore the settings from before its trials.
		other := Search{
			Client:   s.Client,
			Topology: s.Topology,
			Policy:   before.name,
			Options:  before.options,
			Watch:    func(tuning.Progress, string) {},
			caller:   theirs,
		}
		if _, err := other.follow(ctx, true); err != nil {
			return tuning.Progress{}, err
		}
	}
	return s.follow(ctx, false)
}

// formerPolicy is the policy that a topology has, and the request that would bring it back.
type formerPolicy struct {
	api.SetPolicy
	name    string
	options map[string]any
}

func (s *Search) findFormerPolicy(ctx context.Context) (found formerPolicy, caller tuning.Caller, _ error) {
	t, _, err := s.observe(ctx)
	if err != nil {
		return found, caller, err
	}
	list, err := s.Client.Policies(ctx)
	found = formerPolicy{SetPolicy: api.SetPolicy{Topology: s.Topology, Policy: t.Policy}, name: t.Policy}
	for _, p := range list.Policies {
		for _, use := range p.Uses {
			if p.Name != t.Policy || use.Topology != s.Topology || use.Shadow {
				continue
			}
			found.options = use.Options
			if use.Chosen {
				found.Options = use.Options
			}
		}
	}
	if text, _ := json.Marshal(found.options["caller"]); strings.HasPrefix(t.Policy, PolicyPrefix) {
		_ = json.Unmarshal(text, &caller)
	}
	return found, caller, err
}

func (s *Search) observe(ctx context.Context) (t api.Topology, runs bool, _ error) {
	status, err := s.Client.Status(ctx)
	if _, read := status.TakenAt.Get(); err == nil && (!read || status.EngineError != "") {
		err = fmt.Errorf("the sidecar cannot read the cluster. %s", status.EngineError)
	}
	t, runs = status.Topologies[s.Topology]
	return t, runs, err
}

func (s *Search) setPolicy(ctx context.Context, stop bool) error {
	s.caller.Request = rand.Text()
	// s.Options is nil for a former policy that was swapped while it was being read.
	options := map[string]any{}
	maps.Copy(options, s.Options)
	options["caller"], options["stop"] = s.caller, stop
	// An interrupt must not leave it unknown whether the policy was set.
	_, err := s.Client.SetPolicy(
		context.WithoutCancel(ctx),
		api.SetPolicy{Topology: s.Topology, Policy: s.Policy, Options: options},
	)
	s.policySet = s.policySet || err == nil
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// ErrLossy means that the guard will never pass a trial.
var ErrLossy = errors.New("trials restart the topology")

func (s *Search) follow(ctx context.Context, stop bool) (latest tuning.Progress, err error) {
	err = s.setPolicy(ctx, stop)
	for lastAnswer := time.Now(); err == nil; err = sleep(ctx, pollInterval) {
		t, runs, observeErr := s.observe(ctx)
		if observeErr != nil && (ctx.Err() != nil || time.Since(lastAnswer) > silenceTimeout) {
			return latest, cmp.Or(ctx.Err(), observeErr)
		} else if observeErr != nil {
			s.Watch(latest, observeErr.Error())
			continue
		}
		lastAnswer = time.Now()
		if !runs {
			return latest, fmt.Errorf("no topology named %q is running", s.Topology)
		} else if t.Policy != s.Policy {
			s.policySet = false
			return latest, fmt.Errorf(
				"someone gave %s the policy %q, so it keeps the settings of the last trial",
				s.Topology,
				t.Policy,
			)
		}
		p, reported := ProgressOf(t)
		reported = reported && p.Request == s.caller.Request
		if reported {
			latest = p
		}
		if t.Decision == nil {
			continue
		}
		s.Watch(latest, t.Decision.Text)
		switch {
		case !reported:
		case HasEnded(p):
			return p, nil
		case t.Decision.Reason == string(plugins.LossyRestart):
			return p, fmt.Errorf("%w. %s", ErrLossy, t.Decision.Text)
		case p.Submit != nil && s.Jar != nil:
			if err := s.resubmit(ctx, p); err != nil {
				return p, err
			}
		}
	}
	return latest, err
}

// Close cleans up after a search that has ended. Unless its winner is kept, the former policy comes back.
func (s *Search) Close(ctx context.Context, p tuning.Progress, keepWinner bool) (err error) {
	if s.Jar != nil {
		if err = s.kill(ctx); keepWinner && err == nil {
			winner, _ := p.Run.Winner()
			err = s.Jar.submit(ctx, StormSettings(p.Run.Space, winner.Values))
		}
	}
	var former api.SetPolicy
	if s.policySet && !keepWinner && json.Unmarshal(s.caller.Memo, &former) == nil {
		_, failure := s.Client.SetPolicy(ctx, former)
		err = errors.Join(err, failure)
	}
	return err
}

// Abandon restores the original settings and policy, or kills what was submitted. The trials are kept.
func (s *Search) Abandon(ctx context.Context) (p tuning.Progress, err error) {
	if _, runs, observeErr := s.observe(ctx); s.policySet && s.Jar == nil && (runs || observeErr != nil) {
		p, err = s.follow(ctx, true)
		if err != nil {
			return p, err
		}
	}
	return p, s.Close(ctx, p, false)
}
