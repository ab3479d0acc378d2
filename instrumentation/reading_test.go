package instrumentation

import (
	"testing"
	"time"
)

func TestActivityCoversTheExecutorsWithReadings(t *testing.T) {
	c := Component{Executors: []Executor{
		{Reading: &Reading{
			Origin: Coarse, Window: time.Minute, Age: 9 * time.Second, Useful: Known(0.25), Queue: Known(3.0), Acked: 1,
			In: []Flow{{Rate: 10}, {Rate: 5}}, Out: []Flow{{Rate: 20}, {Rate: 99, Control: true}},
		}},
		{}, {},
		{Reading: &Reading{
			Origin: Exact,
			Window: time.Second,
			Useful: Known(0.75),
			Idle:   Known(0.25),
			Queue:  Known(4.0),
			Acked:  2,
			Failed: 1,
			In:     []Flow{{Rate: 1}},
			Out:    []Flow{{Rate: 2}},
		}},
	}}
	// Idle stays unknown, as one reading lacks it.
	want := Activity{
		Coverage: 0.5, Origin: Coarse, Window: time.Second, Age: 9 * time.Second, In: 16, Out: 22, Acked: 3, Failed: 1,
		Useful: Known(0.5), Busiest: Known(0.75), Queue: Known(7.0),
	}
	if got := c.Activity(); got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestActivityWithoutReadingsIsUnknown(t *testing.T) {
	for _, c := range []Component{{}, {Executors: make([]Executor, 2)}} {
		if got := c.Activity(); got != (Activity{}) {
			t.Errorf("got %+v", got)
		}
	}
}
