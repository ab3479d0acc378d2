package collector

import (
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

func TestMemoryIsTheLatestHeapAndTheShareOfPauses(t *testing.T) {
	heap := func(liveMB, paused int64) *probewire.Heap {
		return &probewire.Heap{Live: new(liveMB << 20), Limit: new(int64(256 << 20)), Paused: &paused}
	}
	limit := instrumentation.Known(256.0)
	for name, c := range map[string]struct {
		from, to *probewire.Heap
		want     instrumentation.Memory
	}{
		"an old probe": {},
		"steady": {
			heap(90, second),
			heap(70, 2*second),
			instrumentation.Memory{
				LiveMB: instrumentation.Known(70.0), LimitMB: limit, GC: instrumentation.Known(0.25),
			},
		},
		"a pause longer than the window": {
			heap(90, 0),
			heap(70, 9*second),
			instrumentation.Memory{LiveMB: instrumentation.Known(70.0), LimitMB: limit, GC: instrumentation.Known(1.0)},
		},
		"an empty heap, reported once": {nil, heap(0, second), instrumentation.Memory{LimitMB: limit}},
	} {
		from, to, collector := steady(1), steady(5), newCollector()
		from.Heap, to.Heap = c.from, c.to
		var w Worker
		measure(&w, collector.totalsOf(from), collector.totalsOf(to), 0)
		if w.Memory != c.want {
			t.Errorf("%s: got %+v, want %+v", name, w.Memory, c.want)
		}
	}
}

func TestAFailureToSerializeIsOneShortLine(t *testing.T) {
	got := serializationOf([]*probewire.Serialization{{Failure: "a\n\x1b[2J" + strings.Repeat("é", 500)}})[0].Failure
	if want := "a  [2J" + strings.Repeat("é", maxFailureLength-6); got != want {
		t.Errorf("got %q", got)
	}
}
