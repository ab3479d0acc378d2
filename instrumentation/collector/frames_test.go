package collector

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-sidecar/weir/instrumentation/collector/internal/probewire"
)

func badFrames(t testing.TB) map[string]string {
	with := func(e *probewire.Executor) string { return frame(t, report(1, e)) }
	return map[string]string{
		"oversized":          "\x00\x40\x00\x01",
		"not protobuf":       "\x00\x00\x00\x03\xff\xff\xff",
		"empty":              "\x00\x00\x00\x00",
		"tasks backwards":    with(&probewire.Executor{FirstTask: 2, LastTask: 1}),
		"task counts absent": with(&probewire.Executor{Running: new(second)}),
		"negative backlog":   with(&probewire.Executor{Backlog: new(int64(-1))}),
		"uneven histogram":   with(&probewire.Executor{Latencies: []int64{1}}),
		"repeated bucket":    with(&probewire.Executor{Latencies: []int64{1, 1}, LatencyCounts: []int64{1, 1}}),
		"negative bucket":    with(&probewire.Executor{Latencies: []int64{1}, LatencyCounts: []int64{-1}}),
		"too many executors": frame(t, report(1, slices.Repeat([]*probewire.Executor{{}}, maxExecutors+1)...)),
		"too many streams":   with(&probewire.Executor{TuplesOut: slices.Repeat([]*probewire.Count{{}}, maxCounts+1)}),
	}
}

func TestBadInputDropsOnlyItsOwnConnection(t *testing.T) {
	path := socketPath(t)
	c, _ := serve(t, path)
	healthy := connect(t, path, greeting)
	whole := frame(t, steady(1))
	inputs := map[string]string{
		"garbage":       "GET / HTTP/1.1\r\n\r\n",
		"wrong version": "WEIR\x02" + whole,
		"truncated":     greeting + whole + whole[:len(whole)-1],
	}
	for name, bad := range badFrames(t) {
		inputs[name] = greeting + whole + bad
	}
	clock := int64(1)
	for name, input := range inputs {
		conn := connect(t, path, input)
		if name == "truncated" {
			must(t, conn.CloseWrite())
		}
		if _, err := conn.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("%s: the connection stayed open: %v", name, err)
		}
		clock++
		if got := c.Take(send(t, c, healthy, steady(clock))); len(got) != 1 {
			t.Errorf("%s: %d workers are left, want the healthy one", name, len(got))
		}
	}
}

// Whatever the reader lets through must give finite readings whose shares add up.
func FuzzFrames(f *testing.F) {
	f.Add(frame(f, steady(1)) + frame(f, steady(2)))
	f.Add(frame(f, steady(2)) + frame(f, steady(1)))
	f.Add(frame(f, report(0, &probewire.Executor{FirstTask: 2, LastTask: 3})) + frame(f, steady(2)))
	for _, bad := range badFrames(f) {
		if len(bad) < 1000 {
			f.Add(frame(f, steady(1)) + bad)
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		c := newCollector()
		from := &feed{}
		stream := strings.NewReader(input)
		now := time.Now()
		for {
			r, err := readReport(stream, &bytes.Buffer{})
			if err != nil {
				return
			}
			c.record(from, r, now)
			worker := c.Take(now)[0]
			// JSON refuses NaN and infinities.
			_, err = json.Marshal(worker)
			must(t, err)
			for _, e := range worker.Executors {
				if e.Reading == nil {
					continue
				}
				useful := e.Reading.Useful.Or(1)
				idle := e.Reading.Idle.Or(0)
				blocked := e.Reading.Blocked.Or(0)
				if sum := useful + idle + blocked; min(useful, idle, blocked) < 0 || sum < 0.999 || sum > 1.001 {
					t.Fatalf("shares of %v, %v and %v", useful, idle, blocked)
				}
			}
		}
	})
}
