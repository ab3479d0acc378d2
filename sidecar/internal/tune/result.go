// Package tune is what "weir tune" needs around the tuning policies: it reads tables, follows a
// search on a sidecar, and presents the result.
package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/policies/tuning"
	"github.com/weir-sidecar/weir/sidecar/api"
)

// Source is where the figures come from.
type Source string

// Only a cluster's figures are measured by Weir.
const (
	FromTable      Source = "table"
	FromSimulation Source = "simulation"
	FromCluster    Source = "cluster"
)

// Result is what "weir tune --json" prints.
type Result struct {
	Source    Source `json:"source"`
	Simulated bool   `json:"simulated"`
	// Subject is the topology, or the table's file.
	Subject       string  `json:"-"`
	Method        string  `json:"method"`
	Seed          uint64  `json:"seed"`
	MinThroughput float64 `json:"min_throughput"`
	Percentile    float64 `json:"percentile,omitempty"`
	Finished      bool    `json:"finished"`
	Applied       bool    `json:"applied"`
	Trials        int     `json:"trials"`
	Repeats       int     `json:"repeats"`
	// Best is the winner, or null if there is none. Closest is then the nearest, or in an unfinished run the leader.
	// These two and Original have the figures of a trial pooled with those of its repeat.
	Best         *Point         `json:"best"`
	Closest      *Point         `json:"closest,omitempty"`
	Original     *Point         `json:"original,omitempty"`
	Extrapolated *Extrapolation `json:"extrapolated,omitempty"`
	BreakEven    *BreakEven     `json:"break_even,omitempty"`
	Notes        []string       `json:"notes"`
	History      []Point        `json:"history"`
	// State says if the search has not finished, and on a cluster whether the winner is in force.
	State string `json:"state,omitempty"`

	run *tuning.Run
}

// Point is some settings, and what came of them.
type Point struct {
	api.Trial
	values tuning.Values
}

// Describe returns a trial of a run, before it is compared with the others.
func Describe(r *tuning.Run, t tuning.Trial) Point {
	trial := api.Trial{
		Purpose:    string(t.Purpose),
		Settings:   showSettings(r, t.Values),
		Throughput: t.Throughput,
		Latency:    t.Latency,
		P90:        t.P90,
		P99:        t.P99,
		Feasible:   r.Meets(t),
		Failure:    t.Failure,
		Remark:     t.Remark,
		Seconds:    t.Seconds,
	}
	return Point{trial, t.Values}
}

func showSettings(r *tuning.Run, values tuning.Values) map[string]any {
	settings := map[string]any{}
	for _, d := range r.Space {
		if value, set := values[d.Name]; set {
			settings[d.Name] = d.Show(value)
		}
	}
	return settings
}

// Summarize returns the result of a run. Every view of the run is made from that.
func Summarize(r *tuning.Run, source Source, subject string, finished bool) *Result {
	result := &Result{
		Source:        source,
		Simulated:     source == FromSimulation,
		Subject:       subject,
		Method:        r.Method,
		Seed:          r.Seed,
		MinThroughput: r.Floor,
		Percentile:    r.Percentile,
		Finished:      finished,
		Trials:        r.Used(),
		Repeats:       len(r.Trials) - r.Used(),
		Notes:         append([]string{}, r.Notes...),
		History:       []Point{},
		run:           r,
	}
	if !finished {
		result.State = "The search has not finished."
	}
	pooled := func(t tuning.Trial) *Point {
		t.Purpose, t.Remark, t.Seconds = "", "", 0
		return new(Describe(r, t))
	}
	winner, won := r.Winner()
	if won {
		result.Best = pooled(winner)
		result.Notes = append(result.Notes, missedGoals(r, winner)...)
	} else if leader, found := r.Leader(); found {
		result.Closest = pooled(leader)
	}
	standings := r.Standings()
	for _, t := range r.Trials {
		standing := standings[slices.IndexFunc(standings, t.HasSameSettings)]
		point := Describe(r, t)
		point.Winner = won && t.HasSameSettings(winner)
		point.Result = judge(point.Trial, r.Meets(standing))
		result.History = append(result.History, point)
		if t.Purpose == tuning.Baseline {
			standing.Purpose, standing.Remark, standing.Seconds = t.Purpose, t.Remark, t.Seconds
			result.Original = new(Describe(r, standing))
		}
	}
	return result
}

// judge says in a few words how a trial did. stands is whether its settings met the floor each time.
func judge(t api.Trial, stands bool) string {
	switch {
	case t.Winner:
		return "winner"
	case t.Failure != "":
		return "failed"
	case !t.Feasible:
		return "under the floor"
	case !stands:
		return "failed its repeat"
	}
	return "meets the floor"
}

