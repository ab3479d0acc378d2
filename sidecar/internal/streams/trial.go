package streams

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/rtstorm"
	"github.com/weir-sidecar/weir/scheduler"
)

const (
	// In a file of more stages, a stream's variants are tried only on the nodes that it has, and less finely.
	maxThoroughStages = 100
	maxTrialTime      = 24 * time.Hour
	roughPrecision    = 1000
)

// trial asks what else would fit in one stream's place, with all others where they are.
type trial struct {
	entry
	done    func() error
	cluster *scheduler.Cluster
	largest scheduler.Node
	rough   bool
}

func (m *Model) newTrial(ctx context.Context, placed *scheduler.Cluster, e entry, failing []string, stages int) *trial {
	t := &trial{entry: e, done: ctx.Err, cluster: placed.Clone(), rough: stages > maxThoroughStages}
	t.largest = slices.MaxFunc(m.nodes, func(a, b scheduler.Node) int { return a.Cores - b.Cores })
	if t.rough {
		t.Nodes = placed.NodesOf(e.Name)
	}
	t.cluster.Remove(e.Name)
	// Leave out streams that miss their deadlines even without this one, or no variant would be admitted.
	for _, name := range failing {
		if o := t.cluster.Outcomes(name); o != nil && o[0].Fault != nil {
			t.cluster.Remove(name)
		}
	}
	return t
}

// fits also returns how many cores the variant takes.
func (t *trial) fits(cluster *scheduler.Cluster, variant rtstorm.Stream) (cores int, fits bool) {
	request := t.Request
	request.Streams = []rtstorm.Stream{variant}
	if t.done() != nil || cluster.Admit(request) != nil {
		return 0, false
	}
	defer cluster.Remove(t.Name)
	seats := map[scheduler.Seat]bool{}
	for _, stage := range cluster.Outcomes(t.Name)[0].Stages {
		seats[stage.Seat] = true
	}
	return len(seats), true
}

// bisect returns the value nearest to bad whose variant fits. It finds none unless the variant of good fits.
func (t *trial) bisect(
	good, bad time.Duration,
	variant func(time.Duration) rtstorm.Stream,
) (_ time.Duration, cores int, found bool) {
	cores, found = t.fits(t.cluster, variant(good))
	if !found {
		return 0, 0, false
	}
	for (good-bad).Abs() > 1 && (!t.rough || (good-bad).Abs() > good/roughPrecision) {
		middle := (good + bad) / 2
		if needs, fits := t.fits(t.cluster, variant(middle)); fits {
			good, cores = middle, needs
		} else {
			bad = middle
		}
	}
	return good, cores, true
}

// shortestPeriod scales all of the stream's periods alike.
func (t *trial) shortestPeriod() (period time.Duration, cores int, found bool) {
	if t.release == instrumentation.Aperiodic {
		return 0, 0, false
	}
	variant := func(period time.Duration) rtstorm.Stream {
		s := t.stream().Stretched(float64(period) / float64(t.period))
		if t.byPeriod {
			s.Deadline = rtstorm.Stretch(s.Deadline, float64(period)/float64(t.period))
		}
		return s
	}
	period, cores, found = t.bisect(t.period, 0, variant)
	if found {
		return period, cores, true
	}
	return t.bisect(maxTrialTime, t.period, variant)
}

func (t *trial) edited(edit func(*rtstorm.Stream)) rtstorm.Stream {
	s := *t.stream()
	s.Stages = slices.Clone(s.Stages)
	edit(&s)
	return s
}

func (t *trial) remedies(report StreamReport) (list []string) {
	if s := t.stream(); s.Aperiodic &&
		(s.Deadline > 0 || slices.ContainsFunc(s.Stages, func(s rtstorm.Stage) bool { return s.Deadline > 0 })) {
		return []string{"release: sporadic, with the least gap between inputs as its period", "no deadline"}
	}
	add := func(helps bool, format string, args ...any) {
		if helps {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	frequency, found := report.MaxFrequency.Get()
	add(found, "a period of %s or more", roundUp(time.Duration(float64(time.Second)/max(frequency, 1e-6))))
	deadline, _, found := t.bisect(maxTrialTime, t.stream().Deadline, func(d time.Duration) rtstorm.Stream {
		return t.edited(func(s *rtstorm.Stream) { s.Deadline = d })
	})
	add(found && !t.stream().Aperiodic, "a deadline of %s or more", roundUp(deadline))
	culprit := slices.Index(report.Order, report.Stage)
	cost, _, found := t.bisect(1, t.stream().Stages[culprit].Cost, func(d time.Duration) rtstorm.Stream {
		return t.edited(func(s *rtstorm.Stream) { s.Stages[culprit].Cost = d })
	})
	add(found, "a cost of %s or less for %s", cost.Truncate(digit(cost)), report.Stage)

	t.Nodes = nil
	freed := func(edit func(*rtstorm.Stage)) rtstorm.Stream {
		return t.edited(func(s *rtstorm.Stream) {
			for i := range s.Stages {
				edit(&s.Stages[i])
			}
		})
	}
	_, found = t.fits(
		t.cluster,
		freed(func(s *rtstorm.Stage) { s.Priority = instrumentation.Known(instrumentation.HighestPriority) }),
	)
	add(found, "a higher priority")
	unpinned := freed(func(s *rtstorm.Stage) { s.Node, s.Label = "", "" })
	_, found = t.fits(t.cluster, unpinned)
	add(found, "leaving its nodes to be chosen")
	if !found {
		_, found = t.fits(t.cluster.With(scheduler.Node{Name: "\x00", Cores: t.largest.Cores}), unpinned)
		add(found, "one more node, and stages that are free to use it")
	}
	add(
		len(list) == 0,
		"more than one change, such as lower costs and a longer period, or several executors for %s",
		report.Stage,
	)
	return list
}

// digit is the value of a time's fourth figure.
func digit(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for ; d >= 10_000; d /= 10 {
		unit *= 10
	}
	return unit
}

func roundUp(d time.Duration) time.Duration { return (d + digit(d) - 1).Truncate(digit(d)) }
