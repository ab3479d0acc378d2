package auto

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const daysCounted = 7

// usage is what a topology held for some hours, beside what it would have at its submitted size.
type usage struct {
	Hours                  float64 `json:"hours"`
	WorkerHours            float64 `json:"worker_hours"`
	SubmittedWorkerHours   float64 `json:"submitted_worker_hours"`
	ExecutorHours          float64 `json:"executor_hours"`
	SubmittedExecutorHours float64 `json:"submitted_executor_hours"`
}

func (u *usage) add(more usage) {
	u.Hours += more.Hours
	u.WorkerHours += more.WorkerHours
	u.SubmittedWorkerHours += more.SubmittedWorkerHours
	u.ExecutorHours += more.ExecutorHours
	u.SubmittedExecutorHours += more.SubmittedExecutorHours
}

// dayUsage is one day of a topology's running, counted from 1970.
type dayUsage struct {
	Day int64 `json:"day"`
	usage
}

// countUsage adds the time since the last cycle, pauses and parked executors included. A long gap is left out.
func (j *job) countUsage(t *instrumentation.Topology, now time.Time) {
	elapsed, day := now.Sub(j.seen), now.Unix()/(24*3600)
	j.seen = now
	if elapsed <= 0 || elapsed > time.Hour || len(t.Components) == 0 || t.Submitted.Workers == 0 {
		return
	}
	if n := len(j.Usage); n == 0 || j.Usage[n-1].Day != day {
		isOutside := func(d dayUsage) bool { return d.Day <= day-daysCounted || d.Day > day }
		j.Usage = append(slices.DeleteFunc(j.Usage, isOutside), dayUsage{Day: day})
	}
	for i := range j.Usage {
		if d := &j.Usage[i]; d.SubmittedWorkerHours == 0 {
			// Version 0.1 counted only executors, so no worker is taken to have been saved.
			d.SubmittedExecutorHours = d.Hours * float64(t.Submitted.Executors)
			d.SubmittedWorkerHours = d.Hours * float64(t.Submitted.Workers)
			d.WorkerHours = d.SubmittedWorkerHours
		}
	}
	var started int
	for i := range t.Components {
		if c := &t.Components[i]; c.Role == instrumentation.Spout || c.Role == instrumentation.Bolt {
			started += len(c.Executors)
		}
	}
	hours := elapsed.Hours()
	j.Usage[len(j.Usage)-1].add(usage{
		Hours:       hours,
		WorkerHours: hours * float64(t.BaseWorkers()+t.Elastic.Assigned), ExecutorHours: hours * float64(started),
		SubmittedWorkerHours:   hours * float64(t.Submitted.Workers),
		SubmittedExecutorHours: hours * float64(t.Submitted.Executors),
	})
}

// savings is the usage of the last days. Unit is the one that counts.
type savings struct {
	Unit unit `json:"unit"`
	usage
}

func (l *learned) savings(in unit) savings {
	s := savings{Unit: in}
	for _, d := range l.Usage {
		s.add(d.usage)
	}
	for _, figure := range []*float64{
		&s.Hours, &s.WorkerHours, &s.SubmittedWorkerHours, &s.ExecutorHours, &s.SubmittedExecutorHours,
	} {
		*figure = rounded(*figure)
	}
	return s
}

func (s savings) String() string {
	if s.Hours < 1 {
		return ""
	}
	used, submitted := s.ExecutorHours, s.SubmittedExecutorHours
	if s.Unit == workers {
		used, submitted = s.WorkerHours, s.SubmittedWorkerHours
	}
	comparison := "as many as"
	switch percent := math.Round(100 * (1 - used/submitted)); {
	case percent > 0:
		comparison = fmt.Sprintf("%.0f%% fewer than", percent)
	case percent < 0:
		comparison = fmt.Sprintf("%.0f%% more than", -percent)
	}
	return fmt.Sprintf("In the last %.0f hours it used %.0f %s-hours, %s at its submitted size.",
		s.Hours, used, s.Unit, comparison)
}
