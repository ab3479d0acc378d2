package samples

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func newDriver(t *testing.T) *Driver {
	t.Helper()
	d, err := New(t.TempDir())
	must(t, err)
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *Driver) write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
}

// The spout's ScheduleTest reads the same lines and expects the same counts.
func TestLoadAccruesFromEachChange(t *testing.T) {
	d := newDriver(t)
	for i, rate := range []float64{100, 0, 2.5} {
		must(t, d.setRateAt(time.Unix(int64(1+2*i), 0), rate))
	}
	for millis, want := range map[int64]int64{500: 0, 1500: 50, 4000: 200, 7000: 205} {
		if got := d.Offered(time.UnixMilli(millis)); got != want {
			t.Errorf("offered %d by %d ms, want %d", got, millis, want)
		}
	}
	file, err := os.ReadFile(d.ratesPath())
	must(t, err)
	if want := "1000000 100\n3000000 0\n5000000 2.5\n"; string(file) != want {
		t.Errorf("wrote %q, want %q", file, want)
	}
}

func TestBadInputIsRefused(t *testing.T) {
	d := newDriver(t)
	for _, rate := range []float64{-1, math.NaN(), math.Inf(1)} {
		if d.SetRate(rate) == nil {
			t.Errorf("accepted a rate of %v", rate)
		}
	}
	if _, err := New(d.dir); err == nil {
		t.Error("started a second queue in one folder")
	}
	d.write(t, "figures-a.json", "{")
	if _, err := d.Read(); err == nil || !strings.Contains(err.Error(), "figures-a.json") {
		t.Errorf("got %v, want an error that names the file", err)
	}
}

func TestFiguresSurviveARestart(t *testing.T) {
	d := newDriver(t)
	must(t, d.setRateAt(time.Unix(0, 0), 10))
	read := func(now int64) Reading {
		reports, completed, err := d.readFiles()
		must(t, err)
		return d.sum(reports, completed, time.Unix(now, 0))
	}
	d.write(t, "position-0.txt", "1 88 90\n")
	d.write(t, "figures-old.json", `{"at":10000000,"spout":{"acked":90,"backlog":4},"latency":{"9000":90},
		"bolts":{"b":{"executed":90,"nanos":1000000000}}}`)
	before := read(10)
	if before.Workers != 1 || before.Backlog() != 10 || before.Unsent != 4 {
		t.Errorf("while running: %+v", before)
	}
	if down := read(15); down.Workers != 0 || down.Backlog() != 60 || down.Unsent != 0 {
		t.Errorf("while down: %+v", down)
	}

	d.write(t, "position-0.txt", "1 188 188\n")
	d.write(t, "position-0.txt.new.tmp", "1 1")
	d.write(t, "figures-new.json", `{"at":20000000,"spout":{"acked":100},"latency":{"1000":99,"5000":1},
		"bolts":{"b":{"executed":100,"nanos":5000000000}}}`)
	in := read(20).Since(before)
	if in.OfferedRate != 10 || in.AckRate != 10 || in.Backlog != 12 {
		t.Errorf("across the restart: %+v", in)
	}
	if want := (BoltInterval{Rate: 10, Busy: 0.5, PerTuple: 50 * time.Millisecond}); in.Bolts["b"] != want {
		t.Errorf("bolt: %+v, want %+v", in.Bolts["b"], want)
	}
	for q, want := range map[float64]time.Duration{0: 1000, 0.99: 1000, 1: 5000} {
		if got, ok := in.Latency.Quantile(q); !ok || got != want {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
	if _, ok := before.Since(before).Latency.Quantile(0.5); ok {
		t.Error("an empty interval has a latency")
	}
}
