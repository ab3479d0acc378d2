package sidecar

import (
	"errors"
	"os"
	"testing"

	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/timeline"
)

func (b *bench) wantChart(want string) {
	b.t.Helper()
	got := asJSON(b.t, must(b.sidecar.Detail(b.t.Context(), "job"))(b.t).Past.Series["executors"])
	if string(got) != want {
		b.t.Errorf("the chart is %s, want %s", got, want)
	}
}

func TestChartsOutlastARestartWithAGap(t *testing.T) {
	b := newBench(t, config.Advise)
	b.expect("steady", "steady")
	b.restartSidecar()
	// Neither a start without a cycle, nor an engine that is down or still empty, loses them.
	b.restartSidecar()
	b.observeErr = errors.New("down")
	_ = b.sidecar.cycle()
	b.observeErr, b.id = nil, ""
	check(t, b.sidecar.cycle())
	b.id = "job-1"
	b.run(interval)
	b.wantChart("[2,2,null,2]")
	info := must(os.Stat(timeline.Path(b.sidecar.config.StateDir)))(t)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file has the mode %s", info.Mode())
	}
}

func TestChartsThatCannotBeReadOrSavedCostNothingElse(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"missing":   os.Remove,
		"cut short": func(path string) error { return os.Truncate(path, 100) },
		"a folder":  func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) },
	} {
		b := newBench(t, config.Apply)
		b.wanted = 4
		b.expect("asked")
		b.sidecar.stop()
		check(t, spoil(timeline.Path(b.sidecar.config.StateDir)))
		b.start(b.sidecar.sidecar.options)
		if job := b.run(interval); len(job.Actions) != 1 || b.sidecar.status().JournalError != "" {
			t.Errorf("%s: got %+v", name, job.Actions)
		}
		b.wantChart("[2]")
	}
}

func TestChartsPassToTheNextLeader(t *testing.T) {
	g := newGroup(t)
	first := g.start(g.host(), inCluster+managed)
	first.await("a cycle", func() bool { return first.topology("acme").Decision != nil })
	second, third := g.start(g.host(), inCluster+managed), g.start(g.host(), inCluster+managed)
	began := must(first.Detail(t.Context(), "acme"))(t).Past.At[0]
	wantChartsAt := func(leader *live) {
		t.Helper()
		leader.await("its first cycle", func() bool { return leader.topology("acme").Decision != nil })
		if past := must(leader.Detail(t.Context(), "acme"))(t).Past; past.At[0] != began {
			t.Errorf("the charts begin at %v, want %v", past.At[0], began)
		}
	}
	// A leader that is cut off has passed on its last copy, and one that stops passes on all.
	second.await("a copy", func() bool {
		_, err := os.Stat(timeline.Path(second.path("state")))
		return err == nil
	})
	g.depose()
	wantChartsAt(second)
	second.stop()
	wantChartsAt(third)
}
