package auto

import (
	"fmt"
	"math"
	"slices"
	"time"

	in "github.com/weir-sidecar/weir/instrumentation"
)

const daysCounted = 7

// dayCost is one day of a topology's running.
type dayCost struct {
	// Day is counted from 1970.
	Day           int64   `json:"day"`
	Hours         float64 `json:"hours"`
	ExecutorHours float64 `json:"executor_hours"`
}

// countCost adds the time since the last look, pauses included. A long gap is left out.
func (j *job) countCost(t *in.Topology, now time.Time) {
	elapsed, day := now.Sub(j.seen), now.Unix()/(24*3600)
	j.seen = now
	if elapsed <= 0 || elapsed > time.Hour || len(t.Components) == 0 {
		return
	}
	if n := len(j.Days); n == 0 || j.Days[n-1].Day != day {
		j.Days = append(slices.DeleteFunc(j.Days, func(d dayCost) bool { return d.Day <= day-daysCounted || d.Day > day }), dayCost{Day: day})
	}
	today := &j.Days[len(j.Days)-1]
	today.Hours += elapsed.Hours()
	for i := range t.Components {
		if c := &t.Components[i]; c.Role == in.Spout || c.Role == in.Bolt {
			today.ExecutorHours += float64(c.Active()) * elapsed.Hours()
		}
	}
}

// savings sets what was used against the least fixed sizes that carry the peak of that time.
type savings struct {
	Hours         float64 `json:"hours"`
	ExecutorHours float64 `json:"executor_hours"`
	FixedPeak     float64 `json:"fixed_peak_executor_hours"`
}

func (r *round) savings() (s savings) {
	for _, d := range r.Days {
		s.Hours = s.Hours + d.Hours
		s.ExecutorHours = s.ExecutorHours + d.ExecutorHours
	}
	peak := max(r.history.Peak(time.Duration(s.Hours*float64(time.Hour))), r.load.level)
	return savings{rounded(s.Hours), rounded(s.ExecutorHours), rounded(s.Hours * float64(r.executorsFor(peak)))}
}

func (s savings) String() string {
	if s.Hours < 1 || s.FixedPeak == 0 {
		return ""
	}
	share, way := 1-s.ExecutorHours/s.FixedPeak, "less"
	if share < 0 {
		way = "more"
	}
	return fmt.Sprintf("In the last %.0f hours it used %.0f executor-hours, %.0f%% %s than fixed sizes for that time's peak.", s.Hours, s.ExecutorHours, 100*math.Abs(share), way)
}
