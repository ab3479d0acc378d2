package trace

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weir-sidecar/weir/internal/table"
	"github.com/weir-sidecar/weir/internal/text"
)

const day = 24 * time.Hour

// countedTimes reads a column of numbers as an epoch, a spreadsheet's days or elapsed time.
func countedTimes(t *table.Table, column int) ([]time.Time, error) {
	if times, ok := compactDates(t, column); ok {
		return times, nil
	}
	counts, err := t.Numbers(column)
	if err != nil {
		return nil, err
	}
	low, high := slices.Min(counts), slices.Max(counts)
	unit, _ := headerUnit(t, column)
	// A float holds an epoch to the microsecond and no further.
	origin, precision := time.Unix(0, 0), time.Microsecond
	switch isDayNumber := low > 30_000 && high < 60_000; { // 1982 to 2064
	case isDayNumber && (unit == day || unit == 0 && countsDays(t, column, high-low)):
		unit, origin, precision = day, time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC), time.Second
	case unit != 0:
	case low >= 1e17:
		unit = time.Nanosecond
	case low >= 1e14:
		unit = time.Microsecond
	case low >= 1e11:
		unit = time.Millisecond
	case isDayNumber:
		const fault = `%s could be seconds or a spreadsheet's day number; head the column "seconds" or "date"`
		return nil, t.Errorf(t.Rows[0].Line, fault, text.Quote(t.Rows[0].Cells[column]))
	default:
		unit = time.Second
	}
	first := origin.Add(time.Duration(min(max(low*float64(unit), 0), float64(2*maxSpan))))
	times := make([]time.Time, len(counts))
	for i, count := range counts {
		since := (count - low) * float64(unit)
		if since > float64(maxSpan) {
			return nil, tooLong(t, t.Rows[i].Line)
		}
		times[i] = first.Add(time.Duration(since)).Round(precision)
	}
	return times, nil
}

// countsDays reports whether a column is named as dates, or as seconds would have over ten rows in each.
func countsDays(t *table.Table, column int, span float64) bool {
	isNamed := t.Header != nil && strings.Contains(strings.ToLower(t.Header[column]), "date")
	return isNamed || 10*span < float64(len(t.Rows)-1)
}

// compactDates reads 20240131 and 202401311530, which would jump if taken for counts.
func compactDates(t *table.Table, column int) ([]time.Time, bool) {
	const layout = "20060102150405"
	width := len(t.Rows[0].Cells[column])
	if width < 8 || width > len(layout) || width%2 != 0 {
		return nil, false
	}
	var times []time.Time
	for _, row := range t.Rows {
		at, err := time.Parse(layout[:width], row.Cells[column])
		if err != nil || at.Year() < 1970 || at.Year() > 2100 {
			return nil, false
		}
		times = append(times, at)
	}
	return times, true
}

// headerUnit reports whether a column's name says time, and the unit if it gives one.
func headerUnit(t *table.Table, column int) (unit time.Duration, isTime bool) {
	if t.Header == nil || strings.Contains(t.Header[column], "/") {
		return 0, false
	}
	for _, word := range strings.FieldsFunc(strings.ToLower(t.Header[column]), func(r rune) bool {
		return !unicode.IsLetter(r)
	}) {
		switch word {
		case "t", "ts", "time", "timestamp", "date", "datetime", "epoch", "unix", "unixtime", "elapsed", "offset", "at":
		case "in", "since", "start", "utc":
			continue
		default:
			unit = timeUnits[word]
			if unit == 0 { // "requests per second" is no time
				return 0, false
			}
		}
		isTime = true
	}
	return unit, isTime
}

// rough is good enough to recognize a column by. It is NaN for what it cannot read.
func rough(cell string) float64 {
	n, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

func isEpoch(cell string) bool { return rough(cell) >= 9e8 } // from 1998

func startsAtZero(cells []string) bool {
	return rough(cells[0]) == 0 || rough(cells[len(cells)-1]) == 0
}

func isMonotonic(cells []string) bool {
	up, down := len(cells) > 0, len(cells) > 0
	for i := 1; i < len(cells) && (up || down); i++ {
		change := rough(cells[i]) - rough(cells[i-1])
		up, down = up && change > 0, down && change < 0
	}
	return up || down
}
