package keygroups

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// atHome has 480 groups on the executors 0 to 3 in turn, each with so many tuples.
func atHome(tuples int64) Stage {
	s := Stage{Owners: make([]int, 480), Tuples: slices.Repeat([]int64{tuples}, 480)}
	for group := range s.Owners {
		s.Owners[group] = group % 4
	}
	return s
}

func moved(before, after []int) (groups int) {
	for group := range before {
		if before[group] != after[group] {
			groups++
		}
	}
	return groups
}

func TestOnlyTheGroupsThatMustMoveDo(t *testing.T) {
	for name, test := range map[string]struct {
		tuples    int64
		executors []int
		want      int
	}{
		"an even load":         {10, []int{0, 1, 2, 3}, 0},
		"twice the executors":  {10, []int{0, 1, 2, 3, 4, 5, 6, 7}, 236},
		"the same, while idle": {0, []int{0, 1, 2, 3, 4, 5, 6, 7}, 236},
		"one executor less":    {10, []int{0, 1, 2}, 120},
	} {
		s := atHome(test.tuples)
		if got := moved(s.Owners, s.Balance(test.executors)); got != test.want {
			t.Errorf("%s: %d groups moved, want %d", name, got, test.want)
		}
	}
}

func TestHotKeysThatCollideGetAnExecutorEach(t *testing.T) {
	s := atHome(0)
	for _, group := range []int{0, 4, 8, 12} {
		s.Tuples[group] = 1000
	}
	owners := s.Balance([]int{0, 1, 2, 3})
	if before, after := s.Busiest(s.Owners), s.Busiest(owners); before != 4000 || after != 1000 {
		t.Errorf("the busiest executor went from %d to %d", before, after)
	}
}

func TestAFewTuplesAmongManySilentGroupsAreEvenedOutToo(t *testing.T) {
	s := atHome(0)
	for group := 0; group < 160; group += 4 {
		s.Tuples[group] = 1
	}
	if after := s.Busiest(s.Balance([]int{0, 1, 2, 3})); after != 10 {
		t.Errorf("the busiest executor has %d of 40", after)
	}
}

func TestNoExecutorIsMoreThanOneGroupAboveTheMean(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tuples := rapid.SliceOfN(rapid.Int64Range(0, 1e6), 1, 200).Draw(t, "tuples")
		owners := rapid.SliceOfN(rapid.IntRange(0, 20), len(tuples), len(tuples)).Draw(t, "owners")
		executors := rapid.SliceOfNDistinct(rapid.IntRange(0, 20), 1, 12, rapid.ID).Draw(t, "executors")
		s := Stage{Owners: owners, Tuples: tuples}
		balanced := s.Balance(executors)
		if slices.ContainsFunc(balanced, func(owner int) bool { return !slices.Contains(executors, owner) }) {
			t.Fatalf("%v are not all of %v", balanced, executors)
		}
		mean := float64(s.Total()) / float64(len(executors))
		if busiest := s.Busiest(balanced); float64(busiest) > slack*mean+float64(slices.Max(tuples)) {
			t.Fatalf("the busiest has %d, and the mean is %v", busiest, mean)
		}
	})
}
