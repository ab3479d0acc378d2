package trace

import (
	"slices"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

// stepTimes gives the time of each row in a file without timestamps.
func stepTimes(t *table.Table, step time.Duration) ([]time.Duration, error) {
	if step <= 0 {
		return nil, t.Errorf(0, "the file has no timestamps; set step to the time between its rows, such as step: 1s")
	}
	if time.Duration(len(t.Rows)-1) > maxSpan/step {
		return nil, tooLong(t, 0)
	}
	doubleSpaced := len(t.Rows) > 2 &&
		!slices.ContainsFunc(t.Rows[1:], func(row table.Row) bool { return row.BlankLine == 0 })
	times := make([]time.Duration, len(t.Rows))
	for i, row := range t.Rows {
		if row.BlankLine != 0 && !doubleSpaced {
			return nil, t.Errorf(row.BlankLine,
				"without timestamps, a blank line could be a stray or a missing value; remove it, or write NA")
		}
		times[i] = time.Duration(i) * step
	}
	return times, nil
}

// stampedTimes drops the rows that hold nothing, and gives the time of each that is left.
func stampedTimes(t *table.Table, c columns, step time.Duration) (_ []time.Duration, earliest time.Time, _ error) {
	t.Rows = slices.DeleteFunc(t.Rows, func(row table.Row) bool {
		return table.IsMissing(row.Cells[c.time]) && table.IsMissing(row.Cells[c.value])
	})
	if len(t.Rows) == 0 {
		return nil, earliest, t.Errorf(0, "no row has a value")
	}
	for _, row := range t.Rows {
		if table.IsMissing(row.Cells[c.time]) {
			return nil, earliest, t.Errorf(row.Line, "the value %s has no time", text.Quote(row.Cells[c.value]))
		}
		if c.clock != none {
			row.Cells[c.time] += " " + row.Cells[c.clock]
		}
	}
	read := datedTimes
	if c.counted {
		read = countedTimes
	}
	instants, err := read(t, c.time)
	if err != nil {
		return nil, earliest, err
	}
	times, err := sinceEarliest(t, c.time, instants)
	if err != nil {
		return nil, earliest, err
	}
	return times, instants[0].Add(-times[0]), checkStep(t, times, step)
}

// sinceEarliest requires time to run one way. Sorting would hide a mistyped date.
func sinceEarliest(t *table.Table, column int, instants []time.Time) ([]time.Duration, error) {
	trend := 0
	for i := 1; i < len(instants); i++ {
		trend += instants[i].Compare(instants[i-1])
	}
	earliest, direction := instants[0], 1
	if trend < 0 {
		earliest, direction = instants[len(instants)-1], -1
	}
	times := make([]time.Duration, len(instants))
	for i, instant := range instants {
		row := t.Rows[i]
		if i > 0 && instant.Compare(instants[i-1]) != direction {
			fault := "%s is out of order after line %d; sort the rows by time, and use UTC if the clocks changed"
			if instant.Equal(instants[i-1]) {
				fault = "%s repeats the time of line %d; keep one row for each time"
			}
			return nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[column]), t.Rows[i-1].Line)
		}
		times[i] = instant.Sub(earliest)
		if times[i] > maxSpan {
			return nil, tooLong(t, row.Line)
		}
	}
	return times, nil
}

// checkStep allows for jitter, which moves the shortest interval, and for gaps, which
// move the median.
func checkStep(t *table.Table, times []time.Duration, step time.Duration) error {
	if step == 0 || len(times) < 2 {
		return nil
	}
	intervals := make([]time.Duration, len(times)-1)
	for i := range intervals {
		intervals[i] = (times[i+1] - times[i]).Abs()
	}
	slices.Sort(intervals)
	median := intervals[(len(intervals)-1)/2]
	if min((median-step).Abs(), (intervals[0]-step).Abs()) > step/10 {
		return t.Errorf(0, "step is %s, but the timestamps are %s apart; remove step", step, median)
	}
	return nil
}

func tooLong(t *table.Table, line int) error {
	return t.Errorf(line, "the trace spans more than the limit of %d years", maxYears)
}
