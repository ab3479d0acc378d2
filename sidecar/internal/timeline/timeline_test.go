package timeline

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

func TestOlderCyclesAreFoldedAndGapsStayUnknown(t *testing.T) {
	l := Line{Step: time.Minute, Steps: 2, Cycles: 2, Decisions: 2}
	for i, rate := range []float64{9, 9, 10, 30, -1, -1, 5, 6} {
		topology := api.Topology{Decision: &api.Decision{Reason: fmt.Sprint(i / 3)}}
		if rate >= 0 {
			topology.Offered, topology.Backlog = instrumentation.Known(rate), instrumentation.Known(rate)
		}
		l.Add(time.Unix(int64(60+30*i), 0), &topology)
	}
	past := l.Describe()
	got, _ := json.Marshal(
		[]any{past.At, past.Series["offered"], past.Series["backlog"], past.Decisions[0].Reason, len(past.Decisions)},
	)
	if want := `[[120,180,240,270],[20,null,5,6],[30,null,5,6],"1",2]`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACapThatMovesInEveryCyclePushesNoDecisionOut(t *testing.T) {
	l := Line{Step: time.Minute, Decisions: 2}
	knobs := []instrumentation.Knob{
		instrumentation.Width,
		instrumentation.Cap,
		instrumentation.Cap,
		instrumentation.Cap,
	}
	for i, knob := range knobs {
		l.Add(time.Unix(int64(60+i), 0),
			&api.Topology{Decision: &api.Decision{Targets: []api.Target{{Knob: knob, To: float64(i)}}}})
	}
	if kept := l.Describe().Decisions; kept[0].Targets[0].Knob != instrumentation.Width {
		t.Errorf("got %+v", kept)
	}
}
