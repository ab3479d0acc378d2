package state

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// ShrinkWindow is the stabilization window for shrinking: an unbroken run of proposals to shrink,
// back to the one that was in force a shrink delay ago. The zero value is no run.
type ShrinkWindow struct {
	Proposals []ShrinkProposal `json:"run,omitempty"`
	// LastSeen is when the run was last seen to go on. It is rounded down, to spare the disk.
	LastSeen time.Time `json:"last,omitzero"`
}

// ShrinkProposal is in force from its time until the next one's.
type ShrinkProposal struct {
	At      time.Time                `json:"at"`
	Targets []instrumentation.Target `json:"targets"`
}

// IsOpen reports whether a shrink is being proposed.
func (w ShrinkWindow) IsOpen() bool { return len(w.Proposals) > 0 }

// Resumed returns the window as if the time since it was last seen had not passed.
func (w ShrinkWindow) Resumed(now time.Time) ShrinkWindow {
	run := slices.Clone(w.Proposals)
	for i := range run {
		run[i].At = run[i].At.Add(now.Sub(w.LastSeen))
		if run[i].At.After(now) {
			run[i].At = now
		}
	}
	return ShrinkWindow{run, now}
}

// Add returns the window with one more proposal, the sizes that all of it allows, and how much of the delay is left.
// Minor targets only come along with others, so agreeing on them keeps no window open, unless nothing else is asked.
func (w ShrinkWindow) Add(
	now time.Time, asked []instrumentation.Target, delay time.Duration, isMinor func(instrumentation.Target) bool,
) (_ ShrinkWindow, allowed []instrumentation.Target, left time.Duration) {
	run := slices.Clone(w.Proposals)
	if len(run) == 0 || !slices.Equal(run[len(run)-1].Targets, asked) {
		run = append(run, ShrinkProposal{now, asked})
	}
	for len(run) > 1 && now.Sub(run[1].At) >= delay {
		run = run[1:]
	}
	hasMajor := func(list []instrumentation.Target) bool { return len(targets.Without(list, isMinor)) > 0 }
	// Going back, stop at the proposal that agrees with the later ones on nothing.
	first, allowed := len(run)-1, asked
	for ; first > 0; first-- {
		common := largestCommon(allowed, run[first-1].Targets)
		if len(common) == 0 || hasMajor(asked) && !hasMajor(common) {
			break
		}
		allowed = common
	}
	return ShrinkWindow{run[first:], now.Truncate(30 * time.Second)}, allowed, delay - now.Sub(run[first].At)
}

// largestCommon keeps the knobs that both lists shrink, each at the larger target.
func largestCommon(later, earlier []instrumentation.Target) (common []instrumentation.Target) {
	for _, t := range later {
		if before, found := targets.Find(earlier, t); found && before.From == t.From {
			t.To = max(t.To, before.To)
			common = append(common, t)
		}
	}
	return common
}
