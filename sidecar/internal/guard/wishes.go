package guard

import (
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/internal/targets"
)

// Wishes is an unbroken run of proposals to shrink, back to the one that was in force
// a shrink delay ago. The zero value is no run. The journal stores it.
type Wishes struct {
	Run []Wish `json:"run,omitempty"`
	// Last is when the run was last seen to go on. It is rounded down, to spare the disk.
	Last time.Time `json:"last,omitzero"`
}

// Wish is in force from its time until the next one's.
type Wish struct {
	At      time.Time   `json:"at"`
	Targets []in.Target `json:"targets"`
}

// Resumed returns the run as if the time since it was last seen had not passed.
func (w Wishes) Resumed(now time.Time) Wishes {
	run := slices.Clone(w.Run)
	for i := range run {
		run[i].At = run[i].At.Add(now.Sub(w.Last))
		if run[i].At.After(now) {
			run[i].At = now
		}
	}
	return Wishes{run, now}
}

// add returns the longer run, the sizes that all of it allows, and how much of
// the delay is left. Minor targets come along with others, and are no agreement
// by themselves unless they are all that is asked.
func (w Wishes) add(now time.Time, asked []in.Target, delay time.Duration, minor func(in.Target) bool) (Wishes, []in.Target, time.Duration) {
	run := slices.Clone(w.Run)
	if len(run) == 0 || !slices.Equal(run[len(run)-1].Targets, asked) {
		run = append(run, Wish{now, asked})
	}
	for len(run) > 1 && now.Sub(run[1].At) >= delay {
		run = run[1:]
	}
	// Going back, stop at the wish that agrees with the later ones on nothing.
	first, agreed := len(run)-1, asked
	major := func(t in.Target) bool { return !minor(t) }
	for ; first > 0; first-- {
		common := largest(agreed, run[first-1].Targets)
		if len(common) == 0 || slices.ContainsFunc(asked, major) && !slices.ContainsFunc(common, major) {
			break
		}
		agreed = common
	}
	return Wishes{run[first:], now.Truncate(30 * time.Second)}, agreed, delay - now.Sub(run[first].At)
}

// largest keeps the knobs that both lists shrink, each at the larger target.
func largest(later, earlier []in.Target) (common []in.Target) {
	for _, t := range later {
		if before, found := targets.Find(earlier, t); found && before.From == t.From {
			t.To = max(t.To, before.To)
			common = append(common, t)
		}
	}
	return common
}
