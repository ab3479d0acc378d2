package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

const (
	none       = -1
	sampleSize = 200 // cells that decide what a column holds
)

// columns says where a trace's parts are. The time of day may have a column of its own.
type columns struct {
	time, clock, value int
	labels             []int
	counted            bool // the time is a number rather than a date
}

// chooseReading settles whether "10,5" is one value, or a time and a value.
func chooseReading(t *table.Table, step time.Duration) (*table.Table, error) {
	if t.Split == nil {
		return t, nil
	}
	first := present(t.Split, 0)
	if !isMonotonic(first) && len(first) > 1 {
		return t, nil
	}
	if len(first) > 0 && isEpoch(first[0]) || step == 0 && len(first) > 2 && startsAtZero(first) {
		return t.Split, nil
	}
	row := t.Rows[0]
	const fault = `%s could be one number, or a time and a value; add a header, "value" or "seconds,value"`
	return nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[0]))
}

func findColumns(t *table.Table) (columns, error) {
	var dates, clocks, numbers, labels []int
	for i := range t.Rows[0].Cells {
		switch cells := present(t, i); {
		case len(cells) == 0 && t.Header != nil && t.Header[i] != "" && len(t.Header) == 2:
			numbers = append(numbers, i) // or the other column would pass for values without times
		case len(cells) == 0, isRowNumber(t, i, cells):
		case mostly(cells, isValue):
			numbers = append(numbers, i)
		case mostly(cells, isStamp):
			dates = append(dates, i)
		case mostly(cells, isClock):
			clocks = append(clocks, i)
		case isLabel(cells):
			labels = append(labels, i)
		default:
			return columns{}, unreadable(t, i)
		}
	}

	c, line := columns{time: none, clock: none, labels: labels}, t.Rows[0].Line
	switch {
	case len(dates) > 1 || len(clocks) > 1:
		return c, t.Errorf(line, "several columns hold times (%s); keep one", names(t, append(dates, clocks...)))
	case len(clocks) > len(dates):
		return c, t.Errorf(line, "the times in %s have no date; add one, or write elapsed seconds", names(t, clocks))
	case len(numbers) == 0:
		return c, t.Errorf(line, "no column holds numbers; a trace needs one of values")
	case len(dates) == 1:
		c.time = dates[0]
		if len(clocks) == 1 {
			c.clock = clocks[0]
		}
	case len(numbers) > 1:
		c.time, c.counted = findCountedTime(t, numbers), true
		if c.time == none {
			const fix = `keep one column of values, and head a column of times "seconds"`
			return c, t.Errorf(line, "cannot tell the time from the value among %s; %s", names(t, numbers), fix)
		}
		numbers = slices.DeleteFunc(numbers, func(i int) bool { return i == c.time })
	}
	if len(numbers) > 1 {
		return c, t.Errorf(line, "several columns hold values (%s); keep one", names(t, numbers))
	}
	c.value = numbers[0]
	return c, nil
}

// findCountedTime returns the one column that the strongest sign marks as the time.
func findCountedTime(t *table.Table, numbers []int) int {
	signs := []func(int, []string) bool{
		func(i int, _ []string) bool { _, ok := headerUnit(t, i); return ok },
		func(_ int, cells []string) bool { return isMonotonic(cells) && isEpoch(cells[0]) },
	}
	if t.Header == nil { // under another name, a rising column may count anything
		signs = append(signs,
			func(_ int, cells []string) bool { return isMonotonic(cells) && startsAtZero(cells) },
			func(_ int, cells []string) bool { return isMonotonic(cells) && len(cells) > 2 })
	}
	for _, sign := range signs {
		found := slices.DeleteFunc(slices.Clone(numbers), func(i int) bool { return !sign(i, present(t, i)) })
		if len(found) == 1 {
			return found[0]
		}
	}
	return none
}

// present returns the cells of a column that are not missing.
func present(t *table.Table, column int) []string {
	var cells []string
	for _, row := range t.Rows {
		if cell := row.Cells[column]; !table.IsMissing(cell) {
			cells = append(cells, cell)
		}
	}
	return cells
}

// mostly lets a few bad cells be reported on their own lines.
func mostly(cells []string, is func(string) bool) bool {
	cells = cells[:min(len(cells), sampleSize)]
	n := 0
	for _, cell := range cells {
		if is(cell) {
			n++
		}
	}
	return 2*n >= len(cells)
}

// isLabel accepts names and notes, but not times or values in an unknown spelling.
func isLabel(cells []string) bool {
	return !mostly(cells, func(cell string) bool { return strings.ContainsAny(cell, "0123456789") }) ||
		len(cells) > 1 && !strings.ContainsAny(cells[0][:1], "0123456789") &&
			!slices.ContainsFunc(cells, func(cell string) bool { return cell != cells[0] })
}

// isRowNumber accepts the unnamed first column that pandas and R write.
func isRowNumber(t *table.Table, column int, cells []string) bool {
	if column > 0 || t.Header == nil || t.Header[0] != "" {
		return false
	}
	last := cells[len(cells)-1]
	return cells[0] == "0" && last == strconv.Itoa(len(cells)-1) || cells[0] == "1" && last == strconv.Itoa(len(cells))
}

func unreadable(t *table.Table, column int) error {
	row := t.Rows[slices.IndexFunc(t.Rows, func(row table.Row) bool {
		cell := row.Cells[column]
		return !table.IsMissing(cell) && !isValue(cell) && !isStamp(cell)
	})]
	return t.Errorf(row.Line, "%s is neither a plain number nor a time such as %s",
		text.Quote(row.Cells[column]), example)
}

func names(t *table.Table, indexes []int) string {
	const limit = 5
	var list []string
	for _, i := range indexes[:min(len(indexes), limit)] {
		if t.Header != nil && t.Header[i] != "" {
			list = append(list, text.Quote(t.Header[i]))
		} else {
			list = append(list, fmt.Sprintf("column %d", i+1))
		}
	}
	if len(indexes) > limit {
		list = append(list, "...")
	}
	return strings.Join(list, ", ")
}
