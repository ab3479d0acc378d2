package storm

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector"
	"github.com/weir-sidecar/weir/scheduler/keygroups"
)

// keySurvey is the reports of all workers that may hold a topology's tuples, which say where its keys are.
type keySurvey []*collector.Worker

// surveyKeys takes the base workers, and the extra ones that any of those reaches. It fails unless all are heard.
func surveyKeys(base []assignment, reports []*collector.Worker) (keySurvey, error) {
	var survey keySurvey
	var reached []int32
	for _, a := range base {
		report := a.report(reports)
		if report == nil || report.Keys == nil {
			return nil, fmt.Errorf("the probe of the worker at %s is not heard", a.id)
		}
		survey = append(survey, report)
		reached = append(reached, report.Keys.Reachable...)
	}
	slices.Sort(reached)
	for _, number := range slices.Compact(reached) {
		before := len(survey)
		for _, report := range reports {
			if report.Keys != nil && report.Keys.Worker == int(number) {
				survey = append(survey, report)
			}
		}
		if len(survey) != before+1 {
			return nil, fmt.Errorf("extra worker %d is not heard, or is being replaced", number)
		}
	}
	return survey, nil
}

// takers returns the workers that can be given keys: the base ones, and those of the first so many
// extra ones that are open, and that all others reach.
func (s keySurvey) takers(extraWorkers int) (takers []*collector.Worker) {
	for _, w := range s {
		missesIt := func(other *collector.Worker) bool {
			return other != w && !slices.Contains(other.Keys.Reachable, int32(w.Keys.Worker))
		}
		if w.Keys.Worker == 0 || w.Keys.Worker <= extraWorkers && !w.Retiring && !slices.ContainsFunc(s, missesIt) {
			takers = append(takers, w)
		}
	}
	return takers
}

// keyPlan is where the keys of one stage are, and where a move would put them.
type keyPlan struct {
	keygroups.Stage
	present  collector.KeyTable
	balanced []int
	// isStranded is set if some are in workers that are not to have any.
	isStranded bool
}

// plan evens out a stage over the base workers and the first so many extra ones.
func (s keySurvey) plan(component string, extraWorkers int) (p keyPlan, _ error) {
	var lastTask int
	for _, w := range s {
		own := w.Keys.Stage(component)
		if own == nil || p.Tuples != nil && len(own.Tuples) != len(p.Tuples) {
			return p, fmt.Errorf("its workers do not agree on the key groups of %s", component)
		}
		if p.Tuples == nil {
			p.Tuples, p.present, lastTask = make([]int64, len(own.Tuples)), own.KeyTable, own.LastTask
		}
		if own.Version > p.present.Version {
			p.present = own.KeyTable
		}
		for group, tuples := range own.Tuples {
			p.Tuples[group] += tuples
		}
	}
	var executors []int
	for _, w := range s.takers(extraWorkers) {
		for _, e := range w.Executors {
			if e.FirstTask >= p.present.FirstTask && e.FirstTask <= lastTask {
				executors = append(executors, e.FirstTask)
			}
		}
	}
	if len(executors) == 0 {
		return p, fmt.Errorf("no executor of %s is heard", component)
	}
	slices.Sort(executors)
	for _, task := range p.present.Owners {
		_, stays := slices.BinarySearch(executors, int(task))
		p.Owners, p.isStranded = append(p.Owners, int(task)), p.isStranded || !stays
	}
	p.balanced = p.Balance(executors)
	return p, nil
}

// next returns the table that the move puts in force.
func (p keyPlan) next() collector.KeyTable {
	table := collector.KeyTable{FirstTask: p.present.FirstTask, Version: p.present.Version + 1}
	for _, task := range p.balanced {
		table.Owners = append(table.Owners, int32(task))
	}
	return table
}

func (p keyPlan) describe(out *instrumentation.KeyBalance) {
	total := p.Total()
	out.Moves, out.Tuples = int(p.present.Version), int(total)
	if total > 0 {
		out.Busiest = float64(p.Busiest(p.Owners)) / float64(total)
		out.Evened = float64(p.Busiest(p.balanced)) / float64(total)
		out.Hottest = float64(slices.Max(p.Tuples)) / float64(total)
	}
}

// longestQueue returns the longest time that any executor would take over its queue.
func (s keySurvey) longestQueue() time.Duration {
	var seconds float64
	for _, w := range s {
		for _, e := range w.Executors {
			if e.Reading == nil {
				continue
			}
			var rate float64
			for _, own := range e.Reading.TaskIn {
				rate += own
			}
			if rate > 0 {
				seconds = max(seconds, e.Reading.Queue.Or(0)/rate)
			}
		}
	}
	return time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
}
