package tune

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

// TableColumns are what the user has said of a table's columns.
type TableColumns struct {
	// Throughput and Latency are each a header or a number from 1. One that is empty is looked for by its usual names.
	Throughput, Latency string
	// Ignored are the headers of those that are neither a figure nor a setting.
	Ignored []string
}

// figure is one of the two columns that are no setting.
type figure struct {
	name  string
	usual *regexp.Regexp
	given string
}

var (
	throughputNames = regexp.MustCompile(`(?i)throughput|(^|[^a-z])[tqr]ps($|[^a-z])`)
	percentileNames = regexp.MustCompile(`(?i)(^|[^a-z])p\d\d`)
	latencyNames    = regexp.MustCompile(`(?i)latency|` + percentileNames.String())
)

func (c TableColumns) figures() [2]figure {
	return [2]figure{{"throughput", throughputNames, c.Throughput}, {"latency", latencyNames, c.Latency}}
}

// candidates returns the columns that it may be. Its very name goes before the others that it is known by.
func (f figure) candidates(header []string) []int {
	var exact, usual []int
	for i, name := range header {
		if strings.EqualFold(name, cmp.Or(f.given, f.name)) {
			exact = append(exact, i)
		} else if f.given == "" && f.usual.MatchString(name) {
			usual = append(usual, i)
		}
	}
	if exact != nil {
		return exact
	}
	return usual
}

func (c TableColumns) isHeader(cells []string) bool {
	figures := c.figures()
	throughput, latency := figures[0].candidates(cells), figures[1].candidates(cells)
	return len(throughput) > 0 && len(latency) > 0 && !slices.Equal(throughput, latency)
}

func (f figure) locate(t *table.Table) (column int, _ error) {
	found := f.candidates(t.Header)
	number, _ := strconv.Atoi(f.given)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, t.Errorf(0, "the %s may be %s; say which with --%[1]s-column", f.name, quoteAll(t, found, " or "))
	case number >= 1 && number <= len(t.Rows[0].Cells):
		return number - 1, nil
	case f.given != "":
		return 0, t.Errorf(0, "--%s-column: there is no column %s", f.name, text.Quote(f.given))
	}
	const unnamed = "which of %s is the %s? Say so with --%[2]s-column"
	return 0, t.Errorf(0, unnamed, quoteAll(t, usedColumns(t), ", "), f.name)
}

// layout says what each column of a table is.
type layout struct {
	settings            []int
	throughput, latency int
	notes               []string
}

func (c TableColumns) locate(t *table.Table) (l layout, err error) {
	used := usedColumns(t)
	for _, name := range c.Ignored {
		column := slices.Index(t.Header, name)
		if column < 0 {
			return l, t.Errorf(0, "--ignore-column: there is no column %s", text.Quote(name))
		}
		used = slices.DeleteFunc(used, func(other int) bool { return other == column })
	}
	if n := len(used); t.Header == nil && n >= 2 && c.Throughput+c.Latency == "" {
		l.notes = []string{"The table has no header, so its last two columns are taken for throughput and latency."}
		c.Throughput, c.Latency = strconv.Itoa(used[n-2]+1), strconv.Itoa(used[n-1]+1)
	}
	figures := c.figures()
	l.throughput, err = figures[0].locate(t)
	if err != nil {
		return l, err
	}
	l.latency, err = figures[1].locate(t)
	if err != nil {
		return l, err
	}
	if l.throughput == l.latency {
		const both = "%s cannot be both throughput and latency; name them with --throughput-column and --latency-column"
		return l, t.Errorf(0, both, text.Quote(nameOf(t, l.latency)))
	}
	l.findSettings(t, used)
	return l, nil
}

// findSettings takes the other columns, but for further figures.
func (l *layout) findSettings(t *table.Table, columns []int) {
	var figures, trailing []int
	for _, column := range columns {
		name := nameOf(t, column)
		// Before the figures, a name such as max_qps is a setting's.
		comesAfter := column > min(l.throughput, l.latency)
		switch {
		case column == l.throughput || column == l.latency:
		case percentileNames.MatchString(name),
			comesAfter && (throughputNames.MatchString(name) || latencyNames.MatchString(name)):
			figures = append(figures, column)
		case comesAfter:
			l.settings, trailing = append(l.settings, column), append(trailing, column)
		default:
			l.settings = append(l.settings, column)
		}
	}
	if len(figures) > 0 {
		l.notes = append(l.notes, "Other figures are left out: "+quoteAll(t, figures, ", ")+".")
	}
	if len(trailing) > 0 && len(trailing) < len(l.settings) {
		const doubt = "These count as settings too: %s. To leave one out, give --ignore-column."
		l.notes = append(l.notes, fmt.Sprintf(doubt, quoteAll(t, trailing, ", ")))
	}
}

// usedColumns leaves out a spreadsheet's blank columns, and the numbers of rows.
func usedColumns(t *table.Table) (columns []int) {
	for column := range t.Rows[0].Cells {
		used := column < len(t.Header) && t.Header[column] != "" ||
			slices.ContainsFunc(t.Rows, func(row table.Row) bool { return row.Cells[column] != "" })
		if used && (column > 0 || !numbersRows(t)) {
			columns = append(columns, column)
		}
	}
	return columns
}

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

func nameOf(t *table.Table, column int) string {
	if column < len(t.Header) && t.Header[column] != "" {
		return t.Header[column]
	}
	return fmt.Sprint("column_", column+1)
}

func quoteAll(t *table.Table, columns []int, between string) string {
	var names []string
	for _, column := range columns {
		names = append(names, text.Quote(nameOf(t, column)))
	}
	return strings.Join(names, between)
}
