package health

import (
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	silent = -1
	// Uptimes from coarse on are Nimbus's, by that much less.
	coarse = 100_000
)

var epoch = time.Unix(1_700_000_000, 0)

// look has one uptime in seconds for each executor. The first two share worker a, and the third is in b.
type look [3]int

func (l look) topology() *instrumentation.Topology {
	t := &instrumentation.Topology{
		Phase: instrumentation.Running, Workers: []instrumentation.Worker{{ID: "a"}, {ID: "b"}},
		Components: []instrumentation.Component{{}},
	}
	for i, seconds := range l {
		e := instrumentation.Executor{Worker: t.Workers[i/2].ID}
		if seconds >= coarse {
			seconds, e.Reading = seconds-coarse, &instrumentation.Reading{Origin: instrumentation.Coarse}
		}
		if seconds != silent {
			e.Uptime = instrumentation.Known(time.Duration(seconds) * time.Second)
		}
		t.Components[0].Executors = append(t.Components[0].Executors, e)
	}
	return t
}

func TestCrashesAreFoundByUptimes(t *testing.T) {
	for name, c := range map[string]struct {
		// The looks are 10 s apart.
		looks   []look
		restart Restart
		want    int
	}{
		"none": {
			looks: []look{{500, 500, 500}, {510, 510, 510}, {silent, silent, 520}, {530, 530, 530}},
		},
		"a slow start":                  {looks: []look{{2, silent, 2}, {12, silent, 12}, {22, 1, 22}}},
		"executors that return in turn": {looks: []look{{500, 500, 500}, {3, silent, 510}, {13, 2, 520}}, want: 1},
		"two, with silence between": {
			looks: []look{{500, 500, 500}, {3, 3, 510}, {silent, silent, 520}, {4, 4, 530}}, want: 2,
		},
		"each worker once": {looks: []look{{500, 500, 500}, {3, 3, 510}, {13, 13, 2}}, want: 1},
		"a probe that is not heard": {
			looks: []look{{500, 500, 500}, {coarse + 450, coarse + 450, 510}, {520, 520, 520}},
		},
		"one, behind an older heartbeat": {
			looks: []look{{500, 500, 500}, {coarse + 450, coarse + 450, 510}, {5, 5, 520}}, want: 1,
		},
		"a restart that was asked for": {
			looks: []look{{500, 500, 500}, {3, 3, 3}}, restart: Restart{At: epoch, Drained: epoch, Pending: true},
		},
		"one after that restart": {
			looks:   []look{{500, 500, 500}, {3, 3, silent}, {2, 2, silent}},
			restart: Restart{At: epoch, Drained: epoch, Pending: true}, want: 1,
		},
	} {
		var crashes Crashes
		for i, l := range c.looks {
			crashes.Observe(l.topology(), epoch.Add(time.Duration(i)*10*time.Second), c.restart)
		}
		if got := crashes.Since(time.Time{}); got != c.want {
			t.Errorf("%s: %d crashes, want %d", name, got, c.want)
		}
	}
}

func TestALoopLastsUntilTheWorkersStayUp(t *testing.T) {
	var crashes Crashes
	loopAt := func(second int, l look) string {
		topology, now := l.topology(), epoch.Add(time.Duration(second)*time.Second)
		topology.Crashes = []instrumentation.Crash{
			{At: epoch, Worker: "a"}, {At: epoch.Add(15 * time.Second), Worker: "a", Cause: "no heap"},
		}
		crashes.Observe(topology, now, Restart{})
		return crashes.Loop(now)
	}
	for _, second := range []int{20, 7200} {
		if loop := loopAt(second, look{silent, silent, 500 + second}); !strings.Contains(loop, "2 times") ||
			!strings.Contains(loop, "no heap") {
			t.Errorf("after %d s without the worker: %q", second, loop)
		}
	}
	if loop := loopAt(7400, look{150, 150, 7900}); loop != "" || crashes.Total() != 2 {
		t.Errorf("%d crashes, and %q", crashes.Total(), loop)
	}
}
