package collector

import (
	"bytes"
	"slices"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

// keyedReport has a stage of the tasks 3 to 6, with two key groups.
func keyedReport(clock, version int64, tuples ...int64) *probewire.Report {
	r := report(clock)
	r.MayDrain = true
	r.Keys = &probewire.Keys{Stages: []*probewire.KeyedStage{{
		Component: "work", LastTask: 6, Tuples: tuples,
		Table: &probewire.KeyTable{FirstTask: 3, Version: version, Owners: []int32{3, 4}},
	}}}
	return r
}

func TestKeysAreCountedAndSwitchedBehindABarrier(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	conn := connect(t, path, greeting)
	send(t, c, conn, keyedReport(second, 0, 100, 5))
	heard := c.Take(send(t, c, conn, keyedReport(2*second, 0, 130, 6)))[0]
	if got := heard.Keys.Stage("work").Tuples; !slices.Equal(got, []int64{30, 1}) {
		t.Errorf("the groups got %v", got)
	}

	b := c.NewBarrier([]*Worker{&heard})
	if b.Switch([]KeyTable{{Owners: make([]int32, maxCommand)}}) == nil {
		t.Error("a table is sent that would make the probe hang up")
	}
	must(t, b.Switch([]KeyTable{{FirstTask: 3, Version: 1, Owners: []int32{5, 4}}}))
	var got probewire.Command
	must(t, readMessage(conn, &bytes.Buffer{}, maxCommand, &got))
	if got.Drain != nil || !slices.Equal(got.Barrier.KeyTables[0].Owners, []int32{5, 4}) || b.Switched() {
		t.Errorf("the probe got %v, or counts as switched", &got)
	}
	switched := keyedReport(3*second, 1, 130, 6)
	switched.Barrier = &probewire.Drain{Id: got.Barrier.Id, IdleFor: new(second)}
	state := b.State(send(t, c, conn, switched))
	if !b.Switched() || state.IdleFor.Nanoseconds() != second || state.QuietFor != 0 {
		t.Errorf("it is not switched, or its state is %+v", state)
	}
}

func TestKeyGroupsThatDoNotFitTheirStageAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*probewire.KeyedStage){
		"no table":         func(s *probewire.KeyedStage) { s.Table = nil },
		"no groups":        func(s *probewire.KeyedStage) { s.Tuples, s.Table.Owners = nil, nil },
		"too few counts":   func(s *probewire.KeyedStage) { s.Tuples = s.Tuples[:1] },
		"a negative count": func(s *probewire.KeyedStage) { s.Tuples[0] = -1 },
		"another's task":   func(s *probewire.KeyedStage) { s.Table.Owners[0] = 7 },
	} {
		r := keyedReport(second, 0, 1, 1)
		must(t, check(r))
		spoil(r.Keys.Stages[0])
		if check(r) == nil {
			t.Errorf("%s: it is accepted", name)
		}
	}
}
