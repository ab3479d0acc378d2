package standin

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// turn is the time between exports, and between buckets.
	turn       = time.Minute
	tupleBytes = 80
	managers   = "__stmgr__"
	// deserializing is the share of a bolt's useful time that goes before execute.
	deserializing = 0.02
)

// shipped are the metrics that the sinks forward as they come.
var shipped = []string{
	"__emit-count",
	"__execute-count",
	"__ack-count",
	"__fail-count",
	"__execute-latency",
	"__jvm-uptime-secs",
	"__time_spent_back_pressure_by_compid",
}

type source struct{ component, instance, metric string }

// history is the manager's.
type history struct {
	began  time.Time
	series map[source]*series
}

type series struct {
	created time.Time
	// values are by the number of the bucket.
	values map[int]float64
}

func (y history) add(at time.Time, of source, value float64) {
	if y.series[of] == nil {
		y.series[of] = &series{at, map[int]float64{}}
	}
	y.series[of].values[int(at.Sub(y.began)/turn)] += value
}

// timeline returns the buckets as the Tracker shows them: the first looks empty, and an empty mean is no number.
func (y history) timeline(of source, from, now time.Time) map[int64]string {
	s, buckets := y.series[of], map[int64]string{}
	first := int(s.created.Sub(y.began) / turn)
	for n := first; n <= int(now.Sub(y.began)/turn); n++ {
		start := y.began.Add(time.Duration(n) * turn)
		value, filled := s.values[n]
		if n == first {
			start, value, filled = s.created, 0, false
		}
		if !filled && (strings.Contains(of.metric, "latency") || strings.HasSuffix(of.metric, "/bytes")) {
			value = math.NaN()
		}
		if !start.Add(turn).Before(from) {
			buckets[start.Unix()] = strings.ToLower(strconv.FormatFloat(value, 'f', 6, 64))
		}
	}
	return buckets
}

// count takes in one step of the simulator's.
func (j *job) count(h *Heron) {
	held, culprits := j.backpressure()
	for _, i := range j.instances {
		if !h.now.After(i.started) {
			continue
		}
		c := j.Component(i.component)
		if r := c.Executors[i.index].Reading; r != nil {
			i.count(c, r, held*culprits[r])
		}
		if h.now.Sub(i.started)%turn == 0 {
			j.export(h, i)
		}
	}
}

// backpressure returns for how much of the time the spouts are held, and each culprit's part in that.
func (j *job) backpressure() (held float64, culprits map[*instrumentation.Reading]float64) {
	culprits = map[*instrumentation.Reading]float64{}
	for _, c := range j.Components {
		for _, e := range c.Executors {
			if r := e.Reading; r != nil && c.Role == instrumentation.Spout {
				held = max(held, r.Blocked.Or(0))
			} else if r != nil && r.Queue.Or(0) > 100 {
				culprits[r] = 1
			}
		}
	}
	for r := range culprits {
		culprits[r] /= float64(len(culprits))
	}
	return held, culprits
}

func (i *instance) count(c *instrumentation.Component, r *instrumentation.Reading, blocking float64) {
	own := func(metric string, each float64) {
		i.unsent[source{i.component, i.id(), metric}] += each * Step.Seconds()
	}
	ofManager := func(metric string, each float64) {
		i.unsent[source{managers, fmt.Sprint("stmgr-", i.container), metric}] += each * Step.Seconds()
	}
	own("__emit-count/default", r.Out[0].Rate)
	if c.Role == instrumentation.Spout {
		own("__ack-count/default", r.Acked)
		own("__fail-count/default", r.Failed)
		return
	}
	var input float64
	for _, f := range r.In {
		input += f.Rate
	}
	for _, f := range r.In {
		nanos := 1e9 * r.Useful.Or(0) * f.Rate / max(input, 1e-9)
		// Each is counted under both names.
		for _, stream := range []string{"/default", "/" + f.Component + "/default"} {
			own("__execute-count"+stream, f.Rate)
			own("__execute-time-ns"+stream, nanos*(1-deserializing))
			own("__tuple-deserialization-time-ns"+stream, nanos*deserializing)
		}
	}
	ofManager("__time_spent_back_pressure_by_compid/"+i.id(), 1000*blocking)
	ofManager("__connection_buffer_by_instanceid/"+i.id()+"/bytes", tupleBytes*r.Queue.Or(0)/turn.Seconds())
	ofManager("__server/__tuples_to_workers", input)
	ofManager("__server/__bytes_to_workers", tupleBytes*input)
}

func (j *job) export(h *Heron, i *instance) {
	send := func(of source, value float64) {
		if h.options.AllMetrics ||
			slices.ContainsFunc(shipped, func(name string) bool { return strings.HasPrefix(of.metric, name) }) {
			j.history.add(h.now, of, value)
		}
	}
	own := func(metric string) source { return source{i.component, i.id(), metric} }
	send(own("__jvm-uptime-secs"), h.now.Sub(i.started).Seconds())
	for of, value := range i.unsent {
		send(of, value)
		if stream, counts := strings.CutPrefix(of.metric, "__execute-count"); counts && value > 0 {
			send(own("__execute-latency"+stream), i.unsent[own("__execute-time-ns"+stream)]/value)
		}
	}
	for of := range i.unsent {
		i.unsent[of] = 0
	}
}
