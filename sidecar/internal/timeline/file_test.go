package timeline

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/sidecar/api"
)

var start = time.Unix(1_200_000_000, 0)

func addCycle(c *Charts, after time.Duration, offered float64) {
	at := start.Add(after)
	decision := &api.Decision{At: at, Reason: "steady", Targets: []api.Target{}}
	c.Add(
		at,
		map[string]api.Topology{"job": {ID: "job-1", Offered: instrumentation.Known(offered), Decision: decision}},
	)
}

func reopen(t *testing.T, c *Charts) *Charts {
	t.Helper()
	path, next := Path(t.TempDir()), &Charts{}
	if err := c.Save(path); err != nil {
		t.Fatal(err)
	}
	if err := next.Load(path); err != nil {
		t.Fatal(err)
	}
	return next
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestAFileHoldsAllThatIsShown(t *testing.T) {
	c := &Charts{}
	for i := range 1000 {
		addCycle(c, time.Duration(i)*10*time.Second, float64(i))
	}
	if got, want := asJSON(reopen(t, c).Describe("job-1")), asJSON(c.Describe("job-1")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStoredChartsGoOnAfterAGapAndInOrder(t *testing.T) {
	for after, want := range map[time.Duration]string{
		time.Minute:     "[1,2,null,9]",
		time.Hour:       "[1,2,null,null,9]",
		5 * time.Second: "[1,null,9]",
		-time.Hour:      "[9]",
		48 * time.Hour:  "[9]",
	} {
		c := &Charts{}
		addCycle(c, 0, 1)
		addCycle(c, 10*time.Second, 2)
		c = reopen(t, c)
		addCycle(c, after, 9)
		if got := asJSON(c.Describe("job-1").Series["offered"]); got != want {
			t.Errorf("after %s: got %s, want %s", after, got, want)
		}
	}
}

func TestNoDamagedFileIsShown(t *testing.T) {
	c, path := &Charts{}, Path(t.TempDir())
	addCycle(c, 0, 1)
	if err := c.Save(path); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	for i := range whole {
		flipped := append([]byte{}, whole...)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{whole[:i], flipped} {
			if err := os.WriteFile(path, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			var next Charts
			want := asJSON(next.Describe("job-1"))
			if next.Load(path) == nil {
				// Some bytes of gzip's header do not matter.
				want = asJSON(c.Describe("job-1"))
			}
			if got := asJSON(next.Describe("job-1")); got != want {
				t.Errorf("damaged at byte %d: got %s", i, got)
			}
		}
	}
}

// BenchmarkFile has a full day of 1,000 topologies, with figures that do not compress.
func BenchmarkFile(b *testing.B) {
	c, path := &Charts{lines: map[string]*Line{}}, Path(b.TempDir())
	noisy := func(n int) []point {
		points := make([]point, n)
		for i := range points {
			points[i].At = start.UnixMilli() + int64(i)*10_000
			for figure := range figures {
				points[i].Values[figure] = 1000 * rand.Float32()
			}
		}
		return points
	}
	for i := range 1000 {
		line := newLine()
		line.past = past{Older: noisy(line.Steps), Latest: noisy(line.Cycles)}
		c.lines[fmt.Sprint("job-", i)] = line
	}
	run := func(name string, step func(path string) error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := step(path); err != nil {
					b.Fatal(err)
				}
			}
			info, _ := os.Stat(path)
			b.ReportMetric(float64(info.Size())/1e6, "MB")
		})
	}
	run("save", c.Save)
	run("load", c.Load)
}
