package policyset

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/plugins/host"
	"github.com/weir-sidecar/weir/sidecar/internal/control"
	"github.com/weir-sidecar/weir/sidecar/internal/state"
)

const (
	// A policy that keeps failing is restarted after twice as long each time. The wait
	// starts over once it has run for maxBackoff.
	minBackoff, maxBackoff = time.Second, time.Minute
	// exportInterval is how often its state is fetched, and so the most that a crash loses.
	exportInterval = time.Minute
)

// Runner keeps one program's process running. Its methods may be called from any goroutine.
type Runner struct {
	state.Program
	// Description is what the policy said of itself when it first started.
	Description plugins.Description

	launch  host.Program
	timeout time.Duration
	env     Environment
	retired context.Context
	retire  context.CancelFunc
	// turn is held while the process is asked to propose, started or stopped.
	turn               sync.Mutex
	backoff            time.Duration
	startedAt, retryAt time.Time
	exportedAt         time.Time
	// exportedWith is the checksum of its trials' details at that time.
	exportedWith uint32

	mu      sync.Mutex
	process Process
	health  Health
	state   []byte
	checked map[string]instrumentation.Options
}

// Health is how a runner is doing.
type Health struct {
	// Failure is why the last call failed, or nil. LastFailure is the last failure there was.
	Failure, LastFailure error
	Restarts             int
	// Calling is when the call began that is under way, if one is, and Took how long the last one took.
	Calling time.Time
	Took    time.Duration
	// These are of the present process, if there is one.
	PID, Printed int
	Memory       instrumentation.Maybe[int64]
}

func startRunner(
	ctx context.Context,
	env Environment,
	program state.Program,
	launch host.Program,
	timeout time.Duration,
) (*Runner, error) {
	process, err := env.Launch(ctx, launch)
	if err != nil {
		return nil, err
	}
	r := &Runner{
		Program:     program,
		Description: process.Description(),
		launch:      launch,
		timeout:     timeout,
		env:         env,
		process:     process,
		checked:     map[string]instrumentation.Options{},
	}
	r.retired, r.retire = context.WithCancel(context.Background())
	r.exportedAt = time.Now()
	return r, nil
}

func (r *Runner) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *Runner) current() (process Process, health Health) {
	r.locked(func() { process, health = r.process, r.health })
	return process, health
}

// HasScope reports whether the policy decides in a scope. All decide in the empty one, of a sidecar on its own.
func (r *Runner) HasScope(scope plugins.Scope) bool {
	return scope == "" || slices.Contains(r.Description.Scopes, scope)
}

// Health returns how it is doing.
func (r *Runner) Health() Health {
	process, health := r.current()
	if process == nil {
		return health
	}
	if process.Exited() {
		health.Failure = fmt.Errorf("policy %s %w: its process has ended", r.Name, host.ErrUnresponsive)
		return health
	}
	health.PID, health.Printed = process.PID(), process.Printed()
	if bytes, known := process.Memory(); known {
		health.Memory = instrumentation.Known(bytes)
	}
	return health
}

// Propose asks the policy, after starting it again if it has failed and its time has come.
// Now and then it also fetches what the policy has learned.
func (r *Runner) Propose(
	ctx context.Context,
	snapshot instrumentation.Snapshot,
) (proposals []plugins.Proposal, err error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.retired, cancel)()
	now, began := snapshot.TakenAt, time.Now()
	process, health := r.current()
	if process == nil && (now.Before(r.retryAt) || r.retired.Err() != nil) {
		return nil, errors.Join(health.Failure, r.retired.Err())
	}
	r.locked(func() { r.health.Calling = began })
	if process == nil {
		process, err = r.restart(ctx, now)
	}
	if err == nil {
		call, cancel := context.WithTimeout(ctx, r.timeout)
		proposals, err = process.Propose(call, snapshot)
		cancel()
	}
	r.note(err, time.Since(began))
	if process == nil || errors.Is(err, host.ErrUnresponsive) {
		r.fail(now)
		return proposals, err
	}
	details := trialDetails(proposals)
	if time.Since(r.exportedAt) >= exportInterval || details != r.exportedWith {
		r.exportedAt, r.exportedWith = time.Now(), details
		if err := r.export(ctx, r.timeout); err != nil {
			r.env.Log.Warn("its state is not saved", "policy", r.Name, "cause", err)
		}
	}
	return proposals, err
}

