package health

import (
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// uptimeJitter is how far two readings of one uptime may disagree.
	uptimeJitter = 10 * time.Second
	// exactUptimeLasts is how long an exact uptime is preferred to a coarse one, which may be
	// a minute behind, and would look like a restart.
	exactUptimeLasts = 5 * time.Minute
)

// uptimes finds restarts by each executor's uptime.
type uptimes struct {
	// readings are in the order of the components and their executors. Those of extra workers, which
	// are not listed while they are down, are by their first tasks.
	readings []uptimeReading
	extra    map[int]uptimeReading
	// The readings are of so many base workers and assigned extra ones.
	workers, extraWorkers int
	// noticed is when each worker was last found to have restarted.
	noticed map[string]time.Time
}

// uptimeReading is an executor's uptime when it last reported. The zero value is none.
type uptimeReading struct {
	at     time.Time
	uptime time.Duration
	coarse bool
}

// observe returns the workers in which executors have started again, with nobody asking for that.
func (u *uptimes) observe(t *instrumentation.Topology, now time.Time, restart Restart) (restarted []string) {
	executors := 0
	for i := range t.Components {
		executors += t.ExecutorsWith(&t.Components[i], 0)
	}
	if t.Phase == instrumentation.Restarting {
		*u = uptimes{}
		return nil
	}
	if executors != len(u.readings) || t.BaseWorkers() != u.workers {
		*u = uptimes{
			readings: make([]uptimeReading, executors), workers: t.BaseWorkers(), noticed: map[string]time.Time{},
		}
	}
	if u.extra == nil || u.extraWorkers != t.Elastic.Assigned {
		u.extra, u.extraWorkers = map[int]uptimeReading{}, t.Elastic.Assigned
	}
	n := 0
	for i := range t.Components {
		inBase := t.ExecutorsWith(&t.Components[i], 0)
		for place, e := range t.Components[i].Executors {
			before := u.extra[e.FirstTask]
			if place < inBase {
				before = u.readings[n]
				n++
			}
			uptime, reports := e.Uptime.Get()
			after := uptimeReading{now, uptime, e.Reading != nil && e.Reading.Origin == instrumentation.Coarse}
			if !reports || after.coarse && !before.coarse && now.Sub(before.at) < exactUptimeLasts {
				continue
			}
			if place < inBase {
				u.readings[n-1] = after
			} else {
				u.extra[e.FirstTask] = after
			}
			if before.at.IsZero() || !after.startedSince(before) {
				continue
			}
			meantToEnd := restart.Pending && !before.at.Add(-before.uptime).After(restart.At)
			// The executors of one worker come back one by one.
			counted := before.at.Before(u.noticed[e.Worker])
			if !meantToEnd && !counted {
				u.noticed[e.Worker] = now
				restarted = append(restarted, e.Worker)
			}
		}
	}
	return restarted
}

func (s uptimeReading) startedSince(before uptimeReading) bool {
	return s.uptime < s.at.Sub(before.at)-time.Second || s.uptime < before.uptime-uptimeJitter
}
