package auto

import (
	"time"
)

const (
	// limitLifetime is how long a limit is believed, before growth is tried against it.
	limitLifetime = 6 * time.Hour
	// clearlyMore is the least factor between two rates that is no noise.
	clearlyMore = 1.05
)

// externalLimit is the evidence that a stage waits for another system. Rates are of the stage's input.
type externalLimit struct {
	// served is the highest recent rate at which the stage was not saturated.
	served   float64
	servedAt time.Time
	// saturatedInput is the rate when it was last saturated without waiting, at saturatedSize.
	saturatedInput float64
	saturatedSize  int
	// limit is the rate that the other system serves, as found at limitAt. Zero is for none.
	limit   float64
	limitAt time.Time
}

func (e *externalLimit) expired(now time.Time) bool {
	return e.limit > 0 && now.Sub(e.limitAt) > limitLifetime
}

// refutedBy reports whether the stage takes clearly more than the limit, or is saturated at clearly less.
func (e *externalLimit) refutedBy(input float64, size int, saturated bool) bool {
	return e.limit > 0 && (input > 1.1*e.limit || saturated && input < 0.8*e.limit && size >= e.saturatedSize)
}

func (e *externalLimit) noteServed(input float64, now time.Time) {
	if input > e.served || now.Sub(e.servedAt) > day {
		e.served, e.servedAt = input, now
	}
}

// grewInVain reports whether a larger size takes just what a smaller one did.
func (e *externalLimit) grewInVain(input float64, size int) bool {
	grew := e.saturatedSize > 0 && size > e.saturatedSize
	return grew && input < clearlyMore*e.saturatedInput && input > e.saturatedInput/clearlyMore
}

// isCeiling reports whether the stage takes at least what it used to, while clearly more than that is asked of it.
func (e *externalLimit) isCeiling(input, asked float64) bool {
	return e.served > 0 && input >= e.served/1.02 && asked > clearlyMore*e.served
}
