package auto

import (
	"fmt"
	"math"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/policies/auto/internal/cycles"
	"github.com/weir-sidecar/weir/policies/internal/prose"
)

// maxMismatch is how many times the load may differ from all that a history has for the same time of day.
const maxMismatch = 2.5

// seed is a history from outside. It is used only once the measured load agrees with it.
type seed struct {
	waiting instrumentation.History
	// mismatch says why it is not used, if the load has been seen to differ.
	mismatch string
	// agreed is set once the load has agreed with it. A spike does not put it in doubt again.
	agreed bool
}

func (s *seed) offer(h instrumentation.History) {
	if len(h.Rates) > 0 && h.Step > 0 {
		s.waiting = h
	}
}

// plant reports whether it has added to a history.
func (s *seed) plant(history *cycles.History, load float64, now time.Time) bool {
	h := s.waiting
	if len(h.Rates) == 0 {
		return false
	}
	lowest, highest, known := s.usualRange(now)
	if known && !s.agreed && (load > maxMismatch*highest || maxMismatch*load < lowest) {
		const text = "Its history is not used: that has about %s at this time of day, and the load is %s. " +
			"If its entry gives that history, check the unit and scale."
		s.mismatch = fmt.Sprintf(text, prose.Rate(min(max(load, lowest), highest)), prose.Rate(load))
		return false
	}
	*s = seed{agreed: true}
	return history.Seed(h.Start, h.Step, h.Rates, now)
}

// usualRange returns the rates within half an hour of a time of day, in the history's last week, and at its end.
func (s *seed) usualRange(now time.Time) (lowest, highest float64, known bool) {
	const near = 30 * time.Minute
	h := s.waiting
	lowest = math.Inf(1)
	for i := max(0, len(h.Rates)-int(week/h.Step)); i < len(h.Rates); i++ {
		since := now.Sub(h.Start.Add(time.Duration(i)*h.Step)).Abs() % day
		isNear := min(since, day-since) <= max(near, h.Step)
		if rate := h.Rates[i]; rate >= 0 && (isNear || i == len(h.Rates)-1 && !known) {
			lowest, highest, known = min(lowest, rate), max(highest, rate), true
		}
	}
	return lowest, highest, known
}
