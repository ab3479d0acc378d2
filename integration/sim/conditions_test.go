package sim

import (
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

func withFault(f Fault) func(*Cluster) {
	f.At, f.For = time.Minute, time.Minute
	return func(c *Cluster) { c.Faults = []Fault{f} }
}

func TestAConditionHoldsOnlyWhileItsFaultLasts(t *testing.T) {
	busy := func(t *instrumentation.Topology) float64 { return t.Component("work").Activity().Busiest.Or(0) }
	input := func(t *instrumentation.Topology) float64 { return t.Component("sink").Activity().In }
	failed := func(t *instrumentation.Topology) float64 { return t.Component("source").Activity().Failed }
	for _, c := range []struct {
		fault         Fault
		figure        func(*instrumentation.Topology) float64
		usual, during float64
	}{
		{Fault{Kind: CostChange, Factor: 3}, busy, 0.25, 0.75},
		{Fault{Kind: SelectivityChange, Factor: 2}, input, 1000, 2000},
		{Fault{Kind: RateLimit, Rate: 600}, input, 1000, 600},
		{Fault{Kind: HotKey, Share: 0.6}, busy, 0.25, 0.7},
		{Fault{Kind: Failures, Share: 0.2}, failed, 0, 250},
		{Fault{Kind: Failures, Share: 0.2}, input, 1000, 1250},
	} {
		c.fault.Component = "work"
		work := bolt("work", "source", 4, ms)
		work.Grouping = "fields"
		e := start(withFault(c.fault), chain("job", 1000, work, bolt("sink", "work", 1, ms/10)))
		near(t, string(c.fault.Kind)+", before", c.figure(look(t, e, 60)), c.usual)
		near(t, string(c.fault.Kind)+", during", c.figure(look(t, e, 120)), c.during)
		near(t, string(c.fault.Kind)+", after", c.figure(look(t, e, 180)), c.usual)
	}
}

func TestAStuckPartitionPilesUpWhileNothingIsBusy(t *testing.T) {
	job := chain("job", 1000, bolt("work", "source", 4, ms))
	job.Components[0].Partitions = 4
	e := start(withFault(Fault{Kind: PartitionStuck, Component: "source"}), job)
	stuck := look(t, e, 120)
	near(t, "the backlog", stuck.Components[0].Source.Backlog.Or(0), 15_000)
	near(t, "its age", stuck.Components[0].Source.BacklogAge.Or(0).Seconds(), 60)
	near(t, "what gets through", stuck.Components[1].Activity().In, 750)
	near(t, "the backlog afterwards", look(t, e, 140).Components[0].Source.Backlog.Or(1), 0)
}

func TestPartitionsAreDealtToTheExecutorsOfASpout(t *testing.T) {
	for _, c := range []struct {
		source Source
		first  float64
	}{
		{Source{Partitions: 3}, 800},
		{Source{Partitions: 4, DormantPartitions: 3}, 1200},
		{Source{Partitions: 2, HotPartition: 0.5}, 900},
	} {
		job := chain("job", 1200)
		job.Components[0].Source, job.Components[0].Executors = c.source, 2
		spout := look(t, start(nil, job), 10).Components[0]
		near(t, "the first executor's rate", spout.Executors[0].Reading.Out[0].Rate, c.first)
		near(t, "the partitions", float64(spout.Source.Partitions.Or(0)), float64(c.source.Partitions))
	}
}

func TestEachSpoutHasItsOwnLoadAndSource(t *testing.T) {
	job := chain("job", 1000)
	late := job.Components[0]
	late.Name, late.Cost, late.Backlog = "late", ms, 60_000
	job.Components[0].Unmetered = true
	job.Components, job.SpoutLoads = append(job.Components, late), map[string]Load{"late": {Points: []Point{{0, 500}}}}
	seen := look(t, start(nil, job), 10)
	if source := seen.Components[0].Source; source != (instrumentation.Source{}) {
		t.Errorf("an unmetered source shows %+v", source)
	}
	near(t, "its rate", seen.Components[0].Activity().Out, 1000)
	near(t, "the other's load", seen.Components[1].Source.Offered.Or(0), 500)
	near(t, "its backlog", seen.Components[1].Source.Backlog.Or(0), 55_000)
	near(t, "the age of that", seen.Components[1].Source.BacklogAge.Or(0).Seconds(), 110)
}

func TestAFlushTakesItsTimeWhateverTheInput(t *testing.T) {
	for rate, want := range map[float64]float64{0: 0.2, 500: 0.7, 5000: 1} {
		work := bolt("work", "source", 1, ms)
		work.Flush = Flush{Every: 5 * time.Second, Takes: time.Second}
		a := look(t, start(nil, chain("job", rate, work)), 20).Components[1].Activity()
		near(t, "its useful time", a.Useful.Or(0), want)
		near(t, "its input", a.In, min(rate, 800))
	}
}

func TestAJVMIsSlowUntilItIsWarm(t *testing.T) {
	e := start(func(c *Cluster) { c.JVMWarmUp = 100 * time.Second }, chain("job", 0, bolt("work", "source", 1, ms)))
	e.jobs[0].spouts[0].queue.add(1e9, 0, 0)
	near(t, "its rate at first", look(t, e, 10).Components[1].Activity().In, 1000)
	if err := resize(e, 1, 2); err != nil {
		t.Fatal(err)
	}
	near(t, "its rate after a restart", look(t, e, 50).Components[1].Activity().In, 2000/2.91)
	near(t, "its rate once it is warm", look(t, e, 160).Components[1].Activity().In, 2000)
}

func TestWithCoherencyALargerSizeCarriesLess(t *testing.T) {
	for executors, want := range map[int]float64{10: 10_000 / 1.9, 30: 30_000 / 9.7} {
		work := bolt("work", "source", executors, ms)
		work.Coherency = 0.01
		near(t, "its rate", look(t, start(nil, chain("job", 1e5, work)), 20).Components[1].Activity().In, want)
	}
}
