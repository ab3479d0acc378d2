package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
	"github.com/weir-sidecar/weir/policies/tuning"
)

// ReadTable reads measurements: a column for each setting, and then throughput and latency.
func ReadTable(path string) (out tuning.Table, notes []string, _ error) {
	t, err := table.Read(path, func(string) bool { return false })
	if err != nil {
		return out, nil, err
	} else if t.Split != nil {
		t = t.Split
	}
	skipped, err := t.Rehead(func(cells []string) bool {
		throughput := slices.IndexFunc(cells, func(cell string) bool { return mentions(cell, "throughput") })
		return throughput > 0 &&
			slices.ContainsFunc(
				slices.Delete(slices.Clone(cells), throughput, throughput+1),
				func(cell string) bool { return mentions(cell, "latency") },
			)
	})
	if err != nil {
		return out, nil, err
	}
	for _, line := range skipped {
		notes = append(notes, fmt.Sprintf("Line %d has no number, and is taken for units.", line))
	}
	notes = append(notes, dropEmpty(t)...)
	if len(t.Rows) == 0 || len(t.Rows[0].Cells) < 3 {
		return out, nil, t.Errorf(0, "want rows with at least one setting, and then throughput and latency")
	}
	width := len(t.Rows[0].Cells)
	out.Rows = make([][]float64, len(t.Rows))
	for column := range width {
		d, isFigure := tuning.Dimension{Name: fmt.Sprint("column_", column+1)}, column >= width-2
		if column < len(t.Header) && t.Header[column] != "" {
			d.Name = t.Header[column]
		}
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
	if n := len(t.Header); n == width && mentions(t.Header[n-2], "latency") && mentions(t.Header[n-1], "throughput") {
		return out, nil, t.Errorf(
			0,
			"the last two columns must be throughput and then latency, and these are the other way round",
		)
	} else if n == width && !isThroughput(t.Header[n-2]) && slices.ContainsFunc(t.Header, isThroughput) {
		return out, nil, t.Errorf(
			0,
			"the last two columns must be throughput and one latency, and the last but one is %s",
			text.Quote(t.Header[n-2]),
		)
	}
	return out, notes, nil
}

func mentions(name, word string) bool { return strings.Contains(strings.ToLower(name), word) }

// numbersRows reports whether the first column is an unnamed index, as data frames save it.
func numbersRows(t *table.Table) bool {
	if len(t.Header) <= 3 || t.Header[0] != "" {
		return false
	}
	seen := map[string]bool{}
	return !slices.ContainsFunc(t.Rows, func(row table.Row) bool {
		twice := row.Cells[0] != "" && seen[row.Cells[0]]
		seen[row.Cells[0]] = true
		return twice
	})
}

// dropEmpty leaves out a spreadsheet's blank rows and columns, numbers of rows, and points that were not measured.
func dropEmpty(t *table.Table) (notes []string) {
	for column := len(t.Rows[0].Cells) - 1; column >= 0; column-- {
		used := column < len(t.Header) && t.Header[column] != "" ||
			slices.ContainsFunc(t.Rows, func(row table.Row) bool { return row.Cells[column] != "" })
		if used && (column > 0 || !numbersRows(t)) {
			continue
		}
		if column < len(t.Header) {
			t.Header = slices.Delete(t.Header, column, column+1)
		}
		for i := range t.Rows {
			t.Rows[i].Cells = slices.Delete(t.Rows[i].Cells, column, column+1)
		}
	}
	unmeasured := 0
	t.Rows = slices.DeleteFunc(t.Rows, func(row table.Row) bool {
		blank := !slices.ContainsFunc(
			row.Cells[max(0, len(row.Cells)-2):],
			func(cell string) bool { return !table.IsMissing(cell) },
		)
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

func isThroughput(column string) bool { return mentions(column, "throughput") }
