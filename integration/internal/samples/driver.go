// Package samples drives the sample topologies: it sets their load and reads the figures that they
// keep themselves, against which Weir's can be checked. All of it goes through files in one folder.
package samples

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/renameio/v2"
)

// The samples' jar and main classes.
const (
	Jar        = "weir-samples.jar"
	WordCount  = "weir.samples.WordCount"
	Pipeline   = "weir.samples.Pipeline"
	KeyOrder   = "weir.samples.KeyOrder"
	Hashtags   = "weir.samples.TrendingHashtags"
	Enrichment = "weir.samples.Enrichment"
	Trident    = "weir.samples.TridentWordCount"
	Beat       = "weir.samples.Beat"
	Trending   = "weir.samples.TrendingTopics"
	Kabsch     = "weir.samples.Kabsch"
	Panes      = "weir.samples.PanedWindow"
	Rolling    = "weir.samples.RollingCount"
	TopWords   = "weir.samples.RollingTopWords"
	Sentiment  = "weir.samples.Sentiment"
	Flux       = "org.apache.storm.flux.Flux"
)

// notice is how far ahead a change of rate is dated. Spouts look for changes twice as often, so
// they never run on an old rate.
const notice = 100 * time.Millisecond

// Driver is the other end of one topology's queue. It is safe for concurrent use.
type Driver struct {
	dir string

	mu    sync.Mutex
	steps []step
}

// step adds rate tuples a second, from micros on, to those offered before. Its arithmetic is the
// spout's, so that the two agree to the tuple.
type step struct {
	micros       int64
	rate, before float64
}

func (s step) offered(micros int64) float64 {
	return s.before + s.rate*float64(micros-s.micros)/1e6
}

// New makes an empty queue in dir, which no other topology may have used.
func New(dir string) (*Driver, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	d := &Driver{dir: dir}
	file, err := os.OpenFile(d.ratesPath(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("start a queue in %s: %w", dir, err)
	}
	return d, file.Close()
}

func (d *Driver) ratesPath() string { return filepath.Join(d.dir, "rates.txt") }

// Args returns the arguments that tie a sample to this driver, followed by flags.
func (d *Driver) Args(name string, flags ...string) []string {
	return append([]string{"--name", name, "--dir", d.dir}, flags...)
}

// SetRate offers this many tuples a second from a tenth of a second hence, whether or not any
// worker is running.
func (d *Driver) SetRate(rate float64) error {
	return d.setRateAt(time.Now().Add(notice), rate)
}

func (d *Driver) setRateAt(at time.Time, rate float64) error {
	if math.Signbit(rate) || math.IsNaN(rate) || math.IsInf(rate, 0) {
		return fmt.Errorf("cannot offer %v tuples a second", rate)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	next := step{micros: at.UnixMicro(), rate: rate}
	if len(d.steps) > 0 {
		last := d.steps[len(d.steps)-1]
		next.micros = max(next.micros, last.micros) // the wall clock can step back
		next.before = last.offered(next.micros)
	}
	file, err := os.OpenFile(d.ratesPath(), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("set the rate: %w", err)
	}
	_, err = fmt.Fprintf(file, "%d %s\n", next.micros, strconv.FormatFloat(rate, 'f', -1, 64))
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("set the rate: %w", err)
	}
	d.steps = append(d.steps, next)
	return nil
}

// Slow makes each wait of one worker's process so many times longer, for as long as it lives.
func (d *Driver) Slow(pid int, factor float64) error {
	return os.WriteFile(filepath.Join(d.dir, fmt.Sprintf("slow-%d.txt", pid)), fmt.Append(nil, factor), 0o600)
}

// SetBeat has a Beat emit so many tuples of so many strings in each period.
func (d *Driver) SetBeat(period time.Duration, tuples, strings int) error {
	beat := fmt.Appendf(nil, "%d %d %d", period, tuples, strings)
	return renameio.WriteFile(filepath.Join(d.dir, "beat.txt"), beat, 0o600, renameio.WithTempDir(d.dir))
}

// Offered returns the number of tuples offered up to an instant.
func (d *Driver) Offered(at time.Time) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range slices.Backward(d.steps) {
		if s.micros <= at.UnixMicro() {
			return int64(s.offered(at.UnixMicro()))
		}
	}
	return 0
}
