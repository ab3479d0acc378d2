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

// stampedTimes drops the rows that hold nothing, sorts the rest, and gives the time of each.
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
	times, err := sortRows(t, c.time, instants)
	if err != nil {
		return nil, earliest, err
	}
	return times, slices.MinFunc(instants, time.Time.Compare), checkStep(t, times, step)
}

// sortRows puts the rows in the order of their instants, and returns each one's time since the first.
func sortRows(t *table.Table, column int, instants []time.Time) ([]time.Duration, error) {
	order := make([]int, len(instants))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return instants[a].Compare(instants[b]) })
	rows, times := slices.Clone(t.Rows), make([]time.Duration, len(order))
	for i, was := range order {
		row := rows[was]
		t.Rows[i], times[i] = row, instants[was].Sub(instants[order[0]])
		if times[i] > maxSpan {
			return nil, tooLong(t, row.Line)
		} else if i > 0 && times[i] == times[i-1] {
			const fault = "%s comes twice; keep one row for each time, and use UTC if the clocks changed"
			return nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[column]))
		}
	}
	// Sorting would hide a mistyped date, which ends up far from the others.
	if last := len(order) - 1; last > 1 {
		_, median := intervals(times)
		for _, ends := range [][2]int{{0, 1}, {last, last - 1}} {
			end, next := ends[0], ends[1]
			if (times[end]-times[next]).Abs()/10 > median && max(order[end]-order[next], order[next]-order[end]) > 1 {
				const fault = "%s is out of order, and far from the other times; correct it, or sort the rows"
				return nil, t.Errorf(t.Rows[end].Line, fault, text.Quote(t.Rows[end].Cells[column]))
			}
		}
	}
	return times, nil
}

// intervals needs two times or more, in ascending order.
func intervals(times []time.Duration) (shortest, median time.Duration) {
	all := make([]time.Duration, len(times)-1)
	for i := range all {
		all[i] = times[i+1] - times[i]
	}
	slices.Sort(all)
	return all[0], all[(len(all)-1)/2]
}

// checkStep allows for jitter, which moves the shortest interval, and for gaps, which move the median.
func checkStep(t *table.Table, times []time.Duration, step time.Duration) error {
	if step == 0 || len(times) < 2 {
		return nil
	}
	shortest, median := intervals(times)
	if min((median-step).Abs(), (shortest-step).Abs()) > step/10 {
		return t.Errorf(0, "step is %s, but the timestamps are %s apart; remove step", step, median)
	}
	return nil
}

func tooLong(t *table.Table, line int) error {
	return t.Errorf(line, "the trace spans more than the limit of %d years", maxYears)
}
