package collector

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// Keys is how one worker routes to the keyed stages of an elastic topology.
type Keys struct {
	// Worker is its own number as an extra worker, or 0.
	Worker int
	// Reachable are the numbers of the other extra workers to which it can send keys.
	Reachable []int32
	Stages    []KeyedStage
}

// KeyTable says which task has each key group of the stage with this first task.
type KeyTable struct {
	FirstTask int
	// Version rises with each move.
	Version int64
	Owners  []int32
}

// KeyedStage is a worker's view of one stage.
type KeyedStage struct {
	KeyTable
	Component string
	LastTask  int
	// Tuples are those that the worker emitted to each key group, in the span of its readings.
	Tuples []int64
}

func isKeyedStage(s *probewire.KeyedStage) bool {
	table := s.GetTable()
	isForeign := func(task int32) bool { return task < table.GetFirstTask() || task > s.LastTask }
	return len(s.Tuples) > 0 && len(s.Tuples) == len(table.GetOwners()) && slices.Min(s.Tuples) >= 0 &&
		!slices.ContainsFunc(table.GetOwners(), isForeign)
}

// keysOf returns totals, or nil for a worker without keyed stages.
func keysOf(reported *probewire.Keys) *Keys {
	if reported == nil {
		return nil
	}
	keys := &Keys{Worker: int(reported.Worker), Reachable: reported.Reachable}
	for _, s := range reported.Stages {
		keys.Stages = append(keys.Stages, KeyedStage{
			KeyTable:  KeyTable{FirstTask: int(s.Table.FirstTask), Version: s.Table.Version, Owners: s.Table.Owners},
			Component: s.Component, LastTask: int(s.LastTask), Tuples: s.Tuples,
		})
	}
	return keys
}

// measureKeys takes the difference of two totals. With no earlier one, it counts no tuples.
func measureKeys(from, to *Keys) *Keys {
	if to == nil {
		return nil
	}
	keys := *to
	keys.Stages = slices.Clone(to.Stages)
	for i := range keys.Stages {
		stage := &keys.Stages[i]
		totals, earlier := stage.Tuples, from.Stage(stage.Component)
		stage.Tuples = make([]int64, len(totals))
		if earlier == nil || len(earlier.Tuples) != len(totals) {
			continue
		}
		for group, total := range totals {
			stage.Tuples[group] = max(0, total-earlier.Tuples[group])
		}
	}
	return &keys
}

// Stage returns nil if the worker routes to no such stage. The receiver may be nil.
func (k *Keys) Stage(component string) *KeyedStage {
	for i := 0; k != nil && i < len(k.Stages); i++ {
		if k.Stages[i].Component == component {
			return &k.Stages[i]
		}
	}
	return nil
}

// Barrier is a [Drain] of the spouts behind which keys move. It is for one goroutine.
type Barrier struct {
	*Drain
	tables []KeyTable
}

// NewBarrier is like [Collector.NewDrain].
func (c *Collector) NewBarrier(workers []*Worker) *Barrier {
	drain := c.newDrain(workers, barriers)
	if drain == nil {
		return nil
	}
	return &Barrier{Drain: drain}
}

// Switch renews the barrier, and gives new tables to the workers at which it has held without a break.
func (b *Barrier) Switch(tables []KeyTable) error {
	request := b.newRequest(false)
	for _, table := range tables {
		request.KeyTables = append(request.KeyTables, &probewire.KeyTable{
			FirstTask: int32(table.FirstTask), Version: table.Version, Owners: table.Owners,
		})
	}
	if proto.Size(b.kind.command(request)) > maxCommand {
		return errors.New("the tables of key groups are too large to send at once")
	}
	b.tables = tables
	b.send(request)
	return nil
}

// Switched reports whether every worker has the tables of the last Switch.
func (b *Barrier) Switched() bool {
	b.collector.mu.Lock()
	defer b.collector.mu.Unlock()
	for _, f := range b.feeds {
		for _, table := range b.tables {
			isInForce := func(s KeyedStage) bool { return s.FirstTask == table.FirstTask && s.Version == table.Version }
			if f.latest.keys == nil || !slices.ContainsFunc(f.latest.keys.Stages, isInForce) {
				return false
			}
		}
	}
	return true
}