func trialDetails(proposals []plugins.Proposal) (checksum uint32) {
	for i := range proposals {
		if proposals[i].Kind == plugins.Trial {
			checksum = crc32.Update(checksum, crc32.IEEETable, proposals[i].Details)
		}
	}
	return checksum
}

func (r *Runner) restart(ctx context.Context, now time.Time) (Process, error) {
	var state []byte
	r.startedAt = now
	process, err := r.env.Launch(ctx, r.launch)
	r.locked(func() { r.process, state, r.health.Restarts = process, r.state, r.health.Restarts+1 })
	if err == nil && len(state) > 0 {
		if err := r.takeState(ctx, state); err != nil {
			r.env.Log.Warn("it starts afresh", "policy", r.Name, "cause", err)
		}
	}
	return process, err
}

func (r *Runner) announce(severity control.Severity, reason, text string) {
	event := control.Event{Kind: control.PolicyEvent, Severity: severity, Reason: reason, Text: text, Policy: r.Name}
	r.env.Events.Publish(event)
}

// note announces only a change of health.
func (r *Runner) note(err error, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &r.health
	switch {
	case r.retired.Err() != nil:
	case err != nil && (h.Failure == nil || h.Failure.Error() != err.Error()):
		r.announce(control.Error, string(plugins.PolicyFailed), err.Error())
	case err == nil && h.Failure != nil:
		r.announce(control.Info, "policy_recovered", "policy "+r.Name+" answers again")
	}
	h.Failure, h.LastFailure, h.Calling, h.Took = err, cmp.Or(err, h.LastFailure), time.Time{}, took
}

func (r *Runner) fail(now time.Time) {
	r.stopProcess()
	if now.Sub(r.startedAt) > maxBackoff {
		r.backoff = 0
	}
	r.backoff = min(max(2*r.backoff, minBackoff), maxBackoff)
	r.retryAt = now.Add(r.backoff)
}

func (r *Runner) stopProcess() {
	process, _ := r.current()
	r.locked(func() { r.process = nil })
	if process != nil {
		process.Stop()
	}
}

// Suspend ends the process of a policy that will not be asked on this host.
func (r *Runner) Suspend() {
	r.turn.Lock()
	defer r.turn.Unlock()
	r.stopProcess()
}

// Stop ends any call and the process, for good.
func (r *Runner) Stop() {
	r.retire()
	r.turn.Lock()
	defer r.turn.Unlock()
	r.stopProcess()
}

// export fetches what the policy has learned. It waits for a call that is under way.
func (r *Runner) export(ctx context.Context, timeout time.Duration) error {
	process, health := r.current()
	if process == nil {
		return health.Failure
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	state, err := process.ExportState(ctx)
	if err == nil {
		r.locked(func() { r.state = state })
	}
	return err
}

func (r *Runner) lastState() (learned []byte) {
	r.locked(func() { learned = r.state })
	return learned
}

// takeState hands state to a running policy. State that it does not take is not offered again.
func (r *Runner) takeState(ctx context.Context, state []byte) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	process, _ := r.current()
	err := process.ImportState(ctx, state)
	r.locked(func() {
		r.state = state
		if err != nil {
			r.state = nil
		}
	})
	return err
}

// OptionsError is all that is wrong with a policy's options.
type OptionsError []plugins.OptionFault

func (e OptionsError) Error() string {
	parts := make([]string, len(e))
	for i, fault := range e {
		parts[i] = fmt.Sprintf("option %s: %s", fault.Option, fault.Message)
	}
	return strings.Join(parts, "; ")
}

// complete returns options with their defaults. It remembers its answers, so that a policy
// in trouble does not stand in the way of a change that leaves it as it is.
func (r *Runner) complete(
	ctx context.Context,
	given instrumentation.Options,
) (options instrumentation.Options, err error) {
	key, err := json.Marshal(given)
	r.locked(func() { options = r.checked[string(key)] })
	if err != nil || options != nil {
		return options, err
	}
	process, health := r.current()
	if process == nil || process.Exited() || health.Failure != nil ||
		!health.Calling.IsZero() && time.Since(health.Calling) > time.Second {
		// These may be the very options that would fix it.
		process, err = r.env.Launch(ctx, r.launch)
		if err != nil {
			return nil, err
		}
		defer process.Stop()
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	options, faults, err := process.CheckOptions(ctx, given)
	if len(faults) > 0 {
		return nil, OptionsError(faults)
	}
	r.locked(func() {
		if len(r.checked) > 10_000 {
			clear(r.checked)
		}
		r.checked[string(key)] = options
	})
	return options, err
}
