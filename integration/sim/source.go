package sim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Source is what a spout reads.
type Source struct {
	// Partitions is zero for a source that any number of executors share evenly.
	Partitions int `yaml:"partitions"`
	// DormantPartitions get no input. HotPartition is the share of the first, beyond its even one.
	DormantPartitions int     `yaml:"dormant_partitions"`
	HotPartition      float64 `yaml:"hot_partition"`
	// Backlog is the tuples that wait at the start.
	Backlog float64 `yaml:"backlog"`
	// Unmetered hides its offered rate and its backlog from the readings.
	Unmetered bool `yaml:"unmetered"`
}

// shareOf returns a partition's part of the input.
func (s Source) shareOf(partition int) (share float64) {
	if live := s.Partitions - s.DormantPartitions; partition < live {
		share = (1 - s.HotPartition) / float64(live)
	}
	if partition == 0 {
		share += s.HotPartition
	}
	return share
}

// divide deals the partitions out to a spout's tasks in turn, as a KafkaSpout does.
func (s Source) divide(executors []executor) {
	var owners []int
	for i := range executors {
		executors[i].share = 0
		owners = append(owners, slices.Repeat([]int{i}, executors[i].tasks)...)
	}
	for partition := range s.Partitions {
		executors[owners[partition%len(owners)]].share += s.shareOf(partition)
	}
}

// fill gives a spout the backlog of the start, as if that had come at the first rate.
func (p *spout) fill() {
	age := min(p.Backlog/max(p.load.Rate(0), 1), (365 * 24 * time.Hour).Seconds())
	p.queue.add(p.Backlog, -time.Duration(age*float64(time.Second)), 0)
}

// receive takes one step's input. While the first partition is stuck, its share is set aside.
func (p *spout) receive(now, step time.Duration, isStuck bool, random *rand.Rand) {
	p.fresh = p.load.arrivals(now, step, random)
	var stuck float64
	if isStuck {
		stuck = p.fresh * p.shareOf(0)
		p.stuck.add(stuck, now, now+step)
	} else if p.stuck.waiting > 0 {
		p.queue.prepend(p.stuck)
		p.stuck = queue{}
	}
	p.queue.add(p.fresh-stuck, now, now+step)
}

func (p *spout) backlog() float64 { return p.queue.backlog() + p.stuck.waiting }

func (p *spout) backlogAge(now time.Duration) time.Duration {
	return max(p.queue.age(now), p.stuck.age(now))
}
