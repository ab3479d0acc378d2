package heron

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/heron/internal/service"
	"github.com/weir-sidecar/weir/integration/internal/agent"
)

// usualTupleBytes turns a queue's bytes into tuples, where the sinks do not show their size.
const usualTupleBytes = 100

// sample is one instance's metrics in one bucket. What is unknown is NaN, and so is all that is worked out from it.
type sample struct {
	bucket
	*stage
	instance
	own, ofManager map[string]service.Series
}

func (m *metrics) sampleOf(s *stage, i instance) (_ sample, found bool) {
	one := sample{stage: s, instance: i, own: m.series[i.id], ofManager: m.series[i.manager()]}
	if uptime, forwarded := one.own[uptimeMetric]; forwarded {
		one.bucket, found = latestWhole(uptime, true)
		return one, found
	}
	for _, name := range s.metrics() {
		if strings.HasPrefix(name, emitCount) || strings.HasPrefix(name, executeCount) {
			one.bucket, found = latestWhole(one.own[name], false)
			if found {
				break
			}
		}
	}
	return one, found
}

func (s sample) rate(metric string, output service.Stream) float64 {
	return s.of(s.own[metric+"/"+output.Name]) / s.covers.Seconds()
}

// ofInput takes one of the two names that each metric of an input has. The shorter adds up
// the streams of one name, so what is left of it is shared among those that lack the longer.
func (s sample) ofInput(metric string, input service.Stream) float64 {
	if series, named := s.own[metric+"/"+input.Component+"/"+input.Name]; named {
		return s.of(series)
	}
	value, namesakes := s.of(s.own[metric+"/"+input.Name]), 0.0
	if metric == executeLatency || metric == processLatency {
		return value
	}
	for _, other := range s.Inputs {
		switch series, named := s.own[metric+"/"+other.Component+"/"+other.Name]; {
		case other.Name != input.Name:
		case named:
			value -= s.of(series)
		default:
			namesakes++
		}
	}
	return max(value, 0) / max(namesakes, 1)
}

// reading returns nil unless all of the instance's counts are known.
func (s sample) reading(now time.Time) *instrumentation.Reading {
	r := &instrumentation.Reading{Origin: instrumentation.Coarse, Window: s.covers, Age: max(0, now.Sub(s.end))}
	var counted float64
	for _, output := range s.Outputs {
		flow := instrumentation.Flow{
			Component: s.name,
			Stream:    output.Name,
			Rate:      s.rate(emitCount, output),
			Control:   isControl(output.Name),
		}
		r.Out = append(r.Out, flow)
		counted += flow.Rate
		if s.role == instrumentation.Spout {
			r.Acked += known(s.rate(ackCount, output)).Or(0)
			r.Failed += known(s.rate(failCount, output)).Or(0)
		}
	}
	for _, input := range s.Inputs {
		flow := instrumentation.Flow{
			Component: input.Component,
			Stream:    input.Name,
			Rate:      s.ofInput(executeCount, input) / s.covers.Seconds(),
			Control:   isControl(input.Name),
		}
		r.In = append(r.In, flow)
		counted += flow.Rate
	}
	if math.IsNaN(counted) {
		return nil
	} else if s.role == instrumentation.Bolt {
		r.Useful, r.Origin = s.useful()
		s.addManagers(r)
	}
	return r
}

// useful has no waiting in it: Heron looks at a full queue between tuples, and never inside execute.
func (s sample) useful() (instrumentation.Maybe[float64], instrumentation.Origin) {
	nanos := known(s.ofInput(executeCount, ticks) * s.ofInput(executeLatency, ticks)).Or(0)
	origin := instrumentation.Exact
	for _, input := range s.Inputs {
		count := s.ofInput(executeCount, input)
		executing := s.ofInput(executeTime, input)
		switch whole := executing + s.ofInput(deserializeTime, input); {
		case !math.IsNaN(whole):
			nanos += whole
		case count > 0:
			nanos += known(executing).Or(count * s.ofInput(executeLatency, input))
			origin = instrumentation.Coarse
		case math.IsNaN(executing):
			origin = instrumentation.Coarse
		}
	}
	return known(min(nanos/float64(s.covers), 1)), origin
}

// addManagers adds what only the instance's stream manager knows.
func (s sample) addManagers(r *instrumentation.Reading) {
	r.Blocking = known(min(s.of(s.ofManager[s.backpressure()])/float64(s.end.Sub(s.start).Milliseconds()), 1))
	size := known(s.of(s.ofManager[bytesDelivered]) / s.of(s.ofManager[tuplesDelivered])).Or(usualTupleBytes)
	r.Queue = known(s.of(s.ofManager[s.queue()]) / size)
}

// acksLate is the only trace that an asynchronous bolt leaves in the metrics.
func (s sample) acksLate() bool {
	const milli = float64(time.Millisecond)
	return slices.ContainsFunc(s.Inputs, func(input service.Stream) bool {
		return agent.IsLateAck(s.ofInput(processLatency, input)/milli, s.ofInput(executeLatency, input)/milli)
	})
}

func known(value float64) instrumentation.Maybe[float64] {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return instrumentation.Maybe[float64]{}
	}
	return instrumentation.Known(value)
}
