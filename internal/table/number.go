package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir-sidecar/weir/internal/text"
)

var (
	// Thousands in threes, or in the Indian way: 12,34,567.
	groupedPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(([, '’_]\d{3})+|(,\d\d)+,\d{3})(\.\d*)?$`)
	groupedComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([. '’_]\d{3})+(,\d*)?$`)
)

// IsNumber reports whether a cell is a finite number with either decimal mark.
func IsNumber(cell string) bool {
	if _, ok := parseNumber(cell, "."); ok {
		return true
	}
	_, ok := parseNumber(cell, ",")
	return ok
}

// Numbers reads a column: a finite number for each row, or NaN where [IsMissing].
// A column has one decimal mark, so a single 1,5 settles what 1,234 means.
func (t *Table) Numbers(column int) ([]float64, error) {
	points, commas := make([]float64, len(t.Rows)), make([]float64, len(t.Rows))
	var needsPoint, needsComma, doubtful *Row
	for i := range t.Rows {
		row := &t.Rows[i]
		cell := row.Cells[column]
		if IsMissing(cell) {
			points[i], commas[i] = math.NaN(), math.NaN()
			continue
		}
		var asPoint, asComma bool
		points[i], asPoint = parseNumber(cell, ".")
		commas[i], asComma = parseNumber(cell, ",")
		switch {
		case !asPoint && !asComma:
			return nil, t.Errorf(row.Line, "expected a number, found %s", text.Quote(cell))
		case !asComma:
			needsPoint = row
		case !asPoint:
			needsComma = row
		case doubtful == nil && points[i] != commas[i]:
			// Where commas part the cells, a point does not mark thousands.
			if t.separator != ',' || strings.Contains(cell, ",") {
				doubtful = row
			}
		}
		if needsPoint != nil && needsComma != nil {
			other := needsPoint
			if other == row {
				other = needsComma
			}
			return nil, t.Errorf(row.Line, "%s and %s on line %d differ in their decimal mark; use one throughout",
				text.Quote(cell), text.Quote(other.Cells[column]), other.Line)
		}
	}
	switch {
	case needsComma != nil:
		return commas, nil
	case needsPoint == nil && doubtful != nil:
		return nil, t.Errorf(doubtful.Line, "the mark in %s could be for decimals or thousands; "+
			"write thousands without a mark, or add a 0 to the decimals", text.Quote(doubtful.Cells[column]))
	}
	return points, nil
}

func parseNumber(cell, decimal string) (float64, bool) {
	cell = strings.Replace(cell, "\u2212", "-", 1)
	grouped, marks := groupedPoint, ", '’_"
	if decimal == "," {
		grouped, marks = groupedComma, ". '’_"
	}
	if strings.ContainsAny(cell, marks) {
		if !grouped.MatchString(cell) {
			return 0, false
		}
		for _, mark := range marks {
			cell = strings.ReplaceAll(cell, string(mark), "")
		}
	}
	if strings.Trim(cell, "0123456789+-.,eE") != "" { // ParseFloat also takes inf and hexadecimal
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Replace(cell, decimal, ".", 1), 64)
	return n, err == nil
}
