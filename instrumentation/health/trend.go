package health

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// memory is how far back a trend reaches, and so how long a change for the worse counts as recent.
	memory = 5 * time.Minute
	// LongMemory is how far back it keeps a sample of every longStep, to tell harm that shows late.
	LongMemory, longStep = time.Hour, 30 * time.Second
	// maxGap is how long readings may be at fault before the earlier ones no longer show the present.
	maxGap = time.Minute
	// A topology is degraded below this share of its former throughput.
	degradedShare = 0.7
)

// Trend is the recent past of one deployment. The zero value has seen nothing.
type Trend struct {
	// Fault is what is wrong with the latest readings, if anything.
	Fault string
	// ReadAt is when the oldest of the latest readings ended, whatever the phase. It stays while there are none.
	ReadAt instrumentation.Maybe[time.Time]
	// silence names a source that gives no readings. Those of the executors still hold.
	silence string
	// wasRead is set once all executors have had readings since the engine last stopped the topology.
	wasRead bool
	// samples are those since the last interruption. all also has those from before it.
	samples Window[Sample]
	all     Window[Sample]
	// recent is what Recent returns. Many rules ask for it in each cycle.
	recent Sample
	// throughputs reach back for LongMemory.
	throughputs Window[throughput]
	latency     UsualLatency
	now         time.Time
	// goal is the one that the latest cycle had.
	goal instrumentation.Goal

	// Crashes must be shown each cycle before Observe is, and before the sidecar sets the phase.
	Crashes Crashes
}

type throughput struct {
	at   time.Time
	rate float64
}

func (t throughput) Period() (start, end time.Time) { return t.at, t.at }

// Observe takes one cycle's view of the topology.
func (tr *Trend) Observe(t *instrumentation.Topology, now time.Time) {
	tr.takeSample(t, now)
	if run := tr.Run(3); len(run) > 0 {
		tr.recent = Typical(run)
		tr.recent.UsualP99 = tr.latency.Observe(tr.recent.P99, tr.recent.Behind, now)
	}
}

func (tr *Trend) takeSample(t *instrumentation.Topology, now time.Time) {
	tr.Fault, tr.silence = "", ""
	for i := range t.Components {
		if c := &t.Components[i]; c.Source.Fault != "" {
			tr.silence = fmt.Sprintf("the input of %s is unknown: %s", c.Name, c.Source.Fault)
		} else if MayHaveUnseenBacklog(c) {
			tr.silence = c.Name + " emits more than it is offered, and its backlog is unknown"
		}
	}
	tr.now, tr.goal = now, t.Goal
	if age, read := oldestReading(t); read {
		tr.ReadAt = instrumentation.Known(now.Add(-age))
	}
	if t.Phase != instrumentation.Running {
		tr.samples = nil
		tr.watchWarmUp(t)
		return
	}
	s, fault := Take(t, now)
	tr.Fault, tr.wasRead = fault, tr.wasRead || fault == ""
	if fault != "" {
		if n := len(tr.samples); n > 0 && now.Sub(tr.samples[n-1].End) > maxGap {
			tr.Interrupt()
		}
		return
	}
	// An engine repeats its readings until it has new ones, but the gauge's are new.
	if n := len(tr.samples); n > 0 && s.End.Sub(tr.samples[n-1].End) < time.Second/2 {
		s.End = tr.samples[n-1].End
		tr.samples[n-1], tr.all[len(tr.all)-1] = s, s
		return
	}
	// One sample from beyond the span stays, and three however long the interval.
	keep := Retention{Span: memory, MinSamples: 3}
	tr.samples = tr.samples.Add(s, keep)
	tr.all = tr.all.Add(s, keep)
	if n := len(tr.throughputs); n == 0 || s.End.Sub(tr.throughputs[n-1].at) >= longStep {
		tr.throughputs = tr.throughputs.Add(throughput{s.End, s.Throughput}, Retention{Span: LongMemory})
	}
}

// watchWarmUp tells readings that were lost during a warm-up from those that have yet to begin.
func (tr *Trend) watchWarmUp(t *instrumentation.Topology) {
	if t.Phase != instrumentation.WarmingUp {
		tr.wasRead = false
		return
	}
	var missing string
	for i := range t.Components {
		if c := &t.Components[i]; c.Role != instrumentation.System && missing == "" {
			missing = MissingReadings(c)
		}
	}
	if tr.wasRead {
		tr.Fault = missing
	}
	tr.wasRead = tr.wasRead || missing == ""
}

func oldestReading(t *instrumentation.Topology) (age time.Duration, read bool) {
	for i := range t.Components {
		for _, e := range t.Components[i].Executors {
			if e.Reading != nil && t.Components[i].Role != instrumentation.System {
				age, read = max(age, e.Reading.Age), true
			}
		}
	}
	return age, read
}

