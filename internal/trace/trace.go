// Package trace reads a recorded load: values over time.
package trace

import (
	"math"
	"slices"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

// The limit keeps every time well inside a Duration.
const (
	maxYears = 100
	maxSpan  = maxYears * 365 * 24 * time.Hour
)

// Point is one value of a trace.
type Point struct {
	At    time.Duration // since the first row, or the last in a newest-first file
	Value float64       // finite and not negative
}

// Read returns at least one point, in strictly ascending time.
//
// A file holds timestamps and values, or only values, which are then step apart. Beside
// timestamps, step may be 0 and must otherwise agree with them.
//
// Rows with an empty or NA value are left out but keep their time, so the first point
// may lie after 0. In a file without timestamps, a blank line between two values is an
// error: it may be a stray or an empty cell, and the wrong choice would shift all that
// follows. Blank lines around the values, or between all of them, take no time.
func Read(path string, step time.Duration) ([]Point, error) {
	points, _, err := ReadDated(path, step)
	return points, err
}

// ReadDated also returns when the trace starts, or zero if it has no dates.
func ReadDated(path string, step time.Duration) (_ []Point, start time.Time, _ error) {
	t, err := table.Read(path, isStamp)
	if err != nil {
		return nil, start, err
	}
	if t, err = chooseReading(t, step); err != nil {
		return nil, start, err
	}
	columns, err := findColumns(t)
	if err != nil {
		return nil, start, err
	}
	var times []time.Duration
	if columns.time == none {
		times, err = stepTimes(t, step)
	} else {
		times, start, err = stampedTimes(t, columns, step)
	}
	if err != nil {
		return nil, start, err
	}
	values, err := t.Numbers(columns.value)
	if err != nil {
		return nil, start, err
	}

	points := make([]Point, 0, len(values))
	for i, value := range values {
		if row := t.Rows[i]; value < 0 {
			return nil, start, t.Errorf(row.Line, "%s is negative, which a load cannot be; write NA for a gap",
				text.Quote(row.Cells[columns.value]))
		}
		if !math.IsNaN(value) {
			points = append(points, Point{At: times[i], Value: math.Abs(value)}) // no -0
		}
	}
	if len(points) == 0 {
		return nil, start, t.Errorf(0, "no row has a value")
	}
	if points[0].At > points[len(points)-1].At {
		slices.Reverse(points)
	}
	// Elapsed times count from 1970.
	if start.Year() < 1980 {
		start = time.Time{}
	}
	return points, start, nil
}
