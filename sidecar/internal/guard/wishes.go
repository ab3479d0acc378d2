package guard

import (
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

// Wishes is an unbroken run of proposals to shrink, back to the one that was in
// force a shrink delay ago. The zero value is no run.
type Wishes struct{ run []wish }

type wish struct {
	at      time.Time
	targets []in.Target
}

// add returns the longer run, the sizes that all of it allows, and how much of
// the delay is left. Minor targets come along with others, and are no agreement
// by themselves unless they are all that is asked.
func (w Wishes) add(now time.Time, targets []in.Target, delay time.Duration, minor func(in.Target) bool) (Wishes, []in.Target, time.Duration) {
	run := append(slices.Clone(w.run), wish{now, targets})
	for len(run) > 1 && now.Sub(run[1].at) >= delay {
		run = run[1:]
	}
	// Going back, stop at the wish that agrees with the later ones on nothing.
	first, agreed := len(run)-1, targets
	major := func(t in.Target) bool { return !minor(t) }
	for ; first > 0; first-- {
		common := largest(agreed, run[first-1].targets)
		if len(common) == 0 || slices.ContainsFunc(targets, major) && !slices.ContainsFunc(common, major) {
			break
		}
		agreed = common
	}
	return Wishes{run[first:]}, agreed, delay - now.Sub(run[first].at)
}

// largest keeps the knobs that both lists shrink, each at the larger target.
func largest(later, earlier []in.Target) (common []in.Target) {
	for _, t := range later {
		if i := slices.IndexFunc(earlier, func(e in.Target) bool { return sameKnob(t, e) && e.From == t.From }); i >= 0 {
			t.To = max(t.To, earlier[i].To)
			common = append(common, t)
		}
	}
	return common
}
