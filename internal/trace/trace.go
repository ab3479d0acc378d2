// Package trace reads a recorded load: values over time.
package trace

import (
	"time"

	"github.com/weir-sidecar/weir/internal/table"
)

// The limit keeps every time well inside a Duration.
const (
	maxYears = 100
	maxSpan  = maxYears * 365 * 24 * time.Hour
)

// Point is one value of a trace.
type Point struct {
	At    time.Duration // since the earliest row
	Value float64       // per second, finite and not negative
}

// File is a trace on the disk. It holds timestamps and values, or only values.
type File struct {
	Path string
	// Step is the time between values. Beside timestamps it may be 0, and must otherwise agree with them.
	Step time.Duration
	// Unit is one such as "per minute" or "counter". If it is empty, the file's header says.
	Unit string
}

// Read is [File.Read] for a caller that needs no dates.
func Read(path string, step time.Duration) ([]Point, error) {
	points, _, err := File{Path: path, Step: step}.Read()
	return points, err
}

// Read returns at least one point, in strictly ascending time, and when the trace starts, or zero if it has no dates.
// Rows with an empty or NA value are left out but keep their time, so the first point may lie after 0.
func (f File) Read() (_ []Point, start time.Time, _ error) {
	t, err := f.table()
	if err != nil {
		return nil, start, err
	}
	columns, err := findColumns(t)
	if err != nil {
		return nil, start, err
	}
	var times []time.Duration
	if columns.time == none {
		times, err = stepTimes(t, f.Step)
	} else {
		times, start, err = stampedTimes(t, columns, f.Step)
	}
	if err != nil {
		return nil, start, err
	}
	// Elapsed times count from 1970.
	if start.Year() < 1980 {
		start = time.Time{}
	}
	points, err := readRates(t, columns, times, f.Unit)
	return points, start, err
}

func (f File) table() (*table.Table, error) {
	content, err := table.ReadText(f.Path)
	if err != nil {
		return nil, err
	} else if jsonObject.MatchString(content) {
		return parseReply(f.Path, content)
	}
	t, err := table.Parse(f.Path, content, func(cell string) bool { return isStamp(cell) || isValue(cell) })
	if err != nil {
		return nil, err
	}
	return chooseReading(t, f.Step)
}
