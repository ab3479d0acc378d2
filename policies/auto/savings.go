package auto

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const daysCounted = 7

// dayCost is one day of a topology's running.
type dayCost struct {
	// Day is counted from 1970.
	Day           int64   `json:"day"`
	Hours         float64 `json:"hours"`
	ExecutorHours float64 `json:"executor_hours"`
	// Peak is the highest load.
	Peak float64 `json:"peak,omitempty"`
}

// countCost adds the time since the last cycle, pauses and parked executors included. A long gap is left out.
func (j *job) countCost(t *instrumentation.Topology, now time.Time) {
	elapsed, day := now.Sub(j.seen), now.Unix()/(24*3600)
	j.seen = now
	if elapsed <= 0 || elapsed > time.Hour || len(t.Components) == 0 {
		return
	}
	if n := len(j.Days); n == 0 || j.Days[n-1].Day != day {
		j.Days = append(slices.DeleteFunc(j.Days,
			func(d dayCost) bool { return d.Day <= day-daysCounted || d.Day > day }), dayCost{Day: day})
	}
	today := &j.Days[len(j.Days)-1]
	today.Hours += elapsed.Hours()
	today.Peak = max(today.Peak, j.load.level)
	for i := range t.Components {
		if c := &t.Components[i]; c.Role == instrumentation.Spout || c.Role == instrumentation.Bolt {
			today.ExecutorHours += float64(len(c.Executors)) * elapsed.Hours()
		}
	}
}

// savings sets what was used against the least fixed sizes that carry the peak of that time.
type savings struct {
	Hours         float64 `json:"hours"`
	ExecutorHours float64 `json:"executor_hours"`
	FixedPeak     float64 `json:"fixed_peak_executor_hours"`
}

func (l *learned) savings(load float64, c *capacity) savings {
	var hours, executorHours float64
	peak := load
	for _, d := range l.Days {
		peak = max(peak, d.Peak)
		hours += d.Hours
		executorHours += d.ExecutorHours
	}
	// Earlier releases stored no peak for a day.
	peak = max(peak, l.history.Peak(time.Duration(hours*float64(time.Hour))))
	return savings{rounded(hours), rounded(executorHours), rounded(hours * float64(c.executorsFor(peak)))}
}

func (s savings) String() string {
	if s.Hours < 1 || s.FixedPeak == 0 {
		return ""
	}
	share, way := 1-s.ExecutorHours/s.FixedPeak, "less"
	if share < 0 {
		way = "more"
	}
	return fmt.Sprintf(
		"In the last %.0f hours it used %.0f executor-hours, %.0f%% %s than fixed sizes for that time's peak.", s.Hours,
		s.ExecutorHours, 100*math.Abs(share), way)
}
