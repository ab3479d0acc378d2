package storm

import (
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/instrumentation"
	"github.com/weir-sidecar/weir/integration/internal/nimbus"
)

// Trident runs a spout inside a bolt. Storm's own spout is a coordinator, which tells each task of that bolt
// when to emit a batch and when one has succeeded, and gets the acks and failures of whole batches.
const (
	tridentSpoutClass = "org.apache.storm.trident.spout.TridentSpoutExecutor"
	batchStream       = "$batch"
	commitStream      = "$commit"
	successStream     = "$success"
	batchEndPrefix    = "$coord-"
)

func isCoordination(stream string) bool {
	return stream == batchStream || stream == commitStream || stream == successStream ||
		strings.HasPrefix(stream, batchEndPrefix)
}

// readCoordinators returns the coordinator of each bolt in which Trident runs a spout.
func readCoordinators(definition nimbus.Definition) map[string]string {
	coordinators := map[string]string{}
	for name, bolt := range definition.Bolts {
		for _, input := range bolt.Inputs {
			if input.Stream.Name == successStream && containsClass(bolt, tridentSpoutClass) {
				coordinators[name] = input.Stream.Component
			}
		}
	}
	return coordinators
}

// batchSizes are the tuples that each executor of a spout last emitted for a batch, by its first task.
// They are remembered because a batch may end in a later window than it began in.
type batchSizes map[int]float64

// countInTuples gives the spouts their acks and failures, and leaves coordination out of each stage's input.
// It returns the sizes to remember.
func (before batchSizes) countInTuples(measured map[string][]*measurement, coordinators map[string]string) batchSizes {
	sizes := batchSizes{}
	for name, executors := range measured {
		for _, m := range executors {
			if m.Reading == nil || isSystemComponent(name) {
				continue
			}
			if coordinator, isSpout := coordinators[name]; isSpout {
				sizes[m.FirstTask] = batchSize(m, before[m.FirstTask])
				m.Reading.Acked = sizes[m.FirstTask] * batchRate(m, successStream)
				m.Reading.Failed = sizes[m.FirstTask] * failedBatches(measured[coordinator])
			}
			m.Reading.In = slices.DeleteFunc(m.Reading.In, func(f instrumentation.Flow) bool { return f.Control })
			m.Reading.TaskIn = nil
		}
	}
	return sizes
}

func batchSize(m *measurement, before float64) float64 {
	begun := batchRate(m, batchStream)
	if begun == 0 {
		return before
	}
	var emitted float64
	for _, f := range m.Reading.Out {
		if !f.Control {
			emitted += f.Rate
		}
	}
	return emitted / begun
}

// batchRate returns the rate of batches on a stream that each of an executor's tasks gets.
func batchRate(m *measurement, stream string) float64 {
	for _, f := range m.Reading.In {
		if f.Stream == stream {
			return f.Rate / float64(m.LastTask-m.FirstTask+1)
		}
	}
	return 0
}

func failedBatches(coordinator []*measurement) (rate float64) {
	for _, m := range coordinator {
		if m.Reading != nil {
			rate += m.Reading.Failed
		}
	}
	return rate
}
