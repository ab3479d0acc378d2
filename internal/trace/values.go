package trace

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

// formatted matches a value as Grafana shows it, such as "1.20 K" or "950 ops/s".
var formatted = regexp.MustCompile(`^(.*\d) ?(K|k|M|Mil)? ?((?:ops|req|c|rd|wr|msg|evt|rec|rows)?/(?:s|m|min|h))?$`)

var magnitudes = map[string]float64{"K": 1e3, "k": 1e3, "M": 1e6, "Mil": 1e6}

func splitValue(cell string) (number, magnitude, per string) {
	if m := formatted.FindStringSubmatch(cell); m != nil {
		return m[1], m[2], m[3]
	}
	return cell, "", ""
}

func isValue(cell string) bool {
	number, _, _ := splitValue(cell)
	return table.IsNumber(number)
}

// readRates returns the tuples per second, from rows that are in the order of their times.
func readRates(t *table.Table, c columns, times []time.Duration, givenUnit string) ([]Point, error) {
	names, factors := valueNames(t, c), make([]float64, len(t.Rows))
	for i, row := range t.Rows {
		number, magnitude, per := splitValue(row.Cells[c.value])
		if per != "" && !slices.Contains(names, per) {
			names = append(names, per)
		}
		row.Cells[c.value], factors[i] = number, magnitudes[magnitude]
	}
	values, err := t.Numbers(c.value)
	if err != nil {
		return nil, err
	}
	var points []Point
	for i, row := range t.Rows {
		if factors[i] != 0 {
			values[i] = math.Round(values[i]*factors[i]*1e3) / 1e3 // or 1.1 K would be a little over 1100
		}
		if values[i] < 0 {
			const fault = "%s is negative, which a load cannot be; write NA for a gap"
			return nil, t.Errorf(row.Line, fault, text.Quote(row.Cells[c.value]))
		} else if !math.IsNaN(values[i]) {
			points = append(points, Point{times[i], math.Abs(values[i])}) // no -0
		}
	}
	if len(points) == 0 {
		return nil, t.Errorf(0, "no row has a value")
	}
	known, span := slices.DeleteFunc(values, math.IsNaN), points[len(points)-1].At-points[0].At
	u, err := findUnit(givenUnit, strings.Join(names, " "), strings.Join(t.Titles, " "), known, span)
	if err != nil {
		return nil, t.Errorf(0, "%v", err)
	}
	points = u.perSecond(points)
	if len(points) == 0 {
		return nil, t.Errorf(0, "a counter needs two values with no reset between them")
	} else if slices.ContainsFunc(points, func(p Point) bool { return math.IsInf(p.Value, 0) }) {
		return nil, t.Errorf(0, "a rate is too large to be a number")
	}
	return points, nil
}

// valueNames returns what may say what the values are: the header without the time's, and each label after a tab.
func valueNames(t *table.Table, c columns) (names []string) {
	for i, name := range t.Header {
		if i != c.time {
			names = append(names, name)
		}
	}
	for _, i := range c.labels {
		names = append(names, "\t"+t.Rows[0].Cells[i])
	}
	return names
}
