package tuning

import (
	"math"
	"slices"
)

// Role is what kind of thing a dimension sets.
type Role string

// Ackers, Spout and Bolt are numbers of executors, and Pending is a spout's limit on tuples in flight.
const (
	Workers Role = "workers"
	Ackers  Role = "ackers"
	Spout   Role = "spout"
	Bolt    Role = "bolt"
	Pending Role = "pending"
	Other   Role = "other"
)

func (r Role) ofExecutors() bool { return r == Ackers || r == Spout || r == Bolt }

// Dimension is one setting, and the values that it may have.
type Dimension struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Subject is the engine's own name for it: a component, or the key of a setting.
	Subject string `json:"subject,omitempty"`
	// Values rise. Where there are Words, each is a place among those.
	Values []float64 `json:"values"`
	Words  []string  `json:"words,omitempty"`
	// Flag is set if 0 and 1 stand for false and true.
	Flag bool `json:"flag,omitempty"`
	// Fractional is set if the engine has it as a floating-point number, even where a value is whole.
	Fractional bool `json:"fractional,omitempty"`
}

// Show returns a value as people write it: a whole or other number, a flag, a text, or nil for none.
func (d Dimension) Show(value float64) any {
	switch {
	case d.Flag:
		return value != 0
	case d.Words != nil:
		return d.Words[int(value)]
	case d.Role == Pending && d.Subject != "" && value == 0:
		return nil
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		return int64(value)
	}
	return value
}

func (d Dimension) last() int { return len(d.Values) - 1 }

// atLeast returns the place of the first value that is large enough, or else of the largest.
func (d Dimension) atLeast(value float64) int {
	i, _ := slices.BinarySearch(d.Values, value)
	return min(i, d.last())
}

// nearest returns the place of the closest value.
func (d Dimension) nearest(value float64) int {
	i := d.atLeast(value)
	if i > 0 && value-d.Values[i-1] < d.Values[i]-value {
		return i - 1
	}
	return i
}

// place maps a share from 0 to 1 onto the values, each with an equal chance.
func (d Dimension) place(share float64) int {
	return max(0, min(int(share*float64(len(d.Values))), d.last()))
}

// share is the middle of what place maps onto a value.
func (d Dimension) share(place int) float64 { return (float64(place) + 0.5) / float64(len(d.Values)) }

// position puts any value on a scale from 0 to 1, for a model. It is half its rank and half its
// logarithm: people space values by how much they expect them to matter, and sizes act by their ratios.
func (d Dimension) position(value float64) float64 {
	const beyond = 0.2
	least, most := d.Values[0], d.Values[d.last()]
	switch {
	case value > most || d.Show(value) == nil && least > 0:
		return 1 + beyond
	case value < least:
		return -beyond
	case value == least:
		return 0
	}
	i := d.atLeast(value)
	rank := (float64(i) - (d.Values[i]-value)/(d.Values[i]-d.Values[i-1])) / float64(d.last())
	if least <= 0 {
		return rank
	}
	return (rank + math.Log(value/least)/math.Log(most/least)) / 2
}
