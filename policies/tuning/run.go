// Package tuning searches by trials for the settings with the least latency at a given throughput,
// after Bilal and Canini, "Towards automatic parameter tuning of stream processing systems" (SoCC 2017).
package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

// Run is one search, and all that its next trial depends on. It is stored as JSON.
type Run struct {
	Method string `json:"method"`
	Seed   uint64 `json:"seed"`
	// Budget bounds the trials, not counting repeats.
	Budget int `json:"budget"`
	// Floor is the least throughput, and Percentile that of the latency. A table has none.
	Floor      float64     `json:"min_throughput"`
	Percentile float64     `json:"percentile,omitempty"`
	Space      []Dimension `json:"space"`
	// Cores and Nodes are the cluster's, or zero if unknown. Untuned counts the executors outside the space.
	Cores   int `json:"cores,omitempty"`
	Nodes   int `json:"nodes,omitempty"`
	Untuned int `json:"untuned_executors,omitempty"`
	// Load is what was offered at the start, or zero if that is unknown. Strayed is set while it is too far from that.
	Load    float64 `json:"load,omitempty"`
	Strayed bool    `json:"strayed,omitempty"`
	// Start is where DS2 would begin.
	Start  Values   `json:"start,omitempty"`
	Trials []Trial  `json:"trials"`
	Notes  []string `json:"notes,omitempty"`
	// LatencyGoal is the topology's, which the search does not go by.
	LatencyGoal []instrumentation.LatencyBound `json:"latency_goal,omitempty"`
	// LastTrial is when the latest trial ended. Finished is set while there is none left to make.
	LastTrial time.Time `json:"last_trial,omitzero"`
	Finished  bool      `json:"finished,omitempty"`

	advice advice
	// grid is set for a table, whose figures are exact.
	grid *grid
}

// Values are by a [Dimension]'s name.
type Values map[string]float64

// Purpose is why a trial was made.
type Purpose string

// A Baseline has the topology's own settings, and a Repeat measures a winner again.
const (
	Baseline Purpose = "baseline"
	Search   Purpose = "search"
	Repeat   Purpose = "repeat"
)

// Trial is some settings, and what came of them.
type Trial struct {
	Purpose    Purpose `json:"purpose"`
	Values     Values  `json:"values"`
	Throughput float64 `json:"throughput"`
	// Latency is at the run's percentile. All three are in ms, but a table's is in its own unit.
	Latency float64 `json:"latency"`
	P90     float64 `json:"p90,omitempty"`
	P99     float64 `json:"p99,omitempty"`
	// Peak is the most throughput of any reading, which shows how fast it can catch up.
	Peak float64 `json:"peak,omitempty"`
	// Busy is the share of useful time, by dimension.
	Busy Values `json:"busy,omitempty"`
	// Failure, if not empty, says why there are no figures. Remark says what else was unusual.
	Failure string `json:"failure,omitempty"`
	Remark  string `json:"remark,omitempty"`
	// Backlogged is set if it was measured while it worked off a backlog.
	Backlogged bool `json:"backlogged,omitempty"`
	// Seconds is all the time that it took.
	Seconds float64 `json:"seconds,omitempty"`
}

// HasSameSettings reports whether two trials differ only in their figures.
func (t Trial) HasSameSettings(other Trial) bool { return maps.Equal(t.Values, other.Values) }

// Meets reports whether a trial reached the floor.
func (r *Run) Meets(t Trial) bool { return t.Failure == "" && t.Throughput >= r.Floor }

// Used returns how much of the budget is gone.
func (r *Run) Used() (n int) {
	for _, t := range r.Trials {
		if t.Purpose != Repeat {
			n++
		}
	}
	return n
}

// compare puts the better trial first. Of those below the floor, that is the closer.
func (r *Run) compare(a, b Trial) int {
	grade := func(t Trial) []float64 {
		switch {
		case r.Meets(t):
			return []float64{0, t.Latency, -t.Throughput}
		case t.Failure == "":
			return []float64{1, -t.Throughput, t.Latency}
		}
		return []float64{2}
	}
	return slices.Compare(grade(a), grade(b))
}

// pool returns what a trial and its repeat count as: the mean of their latencies, and the lesser throughput.
// If only one was measured with a backlog, its latency says little of the settings, and is left out.
func pool(first, repeat Trial) Trial {
	if repeat.Failure != "" {
		return repeat
	}
	pooled := repeat
	switch {
	case first.Backlogged == repeat.Backlogged:
		pooled.Latency = (first.Latency + repeat.Latency) / 2
		pooled.P90 = (first.P90 + repeat.P90) / 2
		pooled.P99 = (first.P99 + repeat.P99) / 2
	case repeat.Backlogged:
		pooled = first
	}
	pooled.Purpose, pooled.Throughput = Repeat, min(first.Throughput, repeat.Throughput)
	return pooled
}

// Standings has each of the settings once, the best first. One that was repeated is pooled, with the purpose Repeat.
func (r *Run) Standings() (list []Trial) {
	for _, t := range r.Trials {
		i := -1
		if t.Purpose == Repeat {
			i = slices.IndexFunc(list, t.HasSameSettings)
		}
		if i < 0 {
			list = append(list, t)
		} else {
			list[i] = pool(list[i], t)
		}
	}
	slices.SortStableFunc(list, r.compare)
	return list
}

// Leader returns the best so far, which may be below the floor.
func (r *Run) Leader() (_ Trial, found bool) {
	if list := r.Standings(); len(list) > 0 && list[0].Failure == "" {
		return list[0], true
	}
	return Trial{}, false
}

// Winner returns the best that meets the floor. Outside a table, it has done so twice.
func (r *Run) Winner() (_ Trial, found bool) {
	for _, t := range r.Standings() {
		if r.Meets(t) && (t.Purpose == Repeat || r.grid != nil) {
			return t, true
		}
	}
	return Trial{}, false
}

// next returns the trial to make, if there is one.
func (r *Run) next() (_ Trial, more bool) {
	if r.Used() < r.Budget {
		if values := r.choose(); values != nil {
			return Trial{Purpose: Search, Values: values}, true
		}
	}
	// The lowest of many noisy latencies is biased low, so after a repeat another trial often leads.
	const enoughRepeats = 3
	repeats := 0
	for n := len(r.Trials); repeats < n && r.Trials[n-1-repeats].Purpose == Repeat; {
		repeats++
	}
	leader, found := r.Leader()
	if !found || !r.Meets(leader) || leader.Purpose == Repeat || r.grid != nil {
		return Trial{}, false
	}
	if winner, named := r.Winner(); named && repeats >= enoughRepeats {
		// Only the original settings are still repeated, so that nothing worse replaces them.
		list := r.Standings()
		i := slices.IndexFunc(list, func(t Trial) bool { return t.Purpose == Baseline && r.compare(t, winner) < 0 })
		if i < 0 {
			return Trial{}, false
		}
		leader = list[i]
	}
	return Trial{Purpose: Repeat, Values: leader.Values}, true
}

func (r *Run) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// Describe writes some settings for a sentence.
func (r *Run) Describe(values Values) string {
	var parts []string
	for _, d := range r.Space {
		if value, set := values[d.Name]; set {
			parts = append(parts, fmt.Sprintf("%s=%v", d.Name, cmp.Or(d.Show(value), any("none"))))
		}
	}
	return strings.Join(parts, ", ")
}