// missedGoals says where the winner is known to be slower than the topology's goal allows.
func missedGoals(r *tuning.Run, winner tuning.Trial) (notes []string) {
	measured := map[float64]float64{90: winner.P90, 99: winner.P99, r.Percentile: winner.Latency}
	for _, goal := range r.LatencyGoal {
		percentile := math.Round(goal.Quantile*1e6) / 1e4
		// No percentile is below a lower one.
		var atLeast float64
		for own, latency := range measured {
			if own <= percentile {
				atLeast = max(atLeast, latency)
			}
		}
		if atLeast > float64(goal.Bound)/float64(time.Millisecond) {
			notes = append(notes, fmt.Sprintf("The best misses the goal of a p%v within %s.", percentile, goal.Bound))
		}
	}
	return notes
}

// KeepsOriginal reports whether the winner is the settings from before the search.
func (r *Result) KeepsOriginal() bool {
	return r.Best != nil && r.Original != nil && r.History[0].Winner
}

// NoteEnd says what "weir tune" has left in force after a search that finished.
func (r *Result) NoteEnd(keptWinner bool) {
	switch {
	case keptWinner:
		r.Applied = true
		r.State = `The best settings are in force. No other policy changes them until "weir policy set".`
	case r.Best != nil && !r.KeepsOriginal():
		r.State = "The best settings are not in force. The same command with --apply puts them there."
	}
}

// Space returns the settings that were varied.
func (r *Result) Space() []tuning.Dimension { return r.run.Space }

// Nodes returns the cluster's, or 0 if they are unknown.
func (r *Result) Nodes() int { return r.run.Nodes }

// LatencyName says what was minimized, and in which unit.
func (r *Result) LatencyName() string {
	if r.Source == FromTable {
		return "latency"
	}
	return fmt.Sprintf("p%v latency in ms", r.Percentile)
}

// Extrapolation is the best settings for a cluster of another size.
type Extrapolation struct {
	Nodes    int            `json:"nodes"`
	Factor   float64        `json:"factor"`
	Settings map[string]any `json:"settings"`
	// Tested is always false.
	Tested bool `json:"tested"`
}

// Extrapolate scales workers and executors with the nodes. What is set for each spout or queue stays.
func (r *Result) Extrapolate(from, to int) {
	if r.Best == nil {
		return
	}
	e := &Extrapolation{Nodes: to, Factor: float64(to) / float64(from), Settings: map[string]any{}}
	var kept []string
	for _, d := range r.run.Space {
		if value, set := r.Best.values[d.Name]; set &&
			slices.Contains([]tuning.Role{tuning.Pending, tuning.Other}, d.Role) {
			e.Settings[d.Name], kept = d.Show(value), append(kept, d.Name)
		} else if set {
			e.Settings[d.Name] = d.Show(math.Ceil(value * float64(to) / float64(from)))
		}
	}
	const note = "The extrapolation is by a factor of %s, for all but: %s."
	r.Extrapolated = e
	r.Notes = append(r.Notes, fmt.Sprintf(note, Figure(e.Factor), cmp.Or(strings.Join(kept, ", "), "none")))
}

// Prices are what it takes to weigh tuning against adding nodes.
type Prices struct {
	// PerHour is that of one node.
	PerHour float64
	// Nodes run the tuned topology, and Untuned would be needed in their place. Masters come on top of both.
	Nodes, Untuned, Masters int
	// Time is that of the tuning, or zero for that of the trials.
	Time time.Duration
}

// BreakEven is when tuning has paid for itself. Hours is null if it never does.
type BreakEven struct {
	TuningCost    float64  `json:"tuning_cost"`
	SavingPerHour float64  `json:"saving_per_hour"`
	Hours         *float64 `json:"hours"`
}

// Weigh adds the break-even point.
func (r *Result) Weigh(p Prices) {
	const paperTrial = 200
	hours := p.Time.Hours()
	for _, t := range r.History {
		if p.Time == 0 && r.Source == FromTable {
			hours += paperTrial / time.Hour.Seconds()
		} else if p.Time == 0 {
			hours += t.Seconds / time.Hour.Seconds()
		}
	}
	round := func(x float64) float64 { return math.Round(x*1e6) / 1e6 }
	cost, saving := hours*float64(p.Nodes+p.Masters)*p.PerHour, float64(p.Untuned-p.Nodes)*p.PerHour
	r.BreakEven = &BreakEven{TuningCost: round(cost), SavingPerHour: round(saving)}
	if saving > 0 && r.Best != nil {
		r.BreakEven.Hours = new(round(cost / saving))
	}
}

func (b BreakEven) String() string {
	if b.Hours == nil {
		return fmt.Sprintf("Tuning cost %.2f, and at these figures it never pays for itself.", b.TuningCost)
	}
	return fmt.Sprintf(
		"Tuning cost %.2f and saves %.2f an hour, so it pays for itself after %.1f hours.",
		b.TuningCost,
		b.SavingPerHour,
		*b.Hours,
	)
}
