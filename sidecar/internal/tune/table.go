package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/internal/trace"
	"github.com/weir-sidecar/weir/policies/tuning"
)

// ReadTable reads measurements: a column of throughput, one of latency, and one for each setting.
func ReadTable(path string, named TableColumns) (out tuning.Table, notes []string, _ error) {
	t, err := table.Read(path, func(string) bool { return false })
	if err != nil {
		return out, nil, err
	} else if t.Split != nil {
		t = t.Split
	}
	skipped, err := t.Rehead(named.isHeader)
	if err != nil {
		return out, nil, err
	}
	for _, line := range skipped {
		notes = append(notes, fmt.Sprintf("Line %d has no number, and is taken for units.", line))
	}
	columns, err := named.locate(t)
	if err != nil {
		return out, nil, err
	}
	notes = append(notes, columns.notes...)
	notes = append(notes, dropUnmeasured(t, columns)...)
	if len(t.Rows) == 0 || len(columns.settings) == 0 {
		return out, nil, t.Errorf(0, "want rows with at least one setting, throughput and latency")
	}
	markFailures(t, columns)
	out.Rows = make([][]float64, len(t.Rows))
	for n, column := range append(slices.Clone(columns.settings), columns.throughput, columns.latency) {
		d, isFigure := tuning.Dimension{Name: nameOf(t, column)}, n >= len(columns.settings)
		values, err := readColumn(t, column, &d, isFigure)
		if err != nil {
			return out, nil, fmt.Errorf("%w (column %d, %s)", err, column+1, text.Quote(d.Name))
		}
		for i, value := range values {
			out.Rows[i] = append(out.Rows[i], value)
		}
		if isFigure {
			continue
		} else if slices.ContainsFunc(out.Settings, func(other tuning.Dimension) bool { return other.Name == d.Name }) {
			return out, nil, t.Errorf(0, "two columns are named %s", text.Quote(d.Name))
		}
		out.Settings = append(out.Settings, d)
	}
	return out, append(notes, makePerSecond(out, nameOf(t, columns.throughput))...), nil
}

// makePerSecond converts the throughput, if its column's name has another period.
func makePerSecond(t tuning.Table, name string) (notes []string) {
	periods := trace.PeriodsIn(name)
	if len(periods) == 0 || periods[0] == time.Second {
		return nil
	}
	for _, row := range t.Rows {
		row[len(t.Settings)] /= periods[0].Seconds()
	}
	return []string{fmt.Sprintf("%s is divided by %v, to be per second.", text.Quote(name), periods[0].Seconds())}
}

// dropUnmeasured leaves out a spreadsheet's blank rows, and points that were not measured.
func dropUnmeasured(t *table.Table, columns layout) (notes []string) {
	unmeasured := 0
	t.Rows = slices.DeleteFunc(t.Rows, func(row table.Row) bool {
		blank := table.IsMissing(row.Cells[columns.throughput]) && table.IsMissing(row.Cells[columns.latency])
		if blank && strings.Join(row.Cells, "") != "" {
			unmeasured++
		}
		return blank
	})
	if unmeasured > 0 {
		notes = append(notes, fmt.Sprintf("Rows with neither throughput nor latency are left out: %d.", unmeasured))
	}
	return notes
}

// markFailures gives a throughput of 0, which is infeasible, to the rows that have none. They need no latency.
func markFailures(t *table.Table, columns layout) {
	for _, row := range t.Rows {
		if cell := row.Cells[columns.throughput]; table.IsMissing(cell) || strings.Trim(cell, "0.,") == "" {
			row.Cells[columns.throughput], row.Cells[columns.latency] = "0", "0"
		}
	}
}

// readColumn takes a setting that has no number at all for a flag, or one of words.
func readColumn(t *table.Table, column int, d *tuning.Dimension, isFigure bool) (values []float64, err error) {
	is := func(row table.Row, word string) bool { return strings.EqualFold(row.Cells[column], word) }
	d.Flag = !isFigure &&
		!slices.ContainsFunc(t.Rows, func(row table.Row) bool { return !is(row, "true") && !is(row, "false") })
	if d.Flag {
		for _, row := range t.Rows {
			values = append(values, map[bool]float64{true: 1}[is(row, "true")])
		}
		return values, nil
	}
	if !isFigure &&
		!slices.ContainsFunc(
			t.Rows,
			func(row table.Row) bool { return table.IsNumber(row.Cells[column]) || row.Cells[column] == "" },
		) {
		for _, row := range t.Rows {
			d.Words = append(d.Words, row.Cells[column])
		}
		d.Words = slices.Compact(slices.Sorted(slices.Values(d.Words)))
		for _, row := range t.Rows {
			place, _ := slices.BinarySearch(d.Words, row.Cells[column])
			values = append(values, float64(place))
		}
		return values, nil
	}
	values, err = t.Numbers(column)
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		if row := t.Rows[i]; math.IsNaN(value) {
			return nil, t.Errorf(row.Line, "expected a number, found %s", text.Quote(row.Cells[column]))
		} else if isFigure && value < 0 || math.Abs(value) > 1e100 {
			return nil, t.Errorf(row.Line, "%s is out of range", text.Quote(row.Cells[column]))
		}
	}
	return values, nil
}