// ThroughputAt returns the last throughput that is known up to some time, or 0.
func (tr *Trend) ThroughputAt(at time.Time) float64 {
	for _, past := range slices.Backward(tr.throughputs) {
		if !past.at.After(at) {
			return past.rate
		}
	}
	return 0
}

// PeakThroughput returns the highest within [LongMemory].
func (tr *Trend) PeakThroughput() (peak float64) {
	for _, past := range tr.throughputs {
		peak = max(peak, past.rate)
	}
	return peak
}

// HasJudged reports whether the latest sample was held to a goal. One that was set since is not judged yet.
func (tr *Trend) HasJudged(goal instrumentation.Goal) bool { return reflect.DeepEqual(tr.goal, goal) }

// Doubt returns a clause that says why the load may be higher than it seems, or "".
func (tr *Trend) Doubt() string { return cmp.Or(tr.Fault, tr.silence) }

// Interrupt forgets the samples, as they are of other sizes or from before a gap.
func (tr *Trend) Interrupt() { tr.samples = nil }

// Run returns the latest samples, at most so many, that are all behind or all not, and all gauged or all not.
// It is empty while the readings are at fault.
func (tr *Trend) Run(most int) []Sample {
	if tr.Fault != "" {
		return nil
	}
	first := len(tr.samples)
	isLikeLast := func(s Sample) bool {
		last := tr.samples[len(tr.samples)-1]
		return s.Behind == last.Behind && s.Gauged == last.Gauged
	}
	for first > 0 && len(tr.samples)-first < most && isLikeLast(tr.samples[first-1]) {
		first--
	}
	return tr.samples[first:]
}

// Recent returns the present state, with the noise of single readings taken out.
func (tr *Trend) Recent() (s Sample, known bool) {
	if tr.Fault != "" || len(tr.samples) == 0 {
		return Sample{}, false
	}
	return tr.recent, true
}

// Typical returns the last of some samples, with its rates replaced by their medians.
func Typical(samples []Sample) Sample {
	median := Window[Sample](samples).Median
	out := samples[len(samples)-1]
	out.Throughput = median(func(s Sample) float64 { return s.Throughput })
	out.Load = median(func(s Sample) float64 { return s.Load })
	out.P99 = time.Duration(median(func(s Sample) float64 { return float64(s.P99) }))
	out.Growth = median(func(s Sample) float64 { return s.Growth })
	out.Busiest = slices.Clone(out.Busiest)
	out.Rates = slices.Clone(out.Rates)
	for i := range out.Busiest {
		out.Busiest[i] = median(func(s Sample) float64 { return s.Busiest[i] })
		out.Rates[i] = median(func(s Sample) float64 { return s.Rates[i] })
	}
	return out
}

// Outage returns a clause that says why the load may be an outage in disguise, or "".
func (tr *Trend) Outage() string {
	if crashes := tr.Crashes.Since(tr.now.Add(-LoopWindow)); crashes >= CrashLoop {
		return fmt.Sprintf("a worker has crashed %d times in %.0f minutes", crashes, LoopWindow.Minutes())
	}
	if len(tr.all) == 0 {
		return ""
	}
	// By the minute, since tuples time out in bursts.
	first, last := tr.all[0].End, tr.all[len(tr.all)-1].End
	present, former := tr.failingAround(last), 0.0
	if last.Sub(first) >= memory {
		former = tr.failingAround(first)
	}
	if present > 1.25*former+Noticeable {
		return fmt.Sprintf("%.0f%% of the tuples failed in the last minute, which is new or rising", 100*present)
	}
	return ""
}

func (tr *Trend) failingAround(at time.Time) float64 {
	var sum, count float64
	for _, s := range tr.all {
		if s.End.Sub(at).Abs() < time.Minute {
			sum, count = sum+s.Failing, count+1
		}
	}
	return sum / count
}

// Degraded reports whether it has just crashed, or does much less than it lately did and should.
func (tr *Trend) Degraded(now time.Time) bool {
	if now.Sub(tr.Crashes.latest()) < memory {
		return true
	}
	// A slowdown counts for a minute after it ends, while the averages still include it.
	former := 0.0
	for _, s := range slices.Backward(tr.samples) {
		if now.Sub(s.End) > time.Minute {
			break
		}
		if s.Behind && former == 0 {
			former = Typical(tr.samples[:min(3, len(tr.samples))]).Throughput
		}
		if s.Behind && s.Throughput < degradedShare*former {
			return true
		}
	}
	return false
}

// Last returns the state as it was last seen, however long ago.
func (tr *Trend) Last() (s Sample, known bool) {
	if recent, known := tr.Recent(); known || len(tr.all) == 0 {
		return recent, known
	}
	return tr.all[len(tr.all)-1], true
}

// LastLoad returns the load as it was last seen, however long ago, or 0.
func (tr *Trend) LastLoad() float64 {
	if len(tr.all) == 0 {
		return 0
	}
	return Typical(tr.all.Last(3)).Load
}
