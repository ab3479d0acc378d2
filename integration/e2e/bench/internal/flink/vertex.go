package flink

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/weir-sidecar/weir/instrumentation"
)

const (
	// maxKeyGroups is the greatest maximum parallelism that Flink allows.
	maxKeyGroups    = 1 << 15
	millisPerSecond = 1000
)

// vertex is a component as Flink would count it.
type vertex struct {
	// component is its position in the topology.
	component int
	// inputs is how the protocol lists them, and is empty for a source.
	inputs string
	totals totals
}

// totals count from the last restart.
type totals struct{ recordsIn, recordsOut, busyMillis float64 }

// verticesOf lists the spouts and bolts, each after its inputs.
func verticesOf(t *instrumentation.Topology) ([]vertex, error) {
	var vertices []vertex
	var waiting []int
	for i, c := range t.Components {
		if c.Role == instrumentation.Spout || c.Role == instrumentation.Bolt {
			waiting = append(waiting, i)
		}
	}
	positions := map[string]int{}
	for len(waiting) > 0 {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			inputs, ready := inputsOf(&t.Components[i], t.Edges, positions)
			if ready {
				positions[t.Components[i].Name] = len(vertices)
				vertices = append(vertices, vertex{component: i, inputs: inputs})
			}
			return ready
		})
		if len(waiting) == before {
			return nil, errors.New("its components form a cycle, which Flink cannot scale")
		}
	}
	return vertices, nil
}

func inputsOf(
	c *instrumentation.Component,
	edges []instrumentation.Edge,
	positions map[string]int,
) (inputs string, ready bool) {
	for _, edge := range edges {
		if edge.To != c.Name {
			continue
		}
		sender, placed := positions[edge.From]
		if !placed {
			return "", false
		}
		// Flink rounds a hashed vertex up to a divisor of its key groups. A component without
		// tasks splits evenly at any size, so there the rounding would only waste executors.
		strategy := "REBALANCE"
		if edge.Grouping == instrumentation.Fields && c.Tasks > 0 {
			strategy = "HASH"
		}
		inputs += fmt.Sprintf(" %d %s", sender, strategy)
	}
	return inputs, true
}

// report counts the time since the last report, and appends what Vertex.java reads.
// Every executor must have a reading with a useful share.
func (v *vertex) report(request []byte, c *instrumentation.Component, elapsed time.Duration) []byte {
	activity := c.Activity()
	rateIn, meanBusy, minBusy := activity.In, activity.Useful.Or(0), 1.0
	if c.Role == instrumentation.Spout {
		// The backlog is counted in what the spout emits.
		rateIn = activity.Out
	}
	for i := range c.Executors {
		minBusy = min(minBusy, c.Executors[i].Reading.Useful.Or(0))
	}
	v.totals.recordsIn += rateIn * elapsed.Seconds()
	v.totals.recordsOut += activity.Out * elapsed.Seconds()
	v.totals.busyMillis += meanBusy * float64(len(c.Executors)) * elapsed.Seconds() * millisPerSecond

	request = fmt.Appendf(request, "\t%d %d %d %d",
		len(c.Executors), cmp.Or(c.Tasks, maxKeyGroups), int64(v.totals.recordsIn), int64(v.totals.recordsOut))
	request = appendNumbers(
		request,
		v.totals.busyMillis,
		minBusy*millisPerSecond,
		activity.Busiest.Or(0)*millisPerSecond,
		meanBusy*millisPerSecond,
	)
	if v.inputs != "" {
		return append(request, v.inputs...)
	}
	request = fmt.Appendf(request, " source %d", c.Source.Partitions.Or(0))
	// Flink too takes a missing backlog for none.
	return appendNumbers(request, c.Source.Backlog.Or(0), rateIn, activity.Blocked.Or(0)*millisPerSecond)
}

func appendNumbers(request []byte, numbers ...float64) []byte {
	// Java parses up to 15 digits without big integers.
	const digits = 12
	for _, number := range numbers {
		request = strconv.AppendFloat(append(request, ' '), number, 'g', digits, 64)
	}
	return request
}
