package tune

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
)

const (
	appearTimeout = 2 * time.Minute
	// startTimeout is how long after a submit a kill waits for the workers.
	startTimeout = 30 * time.Second
)

// Submitter runs one topology's main class against a cluster.
type Submitter interface {
	Submit(ctx context.Context, settings []Setting) error
	Kill(ctx context.Context, topology string) error
}

// Jar is a topology that is submitted afresh for each trial.
type Jar struct {
	Submitter
	// Digest stands for its code and arguments.
	Digest string
	// ours is set while a topology of this search's making runs. No other is ever killed.
	ours      bool
	submitted time.Time
}

func (j *Jar) submit(ctx context.Context, settings []Setting) error {
	// Do not cancel a submit: it would be unknown whether it reached the cluster.
	err := j.Submit(context.WithoutCancel(ctx), settings)
	j.ours, j.submitted = err == nil, time.Now()
	return err
}

// kill goes by name, as Storm does, so it first makes sure that the name has not passed to another.
func (s *Search) kill(ctx context.Context) error {
	if !s.Jar.ours {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	s.awaitWorkers(ctx)
	t, runs, _ := s.observe(ctx)
	if runs && s.caller.Submitted != nil && s.caller.Submitted.ID != "" &&
		t.ID != s.caller.Submitted.ID {
		s.Jar.ours = false
		return fmt.Errorf("someone else has submitted %s, so it is left running", s.Topology)
	}
	err := s.Jar.Kill(ctx, s.Topology)
	s.Jar.ours = err != nil
	return err
}

// awaitWorkers delays a kill, because a supervisor exits if a topology goes while it is still fetching it.
func (s *Search) awaitWorkers(ctx context.Context) {
	silent := func(c api.Component) bool { return c.Coverage < 1 }
	for time.Since(s.Jar.submitted) < startTimeout {
		t, _, _ := s.observe(ctx)
		if len(t.Components) > 0 && !slices.ContainsFunc(t.Components, silent) || sleep(ctx, pollInterval) != nil {
			return
		}
	}
}

// startJar gets the topology running, unless an earlier search left it so.
func (s *Search) startJar(ctx context.Context) error {
	s.caller.Jar = s.Jar.Digest
	t, runs, err := s.observe(ctx)
	if err != nil {
		return err
	}
	if runs {
		_, theirs, err := s.findFormerPolicy(ctx)
		if err != nil {
			return err
		} else if theirs.Submitted == nil || theirs.Submitted.ID != t.ID {
			return fmt.Errorf(
				`%s is running, and is no trial of "weir tune": kill it first, or tune it without --jar`,
				s.Topology,
			)
		}
		s.Jar.ours = true
		s.caller.Submitted = theirs.Submitted
		if theirs.Jar == s.caller.Jar {
			return nil
		}
		if err := s.kill(ctx); err != nil {
			return err
		}
	}
	if err := s.Jar.submit(ctx, nil); err != nil {
		return err
	}
	s.caller.Submitted = &tuning.Submission{Values: tuning.Values{}}
	return s.awaitSubmitted(ctx, t.ID)
}

func (s *Search) awaitSubmitted(ctx context.Context, former string) error {
	for began := time.Now(); time.Since(began) < appearTimeout; {
		if t, runs, err := s.observe(ctx); err == nil && runs && t.ID != former {
			s.caller.Submitted.ID = t.ID
			return nil
		} else if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	s.Jar.ours = false
	return fmt.Errorf(
		"the sidecar sees no topology named %q; if the class gave it another name, kill that one, "+
			"and tune by that name",
		s.Topology,
	)
}

// resubmit submits the jar with the settings that the policy asks for. If that fails it submits it
// without them, because a policy is only asked about a running topology.
func (s *Search) resubmit(ctx context.Context, p tuning.Progress) error {
	var settings []Setting
	if p.Run != nil {
		settings = StormSettings(p.Run.Space, *p.Submit)
	}
	former, attempt := s.caller.Submitted.ID, &tuning.Submission{Values: *p.Submit}
	if err := s.kill(ctx); err != nil {
		return err
	}
	if err := s.Jar.submit(ctx, settings); err != nil {
		attempt.Failure = fmt.Sprintf(
			"It could not be submitted: %.500s",
			strings.Join(strings.Fields(err.Error()), " "),
		)
		if err := ctx.Err(); err != nil {
			return err
		} else if err := s.Jar.submit(ctx, nil); err != nil {
			return err
		}
	}
	s.caller.Submitted = attempt
	if err := s.awaitSubmitted(ctx, former); err != nil {
		return err
	}
	return s.setPolicy(ctx, false)
}

// StormClient submits by Storm's own command line.
type StormClient struct {
	Path, Jar string
	// Main is the class and its arguments.
	Main []string
}

func (c StormClient) run(ctx context.Context, args ...string) error {
	const patience, quoted = 10 * time.Minute, 1000
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Path, args...)
	// The terminal's interrupt is for Weir, which then cleans up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	text := echoedCommand.ReplaceAllString(string(output), "")
	if _, cause, thrown := strings.Cut(text, `Exception in thread "main" `); thrown {
		text, _, _ = strings.Cut(cause, "\n")
	}
	return fmt.Errorf("storm %s: %w: %s", args[0], err, strings.TrimSpace(text[max(0, len(text)-quoted):]))
}

// Submit runs "storm jar". It tries again while Nimbus still has the name.
func (c StormClient) Submit(ctx context.Context, settings []Setting) (err error) {
	args := []string{"jar"}
	for _, s := range settings {
		args = append(args, "-c", s.Argument())
	}
	for range 10 {
		err = c.run(ctx, slices.Concat(args, []string{c.Jar}, c.Main)...)
		if err == nil || !nameTaken.MatchString(err.Error()) || sleep(ctx, 3*time.Second) != nil {
			break
		}
	}
	return err
}

var (
	nameTaken = regexp.MustCompile(`AlreadyAlive|already (exists|alive)`)
	// echoedCommand has the class's arguments, which may be secret.
	echoedCommand = regexp.MustCompile(`(?m)^Running: .*$`)
)

// Kill runs "storm kill".
func (c StormClient) Kill(ctx context.Context, topology string) error {
	return c.run(ctx, "kill", topology, "-w", "0")
}
