package agent

import "github.com/weir-sidecar/weir/instrumentation/collector"

// foreignShare is how much of an executor's output may come from other threads,
// such as a timer's occasional flush, before its work is taken to be there too.
const foreignShare = 0.1

// AcksLate is the evidence of such work that an engine's own statistics can give.
const AcksLate = "it acks long after execute returns, so it flushes in batches or works on other threads, " +
	"and without the probe that time is not seen"

// IsLateAck judges by the mean times until a tuple's ack and in execute, in milliseconds. It is false if either is NaN.
func IsLateAck(untilAck, inExecute float64) bool {
	const factor, margin = 10, 1
	return untilAck > factor*inExecute+margin
}

// WorksElsewhere returns a probe's evidence that an executor works on other threads, or "".
func WorksElsewhere(e collector.Executor) string {
	var emits int64
	for _, count := range e.Emits {
		emits += count.Tuples
	}
	if float64(e.ForeignEmits) > foreignShare*float64(emits) {
		return "it emits or acks from threads of its own, whose work the probe cannot time"
	}
	return ""
}
