package collector

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

func TestNodesAreMeasuredByTheirOwnLimits(t *testing.T) {
	pod := func(id string, cores float64) *Worker {
		return &Worker{Cores: int(math.Ceil(cores)), Limit: CPULimit{cores, id}}
	}
	for name, test := range map[string]struct {
		workers []*Worker
		// want has each node's cores, its machine's, and the idle ones. Each node's workers use 2.
		want string
	}{
		"pods":            {[]*Worker{pod("a", 4), pod("b", 2.5), pod("c", 30)}, "4/32/2 2.5/32/0.5 30/32/16"},
		"one pod":         {[]*Worker{pod("a", 1.5)}, "1.5/32/0"},
		"one limit":       {[]*Worker{pod("a", 4), pod("a", 4), nil}, "4/4/16 4/4/16 4/4/16"},
		"no limits":       {[]*Worker{pod("all", 32), pod("all", 32)}, "32/32/16 32/32/16"},
		"a pod and a VM":  {[]*Worker{pod("a", 4), pod("all", 32)}, "4/32/2 32/32/16"},
		"old probes":      {[]*Worker{{Cores: 4}, {Cores: 8}}, "8/8/16 8/8/16"},
		"a smaller JVM":   {[]*Worker{{Cores: 2, Limit: CPULimit{32, "all"}}}, "2/2/16"},
		"nobody is heard": {[]*Worker{nil}, "-1/-1/16"},
	} {
		c, heard := newCollector(), map[string]*Worker{}
		c.proc = t.TempDir()
		var nodes []instrumentation.Node
		for i, w := range test.workers {
			nodes = append(nodes, instrumentation.Node{
				ID: fmt.Sprint(i), Machine: ThisMachine, WorkerCPU: instrumentation.Known(2.0),
			})
			heard[fmt.Sprint(i)] = w
		}
		for _, ticks := range []int{100, 200} {
			stat := fmt.Sprintf("cpu %d 0 0 %[1]d 0 0 0 0 0 0\n", ticks)
			for core := range 32 {
				stat += fmt.Sprintf("cpu%d 0 0 0 0 0 0 0 0 0 0\n", core)
			}
			must(t, os.WriteFile(filepath.Join(c.proc, "stat"), []byte(stat), 0o600))
			c.DescribeCores(nodes, heard)
		}
		var got []string
		for _, n := range nodes {
			got = append(got, fmt.Sprintf("%g/%g/%g", n.Cores.Or(-1), n.MachineCores.Or(-1), n.IdleCPU.Or(-1)))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}

func TestTheContainersThrottlingCountsOnce(t *testing.T) {
	for name, test := range map[string]struct {
		// Tenths of the window.
		container, periods, bySidecar int64
		want                          float64
	}{
		"the container alone":   {container: 3, periods: 9, want: 0.3},
		"a burst on many cores": {container: 40, periods: 1, want: 0.1},
		"seen by both":          {container: 3, periods: 9, bySidecar: 4, want: 0.4},
	} {
		at := func(tenth int64) *totals {
			r := steady(1)
			r.Throttled = new(test.bySidecar * tenth)
			r.CpuLimit = &probewire.CpuLimit{
				Cores: 2, Throttled: new(test.container * tenth), ThrottledPeriods: new(test.periods * tenth),
			}
			return newCollector().totalsOf(r)
		}
		if got, known := throttledShare(at(0), at(second/10), window(second)); !known || got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
