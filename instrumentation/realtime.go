package instrumentation

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"
)

// Release is the pattern in which work arrives.
type Release string

// A Periodic spout is released on a grid. Sporadic work keeps a least gap, and Aperiodic work none.
const (
	Periodic  Release = "periodic"
	Sporadic  Release = "sporadic"
	Aperiodic Release = "aperiodic"
)

// Choices lists the patterns.
func (Release) Choices() []string {
	return []string{string(Periodic), string(Sporadic), string(Aperiodic)}
}

// HighestPriority is the kernel's.
const HighestPriority = 99

// Timing is what is declared of each executor of a component. A zero field declares nothing.
type Timing struct {
	// Release is a spout's. Bolts are sporadic.
	Release Release `yaml:"release" json:",omitzero"`
	// Period is the time between releases, or the least gap between tuples.
	Period time.Duration `yaml:"period" json:",omitzero"`
	// Cost is the most CPU time that one takes.
	Cost time.Duration `yaml:"cost" json:",omitzero"`
	// Deadline is a spout's from release to ack, and a bolt's for its own work.
	Deadline time.Duration `yaml:"deadline" json:",omitzero"`
	// Budget is the CPU time that aperiodic work may take in each period.
	Budget   time.Duration `yaml:"budget" json:",omitzero"`
	Blocking time.Duration `yaml:"blocking" json:",omitzero"`
	Jitter   time.Duration `yaml:"jitter" json:",omitzero"`
	Priority int           `yaml:"priority" json:",omitzero"`
	// Node and Label pin it to a host, or to those with a label KEY=VALUE.
	Node  string `yaml:"node" json:",omitzero"`
	Label string `yaml:"label" json:",omitzero"`
}

// IsRealtime reports whether it asks for a share of a core. t may be nil.
func (t *Timing) IsRealtime() bool {
	return t != nil && t.Cost > 0 && (t.Release != Aperiodic || t.Budget > 0)
}

// Gap returns the least time between two tuples, which is also how a budget is kept.
func (t *Timing) Gap() time.Duration {
	switch {
	case t.Release != Aperiodic:
		return t.Period
	case t.Budget > 0:
		return time.Duration(min(math.Ceil(float64(t.Period)*float64(t.Cost)/float64(t.Budget)), float64(maxDuration)))
	}
	return 0
}

// EndToEnd returns a spout's deadline, which is by default its period.
func (t *Timing) EndToEnd() time.Duration {
	if t.Release == Aperiodic {
		return t.Deadline
	}
	return cmp.Or(t.Deadline, t.Period)
}

const maxDuration = 24 * time.Hour

// Faults yields each key that is wrong, and why. given tells a key that was written as zero.
func (t *Timing) Faults(given func(key string) bool) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		more := true
		unless := func(sound bool, key, format string, args ...any) {
			more = more && (sound || yield(key, fmt.Sprintf(format, args...)))
		}
		for _, f := range []struct {
			key   string
			value time.Duration
		}{
			{"period", t.Period}, {"cost", t.Cost}, {"deadline", t.Deadline},
			{"budget", t.Budget}, {"blocking", t.Blocking}, {"jitter", t.Jitter},
		} {
			if f.key == "blocking" || f.key == "jitter" {
				unless(f.value >= 0 && f.value <= maxDuration, f.key, "must be from 0s to 24h, not %s", f.value)
			} else {
				isValid := f.value > 0 && f.value <= maxDuration || f.value == 0 && !given(f.key)
				unless(isValid, f.key, "must be above 0s and at most 24h, not %s", f.value)
			}
		}
		inRange := t.Priority >= 0 && t.Priority <= HighestPriority
		unless(inRange, "priority", "must be at most %d and not negative, not %d", HighestPriority, t.Priority)
		unless(t.Budget == 0 || t.Release == Aperiodic, "budget", "is only for aperiodic work")
		unless(t.Budget <= max(t.Period, 0), "budget", "needs a period that is at least as long")
		key, _, isPair := strings.Cut(t.Label, "=")
		unless(t.Label == "" || isPair && key != "", "label", "must be KEY=VALUE, not %.100q", t.Label)
	}
}

// Grant is what comes with a priority.
type Grant struct {
	// Core counts from 0 among those that the worker may use. If it is unknown, any will do.
	Core Maybe[int] `json:",omitzero"`
	// Cost is the CPU time for each Period. A thread that takes much more is demoted.
	Cost, Period time.Duration
	// Reserved asks for SCHED_DEADLINE with that time, in place of the priority and the core.
	Reserved bool `json:",omitzero"`
}

// Share returns the part of a core that is granted.
func (g Grant) Share() float64 { return float64(g.Cost) / float64(max(g.Period, 1)) }

// Reservation returns the time that SCHED_DEADLINE is asked for, which has room for the engine's own work.
func (g Grant) Reservation() time.Duration {
	return min(g.Cost+g.Cost/4+100*time.Microsecond, g.Period)
}

// SchedulingClass is how the kernel treats a thread.
type SchedulingClass string

// Nice stands in where a real-time class is not to be had.
const (
	Normal   SchedulingClass = "normal"
	Nice     SchedulingClass = "nice"
	FIFO     SchedulingClass = "fifo"
	Deadline SchedulingClass = "deadline"
)

// Scheduling is what is really in force for a thread, by the kernel's word.
type Scheduling struct {
	// Class is empty if the host's sidecar has not looked.
	Class SchedulingClass
	// Priority is the real-time one, or for Nice the nice value.
	Priority int
	// CPU is the kernel's number of the one core that it may use.
	CPU Maybe[int]
	// Cause, if not empty, is why this is less than was granted.
	Cause string
}

// Realtime is what is known of an executor that is declared, granted or being profiled.
type Realtime struct {
	// Woken is set if it parks until input comes, and never polls.
	Woken   bool
	InForce Scheduling
	// These are totals since it started.
	Releases, Overruns, Early, Misses int64
	// Costs is the CPU time of each release over the window of its reading, if it was Profiled for all of that.
	Profiled bool
	Costs    Histogram `json:",omitempty"`
}

// ExecutorName is the subject of a target for one executor.
func ExecutorName(component string, firstTask int) string {
	return component + "#" + strconv.Itoa(firstTask)
}

// SplitExecutorName reverses ExecutorName.
func SplitExecutorName(name string) (component string, firstTask int, ok bool) {
	at := strings.LastIndexByte(name, '#')
	firstTask, err := strconv.Atoi(name[at+1:])
	component = name[:max(at, 0)]
	return component, firstTask, err == nil && ExecutorName(component, firstTask) == name
}

// Executor returns the executor of that name, or nil.
func (t *Topology) Executor(name string) *Executor {
	component, firstTask, ok := SplitExecutorName(name)
	if c := t.Component(component); ok && c != nil {
		for i := range c.Executors {
			if c.Executors[i].FirstTask == firstTask {
				return &c.Executors[i]
			}
		}
	}
	return nil
}

// WorkerOf returns the worker that holds the executor of that name, or a zero one.
func (t *Topology) WorkerOf(executor string) Worker {
	if e := t.Executor(executor); e != nil {
		for _, w := range t.Workers {
			if w.ID == e.Worker {
				return w
			}
		}
	}
	return Worker{}
}
