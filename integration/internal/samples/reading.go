package samples

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// reportPeriod is how often workers write, all on the same beat of the wall clock.
	reportPeriod = 250 * time.Millisecond
	// silence is how old a report must be for its worker to count as gone.
	silence = 4 * reportPeriod
)

// Reading is a topology's totals since it was submitted, across restarts.
type Reading struct {
	// At is when the figures were true: the workers' latest report, or the present if none runs.
	At time.Time
	// Workers counts those that are reporting; one that runs only ackers does not.
	Workers int

	// Offered counts tuples put in the queue, and Completed those of them that are acked. A
	// restart takes back the few completed ones that it must replay.
	Offered, Completed int64
	// Emitted, Acked and Failed count the spout's calls, replays included.
	Emitted, Acked, Failed int64
	// Unsent is what the backlog gauges of the running spout tasks add up to.
	Unsent int64
	// Latency runs from emit to ack.
	Latency Histogram
	// Gaps are the pauses of 10 ms or more in one worker's output of the component that samples.gaps names.
	Gaps Histogram

	Bolts map[string]Bolt
	// Calls counts the calls to what --own-hooks sets: "hook", "spout_wait", "bolt_wait" and
	// "back_pressure_wait".
	Calls map[string]int64
}

// Bolt is the sum over a component's tasks.
type Bolt struct {
	Executed int64 `json:"executed"` // without ticks
	Ticks    int64 `json:"ticks"`
	// Stopwatch is the time spent in execute(), for ticks too.
	Stopwatch time.Duration `json:"nanos"`
	// Misordered counts the tuples that KeyOrder's check got out of their key's order, or that were worked
	// on before the last of their key was done. Moved counts those that another task worked on than that one.
	Misordered int64 `json:"misordered"`
	Moved      int64 `json:"moved"`
}

// Backlog counts the tuples offered and not yet acked, also while no worker runs. It means nothing
// with --unlimited.
func (r Reading) Backlog() int64 { return max(0, r.Offered-r.Completed) }

// report is one JVM's file.
type report struct {
	At      int64                                           `json:"at"` // microseconds
	Spout   struct{ Emitted, Acked, Failed, Backlog int64 } `json:"spout"`
	Latency Histogram                                       `json:"latency"`
	Gaps    Histogram                                       `json:"gaps"`
	Bolts   map[string]Bolt                                 `json:"bolts"`
	Calls   map[string]int64                                `json:"calls"`
}

func (r report) age(now time.Time) time.Duration { return now.Sub(time.UnixMicro(r.At)) }

// Read returns the current totals, which are zero until a worker has reported.
func (d *Driver) Read() (Reading, error) {
	for attempt := 1; ; attempt++ {
		reports, completed, err := d.readFiles()
		if err != nil {
			return Reading{}, fmt.Errorf("read the topology's figures: %w", err)
		}
		now := time.Now()
		// A worker that has not yet written this beat's report would skew a rate.
		late := func(r report) bool { return r.age(now) > reportPeriod && r.age(now) < 2*reportPeriod }
		if attempt == 4 || !slices.ContainsFunc(reports, late) {
			return d.sum(reports, completed, now), nil
		}
		time.Sleep(reportPeriod / 20)
	}
}

func (d *Driver) readFiles() (reports []report, completed int64, err error) {
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		name := entry.Name()
		isReport := strings.HasPrefix(name, "figures-") && strings.HasSuffix(name, ".json")
		isPosition := strings.HasPrefix(name, "position-") && strings.HasSuffix(name, ".txt")
		if !isReport && !isPosition {
			continue
		}
		path := filepath.Join(d.dir, name)
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, 0, err
		}
		if isReport {
			var r report
			err = json.Unmarshal(data, &r)
			reports = append(reports, r)
		} else {
			var partitions, committed, done int64
			_, err = fmt.Sscan(string(data), &partitions, &committed, &done)
			completed += done
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", path, err)
		}
	}
	return reports, completed, nil
}

func (d *Driver) sum(reports []report, completed int64, now time.Time) Reading {
	total := Reading{
		Completed: completed,
		Latency:   Histogram{},
		Gaps:      Histogram{},
		Bolts:     map[string]Bolt{},
		Calls:     map[string]int64{},
	}
	var latest int64
	for _, r := range reports {
		if r.age(now) < silence {
			total.Workers++
			total.Unsent += r.Spout.Backlog
			latest = max(latest, r.At)
		}
		total.Emitted += r.Spout.Emitted
		total.Acked += r.Spout.Acked
		total.Failed += r.Spout.Failed
		for value, count := range r.Latency {
			total.Latency[value] += count
		}
		for value, count := range r.Gaps {
			total.Gaps[value] += count
		}
		for name, b := range r.Bolts {
			sum := total.Bolts[name]
			total.Bolts[name] = Bolt{
				Executed: sum.Executed + b.Executed, Ticks: sum.Ticks + b.Ticks, Stopwatch: sum.Stopwatch + b.Stopwatch,
				Misordered: sum.Misordered + b.Misordered, Moved: sum.Moved + b.Moved,
			}
		}
		for name, count := range r.Calls {
			total.Calls[name] += count
		}
	}
	total.At = now
	if total.Workers > 0 {
		total.At = time.UnixMicro(latest)
	}
	total.Offered = d.Offered(total.At)
	return total
}
